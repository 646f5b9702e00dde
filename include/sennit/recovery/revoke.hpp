// Revokes a communicator from this rank. The notices leave in the call as far as the transports take them at once.
#pragma once

#include <sennit/engine/operation/arguments.hpp>
#include <sennit/messaging/state.hpp>

namespace sennit::detail {

// Throws if there is a `call` to name.
[[nodiscard, gnu::cold]] status revoke(communicator_state& state, const char* call);

#if SENNIT_DEFINITIONS

[[gnu::noinline]] SENNIT_DECL status revoke(communicator_state& state, const char* call) {
  core& engine = *state.users().home;
  const guard held(engine);
  if (engine.life.suspended()) return refused(refuse_suspended(), call);
  revoke(state.faults());
  push_without_throwing(engine);
  return {};
}

#endif

}  // namespace sennit::detail
