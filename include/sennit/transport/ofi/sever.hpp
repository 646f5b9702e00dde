// Ends the tcp provider's connection to one peer. libfabric has no call for that, nor one that withdraws an operation
// under way, so this shuts down the provider's socket. The provider then fails all that was on it.
#pragma once

#include <sennit/base/clock.hpp>
#include <sennit/os/descriptor.hpp>
#include <sennit/os/ip_address.hpp>

#include <dirent.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstring>
#include <memory>
#include <optional>
#include <string_view>

namespace sennit::detail {

// Of a socket's address as bytes, such as fi_getname gives. Nothing unless it is of IP.
[[nodiscard, gnu::cold]] inline std::optional<ip_endpoint> ip_endpoint_of(std::string_view name) noexcept {
  sockaddr_in6 address{};  // sockaddr_in has its family and port in the same places
  std::memcpy(&address, name.data(), std::min(name.size(), sizeof address));
  if (address.sin6_family != AF_INET && address.sin6_family != AF_INET6) return {};
  return ip_endpoint{ip_address::of(reinterpret_cast<const sockaddr*>(&address)), ntohs(address.sin6_port)};
}

// Takes getsockname or getpeername.
[[nodiscard, gnu::cold]] inline ip_endpoint end_of(int socket, int (*ask)(int, sockaddr*, socklen_t*)) noexcept {
  sockaddr_in6 address{};
  socklen_t length = sizeof address;
  if (ask(socket, reinterpret_cast<sockaddr*>(&address), &length) != 0) return {};
  return ip_endpoint_of({reinterpret_cast<const char*>(&address), sizeof address}).value_or(ip_endpoint{});
}

// Shuts down each TCP connection of this process that `chosen(near, far)` accepts, unless data came on it within
// `silence`. Tells whether there was one.
template <class Chosen>
[[gnu::cold]] bool shut_down_connections(duration silence, Chosen chosen) {
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(::opendir("/proc/self/fd"), ::closedir);
  bool found = false;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the stream is this call's own
  while (const dirent* entry = folder ? ::readdir(folder.get()) : nullptr) {
    int number = -1;
    std::from_chars(entry->d_name, entry->d_name + std::strlen(entry->d_name), number);
    const auto is_chosen = [&](int fd) { return chosen(end_of(fd, ::getsockname), end_of(fd, ::getpeername)); };
    if (!is_chosen(number)) continue;
    // Another thread may reuse the number, so the answer that counts is that of a duplicate.
    const descriptor socket(::fcntl(number, F_DUPFD_CLOEXEC, 3));
    tcp_info facts{};
    socklen_t length = sizeof facts;
    if (!is_chosen(socket.get()) || ::getsockopt(socket.get(), IPPROTO_TCP, TCP_INFO, &facts, &length) != 0) continue;
    if (std::chrono::milliseconds(facts.tcpi_last_data_recv) < silence) continue;
    found = ::shutdown(socket.get(), SHUT_RDWR) == 0 || found;
  }
  return found;
}

// A connection that this rank made ends at the peer's listener. One that it accepted is known only by the peer's host,
// so those of other silent ranks there go with it. The provider makes them again.
enum class ofi_connection : bool { made, accepted };

[[gnu::cold, gnu::noinline]] inline bool ofi_sever(ofi_connection which, const ip_endpoint& own,
                                                   const ip_endpoint& peer, duration silence) {
  return shut_down_connections(silence, [&](const ip_endpoint& near, const ip_endpoint& far) {
    if (far.address != peer.address) return false;
    return which == ofi_connection::made ? far.port == peer.port : near.address == own.address && near.port == own.port;
  });
}

}  // namespace sennit::detail
