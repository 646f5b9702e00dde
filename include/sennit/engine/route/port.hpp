// What a protocol may do to the world. protocol/concept.hpp describes each call.
#pragma once

#include <sennit/engine/operation/completion.hpp>
#include <sennit/engine/route/framer.hpp>
#include <sennit/engine/route/packet_table.hpp>
#include <sennit/protocol/concept.hpp>

#include <cstdint>
#include <cstring>

namespace sennit::detail {

// Which of the peer's queues an operation must wait in.
enum class blockage : std::uint8_t { none, reply, bulk };

template <class Route, class Protocol>
class port {
  using transport_type = typename Route::transport_type;

 public:
  port(framer<Route>& out, const operation& served) noexcept : out_(out), served_(served) {}

  [[nodiscard]] blockage blocked() const noexcept { return blocked_; }
  [[nodiscard]] const limits& link() const noexcept { return out_.to.link_limits(); }
  [[nodiscard]] const options& settings() const noexcept { return out_.engine.settings; }

  template <wire_packet Packet>
  bool send(transfer& end, const Packet& packet) {
    static_assert(contains<Packet, packets_of<Protocol>>,
                  "sennit: a protocol may send only the packets that it lists.");
    constexpr std::size_t kind = packet_table<typename Route::protocols>::template packet_kind<Protocol, Packet>;
    const bytes_view body(reinterpret_cast<const std::byte*>(&packet), wire_bytes<Packet>);
    return out_.send(frame_header::make(kind, whole(end).partner, whole(end).id), body) || wait_as(blockage::reply);
  }

  bool send_segments(transfer& end, std::size_t limit) {
    operation& op = whole(end);
    if (op.moved >= limit) return true;
    if (!out_.to.bulk.empty() && !out_.to.bulk.starts_with(op)) return wait_as(blockage::bulk);
    for (op.data.seek(op.moved); op.moved < limit;) {
      const frame_header header = frame_header::make(segment_kind, op.partner, op.moved);
      if (!out_.take_turn() || !out_.send(header, {}, &op, out_.next_cut(op, limit - op.moved))) {
        return wait_as(blockage::bulk);
      }
    }
    return true;
  }

  void finish(transfer& end, errc outcome = errc::ok) noexcept { detail::finish(out_.engine, whole(end), outcome); }
  void finish_both(transfer& end, errc outcome = errc::ok) noexcept {
    detail::finish_both(out_.engine, whole(end), outcome);
  }

  [[gnu::noinline]] const remote_key* expose(transfer& end, access_rights rights) {
    if constexpr (rma_transport<transport_type>) {
      operation& op = whole(end);
      const bool one_run = op.data.contiguous() || (device_transport<transport_type> && op.data.on_device());
      if (link().rma_bytes == 0 || !one_run || op.data.size() == 0) return nullptr;
      const bool enough =
          op.exposed && op.exposed_to == &out_.to && (op.rights == rights || rights == access_rights::local);
      if (enough) return &op.memory.key;
      if (op.exposed) out_.engine.conceal(op);
      // A persistent receive keeps its registration for messages of other lengths.
      const std::size_t bytes = (op.flags & persistent) != 0 ? op.data.size() : op.bytes();
      op.exposed = expose_bytes(op, {op.data.base(), bytes}, rights);
      op.exposed_to = &out_.to;
      op.rights = rights;
      if (op.exposed) return &op.memory.key;
    }
    return nullptr;
  }

  static void await_remote_writes(transfer& end, bool awaiting) noexcept { whole(end).remote_writes = awaiting; }

  post get(transfer& end, const remote_key& far, std::size_t offset, std::size_t bytes) {
    return move_by_rma(whole(end), far, offset, bytes, true);
  }
  post put(transfer& end, const remote_key& far, std::size_t offset, std::size_t bytes) {
    return move_by_rma(whole(end), far, offset, bytes, false);
  }

  [[nodiscard]] bool mappable(const transfer& end) const noexcept {
    if constexpr (requires { out_.transport.near(0); }) {
      if (!out_.transport.near(out_.to.index)) return false;
    }
    return mapping_transport<transport_type> && end.data.contiguous() &&
           out_.engine.local.heap->find({end.data.base(), end.data.size()}) != nullptr;
  }
  [[nodiscard]] bool mappable(const remote_key& far, std::size_t bytes) {
    if constexpr (mapping_transport<transport_type>) {
      return !is_void(far) && out_.transport.map(out_.to.index, far, bytes) != nullptr;
    }
    return false;
  }

 private:
  static operation& whole(transfer& end) noexcept { return static_cast<operation&>(end); }

  bool expose_bytes(operation& op, mutable_bytes bytes, access_rights rights) {
    if constexpr (device_transport<transport_type>) {
      if (op.data.on_device()) {
        const device_place& place = op.data.device();
        return out_.transport.expose_device(out_.to.index, bytes, rights, op.memory, place.calls->interface,
                                            place.ordinal);
      }
    }
    const bool cached = out_.engine.registrations && out_.engine.registrations->lend(op, out_.to, bytes, rights);
    return cached || out_.transport.expose(out_.to.index, bytes, rights, op.memory);
  }

  // A key in an opening from before a suspend died with its transport. Any protocol sees its use fail.
  [[nodiscard]] bool is_void(const remote_key& far) const noexcept {
    const auto& opening = served_.opening_bytes;
    return served_.stale_opening && ::memmem(opening.data(), opening.size(), &far, sizeof far) != nullptr;
  }

  bool wait_as(blockage kind) noexcept {
    blocked_ = kind;
    return false;
  }

  [[gnu::noinline]] post move_by_rma(operation& op, const remote_key& far, std::size_t offset, std::size_t bytes,
                                     bool inward) {
    post outcome = post::failed;
    if constexpr (rma_transport<transport_type>) {
      if (op.exposed && !is_void(far) && offset <= op.bytes() && bytes <= op.bytes() - offset) {
        const mutable_bytes near(op.data.base() + offset, bytes);
        const transfer_token token{op.id};
        outcome = inward ? out_.transport.get(out_.to.index, near, op.memory, far, offset, token)
                         : out_.transport.put(out_.to.index, near, op.memory, far, offset, token);
      }
    }
    if (outcome == post::pending) ++op.in_flight;
    if (outcome == post::failed) op.rma_failed = true;
    if (outcome == post::again) wait_as(blockage::bulk);
    if (outcome != post::again) out_.note_progress();
    return outcome;
  }

  framer<Route>& out_;
  const operation& served_;
  blockage blocked_ = blockage::none;
};

}  // namespace sennit::detail
