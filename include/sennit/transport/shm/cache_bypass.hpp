// Chooses, by timing both, whether long copies toward a peer go through the cache or around it.
//
// A store must first take its line from the reader, who read it last time round. Between cores that share no cache that
// costs several times as much as writing to memory with non-temporal stores; between neighbours it costs less. Threads
// move, so the choice is checked now and then. Only x86-64 has such stores; elsewhere nothing is timed.
#pragma once

#include <sennit/base/bytes.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace sennit::detail {

#if defined(__x86_64__)

inline constexpr bool can_bypass_cache = true;

[[nodiscard]] inline std::uint64_t cycles() noexcept { return __builtin_ia32_rdtsc(); }

// `to` and `bytes` are multiples of a cache line. Later stores are ordered after these.
inline void copy_around_cache(std::byte* to, const std::byte* from, std::size_t bytes) noexcept {
  using lane = long long __attribute__((vector_size(16), may_alias));  // NOLINT(google-runtime-int)
  for (std::size_t line = 0; line < bytes; line += cache_line) {
#pragma GCC unroll 4
    for (std::size_t at = 0; at < cache_line; at += sizeof(lane)) {
      lane value;
      std::memcpy(&value, from + line + at, sizeof value);
      asm volatile("movntdq %1, %0" : "=m"(*reinterpret_cast<lane*>(to + line + at)) : "x"(value));
    }
  }
  asm volatile("sfence" ::: "memory");
}

#else

inline constexpr bool can_bypass_cache = false;

[[nodiscard]] inline std::uint64_t cycles() noexcept { return 0; }
inline void copy_around_cache(std::byte* to, const std::byte* from, std::size_t bytes) noexcept {
  std::memcpy(to, from, bytes);
}

#endif

class cache_bypass {
 public:
  // Shorter copies hide in the store buffer, so they can be neither timed nor helped.
  static constexpr std::size_t min_bytes = 2 * kib;

  struct turn {
    bool around;
    std::uint64_t start;  // 0 if this copy is not timed
  };

  [[nodiscard]] bool chosen() const noexcept { return slow_samples_ >= convincing; }

  [[nodiscard]] turn begin(std::size_t bytes) noexcept {
    if (!can_bypass_cache) return {false, 0};
    ++copies_;
    // Noise only makes a copy slower, so one quick sample refutes what it takes several slow ones to show.
    if (chosen()) return {copies_ % 128 != 0, copies_ % 16 == 0 ? cycles() : 0};
    if (slow_samples_ != 0) return {copies_ % 2 == 0, cycles()};
    if ((untimed_bytes_ += bytes) < sample_period) return {false, 0};
    untimed_bytes_ = 0;
    return {false, cycles()};
  }

  void end(turn taken, std::size_t bytes) noexcept {
    if (taken.start == 0) return;
    const std::uint64_t cost = (cycles() - taken.start) * kib / bytes;
    if (taken.around) {
      around_cost_ = chosen() ? std::min(cost, around_cost_ + around_cost_ / 4) : cost;
    } else if (cost > around_cost_ + around_cost_ / 2) {  // the margin is for the reader, who must then go to memory
      slow_samples_ = std::min(slow_samples_ + 1, convincing);
    } else {
      slow_samples_ = 0;
      around_cost_ -= around_cost_ / 16;  // so that a figure from a bad moment is measured again
    }
  }

 private:
  static constexpr std::uint32_t convincing = 4;
  // In bytes, so that samples cost short copies no larger a share of their time than long ones.
  static constexpr std::size_t sample_period = 128 * kib;

  std::uint64_t around_cost_ = 0;  // cycles for 1 KiB
  std::size_t untimed_bytes_ = 0;
  std::uint32_t copies_ = 0;
  std::uint32_t slow_samples_ = 0;
};

}  // namespace sennit::detail
