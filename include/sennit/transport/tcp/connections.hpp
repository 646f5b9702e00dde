// The tcp transport's peers, its listener and its timers: all that does not depend on the caller's types.
// A peer costs an address until the two first speak, and nothing once it is lost.
//
// A broken link that reconnects starts a new generation, and a link takes only calls of its own generation. So a stream
// never goes on in a connection that belongs to another. Of two ends that differ, the later one wins.
#pragma once

#include <sennit/os/redial.hpp>
#include <sennit/transport/tcp/receiver.hpp>
#include <sennit/transport/tcp/sender.hpp>

#include <memory>
#include <vector>

namespace sennit::detail {

struct tcp_channel {
  tcp_channel(tcp_commons& commons, int peer, bool same_host, bool yields)
      : link(commons, peer, same_host, yields), sender(commons, link), receiver(commons, link) {}

  tcp_link link;
  tcp_sender sender;
  tcp_receiver receiver;
  std::uint64_t last_round = 0;  // in which a frame left at once
  bool bundling = false;         // listed for the next flush
  bool noted = false;            // listed for the next poll
};

class tcp_connections {
 public:
  static constexpr std::uint64_t listener_label = UINT64_MAX;

  [[gnu::cold, gnu::noinline]] tcp_connections(const transport_setup& setup, std::size_t rail,
                                               std::shared_ptr<const keyring> keys)
      : self_(setup.self),
        keys_(std::move(keys)),
        commons_{
            setup.settings.tcp,
            {self_.id, keepalive(setup.settings.peer_timeout), saturated(setup.settings.connect_timeout), keys_.get()}},
        listener_(commons_.events, listener_label, {self_.id, self_.secret}, commons_.dialing.liveness,
                  setup.loopback_only, setup.settings.tcp.interfaces, rail) {
    check(setup.settings.tcp);
    if (keys_) {
      const std::size_t callers = static_cast<std::size_t>(setup.peers) + setup.settings.max_added_peers;
      listener_.encrypt(*keys_, callers, commons_.dialing.connect_timeout);
    }
    try {  // Asio opens its own descriptors with its first socket. Better now than in the middle of a send.
      const tcp_connection::asio_socket first(commons_.io);
    } catch (const boost::system::system_error& failure) {
      fail_system("tcp: cannot start Asio", failure.code().value());
    }
  }

  void enable_reconnect() noexcept {
    commons_.reconnects = true;
    commons_.dialing.liveness = keepalive(break_timeout);
  }

  [[nodiscard]] const std::shared_ptr<const keyring>& keys() const noexcept { return keys_; }
  [[nodiscard]] tcp_commons& commons() noexcept { return commons_; }
  [[nodiscard]] const tcp_commons& commons() const noexcept { return commons_; }
  [[nodiscard]] const std::string& address() const noexcept { return listener_.address(); }
  [[nodiscard]] std::string offered() const { return listener_.offered(); }
  [[nodiscard]] std::size_t open_channels() const noexcept { return open_; }

  [[nodiscard, gnu::cold, gnu::noinline]] std::string refusal(const peer_card& card) const {
    if (self_.where.same_host(card.who.where)) return {};
    if (!contact::only_loopback(address()) && !contact::only_loopback(card.address)) return {};
    return "cannot cross hosts, since one rank offers only its loopback interface (see SENNIT_INTERFACE and "
           "options.accept_remote_peers)";
  }

  [[gnu::cold, gnu::noinline]] void learn(int peer, const peer_card& card) {
    if (!contact::well_formed(card.address)) fail(errc::mismatch, {"tcp: peer ", peer, " gave a malformed address"});
    const auto index = static_cast<std::size_t>(peer);
    if (index >= peers_.size()) peers_.resize(index + 1);
    peers_[index].callee = {
        {card.who.id, card.who.secret}, std::string(card.address), self_.where.same_host(card.who.where)};
    peers_[index].reachable = true;
  }

  // Null before the two have spoken, and after the peer is lost.
  [[nodiscard]] tcp_channel* find(int peer) const noexcept { return entry_of(peer).channel.get(); }
  [[nodiscard]] bool reachable(int peer) const noexcept { return entry_of(peer).reachable; }

  // Dials if need be. Null if the peer is lost.
  [[nodiscard]] tcp_channel* reach(int peer) {
    tcp_channel* const channel = find(peer);
    return channel != nullptr ? channel : dial(peer);
  }

  [[gnu::cold, gnu::noinline]] void drop(int peer) noexcept {
    entry& gone = peers_[static_cast<std::size_t>(peer)];
    if (gone.channel) --open_;
    gone = {};
  }

  // Replaces a link that has ended and been read to its end.
  [[gnu::cold, gnu::noinline]] void reconnect(int peer) {
    entry& to = entry_of(peer);
    to.generation += to.channel->link.known() ? 1U : 0U;
    to.pace.note_end(to.channel->link.was_connected());
    to.channel.reset();
    --open_;
    if (const std::unique_ptr<visitor> guest = std::move(to.successor)) receive_call(std::move(*guest));
    static_cast<void>(reach(peer));
  }

  // Has the next poll visit a channel that may have no event to show.
  void note(tcp_channel& channel) {
    if (!std::exchange(channel.noted, true)) noted_.push_back(channel.link.peer());
  }
  [[nodiscard]] std::vector<int>& noted() noexcept { return noted_; }

  // Call it after anything that may have moved a channel's link on.
  void review(tcp_channel& channel) {
    if (channel.link.out() == nullptr) [[unlikely]]
      review_unconnected(channel);
  }

  [[gnu::cold, gnu::noinline]] void admit() {
    for (visitor guest; (guest = listener_.next()).socket;) receive_call(std::move(guest));
    due_ = std::min(due_, listener_.due());
  }

  [[nodiscard]] instant due() const noexcept { return due_; }

  // Call it at due().
  [[gnu::cold, gnu::noinline]] void keep_time(instant now) {
    const bool check_hosts = now >= next_check_;
    if (check_hosts) next_check_ = open_ == 0 ? never : now + commons_.dialing.liveness.period();
    due_ = next_check_;
    if (listener_.due() != never) admit();
    for (const entry& peer : peers_) {
      tcp_channel* const channel = peer.channel.get();
      if (channel == nullptr) continue;
      if (const dialer* search = channel->link.search()) {
        if (now >= search->due()) note(*channel);
        due_ = std::min(due_, now >= search->due() ? never : search->due());
      } else if (check_hosts && !channel->sender.delivered() && channel->link.silent()) {
        channel->link.end(ETIMEDOUT);
        review(*channel);
      }
    }
  }

  [[nodiscard, gnu::noinline]] bool all_delivered() {
    bool all = true;
    for (const entry& peer : peers_) all = delivered(peer.channel.get()) && all;
    return all;
  }

  [[nodiscard]] static bool delivered(tcp_channel* to) {
    if (to == nullptr || to->sender.delivered()) return true;
    // The peer may be closing too, and waiting for an acknowledgement that this kernel is holding back.
    if (const tcp_connection* in = to->link.in()) set_socket_option(in->fd(), IPPROTO_TCP, TCP_QUICKACK, 1);
    return false;
  }

 private:
  struct entry {
    std::unique_ptr<tcp_channel> channel;
    contact callee;
    bool reachable = false;
    redial_pace pace;
    std::uint64_t generation = 0;
    std::unique_ptr<visitor> successor;  // a call of a later generation, which waits for the channel's end
  };

  static void check(const tcp_options& settings) {
    if (settings.bundle_bytes > 64 * kib) {
      fail(errc::invalid_argument, {"options.tcp.bundle_bytes is ", settings.bundle_bytes, "; the most is 65536"});
    }
    if (settings.congestion_control.empty()) return;
    const descriptor trial(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (trial && !tcp_connection::set_congestion_control(trial.get(), settings.congestion_control)) {
      fail(errc::invalid_argument,
           {"options.tcp.congestion_control is \"", settings.congestion_control,
            "\", which the kernel refuses. See sysctl net.ipv4.tcp_allowed_congestion_control."});
    }
  }

  [[nodiscard]] entry& entry_of(int peer) noexcept { return peers_[static_cast<std::size_t>(peer)]; }
  [[nodiscard]] const entry& entry_of(int peer) const noexcept { return peers_[static_cast<std::size_t>(peer)]; }

  [[nodiscard]] int number_of(std::uint64_t id) const noexcept {
    for (std::size_t peer = 0; peer < peers_.size(); ++peer) {
      if (peers_[peer].reachable && peers_[peer].callee.who.id == id) return static_cast<int>(peer);
    }
    return -1;
  }

  [[gnu::cold, gnu::noinline]] void receive_call(visitor guest) {
    const int peer = number_of(guest.caller());
    if (peer < 0 || (guest.generation() != 0 && !commons_.reconnects)) return guest.reply(answer::unwanted);
    entry& from = entry_of(peer);
    if (from.channel && guest.generation() > from.generation) return succeed(from, std::move(guest));
    if (guest.generation() < from.generation || (from.channel && !from.channel->link.may_accept())) {
      return guest.reply(commons_.reconnects ? answer::outdated : answer::unwanted);
    }
    from.generation = guest.generation();
    tcp_channel& channel = from.channel ? *from.channel : open(peer);
    if (guest.exhausted) {
      guest.reply(answer::exhausted);
      channel.link.end(text({"cannot accept its connection: ", system_message(EMFILE)}));
    } else {
      channel.link.accept(std::move(guest));
      channel.receiver.reopen();
    }
    review(channel);
    note(channel);
  }

  // The peer has given the link up, though this end may have seen nothing wrong.
  void succeed(entry& from, visitor guest) {
    if (from.successor && from.successor->generation() >= guest.generation()) return guest.reply(answer::outdated);
    from.successor = std::make_unique<visitor>(std::move(guest));
    from.channel->link.end(ECONNRESET);
    review(*from.channel);
  }

  [[gnu::cold, gnu::noinline]] tcp_channel& open(int peer) {
    entry& to = peers_[static_cast<std::size_t>(peer)];
    reserve_standard_descriptors();  // Asio opens its own with the first socket
    to.channel = std::make_unique<tcp_channel>(commons_, peer, to.callee.same_host, self_.id > to.callee.who.id);
    ++open_;
    next_check_ = std::min(next_check_, clock::now() + commons_.dialing.liveness.period());
    due_ = std::min(due_, next_check_);
    return *to.channel;
  }

  [[gnu::cold, gnu::noinline]] tcp_channel* dial(int peer) {
    if (!reachable(peer)) return nullptr;
    admit();  // the peer may have called already
    if (find(peer) != nullptr) return find(peer);
    tcp_channel& channel = open(peer);
    const entry& to = entry_of(peer);
    dialer::settings with = commons_.reconnects ? to.pace.next(commons_.dialing) : commons_.dialing;
    with.generation = to.generation;
    channel.link.dial(to.callee, with, listener_.interfaces());
    channel.sender.push();
    review(channel);
    return &channel;
  }

  [[gnu::cold, gnu::noinline]] void review_unconnected(tcp_channel& channel) {
    channel.sender.refuse_all();
    if (channel.link.ending()) note(channel);
    if (channel.link.search() != nullptr) due_ = std::min(due_, channel.link.search()->due());
  }

  const identity& self_;
  std::shared_ptr<const keyring> keys_;  // null for plain text
  tcp_commons commons_;
  listener listener_;
  std::vector<entry> peers_;
  std::vector<int> noted_;
  std::size_t open_ = 0;
  instant next_check_ = never;  // for silent hosts
  instant due_ = never;
};

}  // namespace sennit::detail
