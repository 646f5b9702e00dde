// The wait for one operation.
#pragma once

#include <sennit/engine/operation/cancel.hpp>
#include <sennit/engine/waiting/hopeless.hpp>
#include <sennit/engine/waiting/wait.hpp>

namespace sennit::detail {

// For a wait on `op` that has stalled. `endless` says that nothing else will end the wait.
[[gnu::cold]] void on_stalled(operation& op, bool endless);

// False if the deadline came first.
bool wait_for_completion(operation& op, instant deadline = never);

#if SENNIT_DEFINITIONS

[[gnu::noinline]] SENNIT_DECL void on_stalled(operation& op, bool endless) {
  fail_if_hopeless(op, endless);
  core& engine = *op.home;
  if (!endless) return;
  if (!engine.peers.open_ended() && op.sending && op.now == stage::active && op.other == engine.self()) {
    cancel(engine, op);
    if (op.now == stage::done) note_failure(op, errc::invalid_state, waits_for_itself);
  }
  if (op.now == stage::draining && !op.sending && (op.flags & collective_call) == 0 &&
      engine.completions.in_handler()) {
    fail(errc::invalid_state,
         {"wait: a handler waits for a multi-receive, whose handlers cannot run until it returns"});
  }
}

class completion final : public condition {
 public:
  completion(operation& op, bool endless) noexcept : op_(op), endless_(endless) {}

  [[nodiscard]] bool met() override { return op_.now == stage::done; }
  void stalled() override { on_stalled(op_, endless_); }

 private:
  operation& op_;
  bool endless_;
};

[[gnu::noinline]] SENNIT_DECL bool wait_for_completion(operation& op, instant deadline) {
  completion done(op, deadline == never);
  return wait_until(*op.home, done, deadline, &op);
}

#endif

}  // namespace sennit::detail
