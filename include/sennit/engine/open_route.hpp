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

template <class Route>
class open_route {
 public:
  using transport_type = typename Route::transport_type;
  using table = packet_table<typename Route::protocols>;

  static constexpr bool bundles = bundling_transport<transport_type>;
  static constexpr bool peeks = peeking_transport<transport_type> && transport_type::ordered && table::quick_below != 0;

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
  [[gnu::always_inline]] bool quick_send(peer& to, label what, bytes_view data) {
    return transport().try_send(to.index, framer<Route>::header_bytes + data.size(),
                                [&to, what, data](std::byte* frame) __attribute__((always_inline)) {
                                  const frame_header header =
                                      frame_header::make(first_protocol_kind, data.size(), what);
                                  copy_small(frame + framer<Route>::header_bytes, data.data(), data.size());
                                  framer<Route>::write_header(frame, to, header);
                                }) == post::done;
  }

  // Nothing is posted or held, so the peer's next message is the match if the receive covers it.
  [[gnu::always_inline]] bool quick_receive(peer& from, label wanted, mutable_bytes buffer, status& result) {
    if constexpr (peeks) {
      for (std::uint32_t spins = from.peek_spins; spins != 0; --spins) {
        const bytes_view frame = transport().peek(from.index);
        if (frame.size() < frame_header::bytes) {
          relax();
          continue;
        }
        const frame_header header = frame_header::read(frame.data());
        const std::size_t bytes = frame.size() - frame_header::bytes;
        if (header.head != frame_header::make(first_protocol_kind, bytes, 0).head || bytes > buffer.size() ||
            tag_of(header.word) < 0 || (header.word != wanted && with_tag(header.word, any_tag) != wanted))
            [[unlikely]] {
          return false;
        }
        copy_small(buffer.data(), frame.data() + frame_header::bytes, bytes);
        transport().consume(from.index, frame);
        result.tag = tag_of(header.word);
        result.bytes = bytes;
        return true;
      }
    }
    return false;
  }

  // Beside other routes, one whose poll costs a system call rests once it has been idle for a while.
  [[nodiscard]] bool rests() noexcept { return bundles && ++idle_polls_ > 256 && idle_polls_ % 512 != 0; }
  void stir() noexcept { idle_polls_ = 0; }

 private:
  std::optional<transport_type> transport_;
  bool in_use_ = false;
  std::uint64_t idle_polls_ = 0;
  sink<Route> sink_;
};

}  // namespace sennit::detail
