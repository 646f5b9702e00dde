// Turns an aggregation policy's batch into one packet, or into a long frame's head and body. The bounce space is the
// packet's own, right behind its header, so the header and the first bounced bytes take one entry between them.
#pragma once

#include <sennit/iov/batch.hpp>
#include <sennit/transport/ofi/port.hpp>

#include <algorithm>
#include <cstring>
#include <span>

namespace sennit::detail {

[[nodiscard]] inline batch ofi_lend_batch(ofi_port& port, ofi_operation& packet, std::size_t bounce_bytes,
                                          std::size_t frame_bytes) noexcept {
  const std::size_t entries = std::min(port.domain().info().tx_attr->iov_limit, ofi_operation::max_pieces);
  return {std::span(packet.pieces).first(entries),
          {packet.space + ofi_overhead, bounce_bytes},
          frame_bytes,
          [](void* memory, bytes_view piece) noexcept { return static_cast<ofi_memory*>(memory)->can_send(piece); },
          &port.memory()};
}

// Tells whether the packet uses the caller's memory.
[[gnu::noinline]] inline bool ofi_finish_batch(ofi_memory& memory, ofi_operation& packet, const batch& frame) noexcept {
  std::byte* const start = packet.space + ofi_overhead;
  store_little(packet.space + ofi_ticket_bytes, static_cast<std::uint32_t>(frame.bytes()));
  packet.bytes = ofi_overhead + frame.bytes();
  if (frame.bounced_bytes() == frame.bytes()) return false;

  const std::span<iovec> entries = frame.entries();
  if (entries.front().iov_base != start) {
    // The header would need an entry of its own. Copying from the back moves no bounced byte before it is read.
    std::byte* end = start + frame.bytes();
    for (std::size_t index = entries.size(); index-- > 0;) {
      end -= entries[index].iov_len;
      std::memmove(end, entries[index].iov_base, entries[index].iov_len);
    }
    return false;
  }
  for (std::size_t index = 0; index < entries.size(); ++index) {
    const bytes_view piece(static_cast<std::byte*>(entries[index].iov_base), entries[index].iov_len);
    const bool bounced = reinterpret_cast<std::uintptr_t>(piece.data()) - reinterpret_cast<std::uintptr_t>(start) <
                         frame.bounced_bytes();
    packet.descriptors[index] = bounced ? packet.space_descriptor : memory.send_descriptor(piece);
  }
  entries.front() = {packet.space, ofi_overhead + entries.front().iov_len};
  packet.piece_count = entries.size();
  packet.what = ofi_operation::kind::gather;
  return true;
}

// `body` is the packet that lent the batch. The frame's first bytes are copied to `head`.
[[gnu::noinline]] inline void ofi_cut_batch(ofi_operation& head, ofi_operation& body, const batch& frame) noexcept {
  store_little(head.space + ofi_ticket_bytes, static_cast<std::uint32_t>(frame.bytes()));
  constexpr std::size_t head_bytes = ofi_long_frame::head_bytes;
  head.bytes = ofi_overhead + head_bytes;
  body.what = ofi_operation::kind::body_out;
  body.piece_count = 0;
  std::size_t copied = 0;
  for (const iovec entry : frame.entries()) {
    const std::size_t step = std::min(entry.iov_len, head_bytes - copied);
    std::memcpy(head.space + ofi_overhead + copied, entry.iov_base, step);
    copied += step;
    if (step == entry.iov_len) continue;
    body.pieces[body.piece_count++] = {static_cast<std::byte*>(entry.iov_base) + step, entry.iov_len - step};
  }
}

}  // namespace sennit::detail
