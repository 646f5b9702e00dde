// Which communicator a message belongs to, for the observer. A label holds its receiver's id for that, so a sender
// that has only the label must search.
#pragma once

#include <sennit/engine/core.hpp>

namespace sennit::detail {

[[nodiscard]] constexpr int communicator_id(label own) noexcept {
  return static_cast<int>(context_of(communicator_of(own)) / 2);
}

// Either end's label will do.
[[nodiscard]] constexpr bool is_collective(label what, int communicator) noexcept {
  return communicator != event::no_communicator && (what & call_bit) == 0 && context_of(what) % 2 != 0;
}

// `to` is null for a receive.
[[nodiscard, gnu::pure, gnu::noinline]] inline int find_communicator(const core& engine, label what,
                                                                     const peer* to) noexcept {
  const label wanted = communicator_of(what);
  if (wanted == 0) return 0;
  const fault_record* const found = engine.faults.find_if([&](const fault_record& each) {
    if (to == nullptr) return each.users.context == wanted;
    const int rank = each.users.rank_of(to->rank);
    return each.users.is_member(rank) && each.users.member_at(rank).context == wanted;
  });
  return found != nullptr ? communicator_id(found->users.context) : event::no_communicator;
}

}  // namespace sennit::detail
