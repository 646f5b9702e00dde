// A message is a heading, the runs of the target's memory, and the packed operand. A reply is what those runs held, or
// is empty if the target has refused something since its last reply.
#pragma once

#include <algorithm>
#include <new>

#include "../collectives/operation.hpp"
#include "courier.hpp"

namespace sennit_mpi {
namespace {

constexpr int errand_tag = 0;
constexpr int reply_tag = 1;

// A message ends at the first whole element past either limit.
constexpr MPI_Count most_operand_bytes = 32 << 10;
constexpr std::size_t most_runs = 1024;
constexpr std::size_t most_in_flight = 64;

struct heading {
  std::uint32_t op;  // the handles are predefined, and so the same on every rank
  std::uint32_t element;
  std::uint32_t runs;
  std::uint32_t reply_bytes;
};

constexpr std::size_t longest_message = sizeof(heading) + (most_runs + 8) * sizeof(run) + most_operand_bytes;

std::vector<std::byte> compose_message(MPI_Op op, MPI_Datatype element, std::span<const run> runs,
                                       std::span<const std::byte> operand, std::size_t reply_bytes) {
  const heading head{static_cast<std::uint32_t>(number_of(op)), static_cast<std::uint32_t>(number_of(element)),
                     static_cast<std::uint32_t>(runs.size()), static_cast<std::uint32_t>(reply_bytes)};
  std::vector<std::byte> message(sizeof(head) + runs.size_bytes() + operand.size());
  auto next = std::ranges::copy(std::as_bytes(std::span(&head, 1)), message.begin()).out;
  next = std::ranges::copy(std::as_bytes(runs), next).out;
  std::ranges::copy(operand, next);
  return message;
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
  delivery(const buffer& result, MPI_Count bytes) : result_(result), copy_(result.is_one_run() ? 0 : bytes) {}
  delivery(const delivery&) = delete;
  delivery& operator=(const delivery&) = delete;
  ~delivery() {
    if (!failed_) result_.unpack(copy_.bytes());
  }

  [[nodiscard]] std::span<std::byte> bytes() const noexcept {
    return result_.is_one_run() ? result_.run() : copy_.bytes();
  }
  void mark_failed() noexcept { failed_ = true; }

 private:
  kept_buffer result_;
  scratch copy_;
  bool failed_ = false;
};

courier::courier(communicator& comm, const local_memory& memory)
    : comm_(comm), memory_(memory), unconfirmed_(comm.size()), refused_(comm.size()), server_(serve()) {}

std::weak_ptr<const void> courier::send(const errand& order) {
  const auto whole = order.result ? std::make_shared<delivery>(*order.result, order.bytes) : nullptr;
  std::vector<run> places = order.places;
  std::span<run> rest = places;
  const MPI_Count element = order.element.size;
  for (MPI_Count done = 0, step = 0; done < order.bytes; done += step) {
    const std::vector<run> runs =
        take_runs(rest, std::min(order.bytes - done, most_operand_bytes / element * element), element);
    step = 0;
    for (const run& each : runs) step += each.bytes;
    const auto operand = std::ssize(order.operand) == order.bytes ? order.operand.subspan(done, step) : order.operand;
    const auto reply = whole ? whole->bytes().subspan(done, step) : std::span<std::byte>();
    post(order.target, compose_message(order.op, order.element.handle(), runs, operand, reply.size()), reply, whole);
  }
  return whole;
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
      if (each.whole) each.whole->mark_failed();
      if (!trouble_) trouble_ = current_failure();
    }
    return true;
  });
}

bool courier::has_finished(const std::weak_ptr<const void>& sent) { return collect(), sent.expired(); }

void courier::flush(int target, bool at_target) {
  static std::byte receipt{};  // its value means nothing
  const bool all = target == MPI_ANY_SOURCE;
  for (int rank = all ? 0 : target; at_target && rank < (all ? comm_.size() : target + 1); ++rank) {
    if (unconfirmed_[rank]) post(rank, compose_message(MPI_NO_OP, MPI_BYTE, {}, {}, 1), {&receipt, 1}, nullptr);
  }
  if (!in_flight_.empty()) {
    wait_until([&] {
      collect();
      return std::ranges::none_of(in_flight_, [&](const letter& each) { return all || each.target == target; });
    });
  }
  if (trouble_) throw failure(*std::exchange(trouble_, std::nullopt));
}

// A lost origin ends only its own message.
task courier::serve() {
  const scratch message(longest_message);
  std::vector<std::byte> reply;
  while (comm_.size() > 1) {
    sennit::request pending = comm_.link->irecv(message.bytes(), {sennit::any_source, errand_tag});
    co_await ended{pending};
    const sennit::status got = pending.wait(std::nothrow);
    if (got.error == sennit::errc::peer_lost && got.source != sennit::any_source) continue;
    if (got.error != sennit::errc::ok) co_return;
    const auto answer = apply(got.source, message.bytes().first(got.bytes));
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
  heading head{};
  std::memcpy(&head, message.data(), sizeof(head));
  const std::span runs(reinterpret_cast<const run*>(message.data() + sizeof(head)), head.runs);
  const std::span<const std::byte> operand = message.subspan(sizeof(head) + runs.size_bytes());
  const auto op = handle_for<MPI_Op>(head.op);

  if (!std::ranges::all_of(runs, [&](const run& each) { return memory_.contains(each); })) {
    refused_[origin] = true;
  } else {
    std::size_t bytes = 0;
    for (const run& each : runs) {
      std::memcpy(before.data() + bytes, displaced(memory_.base, each.offset), each.bytes);
      bytes += each.bytes;
    }
    const std::byte* stored = operand.data();
    if (op == MPI_NO_OP || (op == MPI_OP_NULL && std::memcmp(before.data(), stored + bytes, bytes) != 0)) {
      stored = nullptr;
    } else if (op != MPI_OP_NULL && op != MPI_REPLACE) {
      const sennit::any_operator kernel = kernel_for(op, datatype_of(handle_for<MPI_Datatype>(head.element)));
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
