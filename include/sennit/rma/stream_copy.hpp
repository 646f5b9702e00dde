// The copy for accesses too long for any cache. Its stores pass the cache by, so their lines need not be read first.
// The processor cannot guess where a list of pages goes next, so the next segment is fetched while this one is copied.
#pragma once

#include <sennit/base/bytes.hpp>

#include <cstdint>
#include <cstring>

namespace sennit::detail {

// Source and target together then fill a last-level cache of 32 MiB.
inline constexpr std::size_t stream_from_bytes = 16 * mib;

struct copy_segment {
  static constexpr std::size_t least_bytes = kib;
  static constexpr std::size_t most_bytes = 16 * kib;

  std::byte* to = nullptr;
  const std::byte* from = nullptr;
  std::size_t bytes = 0;
};

// `to` is aligned.
[[gnu::always_inline]] inline void stream_line(std::byte* to, const std::byte* from) noexcept {
#if defined(__x86_64__)
  using word [[gnu::vector_size(16), gnu::may_alias]] = char;
#pragma GCC unroll 4
  for (std::size_t at = 0; at < cache_line; at += sizeof(word)) {
    word value;
    std::memcpy(&value, from + at, sizeof value);
    asm("movntdq {%1, %0|%0, %1}" : "=m"(*reinterpret_cast<word*>(to + at)) : "x"(value));
  }
#else
  std::memcpy(to, from, cache_line);
#endif
}

// Those stores are not ordered by a release. This must come between them and whatever announces them.
inline void end_streaming() noexcept {
#if defined(__x86_64__)
  asm volatile("sfence" ::: "memory");
#endif
}

// `now` has at least a cache line, and `next` may be empty.
[[gnu::noinline]] inline void stream_copy(copy_segment now, copy_segment next) noexcept {
  const std::size_t head = (0 - reinterpret_cast<std::uintptr_t>(now.to)) % cache_line;
  std::memcpy(now.to, now.from, head);
  std::size_t at = head;
  for (; at + cache_line <= now.bytes; at += cache_line) {
    if (at < next.bytes) __builtin_prefetch(next.from + at, 0, 2);
    stream_line(now.to + at, now.from + at);
  }
  std::memcpy(now.to + at, now.from + at, now.bytes - at);
}

}  // namespace sennit::detail
