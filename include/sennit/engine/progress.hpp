// One step of progress, and the clock that decides when the transports' slow work is due.
#pragma once

#include <sennit/engine/completion.hpp>
#include <sennit/engine/core.hpp>

#include <algorithm>
#include <chrono>

namespace sennit::detail {

// A callback may call the communicator, and so come back here.
[[gnu::noinline]] inline bool run_callbacks(core& engine) {
  const bool any = engine.has_callbacks();
  while (engine.has_callbacks()) {
    operation& op = engine.ready.pop_front();
    op.duties &= static_cast<std::uint8_t>(~notifies);
    op.on_complete.call(op.on_complete.context, op);
  }
  return any;
}

[[gnu::noinline]] inline bool service(core& engine, instant now) {
  engine.last_service = now;
  const bool watch = now >= engine.watch_at;
  if (watch) engine.watch_at = never;
  bool moved = engine.service(watch);
  if (engine.extra != nullptr && engine.extra->service()) {
    engine.push();
    moved = true;
  }
  return moved;
}

// Reads the clock and does the slow work if it is due. Rapid calls come here one time in 64, and rare ones every time.
[[gnu::noinline]] inline bool tick(core& engine) {
  constexpr std::chrono::microseconds service_period{100};
  const instant now = engine.now();
  const bool rapid = now - engine.last_tick < 10 * service_period;
  engine.last_tick = now;
  engine.until_tick = engine.tick_stride = rapid ? std::min(2 * engine.tick_stride + 1, 63) : 0;
  return (engine.facts.simulated || now - engine.last_service >= service_period) && service(engine, now);
}

// Never blocks. Tells whether anything moved.
[[gnu::noinline]] inline bool progress(core& engine) {
  if (engine.suspended) return false;
  bool moved = tick(engine);
  moved = engine.poll() || moved;
  return run_callbacks(engine) || moved;
}

}  // namespace sennit::detail
