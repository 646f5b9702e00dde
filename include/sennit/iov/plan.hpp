// The planner behind pack, vectored and coalesce, which differ only in how short a piece must be to be copied.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/iov/batch.hpp>
#include <sennit/iov/cursor.hpp>

#include <algorithm>
#include <cstddef>

namespace sennit::detail {

// Copies pieces under `threshold` bytes and passes the rest. When the means for one runs out the batch ends, since the
// next will have it again. Only a batch that lacks it from the start gets the other treatment.
[[gnu::noinline]] inline void plan_by_length(cursor& data, batch& out, std::size_t threshold) noexcept {
  if (data.on_device()) {
    const std::size_t bytes = std::min(data.remaining(), out.bounce_room());
    return bytes != 0 ? out.bounce_from(data, bytes) : void();
  }
  if (out.bounce_room() == 0) threshold = 0;
  if (out.free_entries() == 0) threshold = unlimited;
  while (data.remaining() != 0 && out.room() != 0) {
    const mutable_bytes whole = data.piece();
    const mutable_bytes piece = whole.first(std::min(whole.size(), out.room()));
    if (whole.size() < threshold || !out.may_pass(piece)) {
      const std::size_t room = out.bounce_room();
      if (room == 0) return;
      out.bounce_from(data, std::max(data.bytes_in_short_pieces(threshold, room), std::min(piece.size(), room)));
    } else {
      if (out.free_entries() == 0) return;
      out.pass(piece);
      data.advance(piece.size());
    }
  }
}

}  // namespace sennit::detail
