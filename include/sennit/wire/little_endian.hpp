// An integer as it lies on the wire: little-endian, with no alignment, so that packets made of them have no padding.
#pragma once

#include <sennit/version.hpp>

#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstring>

namespace sennit {
namespace detail {

template <std::unsigned_integral Integer>
[[nodiscard]] constexpr Integer swap_if_big_endian(Integer value) noexcept {
  if constexpr (std::endian::native == std::endian::little || sizeof(Integer) == 1) {
    return value;
  } else if constexpr (sizeof(Integer) == 2) {
    return __builtin_bswap16(value);
  } else if constexpr (sizeof(Integer) == 4) {
    return __builtin_bswap32(value);
  } else {
    return __builtin_bswap64(value);
  }
}

template <std::unsigned_integral Integer>
[[nodiscard, gnu::always_inline]] inline Integer load_little(const std::byte* from) noexcept {
  Integer value;
  std::memcpy(&value, from, sizeof value);
  return swap_if_big_endian(value);
}

template <std::unsigned_integral Integer>
[[gnu::always_inline]] inline void store_little(std::byte* to, Integer value) noexcept {
  value = swap_if_big_endian(value);
  std::memcpy(to, &value, sizeof value);
}

}  // namespace detail

template <std::unsigned_integral Integer>
class little {
 public:
  little() = default;
  // NOLINTBEGIN(google-explicit-constructor): it stands in for the integer.
  little(Integer value) noexcept { detail::store_little(bytes_.data(), value); }
  operator Integer() const noexcept { return detail::load_little<Integer>(bytes_.data()); }
  // NOLINTEND(google-explicit-constructor)

 private:
  std::array<std::byte, sizeof(Integer)> bytes_;
};

}  // namespace sennit
