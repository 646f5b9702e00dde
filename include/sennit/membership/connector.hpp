// Asks an acceptor for its rank's address. While nobody listens there it asks again, so it outlasts a restart.
// The engine goes on during its waits, which share one options::connect_timeout.
#pragma once

#include <sennit/engine/waiting/wait.hpp>
#include <sennit/membership/acceptor.hpp>
#include <sennit/membership/address.hpp>
#include <sennit/os/dialer.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <optional>
#include <string>
#include <utility>

namespace sennit::detail {

class connector {
 public:
  // Its sockets join `waker` edge-triggered, since only this looks at them.
  connector(core& engine, epoll_set& waker, service_place place)
      : engine_(engine), waker_(waker), place_(std::move(place)) {}
  connector(const connector&) = delete;
  connector& operator=(const connector&) = delete;
  ~connector() { hang_up(); }

  [[nodiscard, gnu::cold]] std::string fetch_address() {
    condition_of answered([&] { return step(); });
    for (instant now = start_; !answered.met(); now = clock::now()) {
      if (now >= deadline_) give_up(dial_ ? dial_->account() : account_);
      wait_until(engine_, answered, std::min(deadline_, now + pause()));
    }
    return std::move(address_);
  }

  // After a timeout the peer stays, and another connect() finds it.
  [[gnu::cold]] void await_acceptance(peer& server) {
    const peer_pin keep(server);
    condition_of settled([&] { return !server.gated() || server.lost(); });
    if (!settled.met() && !wait_until(engine_, settled, deadline_))
      give_up("it gave its address, but has not accepted this rank");
    if (server.lost()) fail(errc::peer_lost, {"connect: the server at ", place_.at(), " is lost: ", server.cause()});
  }

 private:
  static constexpr std::uint32_t readable = EPOLLIN | EPOLLET;

  // It grows, so that a server that is down for long is not called in vain too often.
  [[nodiscard]] duration pause() const noexcept {
    return std::clamp<duration>((clock::now() - start_) / 8, std::chrono::milliseconds(1),
                                std::chrono::milliseconds(100));
  }

  // True once the address has come.
  bool step() {
    if (!address_.empty()) return true;
    if (!socket_ && !dial_ && clock::now() >= next_try_) place_.is_local() ? ask_for_port() : dial(listener_address());
    if (dial_) step_dialer();
    while (socket_ && read_some()) read_answer();
    return !address_.empty();
  }

  void hang_up() noexcept {
    if (socket_) waker_.remove(socket_.get());
    if (name_) waker_.remove(name_.get());
    dial_.reset();
    socket_.reset();
    name_.reset();
    heard_.clear();
    has_proved_ = false;
  }

  void try_again(std::string account) {
    account_ = std::move(account);
    next_try_ = clock::now() + pause();
    hang_up();
  }

  [[nodiscard]] std::string listener_address() const {
    const std::uint16_t port = htons(place_.endpoints().front().port);
    std::string address(reinterpret_cast<const char*>(&port), sizeof port);
    for (const ip_endpoint& each : place_.endpoints())
      address.append(reinterpret_cast<const char*>(&each.address), sizeof each.address);
    return address;
  }

  void ask_for_port() {
    if (!name_) {
      name_ = place_.name().connect();
      if (!name_ || !waker_.add(name_.get(), readable, 0))
        return try_again(errno == ECONNREFUSED ? "nobody on this host has that name" : system_message(errno));
      account_ = "it has the name, but makes no progress";
    }
    std::array<char, 64> told{};
    const ssize_t count = ::recv(name_.get(), told.data(), told.size(), 0);
    if (count < 0 && errno == EAGAIN) return;
    const std::string_view address(told.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    if (!contact::well_formed(address) || !contact::only_loopback(address)) return try_again("it told no port");
    dial(std::string(address));
  }

  void dial(const std::string& address) {
    challenge_ = random_word();
    const dialer::settings with{challenge_, keepalive(engine_.settings.peer_timeout),
                                saturated(engine_.settings.connect_timeout), engine_.local.keys.get()};
    dial_.emplace(waker_, 0, with, contact{place_.who(), address, contact::only_loopback(address)}, host_interfaces());
  }

  void step_dialer() {
    const dialer::outcome outcome = dial_->step();
    if (outcome == dialer::outcome::welcomed) {
      socket_ = dial_->take();
      dial_.reset();
      account_ = "it welcomed this rank, but sent no address";
      if (!waker_.add(socket_.get(), readable, 0)) try_again(system_message(errno));
    } else if (outcome == dialer::outcome::failed) {
      if (dial_->mistrusted()) refuse(dial_->account());
      try_again(dial_->account());
    }
  }

  bool read_some() {
    std::array<char, 4 * kib> part;  // NOLINT(*-member-init): filled by the read
    const ssize_t count = socket_.receive(part.data(), part.size());
    if (count > 0) heard_.append(part.data(), static_cast<std::size_t>(count));
    if (count == 0 || (count < 0 && errno != EAGAIN)) try_again("it hung up");
    return count > 0;
  }

  void read_answer() {
    record_reader in(heard_);
    const auto its_challenge = in.number<std::uint64_t>();
    if (in.ok() && !std::exchange(has_proved_, true))
      send_record(socket_, record_writer().number(place_.client_proof(its_challenge)));
    const std::string_view address = in.string();
    const auto proof = in.number<std::uint64_t>();
    if (!in.ok() && heard_.size() <= max_address_bytes) return;
    if (!in.finished() || address.empty() || proof != place_.server_proof(challenge_, address))
      refuse("its answer does not prove the secret");
    address_ = address;
    hang_up();
  }

  [[noreturn]] void refuse(std::string_view account) const {
    fail(errc::access_denied, {"connect: what listens at ", place_.at(), " does not share this secret",
                               engine_.local.keys ? ", or its tls set-up differs (" : " (", account, ")"});
  }
  [[noreturn]] void give_up(std::string_view account) const {
    fail(errc::timed_out,
         {"connect: no server at ", place_.at(), " answered within options::connect_timeout (", account, ")"});
  }

  core& engine_;
  epoll_set& waker_;
  service_place place_;
  instant start_ = clock::now();
  instant deadline_ = after(start_, saturated(engine_.settings.connect_timeout));
  instant next_try_{};
  descriptor name_;
  std::optional<dialer> dial_;
  cipher_socket socket_;
  std::uint64_t challenge_ = 0;
  bool has_proved_ = false;
  std::string heard_;
  std::string account_;
  std::string address_;
};

}  // namespace sennit::detail
