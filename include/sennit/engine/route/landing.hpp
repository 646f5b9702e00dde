// Frames that come in parts, so that a transport can read payload straight into its place. The target is looked up for
// each read, so a receive that is posted or given up in the middle of a frame needs nothing from the transport.
#pragma once

#include <sennit/engine/core.hpp>
#include <sennit/engine/route/arrival.hpp>
#include <sennit/transport/pinning.hpp>

namespace sennit::detail {

// The head has been handled as if it were a whole frame, and `rest` bytes are still to come.
void begin_partial(core& engine, peer& from, bytes_view head, std::size_t rest);

void on_part(core& engine, peer& from, bytes_view part);

// `scratch` may be used for the answer.
[[nodiscard]] const cursor* landing_for(core& engine, peer& from, cursor& scratch);

void on_landed(core& engine, peer& from, std::size_t bytes);

// The receive's buffer counts as in use by a transfer, so the receive does not end before the transport lets go.
[[nodiscard]] pinned_place pin_rest(core& engine, peer& from);

void on_pinned(core& engine, peer& from, transfer_token token, std::size_t bytes);

#if SENNIT_DEFINITIONS

SENNIT_DECL void begin_partial(core& engine, peer& from, bytes_view head, std::size_t rest) {
  if (from.lost() || rest == 0) return;
  const frame_header header = frame_header::read(head.data());
  if (header.kind() == segment_kind && header.value() != 0) {
    from.partial = {rest, header.value(), header.word + (head.size() - frame_header::bytes)};
  } else if ((header.kind() == fragment_kind || header.kind() >= first_protocol_kind) && rest <= from.incoming.left) {
    from.partial = {rest, 0, 0};
  } else {
    lose_to_bad_frame(engine, from, "a frame longer than its message");
  }
}

// Counts `bytes` off the frame. False if they are not to be used.
[[nodiscard]] inline bool take_part(core& engine, peer& from, std::size_t bytes) {
  if (from.lost() || bytes == 0) return false;
  if (bytes > from.partial.left) {
    lose_to_bad_frame(engine, from, "a part past the end of its frame");
    return false;
  }
  from.partial.left -= bytes;
  from.partial.offset += bytes;
  return true;
}

SENNIT_DECL void on_part(core& engine, peer& from, bytes_view part) {
  const partial_frame frame = from.partial;
  if (!take_part(engine, from, part.size())) return;
  if (frame.target == 0) return on_fragment(engine, from, from.incoming.offset, part);
  on_segment(engine, from, frame.target, frame.offset, part);
}

// The receive that the next `bytes` of the frame belong to, with its cursor at their place, or null.
[[nodiscard]] inline operation* target_of(core& engine, peer& from, const partial_frame& frame, std::size_t bytes) {
  return frame.target != 0 ? segment_target(engine, from, frame.target, frame.offset, bytes) : from.incoming.receive;
}

SENNIT_DECL const cursor* landing_for(core& engine, peer& from, cursor& scratch) {
  if (from.partial.left == 0) return nullptr;
  if (from.partial.target == 0 && from.incoming.held != nullptr) {
    scratch.reset(from.incoming.held->payload() + from.incoming.offset, from.incoming.left);
    return &scratch;
  }
  const operation* const op = target_of(engine, from, from.partial, from.partial.left);
  return op != nullptr && op->data.remaining() != 0 && !op->data.on_device() ? &op->data : nullptr;
}

SENNIT_DECL pinned_place pin_rest(core& engine, peer& from) {
  operation* const op = from.partial.left != 0 ? target_of(engine, from, from.partial, from.partial.left) : nullptr;
  if (op == nullptr || op->data.piece().size() < from.partial.left) return {};
  ++op->in_flight;
  return {op->data.piece().data(), transfer_token{op->id}};
}

SENNIT_DECL void on_pinned(core& engine, peer& from, transfer_token token, std::size_t bytes) {
  operation* const op = engine.operations.find(static_cast<std::uint64_t>(token));
  if (op != nullptr && op->in_flight != 0) {
    --op->in_flight;
    if (op->now == stage::closing) engine.work.schedule(*op);
  }
  on_landed(engine, from, bytes);
}

SENNIT_DECL void on_landed(core& engine, peer& from, std::size_t bytes) {
  const partial_frame frame = from.partial;
  if (!take_part(engine, from, bytes)) return;
  operation* const op = target_of(engine, from, frame, bytes);
  if (op != nullptr) {
    const std::size_t stored = std::min(bytes, op->data.remaining());
    op->data.advance(stored);
    op->moved += stored;
  }
  if (frame.target == 0) {
    assembled(engine, from, bytes);
  } else if (op != nullptr) {
    engine.work.schedule(*op);
  }
}

#endif

}  // namespace sennit::detail
