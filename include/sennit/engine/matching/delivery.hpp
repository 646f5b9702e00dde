// Brings messages and receives together, whichever comes first.
#pragma once

#include <sennit/engine/core.hpp>
#include <sennit/engine/flow/flow_control.hpp>
#include <sennit/engine/operation/completion.hpp>
#include <sennit/engine/peer/loss.hpp>
#include <sennit/iov/overlap.hpp>
#include <sennit/protocol/eager.hpp>

#include <new>

namespace sennit::detail {

// Whether all of its payload is here, and no protocol has more to do.
[[nodiscard]] inline bool is_whole(const core& engine, const held_message& held) noexcept {
  return held.head.plain && held.head.carries && !held.head.broken &&
         engine.peers.at(held.head.from).incoming.held != &held;
}

[[nodiscard, gnu::always_inline]] inline bool takes_messages(const core& engine, label what) noexcept {
  return !engine.life.closing() && engine.contexts.is_live(what);
}

// Takes the receive for a message out of the matcher. Null if there is none.
[[nodiscard]] operation* take_posted(core& engine, match_key message, std::size_t bytes);

// The opening and all that it carries are in: the protocol takes over.
inline void hand_to_protocol(core& engine, operation& op) noexcept {
  if (op.plain) {
    engine.work.set_sated(engine.posted.empty());
    return complete(engine, op);
  }
  op.now = stage::active;
  engine.work.schedule(op);
}

// Starts a matched receive. `payload` is what has come of the bytes that the opening carries.
void start_matched(core& engine, operation& op, match_key key, const envelope& head, bytes_view payload);

// Null when memory has run out.
[[nodiscard]] held_message* hold(core& engine, match_key key, const envelope& head) noexcept;

void free_held(core& engine, held_message& message) noexcept;

// Gives a message that has left the matcher to its receive.
void deliver_held(core& engine, held_message& message, operation& op);

// For a message that nobody will ever receive.
[[gnu::cold]] void decline(core& engine, const envelope& head) noexcept;

// The same for a message that has left the matcher. It allocates nothing: the message's block carries the answer.
[[gnu::cold]] void discard_held(core& engine, held_message& message) noexcept;

// Makes the message of a complete `restorable` receive receivable again, at its old place in the order, from a copy of
// the receive's buffer. The copy is charged to this rank's own budget, since its sender has been repaid.
[[gnu::cold]] void put_back(core& engine, operation& op);

// Takes an offer back out of the matcher. False if it has been matched.
[[nodiscard, gnu::cold]] bool withdraw_offer(core& engine, peer& from, label what, std::uint64_t id);

#if SENNIT_DEFINITIONS

// Fills in the status of a receive that has matched.
[[gnu::always_inline]] inline void note_match(operation& op, match_key message, std::size_t bytes) noexcept {
  if (op.key.source == any_source) op.result.source = op.owner->rank_of(message.source);
  op.result.tag = tag_of(message.what);
  op.result.bytes = std::min(bytes, op.data.size());
  op.result.error = bytes > op.data.size() ? errc::truncated : errc::ok;
  op.message_bytes = bytes;
}

[[gnu::noinline]] SENNIT_DECL operation* take_posted(core& engine, match_key message, std::size_t bytes) {
  while (auto* op = static_cast<operation*>(engine.posted.find(message))) {
    if ((op->flags & compound) == 0) {
      engine.posted.remove(*op);
      return op;
    }
    if (operation* part = op->parent->match(message, bytes)) return part;
    if (op->now == stage::posted) break;
  }
  return nullptr;
}

[[gnu::noinline]] SENNIT_DECL void start_matched(core& engine, operation& op, match_key key, const envelope& head,
                                                 bytes_view payload) {
  peer& from = engine.peers.at(head.from);
  note_match(op, key, head.bytes);
  repay(engine, from, head.cost());
  begin_transfer(engine, op, from, stage::filling);
  op.arrival = engine.unexpected.next_arrival();
  op.partner = head.partner;
  op.protocol = head.protocol;
  op.carries = head.carries;
  op.plain = head.plain;
  op.opening_bytes = head.opening;
  if ((op.flags & observed) != 0)
    op.method = &from == engine.self()     ? "self"
                : from.route() == no_route ? eager::name
                                           : engine.protocol_name(from.route(), op.protocol);
  if (head.broken || (from.lost() && !head.carries)) return complete_with(engine, op, errc::peer_lost, nullptr);
  op.moved = op.data.write(payload.data(), payload.size());
  if (head.carries && payload.size() < head.bytes) {
    from.incoming = {payload.size(), head.bytes - payload.size(), &op, nullptr};
  } else if (&from == engine.self() && !head.carries) {
    operation* const send = engine.operations.find(head.partner, from);
    if (send == nullptr) return complete_with(engine, op, errc::cancelled, "its sender gave it up");
    if (!move_data(engine.pool, send->data, op.data))
      note_failure(op, errc::limit_exceeded, "it overlaps its send, and this rank has no memory for a copy");
    if (send->data.failed()) note_failure(op, errc::io_error, device_copy_failed);
    complete(engine, *send);
    complete(engine, op);
  } else {
    hand_to_protocol(engine, op);
  }
}

// For a held message that take_posted() has just declined, so that a receive which covers it can only be a claim.
inline void offer_to_claim(core& engine, held_message& message) noexcept {
  auto* const op = static_cast<operation*>(engine.life.has_claims() ? engine.posted.find(message.key) : nullptr);
  if (op != nullptr) op->parent->claim(message);
}

[[gnu::noinline]] SENNIT_DECL held_message* hold(core& engine, match_key key, const envelope& head) noexcept {
  void* const block = engine.pool.take(held_message::block_bytes(head));
  if (block == nullptr) return nullptr;
  auto* const message = new (block) held_message;
  message->key = key;
  message->head = head;
  engine.peers.at(head.from).budget.hold(head.cost());
  engine.unexpected.push(*message);
  offer_to_claim(engine, *message);
  return message;
}

// The message has left the matcher, and no longer counts against its sender. Its block is the caller's.
inline void unhold(core& engine, held_message& message) noexcept {
  peer& from = engine.peers.at(message.head.from);
  if (from.incoming.held == &message) from.incoming.held = nullptr;
  from.budget.release(message.head.cost());
}

[[gnu::noinline]] SENNIT_DECL void free_held(core& engine, held_message& message) noexcept {
  unhold(engine, message);
  engine.pool.give_back(&message, held_message::block_bytes(message.head));
}

[[gnu::noinline]] SENNIT_DECL void deliver_held(core& engine, held_message& message, operation& op) {
  const peer& from = engine.peers.at(message.head.from);
  std::size_t arrived = message.head.carries ? message.head.bytes : 0;
  if (from.incoming.held == &message) arrived = from.incoming.offset;
  start_matched(engine, op, message.key, message.head, {message.payload(), arrived});
  op.arrival = message.arrival;
  op.stale_opening = message.arrival < engine.local.first_arrival;
  free_held(engine, message);
}

[[gnu::noinline]] SENNIT_DECL void decline(core& engine, const envelope& head) noexcept {
  peer& from = engine.peers.at(head.from);
  repay(engine, from, head.cost());
  if (head.partner == 0) return;
  if (&from != engine.self()) return send_control(engine, from, fin_for(head.partner, errc::peer_lost));
  if (operation* send = engine.operations.find(head.partner, from))
    complete_with(engine, *send, errc::cancelled, nullptr);
}

[[gnu::noinline]] SENNIT_DECL void discard_held(core& engine, held_message& message) noexcept {
  static_assert(sizeof(held_message) >= control_queue::entry_bytes);
  const envelope head = message.head;
  peer& from = engine.peers.at(head.from);
  if (head.partner == 0 || &from == engine.self() || from.lost()) {
    free_held(engine, message);
    return decline(engine, head);
  }
  unhold(engine, message);
  repay(engine, from, head.cost());
  from.control.push(fin_for(head.partner, errc::peer_lost), &message, held_message::block_bytes(head));
  engine.work.activate(from);
}

[[gnu::noinline]] SENNIT_DECL void put_back(core& engine, operation& op) {
  // op.other is this rank if the message has been put back before.
  const match_key key = op.owner->key_for({op.result.source, op.result.tag});
  const envelope head{op.result.bytes, 0, {}, engine.self()->index, 0, true, true, false};
  void* const block = engine.pool.take(held_message::block_bytes(head));
  if (block == nullptr) throw std::bad_alloc();
  held_message& message = *new (block) held_message{{{}, key, op.arrival}, head};
  engine.self()->budget.hold(head.cost());
  op.data.seek(0);
  op.data.read(message.payload(), head.bytes);
  message.head.broken = op.data.on_device() && !settle_staging(op.data);
  try {
    if (operation* const next = take_posted(engine, key, head.bytes)) return deliver_held(engine, message, *next);
    engine.unexpected.restore(message);
    offer_to_claim(engine, message);
  } catch (const std::bad_alloc&) {
    free_held(engine, message);
    throw;
  }
}

[[gnu::noinline]] SENNIT_DECL bool withdraw_offer(core& engine, peer& from, label what, std::uint64_t id) {
  auto* const message =
      static_cast<held_message*>(engine.unexpected.find_if({what, from.rank}, [&](unexpected_node& each) {
        const envelope& head = static_cast<held_message&>(each).head;
        return head.partner == id && head.from == from.index && !head.carries;
      }));
  if (message == nullptr) return false;
  engine.unexpected.remove(*message);
  repay(engine, from, message->head.cost());
  free_held(engine, *message);
  return true;
}

#endif

}  // namespace sennit::detail
