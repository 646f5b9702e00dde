// The range of each option.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/base/options.hpp>
#include <sennit/base/text.hpp>
#include <sennit/wire/frame.hpp>

#include <array>
#include <cstdint>
#include <string>

SENNIT_COLD_BEGIN
namespace sennit::detail {

// What is wrong with them, or nothing. Each transport checks the rest of its own.
[[nodiscard, gnu::cold, gnu::noinline]] inline std::string complaint_about(const options& given) {
  struct range {
    const char* name;
    std::int64_t value;
    std::int64_t least;
    std::int64_t most;
  };
  const auto size = [](std::size_t value) { return static_cast<std::int64_t>(value); };
  constexpr std::int64_t bytes = max_message_bytes;
  constexpr std::int64_t count = 1 << 26;
  constexpr std::int64_t year_ms = 365LL * 24 * 3600 * 1000;
  const std::array<range, 13> ranges{{
      {"unexpected_bytes", size(given.unexpected_bytes), 0, bytes},
      {"unmatched_offers", size(given.unmatched_offers), 1, count},
      {"buffered_bytes", size(given.buffered_bytes), 0, bytes},
      {"eager_bytes", size(given.eager_bytes), 0, bytes},
      {"segment_bytes", size(given.segment_bytes), 0, 1 << 30},
      {"window_segments", size(given.window_segments), 1, count},
      {"spin_time (in microseconds)", given.spin_time.count(), 0, year_ms * 1000},
      {"cancel_timeout (in milliseconds)", given.cancel_timeout.count(), 0, year_ms},
      {"peer_timeout (in milliseconds)", given.peer_timeout.count(), 1, year_ms},
      {"connect_timeout (in milliseconds)", given.connect_timeout.count(), 1, year_ms},
      {"max_added_peers", size(given.max_added_peers), 1, count},
      {"shm.ring_bytes", size(given.shm.ring_bytes), 4096, 1 << 30},
      {"shm.ring_budget", size(given.shm.ring_budget), 4096, bytes},
  }};
  for (const range& each : ranges) {
    if (each.value >= each.least && each.value <= each.most) continue;
    return text({"options::", each.name, " is ", each.value, ", but must be from ", each.least, " to ", each.most});
  }
  return {};
}

}  // namespace sennit::detail
SENNIT_COLD_END
