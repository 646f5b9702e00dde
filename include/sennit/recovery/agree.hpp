// A decision that every surviving rank shares, on a communicator that may be revoked and may be losing ranks.
#pragma once

#include <sennit/any_communicator.hpp>
#include <sennit/recovery/round.hpp>

#include <new>

namespace sennit {

// Collective among the survivors. Each gets the AND of the flags, or false if any of them knew of a lost member on
// entry. A death is no error. It throws for a wrong call, and may on a live rank that the others take for lost.
[[nodiscard]] inline bool agree(any_communicator& comm, bool flag) {
  constexpr std::uint32_t ticket = 1;
  detail::communicator_state& state = *detail::communicator_access::state(comm);
  const detail::guard held(*state.users().home);
  const detail::ballot decision = detail::agree_on("agree", state, flag && comm.lost_ranks().empty(), ticket);
  detail::check_same_call("agree", decision, ticket, UINT32_MAX);
  return (decision.bits & detail::says_no) == 0;
}

struct agree_result {
  bool flag = false;  // false after an error
  errc error = errc::ok;

  explicit operator bool() const noexcept { return flag; }
};

[[nodiscard]] inline agree_result agree(any_communicator& comm, bool flag, std::nothrow_t /*no_exceptions*/) {
  try {
    return {.flag = agree(comm, flag)};
  } catch (const error& failure) {
    return {.error = failure.code()};
  } catch (const std::bad_alloc&) {
    return {.error = errc::limit_exceeded};
  }
}

}  // namespace sennit
