// Listens at a place that does not change, and gives the rank's present address to each caller that proves the secret.
// It keeps nothing of a caller once it has answered.
//
//   caller    a greeting, with its challenge in place of an id
//   acceptor  welcome: 8  challenge: 8
//   caller    proof: 8
//   acceptor  a record of the address and a proof
#pragma once

#include <sennit/engine/core.hpp>
#include <sennit/membership/service_address.hpp>
#include <sennit/os/epoll_set.hpp>
#include <sennit/os/listener.hpp>
#include <sennit/os/random.hpp>
#include <sennit/wire/little_endian.hpp>
#include <sennit/wire/record.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <list>
#include <memory>
#include <string>
#include <utility>

namespace sennit::detail {

// For the few bytes of this exchange, which the socket has room for.
inline void send_record(const cipher_socket& socket, const record_writer& record) {
  const std::string& bytes = record.bytes();
  const iovec entry = entry_for(std::as_bytes(std::span(bytes)));
  socket.send({&entry, 1});
}

class acceptor {
 public:
  // `waker` is ready whenever service() has work.
  [[gnu::cold]] acceptor(const core& engine, epoll_set& waker, service_place place, std::string address)
      : place_(std::move(place)),
        address_(std::move(address)),
        keys_(engine.local.keys),
        waker_(waker),
        listener_(events_, place_.who(), keepalive(engine.settings.peer_timeout), endpoint_for(engine.settings),
                  failure()) {
    if (keys_) listener_.encrypt(*keys_, engine.settings.max_added_peers, saturated(engine.settings.connect_timeout));
    if (place_.is_local()) name_ = place_.name().listen();
    if ((place_.is_local() && (!name_ || !events_.add(name_.get(), EPOLLIN | EPOLLET, 0))) ||
        !waker_.add(events_.fd(), EPOLLIN, 0)) {
      const int cause = errno;
      fail_system(failure(), cause);
    }
  }
  acceptor(const acceptor&) = delete;
  acceptor& operator=(const acceptor&) = delete;
  ~acceptor() {
    if (::getpid() == process_) waker_.remove(events_.fd());
  }

  // With the port that the system chose, if it was 0.
  [[nodiscard]] std::string at() const {
    if (place_.is_local()) return place_.at();
    std::uint16_t port = 0;
    std::memcpy(&port, listener_.address().data(), sizeof port);
    return text({place_.at().substr(0, place_.at().rfind(':') + 1), ntohs(port)});
  }

  void service() {
    std::array<epoll_event, 16> room;  // NOLINT(*-member-init): filled by the kernel
    if (events_.ready(room).empty() && patience() > duration::zero()) return;
    if (name_) tell_port();
    challenged_.remove_if([this](challenged& one) { return hear_proof(one); });
    for (std::size_t turn = 0; turn < max_challenged; ++turn) {
      visitor caller = listener_.next();
      if (!caller.socket) break;
      challenge(std::move(caller));
    }
  }

  [[nodiscard]] duration patience() const noexcept {
    const instant due = std::min(listener_.due(), name_due_);
    return due == never ? forever : std::max(due - clock::now(), duration::zero());
  }

 private:
  // One more displaces the oldest, which calls again.
  static constexpr std::size_t max_challenged = 64;

  struct challenged {
    visitor caller;
    std::uint64_t challenge;
    std::array<std::byte, 8> proof{};
    std::size_t heard = 0;
  };

  [[nodiscard]] std::string failure() const { return text({"listen: cannot listen at ", place_.at()}); }

  // A host's name may mean loopback here and a real interface elsewhere, so it stands for every interface.
  [[nodiscard]] ip_endpoint endpoint_for(const options& settings) const {
    if (place_.is_local()) return {ip_address::loopback_v4(), 0};
    const ip_endpoint& first = place_.endpoints().front();
    if (settings.accept_remote_peers) return place_.is_numeric() ? first : ip_endpoint{{}, first.port};
    if (!first.address.is_loopback()) {
      fail(errc::invalid_argument, {"listen: ", place_.at(), " is beyond loopback. Set options::accept_remote_peers."});
    }
    return first;
  }

  // The name is edge-triggered, so that a lack of descriptors does not make the rank spin.
  void tell_port() {
    name_due_ = instant{};
    for (std::size_t turn = 0; turn < max_challenged; ++turn) {
      const descriptor caller(::accept4(name_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
      if (!caller) {
        name_due_ = errno == EAGAIN ? never : clock::now() + std::chrono::milliseconds(100);
        return;
      }
      ::send(caller.get(), listener_.address().data(), listener_.address().size(), MSG_NOSIGNAL);
    }
  }

  void challenge(visitor caller) {
    if (caller.exhausted || !events_.add(caller.socket.get(), EPOLLIN, 0)) return caller.reply(answer::exhausted);
    if (challenged_.size() == max_challenged) {
      if (!hear_proof(challenged_.front())) events_.remove(challenged_.front().caller.socket.get());
      challenged_.pop_front();
    }
    challenged_.push_back({std::move(caller), random_word()});
    challenged_.back().caller.reply(answer::welcome);
    send_record(challenged_.back().caller.socket, record_writer().number(challenged_.back().challenge));
  }

  // True once the connection has been dealt with.
  bool hear_proof(challenged& one) {
    const cipher_socket& socket = one.caller.socket;
    const ssize_t count = socket.receive(&one.proof[one.heard], one.proof.size() - one.heard);
    if (count < 0 && errno == EAGAIN) return false;
    if (count > 0 && (one.heard += static_cast<std::size_t>(count)) < one.proof.size()) return false;
    if (count > 0 && load_little<std::uint64_t>(one.proof.data()) == place_.client_proof(one.challenge))
      send_record(socket, record_writer().string(address_).number(place_.server_proof(one.caller.caller(), address_)));
    events_.remove(socket.get());
    return true;
  }

  service_place place_;
  std::string address_;
  std::shared_ptr<const keyring> keys_;  // null for plain text
  epoll_set& waker_;
  epoll_set events_;
  listener listener_;
  descriptor name_;
  instant name_due_ = never;
  std::list<challenged> challenged_;
  pid_t process_ = ::getpid();
};

}  // namespace sennit::detail
