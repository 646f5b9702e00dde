// The two floating-point formats of 16 bits, as elements of data. Each converts to float without loss, so arithmetic
// on them is that of float, and a reduction rounds once after each operation: to nearest, and ties to even.
#pragma once

#include <sennit/version.hpp>

#include <bit>
#include <cstdint>

namespace sennit {

// IEEE 754's binary16, or half precision: 5 bits of exponent and 10 of fraction.
struct float16 {
  float16() = default;
  constexpr explicit float16(float value) noexcept {
    const auto word = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t magnitude = word & 0x7FFF'FFFF;
    // Added to 0.5, a subnormal's digits land at the bottom of the fraction, rounded by the processor.
    const std::uint32_t subnormal = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3F00'0000;
    const std::uint32_t normal = (magnitude - 0x3800'0000 + 0xFFF + (magnitude >> 13 & 1)) >> 13;
    const std::uint32_t special = magnitude > 0x7F80'0000 ? 0x7E00 : 0x7C00;
    const std::uint32_t finite = magnitude < 0x3880'0000 ? subnormal : normal;
    bits = static_cast<std::uint16_t>((word >> 16 & 0x8000) | (magnitude >= 0x4780'0000 ? special : finite));
  }

  constexpr operator float() const noexcept {  // NOLINT(google-explicit-constructor): it loses nothing
    const std::uint32_t magnitude = bits & 0x7FFFU;
    const auto subnormal = std::bit_cast<std::uint32_t>(std::bit_cast<float>(0x3F00'0000 + magnitude) - 0.5F);
    const std::uint32_t normal = (magnitude << 13) + (magnitude >= 0x7C00 ? 0x7000'0000 : 0x3800'0000);
    return std::bit_cast<float>((bits & 0x8000U) << 16 | (magnitude < 0x400 ? subnormal : normal));
  }

  std::uint16_t bits;
};

// The upper half of a float: 8 bits of exponent and 7 of fraction.
struct bfloat16 {
  bfloat16() = default;
  constexpr explicit bfloat16(float value) noexcept {
    const auto word = std::bit_cast<std::uint32_t>(value);
    const bool is_nan = (word & 0x7FFF'FFFF) > 0x7F80'0000;
    bits = static_cast<std::uint16_t>((is_nan ? word | 0x40'0000 : word + 0x7FFF + (word >> 16 & 1)) >> 16);
  }

  // NOLINTNEXTLINE(google-explicit-constructor): it loses nothing
  constexpr operator float() const noexcept { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

  std::uint16_t bits;
};

}  // namespace sennit
