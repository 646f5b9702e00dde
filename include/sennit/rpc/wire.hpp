// What remote calls put on the wire. Each part is an ordinary message, whose tag holds its kind and its call's number.
//
//   context  kind                payload
//   calls    call, notification  id: 8  key: 8  fixed part  [the ranges, each at a multiple of 8]
//   calls    body                the ranges, if together they are longer than inline_bytes
//   replies  result              id: 8  the result
//   replies  long_result         id: 8  length: 8
//   replies  body                the result that long_result has announced
//   replies  failure             id: 8  errc: 1  text
//   replies  cancel              nothing. It goes from the caller, and overtakes calls that wait.
//
// The fixed part has each small plain argument, and the length in bytes of each other one. A body is sent
// synchronously, so it moves only once its receiver has named the memory for it.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/match/key.hpp>
#include <sennit/wire/little_endian.hpp>

#include <cstdint>

namespace sennit::detail {

enum class call_part : std::uint8_t { call, notification, result, long_result, failure, body, cancel };

inline constexpr std::size_t id_bytes = 8;
inline constexpr std::size_t call_head_bytes = id_bytes + 8;
// Up to here, copying costs less than the handshake of a rendezvous.
inline constexpr std::size_t inline_bytes = 8 * kib;
inline constexpr std::size_t max_head_bytes = 2 * inline_bytes;
inline constexpr std::size_t range_alignment = 8;

// The low bits of an id. No two pending calls of one caller have the same number, and the id tells older ones apart.
inline constexpr unsigned call_number_bits = 28;

[[nodiscard]] constexpr int call_tag(std::uint64_t id, call_part kind) noexcept {
  return static_cast<int>((id & ((1U << call_number_bits) - 1)) << 3 | static_cast<unsigned>(kind));
}
[[nodiscard]] constexpr call_part part_of(label what) noexcept { return static_cast<call_part>(what & 7); }
[[nodiscard]] constexpr std::uint32_t call_number(label what) noexcept { return static_cast<std::uint32_t>(what) >> 3; }
[[nodiscard]] constexpr bool has_number(std::uint64_t id, std::uint32_t number) noexcept {
  return (id & ((1U << call_number_bits) - 1)) == number;
}

}  // namespace sennit::detail
