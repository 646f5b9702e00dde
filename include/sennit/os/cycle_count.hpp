// A clock that is cheap enough to read in every call, for pacing only. A unit lasts from 0.2 to 1 ns.
#pragma once

#include <sennit/base/clock.hpp>

#include <cstdint>

namespace sennit::detail {

[[nodiscard, gnu::always_inline]] inline std::uint64_t cycle_count() noexcept {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#else
  return static_cast<std::uint64_t>(clock::now().time_since_epoch().count());
#endif
}

}  // namespace sennit::detail
