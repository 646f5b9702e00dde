// Copies of one run of bytes, cheaper than memcpy where the run is short. Nothing outside the two runs is touched, only
// a move's runs may overlap, and a pointer may be null if its run is empty.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/base/hints.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace sennit::detail {

// The width of vector that every processor has, and the width that a function marked wide may use.
inline constexpr std::size_t narrow_vector = 16;
inline constexpr std::size_t wide_vector = 32;

// One load and one store of a register.
template <std::size_t Width>
[[gnu::always_inline]] inline void copy_word(std::byte* to, const std::byte* from) noexcept {
  if constexpr (Width < wide_vector) {
    std::memcpy(to, from, Width);
  } else {  // g++ would split a memcpy in two
    using word [[gnu::vector_size(wide_vector), gnu::aligned(1), gnu::may_alias]] = char;
    *reinterpret_cast<word*>(to) = *reinterpret_cast<const word*>(from);
  }
}

template <std::size_t Bytes, std::size_t Vector>
[[gnu::always_inline]] inline void copy_fixed(std::byte* to, const std::byte* from) noexcept {
  if constexpr (Bytes <= Vector) {
    copy_word<Bytes>(to, from);
  } else {
    copy_fixed<Bytes / 2, Vector>(to, from);
    copy_fixed<Bytes / 2, Vector>(to + Bytes / 2, from + Bytes / 2);
  }
}

// From Width to 2 * Width bytes, as two moves that overlap in the middle.
template <std::size_t Width, std::size_t Vector = narrow_vector>
[[gnu::always_inline]] inline void copy_ends(std::byte* to, const std::byte* from, std::size_t bytes) noexcept {
  copy_fixed<Width, Vector>(to, from);
  copy_fixed<Width, Vector>(to + bytes - Width, from + bytes - Width);
}

// A cache line or more. All stores but those at the ends are aligned. It asks for the lines that are `Ahead` bytes on.
template <std::size_t Vector, std::size_t Ahead = 0>
[[gnu::always_inline]] inline void copy_lines(std::byte* to, const std::byte* from, std::size_t bytes) noexcept {
  const std::size_t last = bytes - cache_line;
  copy_fixed<Vector, Vector>(to, from);
  for (std::size_t at = Vector - reinterpret_cast<std::uintptr_t>(to) % Vector; at < last; at += cache_line) {
    if (Ahead != 0 && at + Ahead < bytes) {
      __builtin_prefetch(from + at + Ahead, 0, 2);
      claim_line(to, at + Ahead);
    }
    copy_fixed<cache_line, Vector>(to + at, from + at);
  }
  copy_fixed<cache_line, Vector>(to + last, from + last);
}

// Wide vectors are chosen at run time, so that a program built for any x86-64 gets them.
#if defined(__x86_64__)
[[nodiscard]] inline bool has_wide_vectors() noexcept { return __builtin_cpu_supports("avx2"); }

// These are slow to take a line from another core, and their own prefetchers do little to hide it.
[[nodiscard]] inline bool gains_by_hints() noexcept {
  return (__builtin_cpu_is("skylake-avx512") || __builtin_cpu_is("cascadelake")) && has_wide_vectors();
}

// Zen 5 is the first of AMD's processors with this extension. Its `rep movsb` writes whole lines without fetching them
// from the core that last read them.
[[nodiscard]] inline bool overwrites_lines() noexcept {
  return __builtin_cpu_is("amd") && __builtin_cpu_supports("avx512vp2intersect");
}

inline constexpr std::size_t hint_distance = kib;

template <std::size_t Ahead>
[[gnu::target("avx2"), gnu::noinline]] void copy_wide(std::byte* to, const std::byte* from,
                                                      std::size_t bytes) noexcept {
  copy_lines<wide_vector, Ahead>(to, from, bytes);
}
#endif

// An outbound copy goes into memory that another core has read, such as a ring.
enum class copy_kind : bool { any, outbound };

[[gnu::noinline]] inline void copy_long(std::byte* to, const std::byte* from, std::size_t bytes,
                                        [[maybe_unused]] copy_kind kind = copy_kind::any) noexcept {
#if defined(__x86_64__)
  // From about 2 KiB glibc may use `rep movsb`, which on AMD loses a tenth to a loop when the alignments differ.
  // Runs that outgrow the cache are left to it.
  if (bytes >= 2 * kib && bytes <= 256 * kib && !(kind == copy_kind::outbound && overwrites_lines())) {
    if (__builtin_cpu_is("amd") && has_wide_vectors()) return copy_wide<0>(to, from, bytes);
    if (gains_by_hints()) return copy_wide<hint_distance>(to, from, bytes);
  }
#endif
  std::memcpy(to, from, bytes);
}

// Any length; the short ones cost no call.
[[gnu::always_inline]] inline void copy_small(void* target, const void* source, std::size_t bytes,
                                              copy_kind kind = copy_kind::any) noexcept {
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
    copy_long(to, from, bytes, kind);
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

// Like copy_ends, with every load before the first store. Each call holds two registers while the next moves the rest.
template <std::size_t Width, std::size_t Offset = 0>
[[gnu::always_inline]] inline void move_ends(std::byte* to, const std::byte* from, std::size_t bytes) noexcept {
  constexpr std::size_t step = Width < narrow_vector ? Width : narrow_vector;
  using word [[gnu::vector_size(step)]] = char;
  word head;
  word tail;
  std::memcpy(&head, from + Offset, step);
  std::memcpy(&tail, from + bytes - Width + Offset, step);
  if constexpr (Offset + step < Width) move_ends<Width, Offset + step>(to, from, bytes);
  std::memcpy(to + Offset, &head, step);
  std::memcpy(to + bytes - Width + Offset, &tail, step);
}

[[gnu::noinline]] inline void move_long(std::byte* to, const std::byte* from, std::size_t bytes) noexcept {
  const std::uintptr_t distance = reinterpret_cast<std::uintptr_t>(to) - reinterpret_cast<std::uintptr_t>(from);
  distance + bytes < 2 * bytes ? static_cast<void>(std::memmove(to, from, bytes)) : copy_long(to, from, bytes);
}

// copy_small for runs that may overlap.
[[gnu::always_inline]] inline void move_small(std::byte* to, const std::byte* from, std::size_t bytes) noexcept {
  if (__builtin_constant_p(bytes) != 0 && bytes <= narrow_vector && (bytes & (bytes - 1)) == 0) {
    if (bytes != 0) std::memmove(to, from, bytes);
    return;
  }
  asm("" : "+r"(to), "+r"(from));
  if (bytes - 8 <= 8) {
    move_ends<8>(to, from, bytes);
  } else if (bytes > 64) {
    move_long(to, from, bytes);
  } else if (bytes > 32) {
    move_ends<32>(to, from, bytes);
  } else if (bytes > 16) {
    move_ends<16>(to, from, bytes);
  } else if (bytes >= 4) {
    move_ends<4>(to, from, bytes);
  } else if (bytes != 0) {
    const std::byte middle = from[bytes / 2];
    move_ends<1>(to, from, bytes);
    to[bytes / 2] = middle;
  }
}

}  // namespace sennit::detail
