// How operations begin with a peer and how they end. Each passes through complete() exactly once.
#pragma once

#include <sennit/engine/core.hpp>
#include <sennit/engine/staging.hpp>
#include <sennit/wire/frame.hpp>

#include <algorithm>
#include <chrono>

namespace sennit::detail {

[[gnu::noinline]] inline void release_slowly(core& engine, operation& op) noexcept {
  if (op.exposed) engine.conceal(op);
  if ((op.duties & takes_many) != 0) delete op.many;
  engine.operations.release(op);
}

inline void note_failure(operation& op, errc outcome, const char* why) noexcept {
  op.result.error = outcome;
  op.result.bytes = 0;
  op.why = why;
}

[[gnu::noinline]] inline void discharge_duties(core& engine, operation& op) noexcept {
  if ((op.duties & staged) != 0 && !settle_staging(op.data)) note_failure(op, errc::io_error, device_copy_failed);
  if ((op.duties & observed) != 0) {
    engine.record(
        {op.sending ? operation_kind::send : operation_kind::receive, op.method, op.result, op.started, engine.now()});
  }
  if ((op.duties & buffered) != 0) engine.buffered_bytes -= std::max(op.data.size(), cache_line);
  if ((op.duties & owns_copy) != 0) engine.pool.give_back(op.data.base(), op.data.size());
  op.isolate();
  if ((op.duties & notifies) != 0) {
    engine.quick_receives = 0;
    engine.ready.push_back(op);
  } else if ((op.duties & detached) != 0) {
    release_slowly(engine, op);
  }
}

// The operation is in no list, and nothing touches its buffer any more.
[[gnu::always_inline]] inline void complete(core& engine, operation& op) noexcept {
  op.now = stage::done;
  if (op.duties != 0) [[unlikely]] {
    discharge_duties(engine, op);
  }
}

// For an operation that has not met a peer.
[[gnu::cold, gnu::noinline]] inline void complete_with(core& engine, operation& op, errc outcome,
                                                       const char* why) noexcept {
  note_failure(op, outcome, why);
  complete(engine, op);
}

[[gnu::noinline]] inline void meet_peer(operation& op, peer& other, stage now) noexcept {
  operation_table::renew_id(op);
  op.isolate();
  op.now = now;
  op.other = &other;
  op.partner = op.moved = op.in_flight = 0;
  op.says_farewell = op.announced = op.revoking = op.withdrawn = op.rma_failed = false;
  op.carries = op.plain = false;
  op.protocol = no_route;
  op.state_bytes = {};
}

// Decides an operation that is with a peer. push() completes it once its buffer is free.
[[gnu::noinline]] inline void finish(core& engine, operation& op, errc outcome, const char* why = nullptr) noexcept {
  if (op.now == stage::closing) return;
  if (outcome != errc::ok) note_failure(op, outcome, why);
  if (op.other->incoming.receive == &op) op.other->incoming.receive = nullptr;
  op.unlink();
  op.now = stage::closing;
  engine.schedule(op);
}

// Also has the other end finish with `outcome`, if it is known.
inline void finish_both(core& engine, operation& op, errc outcome, const char* why = nullptr) noexcept {
  if (op.now == stage::closing) return;
  op.says_farewell = op.partner != 0;
  op.farewell = outcome;
  finish(engine, op, outcome, why);
}

// Queues a frame that no operation of this rank stands behind.
[[gnu::noinline]] inline void send_notice(core& engine, peer& to, frame_header header) {
  if (to.lost) return;
  operation& notice = engine.operations.acquire();
  notice.now = stage::notice;
  notice.other = &to;
  notice.partner = header.head;
  notice.key.what = header.word;
  to.replies.push_back(notice);
  engine.activate(to);
}

inline void send_ended(core& engine, peer& to, std::uint64_t partner, errc outcome) {
  send_notice(engine, to, frame_header::make(ended_kind, partner, static_cast<std::uint64_t>(outcome)));
}

// A peer that is awaited for long is watched, so that its end is noticed even if it never spoke.
[[gnu::cold, gnu::noinline]] inline void want_watched(core& engine, peer& first_context) {
  constexpr std::chrono::milliseconds delay{50};
  for (peer* each = &first_context; each != nullptr; each = each->next_context) {
    if (!each->needs_care || each->lost || (each->gated && !engine.suspended)) continue;
    if (each->route != no_route) {
      engine.to_watch.push_back(each);
      if (engine.watch_at == never) engine.watch_at = engine.now() + delay;
    }
    each->needs_care = false;
  }
}

[[nodiscard]] inline bool rank_is_lost(const peer& first_context) noexcept {
  const peer* each = &first_context;
  while (each != nullptr && each->lost) each = each->next_context;
  return each == nullptr;
}

}  // namespace sennit::detail
