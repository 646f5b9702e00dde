// Recursive doubling for short data; for long data, recursive halving and then doubling (Rabenseifner), in which a rank
// sends its data less than twice. Both combine the same values in the same order, so the result has the same bits on
// every rank and at every length.
#pragma once

#include <sennit/collective/reduction.hpp>
#include <sennit/collective/scratch.hpp>

#include <bit>

namespace sennit {
namespace detail::collective {

// Below this, the second pass of the long algorithm costs more than it saves.
inline constexpr std::size_t long_allreduce_bytes = 16 * kib;

// The ranks that are left, a power of two, once the first `pairs` even ranks have each taken in their odd neighbour.
class butterfly {
 public:
  butterfly(call& current, const reduction& op) noexcept
      : call_(current),
        op_(op),
        width_(static_cast<int>(std::bit_floor(static_cast<unsigned>(current.size())))),
        pairs_(current.size() - width_),
        place_(paired() ? current.rank() / 2 : current.rank() - pairs_) {}

  void run(mutable_bytes data) {
    const int rank = call_.rank();
    if (paired() && rank % 2 != 0) {
      call_.send(data, rank - 1);
      call_.receive(data, rank - 1);
      return;
    }
    const bool halves = data.size() >= long_allreduce_bytes && width_ > 1;
    const std::size_t most = halves && !paired() ? data.size() - lower_half(data) : data.size();
    const scratch incoming(call_, call_.size() > 1 ? most : 0, op_.alignment);
    if (paired()) {
      call_.receive(incoming.all(), rank + 1);
      op_.apply(call_, data, incoming.all(), data);
    }
    if (halves) {
      halve(data, 1, incoming);
    } else {
      for (int bit = 1; bit < width_; bit *= 2) combine(data, data, bit, incoming, false);
    }
    if (paired()) call_.send(data, rank + 1);
  }

 private:
  [[nodiscard]] bool paired() const noexcept { return call_.rank() < 2 * pairs_; }
  [[nodiscard]] int partner(int bit) const noexcept { return (place_ ^ bit) + std::min(place_ ^ bit, pairs_); }
  [[nodiscard]] std::size_t lower_half(bytes_view data) const noexcept {
    return data.size() / op_.element_bytes / 2 * op_.element_bytes;
  }

  // Tells whether the partner runs the long algorithm.
  bool combine(bytes_view given, mutable_bytes kept, int bit, const scratch& incoming, bool halves) {
    const mutable_bytes theirs = incoming.part(0, kept.size());
    const bool they_halve = call_.exchange(given, partner(bit), theirs, partner(bit), halves);
    (place_ & bit) == 0 ? op_.apply(call_, kept, theirs, kept) : op_.apply(call_, theirs, kept, kept);
    return they_halve;
  }

  // A partner whose data is short by mistake has no way back up, and is not met a second time.
  void halve(mutable_bytes data, int bit, const scratch& incoming) {
    if (bit == width_) return;
    mutable_bytes kept = data.first(lower_half(data));
    mutable_bytes given = data.subspan(kept.size());
    if ((place_ & bit) != 0) std::swap(kept, given);
    const bool they_halve = combine(given, kept, bit, incoming, true);
    halve(kept, 2 * bit, incoming);
    if (they_halve) call_.exchange(kept, partner(bit), given, partner(bit));
  }

  call& call_;
  const reduction& op_;
  int width_;
  int pairs_;
  int place_;
};

[[gnu::noinline]] inline void allreduce(any_communicator& comm, mutable_bytes data, const reduction& op) {
  call current(comm, kind::allreduce);
  butterfly(current, op).run(data);
  current.finish();
}

}  // namespace detail::collective

// Every rank's data becomes op(rank 0's, rank 1's, ...), element by element.
template <class Data, class Op, detail::collective::nothrow_tag... Nothrow>
status allreduce(any_communicator& comm, Data&& data, Op op, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::outcome_of<Nothrow...>([&] {
    if constexpr (inner::check_reducible<Data, Op>()) {
      inner::allreduce(comm, detail::bytes_of(data), inner::reduction_of<Data>(op));
    }
  });
}

}  // namespace sennit
