// Writes frames to one peer through a route's transport. Cursors and frame numbers advance only inside the transport's
// callback, so a refused frame leaves no trace and is simply tried again.
#pragma once

#include <sennit/engine/core.hpp>
#include <sennit/engine/peer/liveness.hpp>
#include <sennit/iov/pack.hpp>
#include <sennit/transport/concept.hpp>
#include <sennit/wire/frame.hpp>

#include <algorithm>
#include <cstddef>

namespace sennit::detail {

template <class Route>
class framer {
 public:
  using transport_type = typename Route::transport_type;

  static constexpr std::size_t header_bytes = (transport_type::ordered ? 0 : frame_number_bytes) + frame_header::bytes;

  framer(core& owner, transport_type& carrier, peer& other) noexcept : engine(owner), transport(carrier), to(other) {}

  // Returns where the body goes.
  [[gnu::always_inline]] static std::byte* write_header(std::byte* frame, peer& to, frame_header header) noexcept {
    if constexpr (!transport_type::ordered) store_little(frame, to.frame_number(header.kind() != segment_kind));
    header.write(frame + header_bytes - frame_header::bytes);
    return frame + header_bytes;
  }

  // One frame, with as much of `op`'s payload as fits, up to `most` bytes.
  [[gnu::noinline]] bool send(frame_header header, bytes_view body = {}, operation* op = nullptr,
                              std::size_t most = 0) {
    if (most != 0 && op->data.on_device()) [[unlikely]] {
      most = stage_ahead(op->data, most);
      // The receiver may have part of the message, and nothing but the link's end can tell it that no more will come.
      if (most == 0) return lose(engine, to, "this rank could not copy a message for it from the device"), false;
    }
    const std::size_t fixed = header_bytes + body.size();
    const auto write_fixed = [&](std::byte* frame) {
      copy_small(write_header(frame, to, header), body.data(), body.size());
    };
    post outcome = post::again;
    if (gathers(most)) {
      if constexpr (gathering_transport<transport_type>) {
        outcome = transport.try_gather(to.index, transfer_token{op->id}, [&](batch& frame) {
          write_fixed(frame.bounce(fixed));
          frame.limit(most);
          op->data.on_device() ? pack::plan(op->data, frame) : plan(op->data, frame);
        });
        if (outcome == post::pending) ++op->in_flight;
      }
    } else {
      const std::size_t bytes = std::min(most, to.link_limits().frame_bytes - fixed);
      outcome = transport.try_send(to.index, fixed + bytes, [&](std::byte* frame) {
        if (bytes != 0) op->data.read(frame + fixed, bytes);
        write_fixed(frame);  // last, since a reader may be polling the line that it lies in
      });
    }
    if (outcome != post::done && outcome != post::pending) return false;
    if (most != 0) op->moved = op->data.position();
    if constexpr (bundling_transport<transport_type>) engine.work.note_bundled();
    note_progress();
    return true;
  }

  // The payload for the next frame of a message that has `left` bytes to go.
  [[nodiscard]] std::size_t next_cut(const operation& op, std::size_t left) const noexcept {
    const limits& link = to.link_limits();
    std::size_t cut = link.segment_bytes;
    if (link.overlap_bytes != 0 && op.message_bytes > link.overlap_bytes) {
      cut = std::min(cut, round_up(std::max(link.overlap_bytes * 2 / 3, op.message_bytes / 4), kib));
    }
    // A sliver at the end would cost a frame of its own.
    return left <= cut + cut / 8 && link.overlap_bytes != 0 ? left : std::min(left, cut);
  }

  // False once this step has sent its fill of payload, so that one long message cannot keep a rank from polling.
  [[nodiscard]] bool take_turn() noexcept { return --turns_ >= 0; }

  [[nodiscard]] bool moved() const noexcept { return steps_ != 0; }
  // Rises with each frame sent and each operation completed.
  [[nodiscard]] unsigned steps() const noexcept { return steps_; }
  void note_progress() noexcept { ++steps_; }

  // NOLINTBEGIN(misc-non-private-member-variables-in-classes): references, for the port and the outbox.
  core& engine;
  transport_type& transport;
  peer& to;
  // NOLINTEND(misc-non-private-member-variables-in-classes)

 private:
  void plan(cursor& data, batch& frame) const {
    using policy = typename Route::aggregation_type;
    if constexpr (configurable<policy>) {
      policy::plan(data, frame, engine.settings.policies.template get<typename policy::options>());
    } else {
      policy::plan(data, frame);
    }
  }

  [[nodiscard]] bool gathers(std::size_t bytes) const noexcept {
    return gathering_transport<transport_type> && bytes != 0 && to.link_limits().gather_bytes != 0 &&
           bytes >= to.link_limits().gather_from;
  }

  int turns_ = 64;
  unsigned steps_ = 0;
};

}  // namespace sennit::detail
