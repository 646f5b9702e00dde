// Aggregation for scatter reads: plan a batch, read into its entries, then copy out what landed in bounce space.
#pragma once

#include <sennit/iov/batch.hpp>
#include <sennit/iov/concept.hpp>
#include <sennit/iov/cursor.hpp>

#include <sys/uio.h>

#include <algorithm>
#include <cstddef>
#include <span>

namespace sennit {

// Appends places for the next bytes of `data`. Nothing is copied, and the caller's cursor stays where it is.
template <aggregation Policy>
void plan_inbound(cursor data, batch& in) {
  in.set_inbound();
  Policy::plan(data, in);
}

// The first `bytes` of the planned `entries` have been filled. `data` is where it was planned, and advances by `bytes`.
[[gnu::noinline]] inline void finish_inbound(cursor& data, std::span<const iovec> entries, std::size_t bytes) noexcept {
  for (const iovec& entry : entries) {
    if (bytes == 0) return;
    const std::size_t filled = std::min(entry.iov_len, bytes);
    if (entry.iov_base == data.piece().data()) {
      data.advance(filled);
    } else {
      data.write(static_cast<const std::byte*>(entry.iov_base), filled);
    }
    bytes -= filled;
  }
}

}  // namespace sennit
