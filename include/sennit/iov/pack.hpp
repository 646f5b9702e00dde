// The aggregation policy that copies everything, so that a batch is one entry.
#pragma once

#include <sennit/iov/batch.hpp>
#include <sennit/iov/cursor.hpp>
#include <sennit/iov/plan.hpp>

#include <algorithm>
#include <cstddef>
#include <string_view>

namespace sennit {

struct pack {
  static constexpr std::string_view name = "pack";

  static void plan(cursor& data, batch& out) noexcept {
    const std::size_t bytes = std::min(data.remaining(), out.bounce_room());
    if (bytes != 0) return out.bounce_from(data, bytes);
    detail::plan_by_length(data, out, 0);  // with no bounce space, passing is the only way forward
  }
};

}  // namespace sennit
