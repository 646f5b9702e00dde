// The aggregation policy that leaves every piece where it lies, if the batch's owner can use it there.
#pragma once

#include <sennit/iov/batch.hpp>
#include <sennit/iov/cursor.hpp>
#include <sennit/iov/plan.hpp>

#include <string_view>

namespace sennit {

struct vectored {
  static constexpr std::string_view name = "vectored";

  static void plan(cursor& data, batch& out) noexcept { detail::plan_by_length(data, out, 0); }
};

}  // namespace sennit
