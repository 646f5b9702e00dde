// What the kernel knows of a TCP socket's send buffer.
#pragma once

#include <linux/sock_diag.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

namespace sennit::detail {

inline bool set_socket_option(int socket, int level, int name, int value) noexcept {
  return ::setsockopt(socket, level, name, &value, sizeof value) == 0;
}

// The bytes written to a socket that the peer's kernel has not acknowledged.
[[nodiscard]] inline std::size_t unacknowledged_bytes(int socket) noexcept {
  int bytes = 0;
  return ::ioctl(socket, SIOCOUTQ, &bytes) == 0 ? static_cast<std::size_t>(bytes) : 0;
}

// What a send may cost in the buffer beyond its bytes.
inline constexpr std::size_t send_overhead = 1024;

// How much the socket would take now, less a margin, or 0 if that is under `wanted`. A socket that polls as writable
// always gets `wanted`, since waiting for it would not help.
[[nodiscard]] inline std::size_t send_room(int socket, std::size_t wanted) noexcept {
  std::array<std::uint32_t, SK_MEMINFO_VARS> facts{};
  socklen_t size = sizeof facts;
  if (::getsockopt(socket, SOL_SOCKET, SO_MEMINFO, facts.data(), &size) != 0) return wanted;
  const std::size_t queued = facts[SK_MEMINFO_WMEM_QUEUED];
  const std::size_t free = std::max<std::size_t>(facts[SK_MEMINFO_SNDBUF], queued) - queued;
  const std::size_t safe = free - free / 8;
  return safe >= wanted || free >= queued / 2 ? std::max(safe, wanted) : 0;
}

}  // namespace sennit::detail
