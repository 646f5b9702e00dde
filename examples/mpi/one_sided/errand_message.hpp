// The courier's message: a heading, the runs of the target's memory, and the packed operand. It comes from another
// process, so none of it is used before read_errand() has accepted it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <vector>

#include "../core/handles.hpp"
#include "../datatypes/run.hpp"

namespace sennit_mpi {

// A message ends at the first whole element past either limit.
inline constexpr MPI_Count most_operand_bytes = 32 << 10;
inline constexpr std::size_t most_runs = 1024;
inline constexpr std::size_t most_runs_with_last_element = most_runs + 8;

struct errand_heading {
  std::uint32_t op;  // the handles are predefined, and so the same on every rank
  std::uint32_t element;
  std::uint32_t runs;
  std::uint32_t reply_bytes;
};

inline constexpr std::size_t longest_errand =
    sizeof(errand_heading) + most_runs_with_last_element * sizeof(run) + most_operand_bytes;

[[nodiscard]] inline std::vector<std::byte> compose_errand(MPI_Op op, MPI_Datatype element, std::span<const run> runs,
                                                           std::span<const std::byte> operand,
                                                           std::size_t reply_bytes) {
  const errand_heading head{static_cast<std::uint32_t>(number_of(op)), static_cast<std::uint32_t>(number_of(element)),
                            static_cast<std::uint32_t>(runs.size()), static_cast<std::uint32_t>(reply_bytes)};
  std::vector<std::byte> message(sizeof(head) + runs.size_bytes() + operand.size());
  auto next = std::ranges::copy(std::as_bytes(std::span(&head, 1)), message.begin()).out;
  next = std::ranges::copy(std::as_bytes(runs), next).out;
  std::ranges::copy(operand, next);
  return message;
}

// All zeros if the message is too short to have one.
[[nodiscard]] inline errand_heading heading_of(std::span<const std::byte> message) noexcept {
  errand_heading head{};
  if (message.size() >= sizeof(head)) std::memcpy(&head, message.data(), sizeof(head));
  return head;
}

// It borrows the message.
struct received_errand {
  MPI_Op op;
  MPI_Datatype element;
  std::span<const run> runs;
  std::span<const std::byte> operand;
};

// Nothing if the message breaks a rule. Whether its runs are in the window is left to the caller.
// `element_bytes(op, element)` gives 0 unless both exist and go together.
template <class ElementBytes>
[[nodiscard]] std::optional<received_errand> read_errand(std::span<const std::byte> message,
                                                         ElementBytes element_bytes) {
  const errand_heading head = heading_of(message);
  const std::size_t operand_start = sizeof(head) + head.runs * sizeof(run);
  if (head.runs > most_runs_with_last_element || message.size() < operand_start) return {};
  const received_errand found{handle_for<MPI_Op>(head.op),
                              handle_for<MPI_Datatype>(head.element),
                              {reinterpret_cast<const run*>(message.data() + sizeof(head)), head.runs},
                              message.subspan(operand_start)};
  MPI_Count bytes = 0;
  for (const run& each : found.runs) {
    if (each.bytes <= 0 || each.bytes > most_operand_bytes - bytes) return {};
    bytes += each.bytes;
  }
  const MPI_Count element = element_bytes(found.op, found.element);
  const bool swaps = found.op == MPI_OP_NULL;
  if (element == 0 || (swaps ? bytes != element : bytes % element != 0)) return {};
  if (std::ssize(found.operand) != (swaps ? 2 * bytes : found.op == MPI_NO_OP ? 0 : bytes)) return {};
  // A flush has no runs, and asks for one byte.
  if (head.reply_bytes != 0 && head.reply_bytes != std::max<MPI_Count>(bytes, 1)) return {};
  return found;
}

}  // namespace sennit_mpi
