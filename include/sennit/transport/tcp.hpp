// The TCP transport: one connection for each peer that is spoken to, made on first use. tls.hpp encrypts it.
// It needs Boost.Asio 1.81 or later. docs/tcp.md tells how it finds a peer, and what it promises under faults.
#pragma once

#include <sennit/transport/concept.hpp>
#include <sennit/transport/tcp/connections.hpp>

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace sennit {

class tcp {
 public:
  static constexpr std::string_view name = "tcp";
  static constexpr bool ordered = true;
  static constexpr bool reuses_numbers = true;
  using aggregation = detail::tcp_aggregation;

  // `rail` picks one of the choices in "eth0 | eth1".
  explicit tcp(const transport_setup& setup, std::size_t rail = 0) : links_(setup, rail, nullptr) {}

  [[nodiscard]] std::string describe() const { return links_.address(); }
  [[nodiscard]] std::string refusal(const peer_card& card) const { return links_.refusal(card); }
  void connect(int peer, const peer_card& card) { links_.learn(peer, card); }
  [[nodiscard]] const limits& limits_to(int /*peer*/) const noexcept { return limits_; }

  template <class Fill>
  post try_send(int peer, std::size_t size, Fill&& fill) {
    channel* to = links_.find(peer);
    if (to == nullptr || !to->sender.has_room(size)) [[unlikely]] {
      if (const post state = make_room(peer, size); state != post::done) return state;
      to = links_.find(peer);
    }
    fill(to->sender.append(size));
    if (to->last_round != round_ || !to->sender.may_wait()) {
      push(*to);
    } else if (!to->bundling) {
      to->bundling = true;
      bundling_.push_back(peer);
    }
    return post::done;
  }

  template <class Build>
  post try_gather(int peer, transfer_token token, Build&& build) {
    channel* const to = links_.reach(peer);
    if (to == nullptr) return post::failed;
    const std::size_t room = to->sender.gather_room();
    post state = to->link.ending() ? post::failed : post::again;
    if (room != 0) {
      detail::scratch& space = links_.commons().scratch.top();
      batch frame(std::span(space.entries).subspan(1), space.bounce, room);
      build(frame);
      state = to->sender.send_gathered(frame, token);
    }
    links_.review(*to);
    return state;
  }

  void flush() {
    ++round_;
    if (!bundling_.empty()) push_bundles();
  }

  [[nodiscard]] bytes_view peek(int peer) {
    channel* const from = links_.find(peer);
    if (from == nullptr) return {};
    make_last_active(*from);
    return from->receiver.peek();
  }

  void consume(int peer, bytes_view frame) {
    links_.find(peer)->receiver.consume(frame);
    count_streak();
  }

  // The peer that spoke last is tried first. If it is the only one, new callers are left to service().
  template <class Sink>
  bool poll(Sink& sink) {
    flush();
    bool moved = last_active_ != nullptr && receive(*last_active_, sink);
    if (moved) count_streak();
    if (!links_.noted().empty()) moved |= visit_noted(sink);
    const bool others = last_active_ == nullptr || links_.open_channels() > 1 || links_.commons().awaited != 0;
    if (forced_looks_ != 0 || (others && (!moved || ++unfair_polls_ % max_unfair_polls == 0))) moved |= look(sink);
    return moved;
  }

  template <class Sink>
  bool service(Sink& sink) {
    if (links_.due() != detail::never) {
      if (const detail::instant now = detail::clock::now(); now >= links_.due()) links_.keep_time(now);
    }
    const bool moved = look(sink);
    return (!links_.noted().empty() && visit_noted(sink)) || moved;
  }

  [[nodiscard]] std::chrono::nanoseconds arm() {
    flush();
    end_streak();
    forced_looks_ = 3;  // the poll before the sleep, the one after it, and service()
    if (!links_.noted().empty() || (last_active_ != nullptr && last_active_->receiver.holds_records())) return {};
    detail::duration longest = detail::forever;
    if (links_.due() != detail::never) longest = std::max<detail::duration>(links_.due() - detail::clock::now(), {});
    // No event tells of an acknowledgement.
    if (std::exchange(closing_, false)) {
      closing_nap_ = std::min<detail::duration>(closing_nap_ + closing_nap_ / 4, std::chrono::milliseconds(50));
      longest = std::min(longest, closing_nap_);
    }
    return longest;
  }

  [[nodiscard]] int wait_fd() const noexcept { return links_.commons().events.fd(); }

  [[nodiscard]] bool flushed() {
    flush();
    return note_delivery(links_.all_delivered());
  }

  // See stalled_peer.hpp.
  [[nodiscard]] bool flushed_to(int peer) {
    flush();
    return note_delivery(detail::tcp_connections::delivered(links_.find(peer)));
  }
  template <class Sink>
  [[gnu::cold]] bool reclaim_gathers(int peer, Sink& sink) {
    channel* const to = links_.find(peer);
    return to != nullptr && to->sender.reclaim_gather(sink);
  }

  void watch(int peer) { static_cast<void>(links_.reach(peer)); }

  void abort(int peer) noexcept {
    if (last_active_ == links_.find(peer)) last_active_ = nullptr;
    links_.drop(peer);
  }

  [[nodiscard, gnu::cold]] std::string devices() const { return links_.offered(); }

  [[nodiscard, gnu::cold]] std::string report(int peer) const {
    if (const channel* const to = links_.find(peer)) return to->link.report();
    return links_.reachable(peer) ? "not yet connected" : "closed";
  }

  // For resilient<T> and striped: see reconnection.hpp.
  static constexpr bool drops_unnoticed = false;
  void enable_reconnect() noexcept { links_.enable_reconnect(); }
  [[nodiscard]] detail::link_state state_of(int peer) const noexcept {
    const channel* const to = links_.find(peer);
    return to != nullptr ? to->link.state() : detail::link_state::up;
  }

 protected:
  tcp(const transport_setup& setup, std::size_t rail, std::shared_ptr<const detail::keyring> keys)
      : links_(setup, rail, std::move(keys)) {}

  [[nodiscard]] const std::shared_ptr<const detail::keyring>& keys() const noexcept { return links_.keys(); }

 private:
  using channel = detail::tcp_channel;

  static constexpr unsigned max_unfair_polls = 4;
  // Frames from one peer, with no sleep between, that repay taking its socket out of the epoll sets and back.
  static constexpr std::uint64_t long_streak = 64;
  static constexpr std::chrono::microseconds shortest_nap{200};
  static constexpr limits limits_{.frame_bytes = detail::tcp_framing::whole_bytes,
                                  .gather_bytes = detail::tcp_framing::longest_bytes,
                                  .gather_from = detail::tcp_framing::whole_bytes - min_frame_bytes,
                                  .eager_bytes = detail::mib};

  bool note_delivery(bool delivered) noexcept {
    closing_ = !delivered;
    if (delivered) closing_nap_ = shortest_nap;
    return delivered;
  }

  [[gnu::noinline]] post make_room(int peer, std::size_t size) {
    channel* const to = links_.reach(peer);
    if (to == nullptr) return post::failed;
    const post state = to->sender.make_room(size);
    if (state != post::done) links_.review(*to);
    return state;
  }

  [[gnu::noinline]] void push(channel& to) {
    to.last_round = round_;
    to.sender.push();
    links_.review(to);
  }

  [[gnu::noinline]] void push_bundles() {
    for (const int peer : bundling_) {
      channel* const to = links_.find(peer);
      if (to == nullptr) continue;
      to->bundling = false;
      to->sender.push();
      links_.review(*to);
    }
    bundling_.clear();
  }

  void make_last_active(channel& from) {
    if (last_active_ == &from) return;
    end_streak();
    if (last_active_ != nullptr && (last_active_->receiver.holds_bytes() || last_active_->link.ending())) {
      links_.note(*last_active_);
    }
    last_active_ = &from;
  }

  void count_streak() {
    if (++streak_ == long_streak && last_active_ != nullptr) [[unlikely]] {
      last_active_->link.spin_on(true);
    }
  }

  void end_streak() {
    streak_ = 0;
    if (last_active_ != nullptr) last_active_->link.spin_on(false);
  }

  template <class Sink>
  [[gnu::noinline]] bool receive(channel& from, Sink& sink) {
    const bool moved = from.receiver.receive(sink);
    if (!from.link.ending()) [[likely]]
      return moved;
    finish_closing(from, sink);
    return true;
  }

  template <class Sink>
  [[gnu::cold, gnu::noinline]] void finish_closing(channel& from, Sink& sink) {
    from.sender.report_done(sink);
    // Its last words may be on a connection that is still waiting to be accepted.
    if (from.receiver.over() && from.link.may_accept()) links_.admit();
    if (!from.receiver.over()) return links_.review(from);
    const int peer = from.link.peer();
    if constexpr (detail::reconnecting_sink<Sink>) {
      if (links_.commons().reconnects && from.link.recoverable()) {
        if (last_active_ == &from) last_active_ = nullptr;
        links_.reconnect(peer);
        return sink.on_break(peer);
      }
    }
    const std::string cause = from.link.cause();
    abort(peer);
    sink.on_peer_error(peer, cause);
  }

  template <class Sink>
  [[gnu::noinline]] void visit(channel& peer, std::uint32_t events, Sink& sink) {
    peer.sender.resume((events & ~std::uint32_t{EPOLLIN}) != 0);
    peer.sender.report_done(sink);
    links_.review(peer);
    if (events == EPOLLOUT) return;
    if (peer.link.in() != nullptr) make_last_active(peer);
    receive(peer, sink);
  }

  template <class Sink>
  [[gnu::noinline]] bool visit_noted(Sink& sink) {
    std::vector<int>& noted = links_.noted();
    const std::size_t count = noted.size();  // visits may add more, which wait for the next poll
    for (std::size_t i = 0; i < count; ++i) {
      channel* const peer = links_.find(noted[i]);
      if (peer == nullptr) continue;
      peer->noted = false;
      visit(*peer, EPOLLIN, sink);
    }
    noted.erase(noted.begin(), noted.begin() + static_cast<std::ptrdiff_t>(count));
    return true;
  }

  template <class Sink>
  [[gnu::noinline]] bool look(Sink& sink) {
    if (forced_looks_ != 0) --forced_looks_;
    std::array<epoll_event, 32> room;
    const std::span<epoll_event> events = links_.commons().events.ready(room);
    bool callers = false;
    for (const epoll_event& event : events) {
      const std::uint64_t label = event.data.u64;
      if (label == detail::tcp_connections::listener_label) {
        callers = true;
      } else if (channel* const peer = links_.find(static_cast<int>(label / 2))) {
        if (label % 2 != 0) peer->link.on_dialed_event();
        visit(*peer, event.events, sink);
      }
    }
    if (callers) links_.admit();
    return !events.empty();
  }

  detail::tcp_connections links_;
  channel* last_active_ = nullptr;
  std::vector<int> bundling_;
  std::uint64_t round_ = 1;  // of polls and flushes
  std::uint64_t streak_ = 0;
  unsigned unfair_polls_ = 0;
  unsigned forced_looks_ = 0;
  bool closing_ = false;  // flushed() has said no since the last arm()
  detail::duration closing_nap_ = shortest_nap;
};

static_assert(watching_transport<tcp> && serviced_transport<tcp> && bundling_transport<tcp> && peeking_transport<tcp> &&
              gathering_transport<tcp> && reporting_transport<tcp> && detail::reconnecting_transport<tcp>);

}  // namespace sennit
