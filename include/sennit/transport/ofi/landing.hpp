// Receives long frames. The head comes in a packet, and the body in a tagged message of its own, for which the head
// finds the place: the user's buffer if the sink will pin it, and otherwise a spare one.
//
// The provider keeps a peer's messages in order, so a link has one body under way at most, and it ends before the
// link's next packet is looked at.
#pragma once

#include <sennit/transport/ofi/outbox.hpp>
#include <sennit/transport/pinning.hpp>

#include <cstring>
#include <new>
#include <optional>
#include <vector>

namespace sennit::detail {

class ofi_landing {
 public:
  ofi_landing(ofi_port& port, ofi_outbox& outbox, std::vector<ofi_link>& links) noexcept
      : port_(port), outbox_(outbox), links_(links) {}

  template <class Sink>
  [[gnu::noinline]] void begin(ofi_link& from, const ofi_long_frame& frame, Sink& sink) {
    if (frame.count && outbox_.tolerates_loss()) from.received = *frame.count;
    ofi_body& body = from.body;
    body = {.bytes = frame.bytes - frame.head.size()};
    std::optional<pinned_place> taken;
    if constexpr (pinning_sink<Sink>) taken = sink.on_long_frame(from.peer, frame.head, frame.bytes);
    if (taken && taken->place != nullptr) {
      body.pin = taken->token;
      ++from.pinned_bodies;
      return outbox_.receive_body(from, taken->place);
    }
    body.spare = std::exchange(spare_, {});
    try {
      if (body.spare.size() < frame.bytes) body.spare.resize(frame.bytes);
    } catch (const std::bad_alloc&) {
      return outbox_.refuse_body(from);
    }
    body.head_bytes = taken ? 0 : frame.head.size();
    std::memcpy(body.spare.data(), frame.head.data(), body.head_bytes);
    outbox_.receive_body(from, body.spare.data() + body.head_bytes);
  }

  // Hands over the bodies that have come.
  template <class Sink>
  [[gnu::noinline]] void deliver(Sink& sink) {
    for (std::vector<int>& landed = outbox_.landed(); !landed.empty();) {
      ofi_link& from = links_[static_cast<std::size_t>(landed.back())];
      landed.pop_back();
      ofi_body body = std::exchange(from.body, {});
      const bytes_view kept(body.spare.data(), body.pin ? 0 : body.head_bytes + body.bytes);
      if (body.head_bytes != 0) {
        sink.on_frame(from.peer, kept);
      } else if constexpr (pinning_sink<Sink>) {
        body.pin ? sink.on_pinned(from.peer, *body.pin, body.bytes) : sink.on_frame_part(from.peer, kept);
      }
      if (!body.pin) spare_ = std::move(body.spare);
    }
  }

  // A later packet of the link has come, so the provider has the whole body, or never will. Tells whether the link
  // can go on. One that tolerates loss does so without the body.
  template <class Sink>
  [[gnu::noinline]] bool catch_up(ofi_link& from, Sink& sink) {
    while (from.body.receive != nullptr && outbox_.reap()) continue;
    if (outbox_.tolerates_loss() && from.body.receive != nullptr) {
      port_.cancel(*from.body.receive);
      while (from.body.receive != nullptr && outbox_.reap()) continue;
    }
    deliver(sink);
    if (outbox_.tolerates_loss() && from.body.receive == nullptr) from.body = {};
    return from.body.bytes == 0;
  }

  // For a packet that is not used. The provider would keep its body for ever, or stall the connection behind it.
  [[gnu::noinline]] void discard(const ofi_operation& packet) {
    if (!port_.long_frames() || packet.damaged || packet.bytes < ofi_overhead || port_.is_shut()) return;
    if (!read_ofi_long_frame({packet.space + ofi_ticket_bytes, packet.bytes - ofi_ticket_bytes})) return;
    if (waste_ == nullptr) waste_ = port_.domain().allocate(port_.lane(), ofi_long_frame::max_bytes, 0).memory.get();
    outbox_.discard_body(load_little<std::uint64_t>(packet.space), waste_);
  }

 private:
  ofi_port& port_;
  ofi_outbox& outbox_;
  std::vector<ofi_link>& links_;
  std::vector<std::byte> spare_;
  std::byte* waste_ = nullptr;
};

}  // namespace sennit::detail
