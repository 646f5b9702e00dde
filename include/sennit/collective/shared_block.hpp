// One block of an allreduce among a few ranks of one host, in their shared buffers. Each rank answers for a slice:
//
//   1. It copies the other slices of its data into its buffer, and sends every rank the key.
//   2. It reduces its slice from all the buffers, writes the result back into each, and tells every rank.
//   3. It copies the other slices out of its own buffer.
//
// So a cache line goes to one other core and returns, where two messages through rings would each fetch a line and take
// another back. The order of the operations is the butterfly's. Only the messages order the accesses to a buffer.
#pragma once

#include <sennit/collective/butterfly.hpp>
#include <sennit/collective/reduction.hpp>

#include <algorithm>
#include <array>
#include <numeric>

namespace sennit::detail::collective {

class shared_block {
 public:
  // Every rank gives the same answer, since it rests on the stack's type and on where the ranks first ran.
  [[nodiscard]] static bool suits(const call& current, const reduction& op) noexcept {
    if (!current.engine().facts.maps || current.size() > ranks_at_once || op.element_bytes > run_bytes) return false;
    const auto& members = current.log().ranks->members;
    return std::all_of(members.begin(), members.end(), [&](const member& each) {
      return each.endpoint->first_host() == members.front().endpoint->first_host();
    });
  }
  // Short enough for the block and the buffer to stay in the second-level cache.
  [[nodiscard]] static std::size_t most_bytes(const call& current, const reduction& op) noexcept {
    return op.whole_elements(std::min(static_cast<std::size_t>(current.size()) * 64 * kib, shared_buffer::bytes));
  }

  shared_block(call& current, const operands& data) noexcept  // NOLINT(*-member-init): the rounds fill the arrays
      : call_(current), data_(data), buffer_(static_cast<watchdog*>(current.log().watchdog)->buffer()) {
    const std::size_t unit = std::lcm(data.op.element_bytes, cache_line);
    const std::size_t all = unit * static_cast<std::size_t>(current.size());
    slice_bytes_ = (data.out.size() + all - 1) / all * unit;
  }
  shared_block(const shared_block&) = delete;
  shared_block& operator=(const shared_block&) = delete;
  ~shared_block() { withdraw(); }

  // Only after a round has ended.
  void withdraw() noexcept {
    for (; exposed_ != 0; --exposed_) ask(other(exposed_), {.what = verb::conceal, .own = &region_at(exposed_)});
    if (std::exchange(memory_, nullptr) == nullptr) return;
    offered_&& call_.spoiled() ? buffer_.abandon() : buffer_.give_back();
  }

  // The first round.
  void exchange_keys() noexcept {
    memory_ = call_.spoiled() ? nullptr : buffer_.take(call_.engine());
    while (memory_ != nullptr && exposed_ + 1 < call_.size() && expose(exposed_ + 1)) ++exposed_;
    offered_ = exposed_ + 1 == call_.size();
    for (int step = 1; step < call_.size() && offered_; ++step) {
      const operands part = slice_of(other(step));
      if (!part.in.empty()) copy_long(memory_ + offset_of(other(step)), part.in.data(), part.in.size());
    }
    for (int step = 1; step < call_.size(); ++step) {
      const offer own{offered_ ? region_at(step).key : remote_key{}, offered_ ? 1U : 0U};
      call_.send(bytes_of(own), other(step));  // a message this short is copied at once
    }
    for (int step = 1; step < call_.size(); ++step) call_.receive(bytes_of(offers_[index(other(-step))]), other(-step));
  }

  // After the first round, and the same on all ranks that are not spoiled. If not, no buffer is touched.
  [[nodiscard]] bool all_have_offered() const noexcept {
    bool all = offered_ && !call_.spoiled();
    for (int step = 1; step < call_.size(); ++step) all = all && offers_[index(other(step))].has_key != 0;
    return all;
  }

  // The second round.
  void reduce_own_slice() noexcept {
    std::uint8_t& own = reduced_[index(call_.rank())];
    own = try_to_reduce() ? 1 : 0;
    for (int step = 1; step < call_.size(); ++step) call_.send(bytes_of(own), other(step));
    for (int step = 1; step < call_.size(); ++step)
      call_.receive(bytes_of(reduced_[index(other(-step))]), other(-step));
  }

  // After a second round that ended well. False if that rank could not map the buffers, and has left its slice as it
  // was.
  [[nodiscard]] bool collect(int rank) const noexcept {
    if (reduced_[index(rank)] == 0) return false;
    const mutable_bytes out = slice_of(rank).out;
    if (rank != call_.rank() && !out.empty()) copy_long(out.data(), memory_ + offset_of(rank), out.size());
    return true;
  }

  [[nodiscard]] operands slice_of(int rank) const noexcept {
    const std::size_t bytes = offset_of(rank + 1) - offset_of(rank);
    return {data_.in.subspan(offset_of(rank), bytes), data_.out.subspan(offset_of(rank), bytes), data_.op, 0};
  }

 private:
  using verb = memory_call::verb;
  template <class T>
  using for_each_rank = std::array<T, ranks_at_once>;

  struct offer {
    remote_key key;
    little<std::uint64_t> has_key;
  };

  // What is reduced and written back while it is in the first-level cache.
  static constexpr std::size_t run_bytes = 4 * kib;

  [[nodiscard]] static std::size_t index(int number) noexcept { return static_cast<std::size_t>(number); }
  [[nodiscard]] int other(int step) const noexcept { return call_.everyone().around(step); }
  [[nodiscard]] region& region_at(int step) noexcept { return regions_[index(step)]; }
  [[nodiscard]] std::size_t offset_of(int rank) const noexcept {
    return std::min(index(rank) * slice_bytes_, data_.out.size());
  }

  // Gives the memory that the request ends up with, or null if it fails.
  std::byte* ask(int rank, memory_call request) const noexcept {
    core& engine = call_.engine();
    const peer& to = *call_.log().ranks->member_at(rank).endpoint;
    try {
      const bool done = !engine.life.offline() && to.route() != no_route && !to.lost() &&
                        engine.call_memory(to, request) == post::done;
      return done ? request.near.data() : nullptr;
    } catch (...) {
      return nullptr;
    }
  }

  [[nodiscard]] bool expose(int step) noexcept {
    const mutable_bytes all(memory_, data_.out.size());
    return ask(other(step), {.what = verb::maps, .near = all}) != nullptr &&
           ask(other(step),
               {.what = verb::expose, .near = all, .own = &region_at(step), .rights = access_rights::read_write}) !=
               nullptr;
  }

  [[nodiscard]] bool try_to_reduce() noexcept {
    const operands own = slice_of(call_.rank());
    for_each_rank<std::byte*> places{};
    places[index(call_.rank())] = own.out.data();
    for (int step = 1; step < call_.size(); ++step) {
      const remote_key& key = offers_[index(other(step))].key;
      std::byte* const theirs = ask(other(step), {.what = verb::map, .near = {memory_, data_.out.size()}, .far = &key});
      if (theirs == nullptr) return false;
      places[index(other(step))] = theirs + offset_of(call_.rank());
    }
    for (segments walk(call_, own.out.size(), data_.op.whole_elements(run_bytes)); walk.next() && walk.size() != 0;) {
      reduce_run(places, own.in.data(), walk.offset(), walk.size());
    }
    return true;
  }

  // Each partial result replaces its left operand, so the whole one ends in the place of rank 0.
  void reduce_run(const for_each_rank<std::byte*>& places, const std::byte* mine, std::size_t offset,
                  std::size_t bytes) noexcept {
    const auto merge = [&](int left, int right) {
      const auto value_of = [&](int rank) { return (rank == call_.rank() ? mine : places[index(rank)]) + offset; };
      call_.apply({&data_.op, side::right, value_of(left), places[index(left)] + offset}, {value_of(right), bytes});
      if (left == call_.rank()) mine = places[index(left)];
    };
    const butterfly net(call_.everyone());
    for (int pair = 0; pair < call_.size() - net.width(); ++pair) merge(2 * pair, 2 * pair + 1);
    for (int bit = 1; bit < net.width(); bit *= 2) {
      for (int left = 0; left < net.width(); left += 2 * bit) merge(net.first_place(left), net.first_place(left + bit));
    }
    for (int rank = 1; rank < call_.size(); ++rank) copy_long(places[index(rank)] + offset, places[0] + offset, bytes);
  }

  call& call_;
  operands data_;
  shared_buffer& buffer_;
  std::byte* memory_ = nullptr;
  std::size_t slice_bytes_;
  int exposed_ = 0;  // to the ranks up to so many steps on
  bool offered_ = false;
  for_each_rank<region> regions_;  // by step
  for_each_rank<offer> offers_;
  for_each_rank<std::uint8_t> reduced_;
};

}  // namespace sennit::detail::collective
