// Queues control frames. Nothing here throws: a peer that cannot be told for lack of memory is lost.
#pragma once

#include <sennit/engine/peer/liveness.hpp>
#include <sennit/wire/frame.hpp>

namespace sennit::detail {

// Needs a push() afterwards.
void send_control(core& engine, peer& to, frame_header header) noexcept;

// The FIN that ends the operation `partner` at the peer.
[[nodiscard]] constexpr frame_header fin_for(std::uint64_t partner, errc outcome) noexcept {
  return frame_header::make(ended_kind, partner, static_cast<std::uint64_t>(outcome));
}

#if SENNIT_DEFINITIONS

[[gnu::noinline]] SENNIT_DECL void send_control(core& engine, peer& to, frame_header header) noexcept {
  if (to.lost()) return;
  void* const block = engine.pool.take(control_queue::entry_bytes);
  if (block == nullptr) return lose(engine, to, "this rank ran out of memory");
  to.control.push(header, block, control_queue::entry_bytes);
  engine.work.activate(to);
}

#endif

}  // namespace sennit::detail
