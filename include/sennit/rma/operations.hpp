// The engine's operations as one-sided access uses them: they belong to no communicator and no request, and end in a
// callback, which must release them.
#pragma once

#include <sennit/engine/operation/cancel.hpp>
#include <sennit/engine/operation/receive.hpp>
#include <sennit/engine/operation/send.hpp>

#include <new>

namespace sennit::detail {

[[nodiscard]] inline std::byte* take_block(core& engine, std::size_t bytes) {
  void* const block = engine.pool.take(bytes);
  if (block == nullptr) throw std::bad_alloc();
  return static_cast<std::byte*>(block);
}

[[nodiscard, gnu::noinline]] inline operation& make_internal(core& engine, peer& other, label what, const cursor& data,
                                                             bool sending, callback then) {
  operation& op = engine.operations.acquire();
  op.now = stage::done;
  op.flags = 0;
  engine.completions.on_completion(op, then);
  op.parent = nullptr;
  op.owner = nullptr;
  op.other = &other;
  op.sending = sending;
  op.mode = send_mode::standard;
  op.data = data;
  op.message_bytes = data.size();
  op.key = {what, sending ? any_source : other.rank};
  op.result = {other.rank, tag_of(what), data.size(), errc::ok};
  op.why = nullptr;
  return op;
}

// Null if the message has left already. Needs a push() afterwards.
[[gnu::noinline]] inline operation* send_internal(core& engine, peer& to, label what, const cursor& data,
                                                  callback then) {
  if (data.contiguous() && engine.write_eager(to, what, {data.base(), data.size()}, to.rank)) return nullptr;
  operation& op = make_internal(engine, to, what, data, true, then);
  enqueue(engine, op);
  return &op;
}

// Its callback will not run.
inline void silence(operation* op) noexcept {
  if (op == nullptr) return;
  if (op->now == stage::done) op->unlink();
  op->clear(notifies);
}

// For an operation that has been silenced. Returns when its buffer is free.
inline void recall(core& engine, operation* op, duration patience) noexcept {
  if (op == nullptr) return;
  if (op->now != stage::done) abandon(engine, *op, patience);
  release_operation(engine, *op);
}

inline void send_what_waits(core& engine) {
  if (engine.work.has_work()) engine.push();
  engine.flush_if_due();
}

// The fast gate stays closed while a window is open, so accesses keep their own count. Tells whether this one came
// long enough after the last step to make another.
[[gnu::noinline]] inline bool pace_accesses(core& engine) {
  if (!engine.facts.simulated && !engine.gate.take_turn(cycle_count(), fast_gate::busy_period)) return false;
  catch_up(engine, callbacks::all, true);
  return true;
}

// A frame that returns no credit does nothing but end the peer's sleep.
[[gnu::cold, gnu::noinline]] inline void wake(core& engine, peer& sleeper) {
  if (&sleeper == engine.self()) return;
  send_control(engine, sleeper, frame_header::make(credit_kind, 0, 0));
  send_what_waits(engine);
}

// False for this rank itself, for a lost peer and wherever the transport cannot do it.
[[nodiscard]] inline bool ask_transport(core& engine, const peer& other, memory_call& call) {
  return other.route() != no_route && !other.lost() && engine.call_memory(other, call) == post::done;
}
[[nodiscard]] inline bool ask_transport(core& engine, const peer& other, memory_call&& call) {
  return ask_transport(engine, other, call);
}

}  // namespace sennit::detail
