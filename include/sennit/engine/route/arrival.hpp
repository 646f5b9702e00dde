// What each kind of frame does on arrival. Every id, length and offset is checked, and a bad one costs that peer.
// An id that is merely stale is no fault: its operation may have been given up while the frame travelled.
#pragma once

#include <sennit/engine/flow/flow_control.hpp>
#include <sennit/engine/matching/delivery.hpp>
#include <sennit/engine/operation/completion.hpp>
#include <sennit/engine/peer/loss.hpp>
#include <sennit/engine/recovery/on_notice.hpp>
#include <sennit/wire/frame.hpp>

#include <cstring>

namespace sennit::detail {

void on_opening(core& engine, peer& from, label what, const envelope& head, bytes_view payload);

// Counts carried payload that is in its place.
void assembled(core& engine, peer& from, std::size_t bytes) noexcept;

void on_fragment(core& engine, peer& from, std::uint64_t offset, bytes_view payload);

// The receive that these bytes belong to, with its cursor at their offset. Null if they are to be dropped.
[[nodiscard]] operation* segment_target(core& engine, peer& from, std::uint64_t id, std::uint64_t offset,
                                        std::size_t bytes);

void on_segment(core& engine, peer& from, std::uint64_t id, std::uint64_t offset, bytes_view payload);

// The operation that a protocol's packet is for, or null. The other end is told if there is none any more.
[[nodiscard]] operation* packet_target(core& engine, peer& from, frame_header header, std::size_t protocol);

// The engine's own frames.
void on_control_frame(core& engine, peer& from, frame_header header, bytes_view payload);

void on_transfer_done(core& engine, std::uint64_t id, bool ok) noexcept;

#if SENNIT_DEFINITIONS

[[gnu::noinline]] SENNIT_DECL void on_opening(core& engine, peer& from, label what, const envelope& head,
                                              bytes_view payload) {
  const std::size_t carried = head.carries ? head.bytes : 0;
  if (tag_of(what) < 0 || head.bytes > max_message_bytes || payload.size() > carried || from.incoming.left != 0) {
    return lose_to_bad_frame(engine, from, "an opening with a bad tag or length");
  }
  const match_key key{what, from.rank};
  if (operation* op = take_posted(engine, key, head.bytes)) return start_matched(engine, *op, key, head, payload);
  from.incoming = {payload.size(), carried - payload.size(), nullptr, nullptr};
  if (!takes_messages(engine, what)) {
    const fault_record* const faults = head.partner != 0 ? engine.faults.find(what) : nullptr;
    if (faults != nullptr && faults->users.revoked) tell_revoked(*faults, from);
    return decline(engine, head);
  }
  if (!from.budget.may_hold(head.cost())) {
    return lose_to_bad_frame(engine, from, "a message past its credit");
  }
  held_message* const message = hold(engine, key, head);
  if (message == nullptr) return lose(engine, from, "this rank ran out of memory for its messages");
  copy_small(message->payload(), payload.data(), payload.size());
  if (from.incoming.left != 0) from.incoming.held = message;
}

SENNIT_DECL void assembled(core& engine, peer& from, std::size_t bytes) noexcept {
  assembly& message = from.incoming;
  message.offset += bytes;
  message.left -= bytes;
  if (message.left != 0) return;
  operation* const op = message.receive;
  message = {};
  if (op != nullptr) hand_to_protocol(engine, *op);
}

[[gnu::noinline]] SENNIT_DECL void on_fragment(core& engine, peer& from, std::uint64_t offset, bytes_view payload) {
  assembly& message = from.incoming;
  if (offset != message.offset || payload.size() > message.left || message.left == 0) {
    return lose_to_bad_frame(engine, from, "a fragment out of place");
  }
  if (message.receive != nullptr) message.receive->moved += message.receive->data.write(payload.data(), payload.size());
  if (message.held != nullptr) copy_small(message.held->payload() + offset, payload.data(), payload.size());
  assembled(engine, from, payload.size());
}

[[gnu::noinline]] SENNIT_DECL operation* segment_target(core& engine, peer& from, std::uint64_t id,
                                                        std::uint64_t offset, std::size_t bytes) {
  operation* const op = engine.operations.find(id, from);
  if (op == nullptr || op->now != stage::active) return nullptr;
  if (op->sending || offset > op->bytes() || bytes > op->bytes() - std::max<std::size_t>(offset, op->moved)) {
    lose_to_bad_frame(engine, from, "a segment outside its message");
    return nullptr;
  }
  op->data.seek(offset);
  return op;
}

SENNIT_DECL void on_segment(core& engine, peer& from, std::uint64_t id, std::uint64_t offset, bytes_view payload) {
  operation* const op = segment_target(engine, from, id, offset, payload.size());
  if (op == nullptr) return;
  op->moved += op->data.write(payload.data(), payload.size());
  engine.work.schedule(*op);
}

[[gnu::noinline]] SENNIT_DECL operation* packet_target(core& engine, peer& from, frame_header header,
                                                       std::size_t protocol) {
  operation* const op = engine.operations.find(header.value(), from);
  if (header.word == 0 || header.word >> 56 != 0) {
    lose_to_bad_frame(engine, from, "a packet with a bad id");
  } else if (op == nullptr || op->now == stage::closing) {
    if (op == nullptr || !op->owes_fin) send_control(engine, from, fin_for(header.word, errc::cancelled));
  } else if (op->now != stage::active || op->protocol != protocol) {
    lose_to_bad_frame(engine, from, "a packet of the wrong protocol");
  } else {
    op->partner = header.word;
    engine.work.schedule(*op);
    return op;
  }
  return nullptr;
}

inline void on_ended(core& engine, peer& from, frame_header header) {
  from.set_unresponsive(false);
  operation* const op = engine.operations.find(header.value(), from);
  if (op == nullptr) return;
  const auto outcome = static_cast<errc>(header.word);
  const bool unsent = op->sending && !op->announced;
  const bool unfilled = !op->sending && op->now != stage::closing && outcome == errc::ok && op->moved < op->bytes();
  if (header.word > static_cast<std::uint64_t>(errc::revoked) || unsent || unfilled) {
    return lose_to_bad_frame(engine, from, "an end to a transfer that is not over");
  }
  op->remote_writes = op->owes_fin = false;
  // A message that carries its payload is sent to its last byte, or the next would be taken for the rest of it.
  if (op->now == stage::opening) {
    op->fin_code = outcome;
    op->revoking = true;
    return;
  }
  const char* why = "its other end failed";
  if (outcome == errc::peer_lost) why = "the receiver closed its communicator";
  if (outcome == errc::cancelled) why = op->revoking ? nullptr : "its other end was given up half-way";
  finish(engine, *op, outcome, why);
  engine.work.schedule(*op);
}

[[gnu::noinline]] SENNIT_DECL void on_control_frame(core& engine, peer& from, frame_header header, bytes_view payload) {
  const std::uint8_t kind = header.kind();
  if (kind == fragment_kind) return on_fragment(engine, from, header.word, payload);
  if (kind == segment_kind) return on_segment(engine, from, header.value(), header.word, payload);
  if (!payload.empty() || kind > notice_kind) return lose_to_bad_frame(engine, from, "an unknown kind");
  if (kind == ended_kind) return on_ended(engine, from, header);
  if (kind == marker_kind) {
    from.note_marker(static_cast<std::uint8_t>(header.value()));
    engine.extensions.for_each([&](extension& each) { each.on_peer_suspending(from); });
  } else if (kind == revoke_kind) {
    const bool withdrawn = withdraw_offer(engine, from, header.word, header.value());
    if (withdrawn) send_control(engine, from, fin_for(header.value(), errc::cancelled));
  } else if (kind == notice_kind) {
    if (!on_notice(engine, from, header)) lose_to_bad_frame(engine, from, "a notice that breaks the rules");
  } else if (!on_flow_frame(engine, from, header)) {
    lose_to_bad_frame(engine, from, "more credit than was spent or lent");
  }
}

[[gnu::noinline]] SENNIT_DECL void on_transfer_done(core& engine, std::uint64_t id, bool ok) noexcept {
  operation* const op = engine.operations.find(id);
  if (op == nullptr || op->in_flight == 0) return;
  --op->in_flight;
  op->rma_failed = op->rma_failed || !ok;
  engine.work.schedule(*op);
}

#endif

}  // namespace sennit::detail
