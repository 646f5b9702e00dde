// Copies of short runs, where a call to memcpy would cost more than the copy. Nothing outside the runs is touched.
#pragma once

#include <cstddef>
#include <cstring>

namespace sennit::detail {

// Copies from Width to 2 * Width bytes as two moves, which overlap in the middle.
template <std::size_t Width>
[[gnu::always_inline]] inline void copy_ends(std::byte* to, const std::byte* from, std::size_t bytes) noexcept {
  std::memcpy(to, from, Width);
  std::memcpy(to + bytes - Width, from + bytes - Width, Width);
}

// The two runs do not overlap. Either pointer may be null if `bytes` is 0.
[[gnu::always_inline]] inline void copy_small(void* target, const void* source, std::size_t bytes) noexcept {
  if (__builtin_constant_p(bytes) != 0) {
    if (bytes != 0) std::memcpy(target, source, bytes);
    return;
  }
  auto* to = static_cast<std::byte*>(target);
  const auto* from = static_cast<const std::byte*>(source);
  // Hides the objects' sizes from g++, which would warn about the wide branches that a small object never takes.
  asm("" : "+r"(to), "+r"(from));
  if (bytes - 8 <= 8) {
    copy_ends<8>(to, from, bytes);
  } else if (bytes > 64) {
    std::memcpy(to, from, bytes);
  } else if (bytes > 32) {
    copy_ends<32>(to, from, bytes);
  } else if (bytes > 16) {
    copy_ends<16>(to, from, bytes);
  } else if (bytes >= 4) {
    copy_ends<4>(to, from, bytes);
  } else if (bytes != 0) {
    to[0] = from[0];
    to[bytes / 2] = from[bytes / 2];
    to[bytes - 1] = from[bytes - 1];
  }
}

}  // namespace sennit::detail
