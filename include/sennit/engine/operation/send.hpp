// Makes and starts sends that need an operation.
#pragma once

#include <sennit/engine/matching/delivery.hpp>
#include <sennit/engine/operation/arguments.hpp>
#include <sennit/engine/operation/completion.hpp>
#include <sennit/engine/progress/progress.hpp>

#include <new>

namespace sennit::detail {

// The arguments have passed check_send(). The operation is complete until it is started.
[[nodiscard]] operation& make_send(const group& ranks, const cursor& data, const destination& where);

void enqueue(core& engine, operation& op);

// Needs a push() afterwards.
void start_send(core& engine, operation& op);

#if SENNIT_DEFINITIONS

[[gnu::noinline]] SENNIT_DECL operation& make_send(const group& ranks, const cursor& data, const destination& where) {
  operation& op = ranks.home->operations.acquire();
  const member to = ranks.at(where.to);
  op.now = stage::done;
  op.flags = 0;
  op.owner = &ranks;
  op.sending = true;
  op.data = data;
  op.message_bytes = data.size();
  op.key = {with_tag(to.context, where.tag), any_source};
  op.result = {where.to, where.tag, data.size(), errc::ok};
  op.other = endpoint_at(to, where.context);
  op.mode = where.mode;
  if (data.on_device()) ranks.home->stagers.attach(op);
  return op;
}

// A message to this rank is copied once if its receive is posted, and otherwise held like any other.
[[gnu::noinline]] inline void send_to_self(core& engine, operation& op) {
  peer& self = *engine.self();
  const match_key key{op.key.what, self.rank};
  op.now = stage::active;
  op.method = "self";
  envelope head{op.message_bytes, op.id, {}, self.index, 0, false, true, false};
  if (operation* receive = take_posted(engine, key, head.bytes)) return start_matched(engine, *receive, key, head, {});
  head.carries = op.mode != send_mode::synchronous && self.budget.may_hold({charge_for(head.bytes), 0});
  if (head.carries) head.partner = 0;
  held_message* const message = hold(engine, key, head);
  if (message == nullptr) return complete_with(engine, op, errc::limit_exceeded, "this rank is out of memory");
  if (!head.carries) return;
  op.data.read(message->payload(), head.bytes);
  message->head.broken = op.data.failed();
  complete(engine, op);
}

// Completes a send that its communicator's faults bar, and tells whether it has.
[[nodiscard]] inline bool fail_if_barred(core& engine, operation& op) noexcept {
  if (op.owner == nullptr || !op.owner->troubled) return false;
  const bar found = bar_to_send(*op.owner, op.result.source);
  if (found.code != errc::ok) complete_with(engine, op, found.code, found.why);
  return found.code != errc::ok;
}

[[gnu::noinline]] SENNIT_DECL void enqueue(core& engine, operation& op) {
  peer& to = *op.other;
  begin_observing(engine, op);
  if (fail_if_barred(engine, op)) return;
  if (!to.watched()) want_watched(engine, to);
  to.note_addressed();
  begin_transfer(engine, op, to, stage::queued);
  if (to.lost()) return complete_with(engine, op, errc::peer_lost, nullptr);
  if (&to == engine.self()) return send_to_self(engine, op);
  to.queue_send(op);
  engine.work.activate(to);
}

// The user's operation completes at once, and a detached one sends a copy.
[[gnu::noinline]] inline void send_buffered(core& engine, operation& op) {
  const std::size_t bytes = op.data.size();
  const auto has_room = [&] { return engine.buffered_sends.has_room(bytes); };
  for (int step = 0; step < 1024 && !has_room() && progress(engine);) ++step;
  if (fail_if_barred(engine, op)) return;
  if (op.other->lost()) return complete_with(engine, op, errc::peer_lost, nullptr);
  operation& clone = engine.operations.acquire();
  void* const block = has_room() ? engine.pool.take(bytes) : nullptr;
  if (block == nullptr) {
    engine.operations.release(clone);
    return complete_with(
        engine, op, errc::limit_exceeded,
        "the pool for buffered sends has no room for it. Raise options::buffered_bytes, or let earlier "
        "buffered messages be received.");
  }
  op.data.read(static_cast<std::byte*>(block), bytes);
  if (op.data.on_device() && !settle_staging(op.data)) {
    engine.pool.give_back(block, bytes);
    engine.operations.release(clone);
    return complete_with(engine, op, errc::io_error, device_copy_failed);
  }
  clone.copy_but_id(op);
  clone.flags = detached | owns_copy | buffered;
  clone.owner = nullptr;
  clone.data.reset(block, bytes);
  engine.buffered_sends.take(bytes);
  try {
    enqueue(engine, clone);
  } catch (const std::bad_alloc&) {
    // No request would end it, and closing would wait for it.
    complete_with(engine, clone, errc::limit_exceeded, nullptr);
    throw;
  }
}

[[gnu::noinline]] SENNIT_DECL void start_send(core& engine, operation& op) {
  pass_gate(engine, call_kind::nonblocking);
  // Credit that has come back may spare the message a wait.
  const peer& to = *op.other;
  const bool short_of_credit =
      !to.credit.has_bytes(charge_for(op.message_bytes)) && op.message_bytes <= to.link_limits().eager_bytes;
  if (short_of_credit && &to != engine.self()) engine.poll();
  op.mode == send_mode::buffered ? send_buffered(engine, op) : enqueue(engine, op);
}

#endif

}  // namespace sennit::detail
