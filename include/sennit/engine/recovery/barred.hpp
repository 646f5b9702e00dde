// Says whether a communicator's faults rule an operation out, and puts the cause into words.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/base/error.hpp>
#include <sennit/engine/recovery/notify.hpp>

#include <string>

namespace sennit::detail {

// errc::ok if nothing bars the operation.
struct bar {
  errc code = errc::ok;
  int rank = any_source;      // the lost member
  const char* why = nullptr;  // null where that member's peer knows the cause
};

// Whether the communicator has that rank, and no fault bars messages with it.
[[nodiscard]] bool is_usable(const group& ranks, int rank) noexcept;

[[nodiscard, gnu::cold]] bar bar_to_send(const group& ranks, int to) noexcept;

// For a receive that no held message matches. With `heeds`, any lost member bars it, so all are watched.
[[nodiscard, gnu::cold]] bar bar_to_receive(const group& ranks, int from, bool heeds);

// The member whose loss began the trouble, as far as this rank knows, or any_source.
[[nodiscard, gnu::cold]] int first_lost_rank(const group& ranks) noexcept;

// "rank 2 revoked the communicator after it had lost rank 5"
[[nodiscard, gnu::cold]] std::string why_revoked(const group& ranks);

[[noreturn, gnu::cold]] void throw_barred(const char* call, const group& ranks, const bar& cause);

// Has every member watched, at a descriptor or two each.
[[gnu::cold]] void watch_members(fault_record& faults);

}  // namespace sennit::detail

#if SENNIT_DEFINITIONS
namespace sennit::detail {

[[gnu::noinline]] SENNIT_DECL bool is_usable(const group& ranks, int rank) noexcept {
  return ranks.has(rank) && !ranks.revoked && !ranks.faults->is_marked(rank, has_left | agreed_lost);
}

}  // namespace sennit::detail

SENNIT_COLD_BEGIN
namespace sennit::detail {

[[nodiscard]] inline bar bar_of_member(const fault_record& faults, int rank) noexcept {
  if (faults.users.member_at(rank).endpoint->lost()) return {errc::peer_lost, rank};
  return {errc::peer_lost, rank,
          faults.is_marked(rank, has_left) ? "it has closed this communicator, or failed to make it"
                                           : "an agreement has found it lost"};
}

SENNIT_DECL bar bar_to_send(const group& ranks, int to) noexcept {
  if (ranks.revoked) return {errc::revoked};
  return ranks.faults->is_marked(to, has_left | agreed_lost) ? bar_of_member(*ranks.faults, to) : bar{};
}

SENNIT_DECL bar bar_to_receive(const group& ranks, int from, bool heeds) {
  if (ranks.revoked) return {errc::revoked};
  fault_record& faults = *ranks.faults;
  if (!heeds) return faults.is_marked(from, has_left) ? bar_of_member(faults, from) : bar{};
  watch_members(faults);
  const int lost = ranks.home->peers.losses() != 0 || ranks.troubled ? first_lost_rank(ranks) : any_source;
  return lost != any_source ? bar_of_member(faults, lost) : bar{};
}

SENNIT_DECL int first_lost_rank(const group& ranks) noexcept {
  const int failed = ranks.home->peers.first_failure();
  int first = any_source;
  for (int rank = 0; rank < ranks.size; ++rank) {
    const peer& each = *ranks.member_at(rank).endpoint;
    if (!ranks.faults->is_lost(rank)) continue;
    if (each.rank == failed) return rank;
    if (first == any_source || each.loss_number() < ranks.member_at(first).endpoint->loss_number()) first = rank;
  }
  return first;
}

SENNIT_DECL std::string why_revoked(const group& ranks) {
  const fault_record& faults = *ranks.faults;
  std::string out =
      faults.revoker < 0 ? "the communicator is revoked" : text({"rank ", faults.revoker, " revoked the communicator"});
  if (faults.culprit >= 0) append(out, {" after it had lost rank ", faults.culprit});
  return out;
}

SENNIT_DECL void throw_barred(const char* call, const group& ranks, const bar& cause) {
  if (cause.code == errc::revoked) fail(cause.code, {call, ": ", why_revoked(ranks)});
  const peer& from = *ranks.at(cause.rank).endpoint;
  fail(cause.code, {call, ": rank ", cause.rank, " on ", from.host(),
                    " is lost: ", cause.why != nullptr ? cause.why : from.cause()});
}

SENNIT_DECL void watch_members(fault_record& faults) {
  if (faults.watches_all) return;
  for (const member& each : faults.users.members) want_watched(*faults.users.home, *each.endpoint);
  faults.watches_all = true;
}

}  // namespace sennit::detail
SENNIT_COLD_END
#endif
