// How frames lie in a TCP stream: four little-endian bytes of length, then that many bytes. If the length has its top
// bit set, padding comes between.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/transport/limits.hpp>

#include <cstddef>
#include <cstdint>

namespace sennit::detail::tcp_framing {

inline constexpr std::size_t prefix_bytes = sizeof(std::uint32_t);

// The kernel copies with `rep movsb`. On AMD's Zen 3 that is over ten times slower if the target lies 1 to 31 bytes
// further into its page than the source, which is where a header puts the payload of a page-aligned buffer.
inline constexpr std::uint32_t padded = std::uint32_t{1} << 31;
inline constexpr std::size_t padding_bytes = 32;

// Whether the piece would lie so, at this offset of a write to an idle socket.
[[nodiscard]] inline bool needs_padding(const void* piece, std::size_t offset) noexcept {
  return (offset - reinterpret_cast<std::uintptr_t>(piece) - 1) % (4 * kib) < padding_bytes - 1;
}

// A frame up to this size is always handed over whole. A new connection's send buffer has room for one.
inline constexpr std::size_t whole_bytes = 16 * kib + min_frame_bytes;

// A longer frame is a protocol error. Long frames are quicker, but a control packet waits behind one, so the bound is
// the size to which Linux lets a send buffer grow, where it would wait anyway.
inline constexpr std::size_t longest_bytes = 4 * mib + min_frame_bytes;

}  // namespace sennit::detail::tcp_framing
