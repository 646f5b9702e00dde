// A port of the target's own. It stays bound, so nothing else can come to listen where the target dials.
#pragma once

#include <sennit/os/descriptor.hpp>
#include <sennit/os/ip_address.hpp>
#include <sennit/os/socket_state.hpp>
#include <sennit/os/socket_wait.hpp>

#include "targets.hpp"

#include <netinet/tcp.h>

namespace sennit::fuzz {

// Its bytes leave at once, and closing it is a reset, which leaves no socket behind in TIME_WAIT.
[[nodiscard]] inline detail::descriptor abrupt_socket(int family = AF_INET) {
  detail::descriptor socket(::socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  ::setsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  detail::set_socket_option(socket.get(), IPPROTO_TCP, TCP_NODELAY, 1);
  return socket;
}

// Only a hang takes this long.
[[nodiscard]] inline detail::instant in_good_time() { return detail::clock::now() + std::chrono::seconds(20); }

class loopback_port {
 public:
  // If it does not listen, the code under test may.
  explicit loopback_port(bool listens) {
    detail::set_socket_option(socket_.get(), SOL_SOCKET, SO_REUSEADDR, listens ? 0 : 1);
    sockaddr_in bound{};
    socklen_t size = sizeof bound;
    require(where_.apply(::bind, socket_.get()) == 0 && (!listens || ::listen(socket_.get(), 16) == 0) &&
                ::getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&bound), &size) == 0,
            "the target has its port");
    where_.port = ntohs(bound.sin_port);
  }

  [[nodiscard]] const detail::ip_endpoint& where() const noexcept { return where_; }

  [[nodiscard]] bool has_caller() const noexcept {
    pollfd query{.fd = socket_.get(), .events = POLLIN, .revents = 0};
    return ::poll(&query, 1, 0) == 1;
  }

  // The connection is abrupt too.
  [[nodiscard]] detail::descriptor accept() const {
    require(detail::await_ready(socket_.get(), POLLIN, in_good_time()), "a call comes");
    return detail::descriptor(::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  }

 private:
  detail::descriptor socket_ = abrupt_socket();
  detail::ip_endpoint where_{detail::ip_address::loopback_v4(), 0};
};

}  // namespace sennit::fuzz
