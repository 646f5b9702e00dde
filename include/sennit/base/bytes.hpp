// Views of raw memory, and the arithmetic of sizes.
#pragma once

#include <sennit/version.hpp>

#include <cstddef>
#include <cstdint>
#include <span>

namespace sennit {

using bytes_view = std::span<const std::byte>;
using mutable_bytes = std::span<std::byte>;

namespace detail {

inline constexpr std::size_t kib = 1024;
inline constexpr std::size_t mib = 1024 * kib;
inline constexpr std::size_t cache_line = 64;
inline constexpr std::size_t unlimited = SIZE_MAX;

// `unit` is a power of two.
[[nodiscard]] constexpr std::size_t round_up(std::size_t size, std::size_t unit) noexcept {
  return (size + unit - 1) & ~(unit - 1);
}

}  // namespace detail
}  // namespace sennit
