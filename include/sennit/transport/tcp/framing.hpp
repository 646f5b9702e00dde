// How frames lie in a TCP stream: four little-endian bytes of length, then that many bytes.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/transport/limits.hpp>

#include <cstddef>
#include <cstdint>

namespace sennit::detail::tcp_framing {

inline constexpr std::size_t prefix_bytes = sizeof(std::uint32_t);

// A frame up to this size is always handed over whole. A new connection's send buffer has room for one.
inline constexpr std::size_t whole_bytes = 16 * kib + min_frame_bytes;

// A longer frame is a protocol error. Long frames are quicker, but a control packet waits behind one, so the bound is
// the size to which Linux lets a send buffer grow, where it would wait anyway.
inline constexpr std::size_t longest_bytes = 4 * mib + min_frame_bytes;

}  // namespace sennit::detail::tcp_framing
