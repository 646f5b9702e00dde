// An IPv4 or IPv6 address, and a port at one. IPv4 is held in its IPv6-mapped form, so one comparison serves both.
#pragma once

#include <sennit/base/text.hpp>

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <string>

namespace sennit::detail {

struct ip_address {
  static constexpr unsigned bits = 128;
  static constexpr unsigned v4_prefix = 96;  // the bits before a mapped IPv4 address

  std::array<unsigned char, 16> bytes{};

  [[nodiscard]] static ip_address from_v4(in_addr v4) noexcept {
    ip_address address{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff}};
    std::memcpy(&address.bytes[12], &v4, sizeof v4);
    return address;
  }

  // `socket` is of family AF_INET or AF_INET6.
  [[nodiscard]] static ip_address of(const sockaddr* socket) noexcept {
    if (socket->sa_family == AF_INET) return from_v4(reinterpret_cast<const sockaddr_in*>(socket)->sin_addr);
    ip_address address;
    std::memcpy(address.bytes.data(), &reinterpret_cast<const sockaddr_in6*>(socket)->sin6_addr, address.bytes.size());
    return address;
  }

  [[nodiscard]] static ip_address loopback_v4() noexcept { return from_v4({htonl(INADDR_LOOPBACK)}); }
  [[nodiscard]] static ip_address loopback_v6() noexcept { return {{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}}; }

  // Leaves the address alone and returns false if `words` is not one.
  bool parse(const std::string& words) noexcept {
    in_addr v4{};
    if (::inet_pton(AF_INET, words.c_str(), &v4) != 1) return ::inet_pton(AF_INET6, words.c_str(), bytes.data()) == 1;
    *this = from_v4(v4);
    return true;
  }

  [[nodiscard]] bool shares_prefix(const ip_address& other, unsigned prefix) const noexcept {
    const unsigned whole = prefix / 8;
    if (std::memcmp(bytes.data(), other.bytes.data(), whole) != 0) return false;
    return prefix % 8 == 0 || (bytes[whole] ^ other.bytes[whole]) >> (8 - prefix % 8) == 0;
  }

  [[nodiscard]] bool is_v4() const noexcept { return shares_prefix(from_v4({}), v4_prefix); }
  [[nodiscard]] bool is_loopback() const noexcept { return is_v4() ? bytes[12] == 127 : *this == loopback_v6(); }
  // Such an address means nothing without the number of an interface on the caller's own host.
  [[nodiscard]] bool needs_scope() const noexcept { return shares_prefix({{0xfe, 0x80}}, 10); }

  [[nodiscard, gnu::cold, gnu::noinline]] std::string to_string() const {
    std::array<char, INET6_ADDRSTRLEN> words{};
    ::inet_ntop(is_v4() ? AF_INET : AF_INET6, &bytes[is_v4() ? 12 : 0], words.data(), words.size());
    return words.data();
  }

  friend bool operator==(const ip_address&, const ip_address&) = default;
};

struct ip_endpoint {
  ip_address address{};
  std::uint16_t port = 0;

  [[nodiscard]] int family() const noexcept { return address.is_v4() ? AF_INET : AF_INET6; }

  // Calls bind or connect.
  int apply(int (*call)(int, const sockaddr*, socklen_t), int socket) const noexcept {
    if (address.is_v4()) {
      sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {}, .sin_zero = {}};
      std::memcpy(&v4.sin_addr, &address.bytes[12], sizeof v4.sin_addr);
      return call(socket, reinterpret_cast<const sockaddr*>(&v4), sizeof v4);
    }
    sockaddr_in6 v6{};
    v6.sin6_family = AF_INET6;
    v6.sin6_port = htons(port);
    std::memcpy(&v6.sin6_addr, address.bytes.data(), address.bytes.size());
    return call(socket, reinterpret_cast<const sockaddr*>(&v6), sizeof v6);
  }

  [[nodiscard, gnu::cold, gnu::noinline]] std::string to_string() const {
    return address.is_v4() ? text({address.to_string(), ":", port}) : text({"[", address.to_string(), "]:", port});
  }
};

}  // namespace sennit::detail
