// How two ranks that no job joined come to know each other, the same way for every transport: one connects with its own
// address, and the other adds it and answers. The caller sends no frame until then, so no transport hears a stranger.
#pragma once

#include <sennit/engine/peer/liveness.hpp>
#include <sennit/membership/address.hpp>
#include <sennit/os/dialer.hpp>
#include <sennit/os/epoll_set.hpp>
#include <sennit/os/listener.hpp>

#include <algorithm>
#include <array>
#include <functional>
#include <list>
#include <optional>
#include <string>
#include <utility>

namespace sennit::detail {

class peer_handshake {
 public:
  // `admit` gets a caller's introduction, and throws to turn it away.
  peer_handshake(core& engine, std::function<void(const introduction&)> admit)
      : engine_(engine), liveness_(engine.settings.peer_timeout), admit_(std::move(admit)), keys_(engine.local.keys) {
    if (engine.facts.encrypts && !keys_) fail(errc::unsupported, {"membership: ", engine.local.route_failures});
  }

  [[nodiscard]] int fd() const noexcept { return events_.fd(); }

  // What joins it wakes the rank too.
  [[nodiscard]] epoll_set& events() noexcept { return events_; }

  // Listens from now on.
  [[nodiscard]] const std::string& address() {
    if (!listener_) {
      listener_.emplace(events_, 0, credentials{engine_.local.who.id, engine_.local.who.secret}, liveness_,
                        !engine_.settings.accept_remote_peers);
      if (keys_)
        listener_->encrypt(*keys_, engine_.settings.max_added_peers, saturated(engine_.settings.connect_timeout));
    }
    return listener_->address();
  }

  // Holds the peer's sends back until it has answered.
  void connect(peer& callee, const introduction& its) {
    const identity& who = its.said.who;
    const contact where{
        {who.id, who.secret}, std::string(its.listener_address), who.where.same_host(engine_.local.who.where)};
    const dialer::settings with{engine_.local.who.id, liveness_, saturated(engine_.settings.connect_timeout),
                                keys_.get()};
    outbound_.emplace_back(callee, record_writer().string(write_introduction(engine_, {})).bytes(), events_, with,
                           where);
    callee.set_gated(true);
    if (step(outbound_.back())) outbound_.pop_back();
  }

  bool service() {
    std::array<epoll_event, 16> room;  // NOLINT(*-member-init): filled by the kernel
    if (events_.ready(room).empty() && patience() > duration::zero()) return false;
    const std::size_t ended = outbound_.remove_if([this](outbound& one) { return step(one); });
    while (listener_) {
      visitor caller = listener_->next();
      if (!caller.socket) break;
      if (caller.exhausted || !events_.add(caller.socket.get(), EPOLLIN, 0)) {
        caller.reply(answer::exhausted);
        continue;
      }
      if (inbound_.size() == max_inbound) drop_oldest_inbound();
      inbound_.push_back({std::move(caller), {}});
    }
    return ended + inbound_.remove_if([this](inbound& one) { return read_introduction_of(one); }) != 0;
  }

  [[nodiscard]] duration patience() const noexcept {
    instant due = listener_ ? listener_->due() : never;
    for (const outbound& one : outbound_) due = std::min(due, one.dial.due());
    return due == never ? forever : std::max(due - clock::now(), duration::zero());
  }

  // Fails the connections that have no answer yet.
  void hang_up() {
    for (const outbound& one : outbound_) lose(engine_, *one.callee, "the membership ended before it answered");
    outbound_.clear();
  }

 private:
  static constexpr std::size_t max_inbound = 64;

  struct outbound {
    outbound(peer& whom, std::string words, epoll_set& events, const dialer::settings& with, const contact& where)
        : callee(&whom), keep(whom), message(std::move(words)), dial(events, 0, with, where, host_interfaces()) {}

    peer* callee;
    peer_pin keep;
    std::string message;
    dialer dial;
  };

  // It has shown the secret, and its introduction is on the way.
  struct inbound {
    visitor caller;
    std::string heard;
  };

  // True once the connection attempt is over.
  bool step(outbound& one) {
    if (one.callee->lost()) return true;
    const dialer::outcome outcome = one.dial.step(std::as_bytes(std::span(one.message)));
    if (outcome == dialer::outcome::failed) {
      lose(engine_, *one.callee,
           text({"it did not accept this rank, and may be gone or at its options::max_added_peers (",
                 one.dial.account(), ")"}));
    } else if (outcome == dialer::outcome::welcomed) {
      one.callee->set_gated(false);
      want_watched(engine_, *one.callee);
      engine_.work.activate(*one.callee);
    }
    return outcome != dialer::outcome::trying;
  }

  // True once the connection has been dealt with.
  bool read_introduction_of(inbound& one) {
    std::array<char, 16 * kib> part;  // NOLINT(*-member-init): filled by the read, with up to a whole TLS record
    const ssize_t count = one.caller.socket.receive(part.data(), part.size());
    if (count < 0 && errno == EAGAIN) return false;
    if (count > 0) one.heard.append(part.data(), static_cast<std::size_t>(count));
    record_reader in(one.heard);
    const std::string_view record = in.string();
    if (!in.ok() && count > 0 && one.heard.size() <= max_address_bytes) return false;
    try {
      admit_(read_introduction(engine_, record));
      one.caller.reply(answer::welcome);
    } catch (const error&) {
      one.caller.reply(answer::unwanted);
    }
    events_.remove(one.caller.socket.get());
    return true;
  }

  // The dropped peer's dialer connects again.
  void drop_oldest_inbound() {
    if (!read_introduction_of(inbound_.front())) events_.remove(inbound_.front().caller.socket.get());
    inbound_.pop_front();
  }

  core& engine_;
  keepalive liveness_;
  std::function<void(const introduction&)> admit_;
  std::shared_ptr<const keyring> keys_;  // null for plain text
  epoll_set events_;
  std::optional<listener> listener_;
  std::list<outbound> outbound_;
  std::list<inbound> inbound_;
};

}  // namespace sennit::detail
