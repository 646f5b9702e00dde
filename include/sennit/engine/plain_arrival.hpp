// The quick paths of arrival: a whole `eager` message in one frame, whose receive is posted, contiguous, long enough
// and has no duties. Whatever they decline goes to arrival.hpp.
#pragma once

#include <sennit/engine/credit.hpp>
#include <sennit/wire/frame.hpp>

#include <cstdint>

namespace sennit::detail {

// The frame's label, or one with a negative tag if it is no such message.
[[nodiscard, gnu::always_inline]] inline label plain_label(bytes_view frame) noexcept {
  constexpr label none = with_tag(0, any_tag);
  if (frame.size() < frame_header::bytes) return none;
  const frame_header header = frame_header::read(frame.data());
  const std::size_t bytes = frame.size() - frame_header::bytes;
  if (header.head != frame_header::make(first_protocol_kind, bytes, 0).head) [[unlikely]] {
    return none;
  }
  return header.word;
}

// `match` is what the matcher found for the message. False, having done nothing, if it is not plain.
[[nodiscard, gnu::always_inline]] inline bool complete_plainly(core& engine, posted_node* match, match_key message,
                                                               bytes_view payload) noexcept {
  auto* const op = static_cast<operation*>(match);
  if (op == nullptr || op->duties != 0 || !op->data.contiguous() || payload.size() > op->data.size()) [[unlikely]] {
    return false;
  }
  std::byte* const buffer = op->data.base();
  if (op->key.source == any_source) op->result.source = op->owner->rank_of(message.source);
  engine.posted.remove(*op);
  op->result.tag = tag_of(message.what);
  op->result.bytes = payload.size();
  op->result.error = errc::ok;
  op->now = stage::done;
  copy_small(buffer, payload.data(), payload.size());
  return true;
}

[[nodiscard, gnu::always_inline]] inline bool on_plain_message(core& engine, peer& from, bytes_view frame) {
  const match_key key{plain_label(frame), from.rank};
  if (tag_of(key.what) < 0 || from.lost) return false;
  const bytes_view payload = frame.subspan(frame_header::bytes);
  if (!complete_plainly(engine, engine.posted.find(key), key, payload)) return false;
  engine.sated = engine.posted.empty();
  repay(engine, from, charge_for(payload.size()));
  return true;
}

// Receives that wait in the matcher's table are seldom in the cache. Looking ahead lets their misses overlap.
template <class Run>
[[gnu::noinline]] void prefetch_matches(const posted_receives& posted, int rank, Run ahead) noexcept {
  for (bytes_view frame; (frame = ahead.front()).size() >= frame_header::bytes; ahead.pop(frame)) {
    posted.prefetch({frame_header::read(frame.data()).word, rank});
  }
}

// Pops as many as it can, and tells whether there were any. It cannot throw, since the caller has yet to consume them.
template <class Run>
[[nodiscard, gnu::always_inline]] inline bool on_plain_messages(core& engine, peer& from, Run& frames) noexcept {
  if (from.lost) return false;
  const int rank = from.rank;
  if (engine.posted.indexed()) prefetch_matches(engine.posted, rank, frames);
  std::int64_t charge = 0;
  while (!engine.posted.empty()) {
    const bytes_view frame = frames.front();
    const match_key key{plain_label(frame), rank};
    if (tag_of(key.what) < 0) break;
    const bytes_view payload = frame.subspan(frame_header::bytes);
    if (!complete_plainly(engine, engine.posted.find_in_place(key), key, payload)) break;
    charge += charge_for(payload.size());
    frames.pop(frame);
  }
  if (charge == 0) return false;
  engine.sated = engine.posted.empty();
  repay(engine, from, charge);
  return true;
}

}  // namespace sennit::detail
