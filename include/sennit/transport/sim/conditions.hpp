// How a simulated network behaves. The same conditions and program give the same run.
#pragma once

#include <sennit/transport/limits.hpp>
#include <sennit/transport/sim/dice.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace sennit::testing {

struct conditions {
  std::uint64_t seed = 1;

  // A frame takes `latency` and up to `jitter` more, which reorders frames where the transport is unordered.
  std::chrono::nanoseconds latency{1000};
  std::chrono::nanoseconds jitter{1000};
  // The chance that a frame or transfer takes up to 1,000 times as long.
  double stragglers = 0;
  // The chance that a send, gather, get or put is answered `again` although there is room.
  double refusals = 0;
  // The chance that a registration, get or put fails although nothing is wrong.
  double rma_failures = 0;
  // The chance that a rank is held up for a while inside a call to its transport.
  double preemptions = 0;
  // The chance that an ordered transport hands over a long frame in parts.
  double splits = 0.5;

  sennit::limits limits{.frame_bytes = 4 * detail::kib,
                        .gather_bytes = 16 * detail::kib,
                        .gather_from = 2 * detail::kib,
                        .eager_bytes = 8 * detail::kib,
                        .rma_bytes = detail::mib};
  // The frames that one rank may have on their way to another, or waiting there unread.
  std::size_t link_frames = 64;
  // The pieces of one gather. At least 2.
  std::size_t gather_pieces = 8;

  // Each rank's stack. Only the pages that it touches cost memory.
  std::size_t stack_bytes = 512 * detail::kib;
  // A run in which the ranks call their transports this often is taken to be endless.
  std::uint64_t max_steps = 1'000'000'000;
  // So is one in which they poll or wake this often, and 1,000 times more for each rank, while nothing moves.
  std::uint64_t max_idle_steps = 1'000'000;

  // Tiny frames and links, and a mix of delays, refusals and failed registrations, all drawn from the seed.
  // A correct program gives the same results under any of them.
  [[nodiscard]] static conditions harsh(std::uint64_t seed) noexcept {
    dice roll(~seed);
    conditions drawn{.seed = seed};
    drawn.jitter = std::chrono::nanoseconds(roll.pick({0, 1000, 30'000}));
    drawn.stragglers = roll.pick({0.0, 0.01, 0.2});
    drawn.refusals = roll.pick({0.0, 0.05, 0.5});
    drawn.rma_failures = roll.pick({0.0, 0.0, 0.1, 0.5});
    drawn.preemptions = roll.pick({0.0, 0.02, 0.2});
    drawn.limits.frame_bytes = roll.pick<std::size_t>({min_frame_bytes, 129, 200, 1024});
    drawn.limits.gather_bytes = roll.pick<std::size_t>({0, drawn.limits.frame_bytes, 1500});
    drawn.limits.gather_from = roll.pick<std::size_t>({0, 150});
    drawn.limits.eager_bytes = roll.pick<std::size_t>({16, 300, 2000});
    drawn.limits.segment_bytes = roll.pick<std::size_t>({0, 0, 70});
    drawn.limits.rma_bytes = roll.pick<std::size_t>({0, 250, detail::mib});
    drawn.limits.rma_from = roll.pick<std::size_t>({0, 500});
    drawn.link_frames = roll.pick<std::size_t>({1, 2, 8, 64});
    drawn.gather_pieces = roll.pick<std::size_t>({2, 3, 8});
    return drawn;
  }
};

// What one rank has done, over all of its transports.
struct traffic {
  std::uint64_t steps = 0;  // calls that can change the network; faults are timed by them
  std::uint64_t frames_sent = 0;
  std::uint64_t bytes_sent = 0;
  std::uint64_t frames_received = 0;
  std::uint64_t refusals = 0;
  std::uint64_t registrations = 0;
  std::uint64_t gets = 0;
  std::uint64_t puts = 0;
  std::uint64_t short_frames_sent = 0;      // by try_send_short
  std::uint64_t frames_taken_in_place = 0;  // by consume or take_short, with no poll
};

}  // namespace sennit::testing
