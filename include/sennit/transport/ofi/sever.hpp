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
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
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

// Visits the number of each descriptor that this process has open.
template <class Visit>
[[gnu::cold]] void visit_descriptors(Visit visit) {
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(::opendir("/proc/self/fd"), ::closedir);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the stream is this call's own
  while (const dirent* entry = folder ? ::readdir(folder.get()) : nullptr) {
    int number = -1;
    std::from_chars(entry->d_name, entry->d_name + std::strlen(entry->d_name), number);
    if (number >= 0) visit(number);
  }
}

// The port from which this process has connected to a listener, or 0.
[[nodiscard, gnu::cold, gnu::noinline]] inline std::uint16_t source_port_to(const ip_endpoint& listener) {
  std::uint16_t port = 0;
  visit_descriptors([&](int number) {
    if (port != 0) return;
    const ip_endpoint far = end_of(number, ::getpeername);
    if (far.port == listener.port && far.address == listener.address) port = end_of(number, ::getsockname).port;
  });
  return port;
}

// Shuts down each TCP connection of this process that `chosen(near, far)` accepts, unless data came on it within
// `silence`. Tells whether there was one.
template <class Chosen>
[[gnu::cold]] bool shut_down_connections(duration silence, Chosen chosen) {
  const auto is_chosen = [&](int fd) { return chosen(end_of(fd, ::getsockname), end_of(fd, ::getpeername)); };
  bool found = false;
  visit_descriptors([&](int number) {
    if (!is_chosen(number)) return;
    // Another thread may reuse the number, so the answer that counts is that of a duplicate.
    const descriptor socket(::fcntl(number, F_DUPFD_CLOEXEC, 3));
    tcp_info facts{};
    socklen_t length = sizeof facts;
    if (!is_chosen(socket.get()) || ::getsockopt(socket.get(), IPPROTO_TCP, TCP_INFO, &facts, &length) != 0) return;
    if (std::chrono::milliseconds(facts.tcpi_last_data_recv) < silence) return;
    found = ::shutdown(socket.get(), SHUT_RDWR) == 0 || found;
  });
  return found;
}

// A connection that this rank made ends at the peer's listener. One that it accepted comes from the peer's host, and
// from none of the `spared` ports, which other peers there have reported as theirs.
enum class ofi_connection : bool { made, accepted };

[[gnu::cold, gnu::noinline]] inline bool ofi_sever(ofi_connection which, const ip_endpoint& own,
                                                   const ip_endpoint& peer, std::span<const std::uint16_t> spared,
                                                   duration silence) {
  return shut_down_connections(silence, [&](const ip_endpoint& near, const ip_endpoint& far) {
    if (far.address != peer.address) return false;
    if (which == ofi_connection::made) return far.port == peer.port;
    return near.address == own.address && near.port == own.port && std::ranges::count(spared, far.port) == 0;
  });
}

}  // namespace sennit::detail
