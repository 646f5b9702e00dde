// Closing a communicator, and with the last of them the engine. Requests may outlive both.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/engine/matching/delivery.hpp>
#include <sennit/engine/operation/cancel.hpp>
#include <sennit/engine/recovery/departure.hpp>
#include <sennit/engine/waiting/wait.hpp>

namespace sennit::detail {

inline constexpr const char* was_closed = "its communicator was closed";

// For a communicator that was split from another.
[[gnu::cold]] void close_context(fault_record& faults, bool unwinding);

[[gnu::cold]] void begin_closing(core& engine) noexcept;

[[gnu::cold]] void wind_down(core& engine, bool unwinding) noexcept;

// Deletes the engine, or leaves that to the last request that holds one of its slots.
[[gnu::cold]] void shut(core& engine) noexcept;

}  // namespace sennit::detail

#if SENNIT_DEFINITIONS
#include <sennit/engine/operation/slot_walk.hpp>

SENNIT_COLD_BEGIN
namespace sennit::detail {

// Ends what is pending on a communicator and its collectives. Detached sends go on.
[[gnu::cold, gnu::noinline]] inline void end_operations(core& engine, label context, bool unwinding) {
  const auto ours = [&](const operation& op) {
    return has_owner(op) && context_of(op.owner->context) / 2 == context_of(context) / 2;
  };
  const auto ends = [&](const operation& op) {
    return ours(op) && op.pending() && !(op.sending && (op.flags & detached) != 0);
  };
  const auto disown = [](operation& op) {
    if (op.now == stage::done && op.result.error == errc::cancelled && op.why == nullptr) op.why = was_closed;
    op.owner = nullptr;
    op.restart = direct_start::none;
  };
  // A wait runs handlers, which may start more.
  for (bool waits = true; waits;) {
    waits = false;
    // All are asked first, so that their answers travel together.
    for (slot_walk walk(engine.operations, context); walk.more(); walk.next()) {
      operation& op = walk.now();
      if (!ours(op)) continue;
      try {
        if (ends(op)) cancel(engine, op);
      } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): abandon() needs no memory
      }
      if (ends(op)) {
        waits = true;
      } else if (ours(op)) {
        disown(op);
      }
    }
    for (slot_walk walk(engine.operations, context); waits && walk.more(); walk.next()) {
      operation& op = walk.now();
      if (ends(op)) abandon(engine, op, unwinding ? duration::zero() : engine.settings.cancel_timeout);
      if (ours(op)) disown(op);
    }
  }
}

[[gnu::noinline]] SENNIT_DECL void close_context(fault_record& faults, bool unwinding) {
  core& engine = *faults.users.home;
  const label context = faults.users.context;
  const guard held(engine);
  engine.contexts.close(context);
  end_operations(engine, context, unwinding);
  close_record(faults);
  for (const member& each : faults.users.members) each.endpoint->unpin();
  try {
    for (const label each : all_contexts(context)) {
      while (unexpected_node* message = engine.unexpected.find({with_tag(each, any_tag), any_source})) {
        engine.unexpected.remove(*message);
        discard_held(engine, static_cast<held_message&>(*message));
      }
    }
    if (!engine.life.suspended() && engine.work.has_work()) push_without_throwing(engine);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): its messages stay held until the engine closes
  }
}

// Whether every completed send can be received without this rank, or its peer is lost.
[[nodiscard, gnu::cold]] inline bool has_delivered(core& engine) {
  const bool notices_wait = engine.faults.owes_notices() && engine.work.has_work();
  return engine.operations.transfers() == 0 && !notices_wait && engine.flushed();
}

[[gnu::cold, gnu::noinline]] inline void deliver_completed_sends(core& engine) {
  condition_of delivered([&] { return has_delivered(engine); });
  engine.poll();
  if (!delivered.met()) wait_until(engine, delivered);
}

// The wait is short, since a peer that misses its goodbye only words an error less well.
[[gnu::cold, gnu::noinline]] inline void deliver_goodbyes(core& engine) {
  condition_of delivered([&] { return !engine.work.has_work() && engine.flushed(); });
  push_without_throwing(engine);
  if (!delivered.met()) wait_until(engine, delivered, after(engine.now(), std::chrono::milliseconds(10)));
}

[[gnu::cold, gnu::noinline]] inline void drop_held(core& engine, bool tell_senders) noexcept {
  while (auto* message = static_cast<held_message*>(engine.unexpected.any())) {
    engine.unexpected.remove(*message);
    tell_senders ? discard_held(engine, *message) : free_held(engine, *message);
  }
}

// An engine closes in three steps, so that a rank's endpoints can take each of them together.

[[gnu::noinline]] SENNIT_DECL void begin_closing(core& engine) noexcept {
  const guard held(engine);
  if (engine.lock() != nullptr) engine.lock()->stop_thread();
  engine.life.begin_closing();
  engine.faults.for_each(close_record);
  drop_held(engine, true);
}

[[gnu::noinline]] SENNIT_DECL void wind_down(core& engine, bool unwinding) noexcept {
  const guard held(engine);
  try {
    end_operations(engine, 0, unwinding);
    if (engine.life.suspended()) return;
    if (!unwinding) deliver_completed_sends(engine);
    if (say_goodbye(engine, unwinding)) deliver_goodbyes(engine);
  } catch (...) {  // NOLINT(bugprone-empty-catch): out of memory, or a callback threw; the peers see this rank lost
  }
}

[[gnu::noinline]] SENNIT_DECL void shut(core& engine) noexcept {
  const guard held(engine);
  engine.set_family(nullptr);
  for (std::size_t index = 0; index < engine.operations.size(); ++index) {
    operation& op = engine.operations[index];
    op.withdrawn = op.pending();
    if (op.exposed) engine.conceal(op);
  }
  engine.close_routes();
  drop_held(engine, false);
  for (const auto& each : engine.peers) each->drop_frames(engine.pool);
  for (std::size_t index = 0; index < engine.operations.size(); ++index) {
    operation& op = engine.operations[index];
    if (op.pending()) complete_with(engine, op, errc::cancelled, was_closed);
  }
  while (engine.has_callbacks()) {
    try {
      run_callbacks(engine);
    } catch (...) {  // NOLINT(bugprone-empty-catch): a destructor has nobody to tell
    }
  }
  std::size_t holders = 0;
  for (std::size_t index = 0; index < engine.operations.size(); ++index) {
    if (engine.operations[index].now != stage::free) ++holders;
  }
  engine.life.finish_closing(holders);
  if (holders == 0 && engine.lock() == nullptr) delete &engine;
}

}  // namespace sennit::detail
SENNIT_COLD_END
#endif
