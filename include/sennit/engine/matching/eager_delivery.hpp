// The common case of matching: a whole `eager` message in one frame, and a contiguous buffer that is long enough.
// Each function here may decline, with no effect, and delivery.hpp then takes the message.
#pragma once

#include <sennit/engine/flow/flow_control.hpp>
#include <sennit/engine/matching/delivery.hpp>
#include <sennit/engine/operation/completion.hpp>
#include <sennit/wire/frame.hpp>

#include <cstdint>

namespace sennit::detail {

// The frame's label, or one with a negative tag if it is no such message.
[[nodiscard, gnu::always_inline]] inline label eager_label(bytes_view frame) noexcept {
  constexpr label none = with_tag(0, any_tag);
  if (frame.size() < frame_header::bytes) return none;
  const frame_header header = frame_header::read(frame.data());
  const std::size_t bytes = frame.size() - frame_header::bytes;
  if (header.head != frame_header::make(first_protocol_kind, bytes, 0).head) [[unlikely]] {
    return none;
  }
  return header.word;
}

// Copies the frame out if `wanted` covers it and none of the `earlier` receives does. Null stands for none.
[[nodiscard, gnu::always_inline]] inline bool take_frame(posted_receives* earlier, bytes_view frame, const peer& from,
                                                         label wanted, mutable_bytes buffer, status& result) {
  // A frame shorter than its header wraps around to a length that no buffer has.
  const std::size_t bytes = frame.size() - frame_header::bytes;
  const std::size_t room = buffer.size();
  if (bytes > room) return false;
  const frame_header header = frame_header::read(frame.data());
  if (header.head != frame_header::make(first_protocol_kind, bytes, 0).head || tag_of(header.word) < 0) return false;
  if (header.word != wanted) [[unlikely]] {
    if (with_tag(header.word, any_tag) != wanted) return false;
  }
  if (earlier != nullptr && !earlier->ignores({header.word, from.rank})) [[unlikely]] {
    return false;
  }
  if (__builtin_constant_p(room) != 0 && bytes == room) [[likely]] {
    copy_small(buffer.data(), frame.data() + frame_header::bytes, room);
  } else if (__builtin_constant_p(room) == 0 || room != 0) {
    copy_small(buffer.data(), frame.data() + frame_header::bytes, bytes);
  }
  result.tag = tag_of(header.word);
  result.bytes = bytes;
  return true;
}

[[nodiscard, gnu::always_inline]] inline bool take_frame(posted_receives* earlier, bytes_view frame, const peer& from,
                                                         label wanted, const prefixed_place& place, status& result) {
  if (frame.size() != frame_header::bytes + place.size() || eager_label(frame) != wanted) return false;
  result.tag = tag_of(wanted);
  result.bytes = place.size();
  return earlier->ignores({wanted, from.rank}) && place.take(frame.data() + frame_header::bytes);
}

// The same for the held message that the receive matches. Returns its sender, whom the caller must repay, or null.
[[nodiscard, gnu::always_inline]] inline peer* take_held(core& engine, held_message& message, mutable_bytes buffer,
                                                         status& result) noexcept {
  const envelope& head = message.head;
  const std::size_t bytes = head.bytes;
  peer& from = engine.peers.at(head.from);
  if (!head.plain || !head.carries || head.broken || bytes > buffer.size() || from.incoming.held == &message)
      [[unlikely]] {
    return nullptr;
  }
  engine.unexpected.remove(message);
  from.budget.release({charge_for(bytes), 0});
  result.tag = tag_of(message.key.what);
  result.bytes = bytes;
  copy_small(buffer.data(), message.payload(), bytes);
  engine.pool.give_back_inline(&message, sizeof(held_message) + bytes);
  return &from;
}

// `op` is what the matcher found for the message.
[[nodiscard, gnu::always_inline]] inline bool complete_eagerly(core& engine, operation& op, match_key message,
                                                               bytes_view payload) noexcept {
  if ((op.flags & (compound | restorable)) != 0 || !op.data.contiguous() || payload.size() > op.data.size())
      [[unlikely]] {
    return false;
  }
  std::byte* const buffer = op.data.base();
  if (op.key.source == any_source) op.result.source = op.owner->rank_of(message.source);
  engine.posted.remove(op);
  op.result.tag = tag_of(message.what);
  op.result.bytes = payload.size();
  op.result.error = errc::ok;
  op.now = stage::done;
  copy_small(buffer, payload.data(), payload.size());
  if (op.flags != 0) [[unlikely]] {
    op.method = "eager";
    run_completion(engine, op);
  }
  return true;
}

// For a message that no posted receive covers.
[[nodiscard, gnu::noinline]] inline bool hold_eagerly(core& engine, peer& from, label what,
                                                      bytes_view payload) noexcept {
  const allowance cost{charge_for(payload.size()), 0};
  if (!takes_messages(engine, what) || from.incoming.left != 0 || !from.budget.may_hold(cost)) return false;
  void* const block = engine.pool.take_inline(sizeof(held_message) + payload.size());
  if (block == nullptr) return false;
  auto& message = *new (block) held_message;
  message.key = {what, from.rank};
  message.head = {payload.size(), 0, {}, from.index, 0, true, true, false};
  from.budget.hold(cost);
  engine.unexpected.push(message);
  copy_small(message.payload(), payload.data(), payload.size());
  return true;
}

[[nodiscard, gnu::always_inline]] inline bool on_eager_frame(core& engine, peer& from, bytes_view frame) {
  const match_key key{eager_label(frame), from.rank};
  if (tag_of(key.what) < 0 || from.lost()) return false;
  const bytes_view payload = frame.subspan(frame_header::bytes);
  auto* const op = static_cast<operation*>(engine.posted.find(key));
  if (op == nullptr) return hold_eagerly(engine, from, key.what, payload);
  if (!complete_eagerly(engine, *op, key, payload)) return false;
  engine.work.set_sated(engine.posted.empty());
  repay(engine, from, {charge_for(payload.size()), 0});
  return true;
}

// Receives that wait in the matcher's table are seldom in the cache. Looking ahead lets their misses overlap.
template <class Run>
[[gnu::noinline]] void prefetch_matches(const posted_receives& posted, int rank, Run ahead) noexcept {
  for (bytes_view frame; (frame = ahead.front()).size() >= frame_header::bytes; ahead.pop(frame)) {
    posted.prefetch({frame_header::read(frame.data()).word, rank});
  }
}

// Pops as many frames as it can, and tells whether there were any. It stops at the last posted receive, since the next
// frames can then go straight to theirs. It cannot throw, since the caller has yet to consume them.
template <class Run>
[[nodiscard, gnu::always_inline]] inline bool on_eager_run(core& engine, peer& from, Run& frames) noexcept {
  if (from.lost()) return false;
  const int rank = from.rank;
  if (engine.posted.indexed()) prefetch_matches(engine.posted, rank, frames);
  std::int64_t charge = 0;
  bool held = false;
  while (!engine.posted.empty()) {
    const bytes_view frame = frames.front();
    const match_key key{eager_label(frame), rank};
    if (tag_of(key.what) < 0) break;
    const bytes_view payload = frame.subspan(frame_header::bytes);
    if (auto* const op = static_cast<operation*>(engine.posted.find_in_place(key))) [[likely]] {
      if (!complete_eagerly(engine, *op, key, payload)) break;
      charge += charge_for(payload.size());
    } else {
      if (!engine.posted.has_one_at_most() || !hold_eagerly(engine, from, key.what, payload)) break;
      held = true;
    }
    frames.pop(frame);
  }
  if (charge == 0) return held;
  engine.work.set_sated(engine.posted.empty());
  repay(engine, from, {charge, 0});
  return true;
}

}  // namespace sennit::detail
