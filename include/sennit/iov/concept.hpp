// What an aggregation policy is: a planner with no state, which turns the data at a cursor into one batch.
#pragma once

#include <sennit/iov/batch.hpp>
#include <sennit/iov/cursor.hpp>

#include <concepts>
#include <string_view>

namespace sennit {

// plan() appends the next bytes of `data` to `out`, in order and within its budgets, and advances `data` past them.
// It adds at least one byte if the batch can take one, and copies what batch::may_pass refuses. A caller whose batch
// may yet be refused plans on a copy of its cursor. The same function plans reads: see inbound.hpp.
// One that has options also has a plan() that takes them last, which a route calls in its place.
template <class Policy>
concept aggregation = requires(cursor& data, batch& out) {
  { Policy::name } -> std::convertible_to<std::string_view>;
  { Policy::plan(data, out) } -> std::same_as<void>;
};

}  // namespace sennit
