// The aggregation policy that copies short pieces together and leaves long ones where they lie.
#pragma once

#include <sennit/iov/batch.hpp>
#include <sennit/iov/cursor.hpp>
#include <sennit/iov/plan.hpp>

#include <cstddef>
#include <string_view>

namespace sennit {

// Pieces under `Threshold` bytes are copied.
template <std::size_t Threshold>
struct coalesce {
  static constexpr std::string_view name = "coalesce";

  static void plan(cursor& data, batch& out) noexcept { detail::plan_by_length(data, out, Threshold); }
};

}  // namespace sennit
