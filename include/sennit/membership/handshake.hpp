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
      : engine_(engine), liveness_(engine.settings.peer_timeout), admit_(std::move(admit)) {}

  [[nodiscard]] int fd() const noexcept { return events_.fd(); }

  // Listens from now on.
  [[nodiscard]] const std::string& address() {
    if (!listener_) {
      listener_.emplace(events_, 0, credentials{engine_.local.who.id, engine_.local.who.secret}, liveness_,
                        !engine_.settings.accept_remote_peers);
    }
    return listener_->address();
  }

  // Holds the peer's sends back until it has answered.
  void connect(peer& callee, const introduction& its) {
    const identity& who = its.said.who;
    const contact where{
        {who.id, who.secret}, std::string(its.listener_address), who.where.same_host(engine_.local.who.where)};
    const dialer::settings with{engine_.local.who.id, liveness_, saturated(engine_.settings.connect_timeout)};
    calls_.emplace_back(callee, record_writer().string(write_introduction(engine_, {})).bytes(), events_, with, where);
    callee.set_gated(true);
    if (step(calls_.back())) calls_.pop_back();
  }

  bool service() {
    std::array<epoll_event, 16> room;  // NOLINT(*-member-init): filled by the kernel
    if (events_.ready(room).empty() && patience() > duration::zero()) return false;
    const std::size_t ended = calls_.remove_if([this](call& one) { return step(one); });
    while (listener_) {
      visitor guest = listener_->next();
      if (!guest.socket) break;
      if (guest.exhausted || !events_.add(guest.socket.get(), EPOLLIN, 0)) {
        guest.reply(answer::exhausted);
        continue;
      }
      if (guests_.size() == max_guests) dismiss_oldest();
      guests_.push_back({std::move(guest), {}});
    }
    return ended + guests_.remove_if([this](guest& one) { return hear(one); }) != 0;
  }

  [[nodiscard]] duration patience() const noexcept {
    instant due = listener_ ? listener_->due() : never;
    for (const call& one : calls_) due = std::min(due, one.line.due());
    return due == never ? forever : std::max(due - clock::now(), duration::zero());
  }

  // Nobody will take the answers any more.
  void hang_up() {
    for (const call& one : calls_) lose(engine_, *one.callee, "the membership ended before it answered");
    calls_.clear();
  }

 private:
  static constexpr std::size_t max_guests = 64;

  struct call {
    call(peer& whom, std::string words, epoll_set& events, const dialer::settings& with, const contact& where)
        : callee(&whom), keep(whom), message(std::move(words)), line(events, 0, with, where, host_interfaces()) {}

    peer* callee;
    peer_pin keep;
    std::string message;
    dialer line;
  };

  // It has shown the secret, and its introduction is on the way.
  struct guest {
    visitor caller;
    std::string heard;
  };

  // True once the call is over.
  bool step(call& one) {
    if (one.callee->lost()) return true;
    const dialer::outcome outcome = one.line.step(std::as_bytes(std::span(one.message)));
    if (outcome == dialer::outcome::failed) {
      lose(engine_, *one.callee,
           text({"it did not accept this rank, and may be gone or at its options::max_added_peers (",
                 one.line.account(), ")"}));
    } else if (outcome == dialer::outcome::welcomed) {
      one.callee->set_gated(false);
      want_watched(engine_, *one.callee);
      engine_.work.activate(*one.callee);
    }
    return outcome != dialer::outcome::trying;
  }

  // True once the guest has been dealt with.
  bool hear(guest& one) {
    std::array<char, 4096> part;  // NOLINT(*-member-init): filled by the kernel
    const ssize_t count = ::recv(one.caller.socket.get(), part.data(), part.size(), MSG_DONTWAIT);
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

  // Its dialer calls again.
  void dismiss_oldest() {
    if (!hear(guests_.front())) events_.remove(guests_.front().caller.socket.get());
    guests_.pop_front();
  }

  core& engine_;
  keepalive liveness_;
  std::function<void(const introduction&)> admit_;
  epoll_set events_;
  std::optional<listener> listener_;
  std::list<call> calls_;
  std::list<guest> guests_;
};

}  // namespace sennit::detail
