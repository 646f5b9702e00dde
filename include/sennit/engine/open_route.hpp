// One route of a running engine: its transport, and the quick paths that go straight to it.
#pragma once

#include <sennit/base/hints.hpp>
#include <sennit/engine/credit.hpp>
#include <sennit/engine/outbox.hpp>
#include <sennit/engine/sink.hpp>
#include <sennit/transport/concept.hpp>

#include <algorithm>
#include <optional>
#include <string>

namespace sennit::detail {

// The transport's limits with the options applied and the blanks filled in.
[[nodiscard, gnu::cold]] inline limits effective_limits(limits link, const options& settings,
                                                        std::size_t header_bytes) {
  if (link.frame_bytes < min_frame_bytes) {
    fail(errc::unsupported,
         {"a transport must carry frames of ", min_frame_bytes, " bytes, not only ", link.frame_bytes});
  }
  const std::size_t most = std::min(std::max(link.frame_bytes, link.gather_bytes) - header_bytes, 1024 * mib);
  if (settings.eager_bytes != 0) link.eager_bytes = settings.eager_bytes;
  if (settings.segment_bytes != 0) link.segment_bytes = settings.segment_bytes;
  link.segment_bytes = link.segment_bytes == 0 ? most : std::min(link.segment_bytes, most);
  return link;
}

// Copies out a frame that is one whole `eager` message, if the receive covers it and has room.
[[nodiscard, gnu::always_inline]] inline bool take_if_wanted(bytes_view frame, peer& from, label wanted,
                                                             mutable_bytes buffer, status& result) noexcept {
  // A frame shorter than its header wraps around to a length that no buffer has.
  const std::size_t bytes = frame.size() - frame_header::bytes;
  const std::size_t room = buffer.size();
  if (bytes > room) return false;
  const frame_header header = frame_header::read(frame.data());
  if (header.head != frame_header::make(first_protocol_kind, bytes, 0).head || tag_of(header.word) < 0) return false;
  if (header.word != wanted) [[unlikely]] {
    if (with_tag(header.word, any_tag) != wanted) return false;
  }
  if (__builtin_constant_p(room) != 0 && bytes == room) [[likely]] {
    copy_small(buffer.data(), frame.data() + frame_header::bytes, room);
  } else if (__builtin_constant_p(room) == 0 || room != 0) {
    copy_small(buffer.data(), frame.data() + frame_header::bytes, bytes);
  }
  result.tag = tag_of(header.word);
  result.bytes = bytes;
  from.until_report -= charge_for(bytes);
  return true;
}

// The quick paths come in two sizes: one to inline into each call, and one behind a call of its own.
enum class reach : bool { short_frames, any_frame };

template <class Route>
class open_route {
 public:
  using transport_type = typename Route::transport_type;
  using table = packet_table<typename Route::protocols>;

  static constexpr bool bundles = bundling_transport<transport_type>;
  static constexpr bool peeks = peeking_transport<transport_type> && transport_type::ordered && table::quick_below != 0;
  static constexpr bool inlines = peeks && inlining_transport<transport_type>;

  explicit open_route(core& engine) noexcept : sink_(engine) {}

  [[nodiscard]] bool in_use() const noexcept { return in_use_; }
  [[nodiscard]] bool is_open() const noexcept { return transport_.has_value(); }
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a route that has peers is open
  [[nodiscard]] transport_type& transport() noexcept { return *transport_; }
  [[nodiscard]] outbox<Route> outbox_to(core& engine, peer& to) noexcept { return {engine, transport(), to}; }

  [[gnu::cold]] std::string open(const transport_setup& setup) { return transport_.emplace(setup).describe(); }

  [[gnu::cold]] void close() noexcept {
    in_use_ = false;
    transport_.reset();
  }

  [[gnu::cold]] std::string connect(const core& engine, peer& other, const peer_card& card) {
    if constexpr (selective_transport<transport_type>) {
      if (std::string why = transport().refusal(card); !why.empty()) return why;
    }
    transport().connect(other.index, card);
    in_use_ = true;
    constexpr std::size_t header_bytes = framer<Route>::header_bytes;
    const limits& link = other.link_limits =
        effective_limits(transport().limits_to(other.index), engine.settings, header_bytes);
    std::size_t most = std::min(std::min(link.eager_bytes, link.segment_bytes), link.frame_bytes - header_bytes);
    if (link.overlap_bytes != 0) most = std::min(most, link.overlap_bytes);
    other.quick_limit = std::min(table::quick_below, most + 1);
    if (link.gather_bytes != 0) other.quick_limit = std::min(other.quick_limit, link.gather_from);
    other.peek_spins = !peeks ? 0 : engine.crowded ? 1 : bundles ? 64 : 256;
    return {};
  }

  [[gnu::always_inline]] bool poll() { return transport().poll(sink_); }

  bool service() {
    if constexpr (serviced_transport<transport_type>) return transport().service(sink_);
    return false;
  }

  void flush() {
    if constexpr (bundles) {
      if (in_use_) transport().flush();
    }
  }

  // The peer has credit for it, and the message is shorter than its quick_below.
  template <reach How>
  [[gnu::always_inline]] bool quick_send(peer& to, label what, bytes_view data) {
    const std::size_t size = framer<Route>::header_bytes + data.size();
    const auto fill = [&](std::byte* frame) __attribute__((always_inline)) {
      copy_small(frame + framer<Route>::header_bytes, data.data(), data.size());
      framer<Route>::write_header(frame, to, frame_header::make(first_protocol_kind, data.size(), what));
    };
    if constexpr (How == reach::any_frame) {
      return transport().try_send(to.index, size, fill) == post::done;
    } else if constexpr (inlines) {
      return transport().try_send_short(to.index, size, fill);
    }
    return false;
  }

  // Nothing is posted or held, so the peer's next message is the match if the receive covers it.
  template <reach How>
  [[gnu::always_inline]] bool quick_receive(peer& from, label wanted, mutable_bytes buffer, status& result) {
    if (from.peek_spins == 0) return false;
    const auto take = [&](bytes_view frame) __attribute__((always_inline)) {
      return take_if_wanted(frame, from, wanted, buffer, result);
    };
    if constexpr (How == reach::short_frames && inlines) {
      return transport().take_short(from.index, from.peek_spins, take);
    } else if constexpr (How == reach::any_frame && peeks) {
      bytes_view frame;
      for (std::uint32_t spins = from.peek_spins; (frame = transport().peek(from.index)).empty() && --spins != 0;)
        relax();
      if (!take(frame)) return false;
      transport().consume(from.index, frame);
      return true;
    }
    return false;
  }

  // Waits briefly for the peer's next frame, and takes it if it is short and completes a plain receive.
  [[gnu::always_inline]] bool take_plain(core& engine, peer& from) {
    if constexpr (inlines) {
      const auto take = [&](bytes_view frame)
                            __attribute__((always_inline)) { return on_plain_message(engine, from, frame); };
      return from.peek_spins != 0 && transport().take_short(from.index, from.peek_spins, take);
    }
    return false;
  }

  // Beside other routes, one whose poll costs a system call rests once it has been idle for a while.
  [[nodiscard]] bool rests() noexcept {
    ++idle_polls_;
    return bundles && idle_polls_ > 256 && idle_polls_ % 512 != 0;
  }
  void stir() noexcept { idle_polls_ = 0; }

 private:
  std::optional<transport_type> transport_;
  bool in_use_ = false;
  std::uint64_t idle_polls_ = 0;
  sink<Route> sink_;
};

}  // namespace sennit::detail
