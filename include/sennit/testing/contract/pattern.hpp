// The frames of the contract checks. Each carries its number and size, and bytes that depend on its sender, its number
// and their place, so the receiver needs nothing else to judge it.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/wire/little_endian.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <vector>

namespace sennit::detail::contract {

using buffer = std::vector<std::byte>;

inline constexpr std::byte guard_byte{0xA5};
// In place of a frame's number, it marks a note from one rank's checks to the other's.
inline constexpr std::uint32_t note_mark = UINT32_MAX;
inline constexpr std::size_t stamp_bytes = 8;

[[nodiscard]] inline buffer numbered_frame(int sender, std::uint32_t number, std::size_t size) {
  buffer frame(round_up(std::max(size, stamp_bytes), stamp_bytes));
  std::byte* bytes = frame.data();
  const std::size_t end = frame.size();
  std::uint64_t word = std::uint64_t{number} << 20 | static_cast<std::uint32_t>(sender);
  for (std::size_t at = stamp_bytes; at < end; at += sizeof word) {
    word = word * 0x9E3779B97F4A7C15 + at;
    store_little(bytes + at, word ^ word >> 32);
  }
  store_little(bytes, number);
  store_little(bytes + sizeof number, static_cast<std::uint32_t>(size));
  frame.resize(size);
  return frame;
}

// A frame shorter than four bytes holds only the low ones.
[[nodiscard]] inline std::uint32_t number_of(bytes_view frame) noexcept {
  std::array<std::byte, sizeof(std::uint32_t)> field{};
  std::copy_n(frame.begin(), std::min(frame.size(), field.size()), field.begin());
  return load_little<std::uint32_t>(field.data());
}

[[nodiscard]] inline bool same_bytes(bytes_view left, bytes_view right) noexcept {
  return left.size() == right.size() && (left.empty() || std::memcmp(left.data(), right.data(), left.size()) == 0);
}

}  // namespace sennit::detail::contract
