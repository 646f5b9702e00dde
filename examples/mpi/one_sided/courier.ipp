// A reply is what the runs of a message held, or is empty if the target has refused something since its last reply.
#pragma once

#include <algorithm>
#include <new>

#include "../collectives/operation.hpp"
#include "courier.hpp"
#include "errand_message.hpp"

namespace sennit_mpi {
namespace {

constexpr int errand_tag = 0;
constexpr int reply_tag = 1;

constexpr std::size_t most_in_flight = 64;

// 0 if no errand can have that pair.
MPI_Count element_bytes(MPI_Op op, MPI_Datatype handle) {
  const datatype* const element = find<datatype>(handle);
  if (element == nullptr || !element->predefined()) return 0;
  const bool copies = op == MPI_OP_NULL || op == MPI_REPLACE || op == MPI_NO_OP;
  return copies || has_kernel(op, *element) ? element->size : 0;
}

// The runs for one message, taken off the front of `rest`. They have at most `limit` bytes, in whole elements.
std::vector<run> take_runs(std::span<run>& rest, MPI_Count limit, MPI_Count element) {
  std::vector<run> taken;
  for (MPI_Count bytes = 0; bytes < limit;) {
    run& next = rest.front();
    const MPI_Count step = std::min(next.bytes, limit - bytes);
    taken.push_back({next.offset, step});
    bytes += step;
    next = {next.offset + step, next.bytes - step};
    if (next.bytes == 0) rest = rest.subspan(1);
    if (taken.size() >= most_runs) limit = (bytes + element - 1) / element * element;
  }
  return taken;
}

}  // namespace

// The letters of one errand share it, so the result is stored when the last has been answered.
class courier::delivery {
 public:
  explicit delivery(const errand& order)
      : result_(*order.result), copy_(result_.is_one_run() ? 0 : order.bytes), outcome_(order.outcome) {}
  delivery(const delivery&) = delete;
  delivery& operator=(const delivery&) = delete;
  ~delivery() {
    if (!failed_) result_.unpack(copy_.bytes());
    if (outcome_) outcome_->complete = true;
  }

  [[nodiscard]] std::span<std::byte> bytes() const noexcept {
    return result_.is_one_run() ? result_.run() : copy_.bytes();
  }
  void mark_failed(failure cause) noexcept {
    if (!std::exchange(failed_, true) && outcome_) outcome_->trouble = std::move(cause);
  }

 private:
  kept_buffer result_;
  scratch copy_;
  std::shared_ptr<errand_outcome> outcome_;
  bool failed_ = false;
};

courier::courier(communicator& comm, const local_memory& memory)
    : comm_(comm), memory_(memory), unconfirmed_(comm.size()), refused_(comm.size()), server_(serve()) {}

void courier::send(const errand& order) {
  const auto whole = order.result ? std::make_shared<delivery>(order) : nullptr;
  std::vector<run> places = order.places;
  std::span<run> rest = places;
  const MPI_Count element = order.element.size;
  const MPI_Count updated = std::min<MPI_Count>(order.bytes, std::ssize(order.operand));
  try {
    for (MPI_Count done = 0, step = 0; done < order.bytes; done += step) {
      const bool updates = done < updated;
      const MPI_Count left = (updates ? updated : order.bytes) - done;
      const std::vector<run> runs = take_runs(rest, std::min(left, most_operand_bytes / element * element), element);
      step = 0;
      for (const run& each : runs) step += each.bytes;
      auto operand = updates ? order.operand : std::span<const std::byte>();
      if (updates && order.op != MPI_OP_NULL) operand = operand.subspan(done, step);
      const auto reply = whole ? whole->bytes().subspan(done, step) : std::span<std::byte>();
      post(order.target,
           compose_errand(updates ? order.op : MPI_NO_OP, order.element.handle(), runs, operand, reply.size()), reply,
           whole);
    }
  } catch (...) {
    if (whole) whole->mark_failed(current_failure());
    throw;
  }
}

void courier::post(int target, std::vector<std::byte> message, std::span<std::byte> reply,
                   std::shared_ptr<delivery> whole) {
  if (target == comm_.rank()) {
    const auto answer = apply(target, message);
    const bool refused = answer ? answer->empty() : refused_[target];
    refused_[target] = false;
    require(!refused, MPI_ERR_RMA_RANGE, "the memory is not in the window");
    if (answer) std::ranges::copy(*answer, reply.begin());
    return;
  }
  if (in_flight_.size() >= most_in_flight) wait_until([&] { return collect(), in_flight_.size() < most_in_flight; });
  letter made{target, std::move(message), reply.size(), std::move(whole)};
  if (!reply.empty()) made.replying = comm_.link->irecv(reply, {target, reply_tag});
  made.sending = comm_.link->isend(made.message, {target, errand_tag});
  unconfirmed_[target] = reply.empty();
  in_flight_.push_back(std::move(made));
}

void courier::collect() {
  in_flight_.remove_if([&](letter& each) {
    if (!each.sending.done() || !each.replying.done()) return false;
    try {
      each.sending.wait();
      require(each.replying.wait().bytes == each.reply_bytes, MPI_ERR_RMA_RANGE,
              "the target has refused an access to memory that is not in its window");
    } catch (...) {
      if (each.whole) each.whole->mark_failed(current_failure());
      if (!trouble_) trouble_ = current_failure();
    }
    return true;
  });
}

void courier::flush(int target, bool at_target) {
  static std::byte receipt{};  // its value means nothing
  const bool all = target == MPI_ANY_SOURCE;
  for (int rank = all ? 0 : target; at_target && rank < (all ? comm_.size() : target + 1); ++rank) {
    if (unconfirmed_[rank]) post(rank, compose_errand(MPI_NO_OP, MPI_BYTE, {}, {}, 1), {&receipt, 1}, nullptr);
  }
  if (!in_flight_.empty()) {
    wait_until([&] {
      collect();
      return std::ranges::none_of(in_flight_, [&](const letter& each) { return all || each.target == target; });
    });
  }
  if (trouble_) throw failure(*std::exchange(trouble_, std::nullopt));
}

// A lost origin ends only its own message. One that is truncated is still longer than any errand, and so is refused.
task courier::serve() {
  const scratch message(longest_errand + 1);
  std::vector<std::byte> reply;
  while (comm_.size() > 1) {
    sennit::request pending = comm_.link->irecv(message.bytes(), {sennit::any_source, errand_tag});
    co_await ended{pending};
    const sennit::status got = pending.wait(std::nothrow);
    if (got.error == sennit::errc::peer_lost && got.source != sennit::any_source) continue;
    if (got.error != sennit::errc::ok && got.error != sennit::errc::truncated) co_return;
    const auto answer = apply(got.source, message.bytes().first(std::min(got.bytes, message.bytes().size())));
    if (!answer) continue;
    reply.assign(answer->begin(), answer->end());
    pending = comm_.link->isend(reply, {got.source, reply_tag});
    co_await ended{pending};
    pending.wait(std::nothrow);
  }
}

std::optional<std::span<const std::byte>> courier::apply(int origin, std::span<const std::byte> message) {
  // Threads are here one at a time, and nothing here waits.
  static std::array<std::byte, most_operand_bytes> before;
  static std::array<std::byte, most_operand_bytes> after;
  const errand_heading head = heading_of(message);
  const std::optional<received_errand> order = read_errand(message, element_bytes);

  if (!order || !std::ranges::all_of(order->runs, [&](const run& each) { return memory_.contains(each); })) {
    refused_[origin] = true;
  } else {
    const auto [op, element, runs, operand] = *order;
    std::size_t bytes = 0;
    for (const run& each : runs) {
      std::memcpy(before.data() + bytes, displaced(memory_.base, each.offset), each.bytes);
      bytes += each.bytes;
    }
    const std::byte* stored = operand.data();
    if (op == MPI_NO_OP || (op == MPI_OP_NULL && std::memcmp(before.data(), stored + bytes, bytes) != 0)) {
      stored = nullptr;
    } else if (op != MPI_OP_NULL && op != MPI_REPLACE) {
      const sennit::any_operator kernel = kernel_for(op, datatype_of(element));
      kernel.combine(kernel.state, before.data(), operand.data(), after.data(), bytes);
      stored = after.data();
    }
    for (const run& each : stored != nullptr ? runs : runs.first(0)) {
      std::memcpy(displaced(memory_.base, each.offset), stored, each.bytes);
      stored += each.bytes;
    }
  }
  if (head.reply_bytes == 0) return {};
  const bool refused = refused_[origin];
  refused_[origin] = false;
  return std::span<const std::byte>(before).first(refused ? 0 : head.reply_bytes);
}

}  // namespace sennit_mpi
