// The transport over Intel's Symmetric Communications Interface, between a host and its Xeon Phi cards. Frames are
// written straight into a ring in the peer's memory, and long messages move by DMA. Link with -lscif -pthread.
#pragma once

#include <sennit/base/clock.hpp>
#include <sennit/os/epoll_set.hpp>
#include <sennit/transport/concept.hpp>
#include <sennit/transport/scif/listener.hpp>
#include <sennit/transport/scif/windows.hpp>
#include <sennit/wire/record.hpp>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace sennit {

class scif {
 public:
  static constexpr std::string_view name = "scif";
  static constexpr bool ordered = true;

  [[gnu::cold]] explicit scif(const transport_setup& setup)
      : settings_(checked(setup.settings.scif)),
        self_(setup.self),
        ring_bytes_(detail::round_up(settings_.ring_bytes, detail::page_size())),
        windows_(settings_),
        listener_(setup, ring_bytes_) {
    if (!events_.add(listener_.news_fd(), EPOLLIN, from_listener)) detail::fail_system("cannot watch the listener");
  }

  [[nodiscard, gnu::cold]] std::string describe() const {
    detail::record_writer card;
    card.number(listener_.name().node).number(listener_.name().port);
    return card.number(std::uint64_t{ring_bytes_}).number(settings_.network).bytes();
  }

  // Node numbers mean something only within one machine, and SCIF cannot tell which machine that is.
  [[nodiscard, gnu::cold]] std::string refusal(const peer_card& card) const {
    const address other = parse(card.address);
    const bool same_kernel = card.who.where.kernel == self_.where.kernel;
    const bool same_machine =
        settings_.network != 0 || machine_of(card.who.where.host_name) == machine_of(self_.where.host_name);
    if (other.network == settings_.network &&
        (same_kernel || (same_machine && other.port.node != listener_.name().node))) {
      return {};
    }
    return "needs the same SCIF network (see options::scif.network)";
  }

  [[gnu::cold]] void connect(int peer, const peer_card& card) {
    const address other = parse(card.address);
    if (other.ring_bytes < min_ring || other.ring_bytes > max_ring || other.ring_bytes % detail::page_size() != 0) {
      detail::fail(errc::mismatch, {"scif: a peer asks for rings of ", other.ring_bytes, " bytes"});
    }
    if (links_.size() <= static_cast<std::size_t>(peer)) links_.resize(static_cast<std::size_t>(peer) + 1);
    readable_.reserve(links_.capacity());
    listener_.introduce(peer, card.who, other.port, other.ring_bytes);
    at(peer).state = link::phase::open;
    at(peer).bounds = {.frame_bytes = detail::ring_layout::max_frame(other.ring_bytes),
                       .segment_bytes = 16 * detail::kib,
                       .rma_bytes = 8 * detail::mib,
                       .rma_from = settings_.rma_from};
  }

  [[nodiscard]] const limits& limits_to(int peer) noexcept { return at(peer).bounds; }

  template <class Fill>
  post try_send(int peer, std::size_t size, Fill&& fill) {
    link& to = at(peer);
    if (!to.out.writer.has_room(size)) [[unlikely]] {
      if (!reach(peer) && to.state == link::phase::open) {
        return listener_.hold(peer, size, fill) ? post::done : post::again;
      }
      if (to.state != link::phase::open) return post::failed;
      to.blocked = !to.out.writer.make_room(size);
      if (to.blocked) return post::again;
    }
    if (to.out.writer.write(size, fill)) [[unlikely]] {
      to.out.writer.waking_reader();
      to.out.endpoint.ring_doorbell();
    }
    return post::done;
  }

  [[nodiscard]] bytes_view peek(int peer) noexcept { return at(peer).in.reader.peek(); }
  void consume(int peer, bytes_view frame) noexcept {
    if (at(peer).in.reader.consume(frame)) [[unlikely]] {
      at(peer).in.endpoint.ring_doorbell();
    }
  }

  template <class Sink>
  bool poll(Sink& sink) {
    bool moved = false;
    for (const int peer : readable_) {
      if (windows_.busy()) moved = windows_.reap(at(peer), sink) || moved;
      for (int turn = 0; turn < frames_in_turn; ++turn) {
        const bytes_view frame = peek(peer);
        if (frame.data() == nullptr) break;
        sink.on_frame(peer, frame);
        consume(peer, frame);
        moved = true;
        if (sink.sated()) break;
      }
    }
    return moved;
  }

  template <class Sink>
  [[gnu::noinline]] bool service(Sink& sink) {
    bool moved = look_around();
    if (!std::exchange(ending_, false)) return moved;
    for (int peer = 0; static_cast<std::size_t>(peer) < links_.size(); ++peer) {
      link& from = at(peer);
      if (from.state != link::phase::ending) continue;
      collect(peer);
      if (peek(peer).data() != nullptr) {
        ending_ = true;
        continue;
      }
      hang_up(from.in.endpoint);
      windows_.reap(from, sink);
      std::string cause = from.cause.words;
      if (from.cause.number != 0) detail::append(cause, {": ", detail::system_message(from.cause.number)});
      abort(peer);
      sink.on_peer_error(peer, cause);
      moved = true;
    }
    return moved;
  }

  [[gnu::noinline]] detail::duration arm() noexcept {
    armed_ = true;
    for (link& each : links_) {
      if (each.in.endpoint) each.in.reader.prepare_to_sleep();
      if (std::exchange(each.blocked, false) && each.state == link::phase::open) each.out.writer.prepare_to_sleep();
    }
    if (ending_) return {};
    // No descriptor tells of a fence's signal.
    return windows_.busy() ? std::chrono::microseconds(50) : detail::forever;
  }

  [[nodiscard]] int wait_fd() const noexcept { return events_.fd(); }
  // A ring is its reader's, and outlives the writer.
  [[nodiscard]] bool flushed() noexcept { return !listener_.holds_frames(); }
  void watch(int peer) noexcept {
    if (!at(peer).in.endpoint) reach(peer);
  }

  [[gnu::cold]] void abort(int peer) noexcept {
    link& other = at(peer);
    listener_.forget(peer);
    hang_up(other.out.endpoint);
    hang_up(other.in.endpoint);
    windows_.abandon(other);
    other = {};
    std::erase(readable_, peer);
  }

  bool expose(int peer, mutable_bytes bytes, access_rights rights, region& made) noexcept {
    link& other = at(peer);
    if (rights == access_rights::local) {
      if (!other.in.endpoint) collect(peer);
    } else if (!std::exchange(other.awaited, true)) {
      // A window needs its connection, which a running peer's thread grants at once. Past this, frames do the work.
      const detail::instant deadline = detail::clock::now() + std::chrono::milliseconds(100);
      while (!reach(peer) && other.state == link::phase::open && detail::clock::now() < deadline) ::usleep(100);
    }
    return windows_.expose(other, bytes, rights, made);
  }
  void conceal(int peer, const region& made, bool /*early*/) noexcept { windows_.conceal(at(peer), made); }

  post get(int peer, mutable_bytes near, const region& own, const remote_key& far, std::uint64_t offset,
           transfer_token token) noexcept {
    if (!at(peer).in.endpoint) collect(peer);
    return windows_.move(false, at(peer), near, own, far, offset, token);
  }
  post put(int peer, mutable_bytes near, const region& own, const remote_key& far, std::uint64_t offset,
           transfer_token token) noexcept {
    if (!at(peer).in.endpoint) collect(peer);
    return windows_.move(true, at(peer), near, own, far, offset, token);
  }

  [[nodiscard, gnu::cold]] std::string report(int peer) {
    const link& to = at(peer);
    if (!to.out.endpoint) return listener_.report(peer);
    return detail::text({"ring of ", to.out.ring.bytes().size(), " bytes", to.blocked ? ", full, " : ", ",
                         to.started - to.finished, " transfers in flight"});
  }

 private:
  using link = detail::scif_link;

  struct address {
    scif_portID port;
    std::uint64_t ring_bytes;
    std::uint64_t network;
  };

  static constexpr int frames_in_turn = 64;
  static constexpr std::size_t min_ring = 4 * detail::kib;
  static constexpr std::size_t max_ring = 64 * detail::mib;
  // Other events are labelled with twice the peer's number, plus one if outbound.
  static constexpr std::uint64_t from_listener = UINT64_MAX;

  [[gnu::cold]] static scif_options checked(const scif_options& given) {
    const auto require = [](const char* option, std::size_t value, std::size_t least, std::size_t most) {
      if (value >= least && value <= most) return;
      detail::fail(errc::invalid_argument,
                   {"options::scif.", option, " is ", value, ", but must be from ", least, " to ", most});
    };
    require("ring_bytes", given.ring_bytes, min_ring, max_ring);
    require("fragment_bytes", given.fragment_bytes, min_frame_bytes, 64 * detail::kib);
    require("max_fragments", given.max_fragments, 0, 64 * detail::kib);
    require("initial_fragments", given.initial_fragments, 0, given.max_fragments);
    return given;
  }

  [[gnu::cold]] static address parse(std::string_view bytes) noexcept {
    detail::record_reader card(bytes);
    return {{card.number<std::uint16_t>(), card.number<std::uint16_t>()},
            card.number<std::uint64_t>(),
            card.number<std::uint64_t>()};
  }

  static std::string_view machine_of(std::string_view host) noexcept {
    host = host.substr(0, host.find('.'));
    return host.substr(0, host.rfind("-mic"));
  }

  link& at(int peer) noexcept { return links_[static_cast<std::size_t>(peer)]; }

  // Whether the outbound connection is up. If not, it is being made.
  [[gnu::noinline]] bool reach(int peer) noexcept {
    if (!at(peer).out.endpoint && at(peer).state == link::phase::open) {
      listener_.dial(peer);
      collect(peer);
    }
    return static_cast<bool>(at(peer).out.endpoint);
  }

  // Takes over what the listener has finished, and tells whether there was anything.
  [[gnu::cold, gnu::noinline]] bool collect(int peer) noexcept {
    link& other = at(peer);
    detail::scif_listener::news fresh = listener_.collect(peer);
    const bool any = fresh.in.endpoint || fresh.out.endpoint;
    const auto follow = [&](const detail::scif_endpoint& line, std::uint64_t outbound) {
      if (!events_.add(line.fd(), EPOLLIN, static_cast<std::uint64_t>(peer) * 2 + outbound)) {
        end(other, {"cannot watch its connection", errno});
      }
    };
    if (fresh.in.endpoint) {
      other.in = std::move(fresh.in);
      if (armed_) other.in.reader.prepare_to_sleep();
      readable_.push_back(peer);
      follow(other.in.endpoint, 0);
    }
    if (fresh.out.endpoint && other.state == link::phase::open) {
      other.out = std::move(fresh.out);
      follow(other.out.endpoint, 1);
    }
    if (fresh.ending.words != nullptr) end(other, fresh.ending);
    return any;
  }

  bool look_around() noexcept {
    const bool was_armed = std::exchange(armed_, false);
    for (const int peer : readable_) {
      if (was_armed) at(peer).in.reader.awake();
      if (at(peer).in.reader.broken()) end(at(peer), {"it wrote a malformed ring record"});
    }
    bool moved = false;
    std::array<epoll_event, 64> room;  // NOLINT(*-member-init): filled by the kernel
    for (const epoll_event& ready : events_.ready(room)) {
      if (ready.data.u64 == from_listener) {
        listener_.clear_news();
        for (int peer = 0; static_cast<std::size_t>(peer) < links_.size(); ++peer) {
          if (at(peer).state != link::phase::absent) moved = collect(peer) || moved;
        }
        continue;
      }
      link& other = links_[ready.data.u64 / 2];
      if (!(ready.data.u64 % 2 == 1 ? other.out.endpoint : other.in.endpoint).clear_doorbells()) {
        end(other, detail::scif_ending::after("its connection has failed"));
      } else if ((ready.events & (EPOLLHUP | EPOLLERR)) != 0) {
        end(other, detail::scif_ending::gone());
      }
    }
    return moved;
  }

  void end(link& other, detail::scif_ending why) noexcept {
    if (other.state != link::phase::open) return;
    other.state = link::phase::ending;
    other.cause = why;
    other.out.writer = {};
    ending_ = true;
  }

  void hang_up(detail::scif_endpoint& line) noexcept {
    if (line) events_.remove(line.fd());
    line = {};
  }

  scif_options settings_;
  const identity& self_;
  std::size_t ring_bytes_;  // of rings into this rank
  detail::epoll_set events_;
  std::vector<link> links_;
  std::vector<int> readable_;  // the peers whose ring has come
  detail::scif_windows windows_;
  detail::scif_listener listener_;
  bool armed_ = false;
  bool ending_ = false;  // some link is
};

}  // namespace sennit
