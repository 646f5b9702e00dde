// Resets this process's own connections between test hosts, as a firewall that has lost its state would.
#pragma once

#include <sennit/os/descriptor.hpp>

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <vector>

namespace sennit::test {

// Duplicates of the sockets that are connected to an IPv4 address of support/hosts.hpp.
[[nodiscard]] inline std::vector<detail::descriptor> connections_between_hosts() {
  const auto leads_to_a_test_host = [](int fd) {
    sockaddr_in6 far{};
    socklen_t size = sizeof far;
    if (::getpeername(fd, reinterpret_cast<sockaddr*>(&far), &size) != 0) return false;
    const auto* const v4 = reinterpret_cast<const unsigned char*>(&far) + (far.sin6_family == AF_INET ? 4 : 20);
    return (far.sin6_family == AF_INET || IN6_IS_ADDR_V4MAPPED(&far.sin6_addr)) && v4[0] == 10 && v4[1] == 77;
  };
  std::vector<detail::descriptor> found;
  for (int fd = 0; fd < 256; ++fd) {
    const auto is_own_copy = [&](const detail::descriptor& copy) { return copy.get() == fd; };
    if (!leads_to_a_test_host(fd) || std::ranges::any_of(found, is_own_copy)) continue;
    // Another thread may reuse the number, so the answer that counts is that of the duplicate.
    detail::descriptor copy(::fcntl(fd, F_DUPFD_CLOEXEC, 0));
    if (leads_to_a_test_host(copy.get())) found.push_back(std::move(copy));
  }
  return found;
}

// What the socket holds in either direction is lost, and both ends see ECONNRESET.
inline bool reset_connection(const detail::descriptor& socket) {
  const sockaddr nowhere{.sa_family = AF_UNSPEC, .sa_data = {}};
  const bool done = ::connect(socket.get(), &nowhere, sizeof nowhere) == 0;
  ::shutdown(socket.get(), SHUT_RDWR);  // it now polls as readable, as it would if the reset had come from outside
  return done;
}

inline int reset_connections() {
  int count = 0;
  for (const detail::descriptor& socket : connections_between_hosts()) count += reset_connection(socket) ? 1 : 0;
  return count;
}

}  // namespace sennit::test
