// Closing a communicator, and with the last of them the engine. Requests may outlive both.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/engine/cancel.hpp>
#include <sennit/engine/matching.hpp>
#include <sennit/engine/wait.hpp>

SENNIT_COLD_BEGIN
namespace sennit::detail {

inline constexpr const char* was_closed = "its communicator was closed";

[[nodiscard]] inline bool has_owner(const operation& op) noexcept {
  return op.now < stage::notice && op.owner != nullptr;
}

// Visits, in order, at least the slots of one communicator. The first half of core::chains gives each slot's successor,
// and the second the first slot for each hash of a communicator's number. Without valid chains it visits every slot.
class slot_walk {
 public:
  [[gnu::cold, gnu::noinline]] slot_walk(core& engine, label context) noexcept : engine_(engine) {
    if (!engine.chained && context != 0) make_chains();
    chaining_ = engine.chainings;
    if (chained()) index_ = head(context);
  }

  [[nodiscard]] bool more() const noexcept { return index_ < engine_.operations.size(); }
  [[nodiscard]] operation& now() const noexcept { return engine_.operations[index_]; }
  void next() noexcept { index_ = chained() ? engine_.chains[index_] : index_ + 1; }

 private:
  [[nodiscard]] bool chained() const noexcept { return engine_.chained && engine_.chainings == chaining_; }
  [[nodiscard]] std::uint32_t& head(label context) const noexcept {
    const std::size_t half = engine_.chains.size() / 2;
    return engine_.chains[half + context_of(context) / 2 % half];
  }

  void make_chains() noexcept {
    try {
      engine_.chains.assign(2 * (engine_.operations.size() + 1), UINT32_MAX);
    } catch (const std::bad_alloc&) {
      return;
    }
    for (auto index = static_cast<std::uint32_t>(engine_.operations.size()); index-- != 0;) {
      const operation& op = engine_.operations[index];
      if (has_owner(op)) engine_.chains[index] = std::exchange(head(op.owner->context), index);
    }
    engine_.chained = true;
    ++engine_.chainings;
  }

  core& engine_;
  std::size_t chaining_ = 0;
  std::size_t index_ = 0;
};

// Ends what is pending on a communicator and its collectives. Detached sends go on.
[[gnu::cold, gnu::noinline]] inline void end_operations(core& engine, label context, bool unwinding) {
  const auto ours = [&](const operation& op) {
    return has_owner(op) && context_of(op.owner->context) / 2 == context_of(context) / 2;
  };
  const auto ends = [&](const operation& op) {
    return ours(op) && op.pending() && !(op.sending && (op.duties & detached) != 0);
  };
  const auto disown = [](operation& op) {
    if (op.now == stage::done && op.result.error == errc::cancelled && op.why == nullptr) op.why = was_closed;
    op.owner = nullptr;
  };
  // A wait runs handlers, which may start more.
  for (bool waits = true; waits;) {
    waits = false;
    // All are asked first, so that their answers travel together.
    for (slot_walk walk(engine, context); walk.more(); walk.next()) {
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
    for (slot_walk walk(engine, context); waits && walk.more(); walk.next()) {
      operation& op = walk.now();
      if (ends(op)) abandon(engine, op, unwinding ? duration::zero() : engine.settings.cancel_timeout);
      if (ours(op)) disown(op);
    }
  }
}

// For a communicator that was split from another.
[[gnu::cold, gnu::noinline]] inline void close_context(core& engine, label context, bool unwinding) {
  const guard held(engine);
  engine.live_contexts[context_of(context) / 2] = false;
  end_operations(engine, context, unwinding);
  try {
    for (const label each : {context, context + context_label(1)}) {
      while (unexpected_node* message = engine.unexpected.find({with_tag(each, any_tag), any_source})) {
        engine.unexpected.remove(*message);
        discard_held(engine, static_cast<held_message&>(*message));
      }
    }
    if (!engine.suspended) engine.push();
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): its messages stay held until the engine closes
  }
}

// Waits until every completed send can be received without this rank, or its peer is lost.
[[gnu::cold, gnu::noinline]] inline void deliver_completed_sends(core& engine) {
  std::size_t index = 0;
  condition_of delivered([&] {
    while (index < engine.operations.size() && !engine.operations[index].with_peer()) ++index;
    return index == engine.operations.size() && engine.flushed();
  });
  engine.poll();
  if (!delivered.met()) wait_until(engine, delivered);
}

[[gnu::cold, gnu::noinline]] inline void drop_held(core& engine, bool tell_senders) {
  while (auto* message = static_cast<held_message*>(engine.unexpected.any())) {
    engine.unexpected.remove(*message);
    tell_senders ? discard_held(engine, *message) : free_held(engine, *message);
  }
}

// An engine closes in three steps, so that a rank's contexts can take each of them together.

[[gnu::cold, gnu::noinline]] inline void begin_closing(core& engine) noexcept {
  const guard held(engine);
  if (engine.lock != nullptr) engine.lock->stop_thread();
  engine.closing = true;
  try {
    drop_held(engine, true);
  } catch (...) {  // NOLINT(bugprone-empty-catch): out of memory; the senders see this rank lost
  }
}

[[gnu::cold, gnu::noinline]] inline void wind_down(core& engine, bool unwinding) noexcept {
  const guard held(engine);
  try {
    end_operations(engine, 0, unwinding);
    if (!unwinding && !engine.suspended) deliver_completed_sends(engine);
  } catch (...) {  // NOLINT(bugprone-empty-catch): out of memory, or a callback threw; the peers see this rank lost
  }
}

// Deletes the engine, or leaves that to the last request that holds one of its slots.
[[gnu::cold, gnu::noinline]] inline void shut(core& engine) noexcept {
  const guard held(engine);
  engine.family = nullptr;
  for (std::size_t index = 0; index < engine.operations.size(); ++index) {
    operation& op = engine.operations[index];
    op.withdrawn = op.pending();
    if (op.exposed) engine.conceal(op);
  }
  engine.close_routes();
  drop_held(engine, false);
  for (const auto& each : engine.peers) each->order.clear(engine.pool);
  for (std::size_t index = 0; index < engine.operations.size(); ++index) {
    operation& op = engine.operations[index];
    if (op.now == stage::notice) engine.operations.release(op);
    if (op.pending()) complete_with(engine, op, errc::cancelled, was_closed);
  }
  while (!engine.ready.empty()) {
    try {
      run_callbacks(engine);
    } catch (...) {  // NOLINT(bugprone-empty-catch): a destructor has nobody to tell
    }
  }
  for (std::size_t index = 0; index < engine.operations.size(); ++index) {
    if (engine.operations[index].now != stage::free) ++engine.holders;
  }
  engine.closed = true;
  // Requests on other threads read it without the lock, and there it is set already.
  if (!engine.slow_release) engine.slow_release = true;
  engine.unflushed = false;
  if (engine.holders == 0 && engine.lock == nullptr) delete &engine;
}

}  // namespace sennit::detail
SENNIT_COLD_END
