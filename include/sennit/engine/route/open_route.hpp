// One route of a running engine: its transport, and the direct paths that go straight to it.
#pragma once

#include <sennit/base/hints.hpp>
#include <sennit/engine/route/outbox.hpp>
#include <sennit/engine/route/sink.hpp>
#include <sennit/transport/concept.hpp>
#include <sennit/transport/stalled_peer.hpp>

#include <algorithm>
#include <optional>
#include <string>

namespace sennit::detail {

// The transport's limits with the options applied and the blanks filled in. `eager_below` bounds plain `eager`
// messages.
[[nodiscard, gnu::cold]] inline connection make_connection(limits link, const options& settings,
                                                           std::size_t header_bytes, std::size_t eager_below) {
  if (link.frame_bytes < min_frame_bytes) {
    fail(errc::unsupported,
         {"a transport must carry frames of ", min_frame_bytes, " bytes, not only ", link.frame_bytes});
  }
  const std::size_t segment = std::min(std::max(link.frame_bytes, link.gather_bytes) - header_bytes, 1024 * mib);
  if (settings.eager_bytes != 0) link.eager_bytes = settings.eager_bytes;
  if (settings.segment_bytes != 0) link.segment_bytes = settings.segment_bytes;
  link.segment_bytes = link.segment_bytes == 0 ? segment : std::min(link.segment_bytes, segment);
  std::size_t most = std::min(std::min(link.eager_bytes, link.segment_bytes), link.frame_bytes - header_bytes);
  if (link.overlap_bytes != 0) most = std::min(most, link.overlap_bytes);
  eager_below = std::min(eager_below, most + 1);
  return {.direct_limit = link.gather_bytes != 0 ? std::min(eager_below, link.gather_from) : eager_below, .link = link};
}

// A direct path comes in two sizes: one to inline into each call, and one behind a call of its own.
enum class reach : bool { short_frames, any_frame };

template <class Route>
class open_route {
 public:
  using transport_type = typename Route::transport_type;
  using table = packet_table<typename Route::protocols>;

  static constexpr bool bundles = bundling_transport<transport_type>;
  static constexpr bool peeks =
      peeking_transport<transport_type> && transport_type::ordered && table::direct_below != 0;
  static constexpr bool inlines = peeks && inlining_transport<transport_type>;
  static constexpr bool scans = inlines && scanning_transport<transport_type>;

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

  [[gnu::cold]] std::string connect(const options& settings, int index, const peer_card& card, connection& made) {
    if constexpr (selective_transport<transport_type>) {
      if (std::string why = transport().refusal(card); !why.empty()) return why;
    }
    transport().connect(index, card);
    in_use_ = true;
    made = make_connection(transport().limits_to(index), settings, framer<Route>::header_bytes, table::direct_below);
    made.peeks = peeks;
    return {};
  }

  [[gnu::always_inline]] bool poll() { return transport().poll(sink_); }

  bool service() {
    if constexpr (serviced_transport<transport_type>) return transport().service(sink_);
    return false;
  }

  [[gnu::cold]] bool reclaim_gathers(int index) { return detail::reclaim_gathers(transport(), index, sink_); }

  void flush() {
    if constexpr (bundles) {
      if (in_use_) transport().flush();
    }
  }

  // The message is shorter than the peer's direct_below().
  template <reach How, direct_source Source>
  [[gnu::always_inline]] bool write_eager(peer& to, label what, Source data) {
    const std::size_t size = framer<Route>::header_bytes + data.size();
    const auto fill = [&](std::byte* frame) __attribute__((always_inline)) {
      write_payload(frame + framer<Route>::header_bytes, data);
      framer<Route>::write_header(frame, to, frame_header::make(first_protocol_kind, data.size(), what));
    };
    if constexpr (How == reach::any_frame) {
      return transport().try_send(to.index, size, fill) == post::done;
    } else if constexpr (inlines) {
      return transport().try_send_short(to.index, size, fill);
    }
    return false;
  }

  // Looks up to `spins` times for the next frame of a peekable peer, and consumes it if `take` accepts it.
  template <reach How, class Take>
  [[gnu::always_inline]] bool take_next(const peer& from, std::uint32_t spins, const Take& take) {
    if constexpr (How == reach::short_frames && inlines) {
      return transport().take_short(from.index, spins, take);
    } else if constexpr (How == reach::any_frame && peeks) {
      if (bundles) spins = (spins + 3) / 4;  // each look is a system call
      bytes_view frame;
      while ((frame = transport().peek(from.index)).empty() && --spins != 0) relax();
      if (!take(frame)) return false;
      transport().consume(from.index, frame);
      return true;
    }
    return false;
  }

  // The number of a peer whose next frame has come, or -1.
  [[nodiscard, gnu::always_inline]] int next_sender() {
    if constexpr (scans) return in_use_ ? transport().next_sender() : -1;
    return -1;
  }

  // Beside other routes, one whose poll costs a system call rests once it has been idle for a while.
  [[nodiscard]] bool rests() noexcept {
    ++idle_polls_;
    return bundles && idle_polls_ > 256 && idle_polls_ % 512 != 0;
  }
  void mark_active() noexcept { idle_polls_ = 0; }

 private:
  std::optional<transport_type> transport_;
  bool in_use_ = false;
  std::uint64_t idle_polls_ = 0;
  sink<Route> sink_;
};

}  // namespace sennit::detail
