// The clock of every deadline.
#pragma once

#include <sennit/version.hpp>

#include <chrono>

namespace sennit::detail {

using clock = std::chrono::steady_clock;
using instant = clock::time_point;
using duration = std::chrono::nanoseconds;

inline constexpr duration forever = duration::max();
inline constexpr instant never = instant::max();

// Saturates, so that "a very long time" does not wrap into the past.
[[nodiscard]] constexpr instant after(instant start, duration delay) noexcept {
  return delay >= never - start ? never : start + delay;
}

template <class Rep, class Period>
[[nodiscard]] constexpr duration saturated(std::chrono::duration<Rep, Period> delay) noexcept {
  constexpr std::chrono::duration<double> century = std::chrono::hours(24 * 365 * 100);
  const std::chrono::duration<double> seconds = delay;
  if (seconds >= century) return forever;
  return seconds.count() > 0 ? std::chrono::ceil<duration>(delay) : duration::zero();
}

}  // namespace sennit::detail
