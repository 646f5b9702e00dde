// Steps of progress: the one that a program asks for, and the one that any call owes to the rest of the engine.
#pragma once

#include <sennit/engine/core.hpp>
#include <sennit/engine/lifecycle/report.hpp>
#include <sennit/os/cycle_count.hpp>

#include <new>

namespace sennit::detail {

// Tells whether there were any.
bool run_callbacks(core& engine, callbacks which = callbacks::all);

// The slow work of the transports and the extensions. Tells whether anything moved.
bool service(core& engine, instant now);

// Does the slow work if it is due.
bool tick(core& engine, instant now);

// Never blocks. Tells whether anything moved.
bool progress(core& engine);

// For destructors. What cannot leave for lack of memory stays queued.
[[gnu::cold]] void push_without_throwing(core& engine) noexcept;

// Whether an operation of this rank, or a peer's frame, is waiting for this rank to poll or to send.
[[nodiscard, gnu::always_inline]] inline bool has_pending(const core& engine) noexcept {
  return !engine.posted.empty() || engine.operations.transfers() != 0 || engine.work.has_work() ||
         engine.has_callbacks();
}

// A simulation must replay, so it paces itself by its own clock.
[[nodiscard, gnu::always_inline]] inline std::uint64_t pace_clock(core& engine) {
  if (engine.facts.simulated) [[unlikely]] {
    return static_cast<std::uint64_t>(engine.now().time_since_epoch().count());
  }
  return cycle_count();
}

// Polls until nothing moves or nothing is pending, within a bound. With nothing pending it polls seldom, since that
// would end a bundle.
void catch_up(core& engine, callbacks which, bool pending);

// For a call that finds the fast gate closed. While anything is pending, every call comes here, and one that comes
// 10 microseconds or more after the last step makes another. An open window counts, since peers may be accessing it.
void keep_pace(core& engine, call_kind kind);

// The first step of a wait, in which no other thread gets in. Most waits end within it.
[[gnu::always_inline]] inline void spin_briefly(core& engine, operation& awaited) {
  if (engine.gate.take_turn(pace_clock(engine), fast_gate::quiet_period)) [[unlikely]] {
    catch_up(engine, callbacks::all, true);
    if (awaited.now == stage::done || engine.life.suspended()) return;
  }
  if (!engine.try_complete(awaited)) engine.spin(&awaited);
}

[[gnu::always_inline]] inline void pass_gate(core& engine, call_kind kind) {
  if (!engine.gate.pass()) [[unlikely]] {
    keep_pace(engine, kind);
  }
}

#if SENNIT_DEFINITIONS

[[gnu::noinline]] SENNIT_DECL bool run_callbacks(core& engine, callbacks which) {
  const bool any = engine.has_callbacks(which);
  while (engine.has_callbacks(which)) engine.completions.run_next();
  return any;
}

[[gnu::noinline]] SENNIT_DECL bool service(core& engine, instant now) {
  engine.waits.note_service(now);
  bool extended = false;
  const bool moved = engine.service(now);
  engine.extensions.for_each([&](extension& each) { extended = each.service() || extended; });
  if (extended) engine.push();
  if (engine.queries.take_turn(now)) answer_queries(engine);
  return moved || extended;
}

[[gnu::noinline]] SENNIT_DECL bool tick(core& engine, instant now) {
  return (engine.waits.service_due(now) || engine.facts.simulated) && service(engine, now);
}

[[gnu::noinline]] SENNIT_DECL bool progress(core& engine) {
  if (engine.life.suspended()) return false;
  bool moved = tick(engine, engine.now());
  moved = engine.poll() || moved;
  return run_callbacks(engine) || moved;
}

[[gnu::noinline]] SENNIT_DECL void push_without_throwing(core& engine) noexcept {
  try {
    engine.push();
    engine.flush_if_due();
  } catch (const std::bad_alloc&) {
    engine.gate.close();
  }
}

[[gnu::noinline]] SENNIT_DECL void catch_up(core& engine, callbacks which, bool pending) {
  if (engine.life.suspended()) return;
  const instant now = engine.now();
  tick(engine, now);
  if (pending || engine.waits.take_idle_poll_turn(now)) {
    for (int round = 0; round != 8 && engine.poll() && has_pending(engine);) ++round;
  }
  run_callbacks(engine, which);
}

[[gnu::noinline]] SENNIT_DECL void keep_pace(core& engine, call_kind kind) {
  const callbacks which = kind == call_kind::blocking ? callbacks::all : callbacks::library;
  const bool pending = has_pending(engine) || engine.life.has_memory_users();
  const std::uint32_t spins = engine.operations.transfers() != 0 ? 1 : engine.waits.link_spins();
  const bool due = engine.gate.renew(pace_clock(engine), pending, spins) || (pending && engine.facts.simulated);
  if (due || engine.completions.has_due(which)) [[unlikely]] {
    catch_up(engine, which, pending);
  }
}

#endif

}  // namespace sennit::detail
