// When a window may close. No live rank finds it closed, unless it has been told of a fault that explains that.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/request.hpp>
#include <sennit/rma/operations.hpp>

#include <span>

SENNIT_COLD_BEGIN
namespace sennit::detail {

// For a rank that cannot wait, since the others may be waiting for what its handler will do. Needs a push() afterwards.
inline void tell_why_window_ends(const fault_record& faults) noexcept {
  if (!faults.users.revoked && first_lost_rank(faults.users) == any_source) return;
  for (int rank = 0; rank < faults.users.size; ++rank) {
    faults.users.revoked ? tell_revoked(faults, *faults.users.member_at(rank).endpoint)
                         : notify(faults, rank, {verb::abandons});
  }
}

// `releases` are this rank's sends and receives of the message that a key is no longer used. Once the communicator is
// revoked, a rank's word that it has heard so serves as well, since its own window may have to outlast an agreement.
inline void await_releases(const fault_record& faults, std::span<const request> releases) {
  core& engine = *faults.users.home;
  const auto rank_of = [&](const request& each) {
    return faults.users.rank_of(request_access::operation_of(each)->other->rank);
  };
  // A rank that left without waiting may begin to suspend with its message still queued.
  const auto over = [&](const request& each) {
    const operation& op = *request_access::operation_of(each);
    return op.now == stage::done || op.other->marker() != 0 || faults.is_silent(rank_of(each));
  };
  const auto wait_for_each = [&](bool after_revocation) {
    for (const request& each : releases) {
      condition_of ended([&] {
        return over(each) ||
               (after_revocation ? faults.is_marked(rank_of(each), knows_revocation) : faults.users.revoked);
      });
      if (!ended.met()) wait_until(engine, ended);
    }
  };
  wait_for_each(false);
  if (!faults.users.revoked) return;
  for (const request& each : releases) {
    if (!over(each)) confirm_revoked(faults, rank_of(each));
  }
  send_what_waits(engine);
  wait_for_each(true);
}

}  // namespace sennit::detail
SENNIT_COLD_END
