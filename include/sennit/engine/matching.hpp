// Brings messages and receives together, whichever comes first.
#pragma once

#include <sennit/engine/completion.hpp>
#include <sennit/engine/core.hpp>
#include <sennit/engine/credit.hpp>
#include <sennit/engine/loss.hpp>

#include <new>

namespace sennit::detail {

// Fills in the status of a receive that has matched.
[[gnu::always_inline]] inline void note_match(operation& op, match_key message, std::size_t bytes) noexcept {
  if (op.key.source == any_source) op.result.source = op.owner->rank_of(message.source);
  op.result.tag = tag_of(message.what);
  op.result.bytes = std::min(bytes, op.data.size());
  op.result.error = bytes > op.data.size() ? errc::truncated : errc::ok;
  op.message_bytes = bytes;
}

// Takes the receive for a message out of the matcher. Null if there is none.
[[nodiscard, gnu::noinline]] inline operation* take_posted(core& engine, match_key message, std::size_t bytes) {
  while (auto* op = static_cast<operation*>(engine.posted.find(message))) {
    if ((op->duties & takes_many) == 0) {
      engine.posted.remove(*op);
      return op;
    }
    if (operation* part = op->many->carve(bytes)) return part;
  }
  return nullptr;
}

// The opening and all that it carries are in: the protocol takes over.
inline void hand_to_protocol(core& engine, operation& op) noexcept {
  if (op.plain) {
    engine.sated = engine.posted.empty();
    return complete(engine, op);
  }
  op.now = stage::active;
  engine.schedule(op);
}

// Starts a matched receive. `payload` is what has come of the bytes that the opening carries.
[[gnu::noinline]] inline void start_matched(core& engine, operation& op, match_key key, const envelope& head,
                                            bytes_view payload) {
  peer& from = engine.peer_at(head.from);
  note_match(op, key, head.bytes);
  repay(engine, from, head);
  meet_peer(op, from, stage::filling);
  op.partner = head.partner;
  op.protocol = head.protocol;
  op.carries = head.carries;
  op.plain = head.plain;
  op.opening_bytes = head.opening;
  if ((op.duties & observed) != 0)
    op.method = &from == engine.self ? "self" : engine.protocol_name(from.route, op.protocol);
  if (head.broken || (from.lost && !head.carries)) return complete_with(engine, op, errc::peer_lost, nullptr);
  op.moved = op.data.write(payload.data(), payload.size());
  if (head.carries && payload.size() < head.bytes) {
    from.incoming = {payload.size(), head.bytes - payload.size(), &op, nullptr};
  } else if (&from == engine.self && !head.carries) {
    operation* const send = engine.operations.find(head.partner, from);
    if (send == nullptr) return complete_with(engine, op, errc::cancelled, "its sender gave it up");
    copy(send->data, op.data, head.bytes);
    if (send->data.failed()) note_failure(op, errc::io_error, device_copy_failed);
    complete(engine, *send);
    complete(engine, op);
  } else {
    hand_to_protocol(engine, op);
  }
}

// Null when memory has run out.
[[nodiscard, gnu::noinline]] inline held_message* hold(core& engine, match_key key, const envelope& head) noexcept {
  void* const block = engine.pool.take(held_message::block_bytes(head));
  if (block == nullptr) return nullptr;
  auto* const message = new (block) held_message;
  message->key = key;
  message->head = head;
  allowance& held = engine.peer_at(head.from).held;
  head.carries ? held.bytes += charge_for(head.bytes) : ++held.offers;
  engine.unexpected.push(*message);
  engine.quick_receives = 0;
  return message;
}

// It has left the matcher already.
[[gnu::noinline]] inline void free_held(core& engine, held_message& message) noexcept {
  peer& from = engine.peer_at(message.head.from);
  if (from.incoming.held == &message) from.incoming.held = nullptr;
  message.head.carries ? from.held.bytes -= charge_for(message.head.bytes) : --from.held.offers;
  engine.pool.give_back(&message, held_message::block_bytes(message.head));
}

// Gives a message that has left the matcher to its receive.
[[gnu::noinline]] inline void deliver_held(core& engine, held_message& message, operation& op) {
  const peer& from = engine.peer_at(message.head.from);
  std::size_t arrived = message.head.carries ? message.head.bytes : 0;
  if (from.incoming.held == &message) arrived = from.incoming.offset;
  start_matched(engine, op, message.key, message.head, {message.payload(), arrived});
  free_held(engine, message);
}

// For a message that nobody will ever receive.
[[gnu::cold, gnu::noinline]] inline void decline(core& engine, const envelope& head) {
  peer& from = engine.peer_at(head.from);
  repay(engine, from, head);
  if (head.partner == 0) return;
  if (&from != engine.self) return send_ended(engine, from, head.partner, errc::peer_lost);
  if (operation* send = engine.operations.find(head.partner, from))
    complete_with(engine, *send, errc::cancelled, nullptr);
}

[[gnu::cold, gnu::noinline]] inline void discard_held(core& engine, held_message& message) {
  const envelope head = message.head;
  free_held(engine, message);
  decline(engine, head);
}

// Takes an offer back out of the matcher. False if it has been matched.
[[nodiscard, gnu::cold, gnu::noinline]] inline bool withdraw_offer(core& engine, peer& from, label what,
                                                                   std::uint64_t id) {
  auto* const message =
      static_cast<held_message*>(engine.unexpected.find_if({what, from.rank}, [&](unexpected_node& each) {
        const envelope& head = static_cast<held_message&>(each).head;
        return head.partner == id && head.from == from.index && !head.carries;
      }));
  if (message == nullptr) return false;
  engine.unexpected.remove(*message);
  repay(engine, from, message->head);
  free_held(engine, *message);
  return true;
}

}  // namespace sennit::detail
