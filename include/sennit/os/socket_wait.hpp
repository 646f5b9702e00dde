// Moves bytes over a stream socket while the caller waits, for set-up work that has nothing else to do.
// Failures leave errno set: ETIMEDOUT at the deadline, and ECONNRESET at the end of the stream.
#pragma once

#include <sennit/base/clock.hpp>
#include <sennit/base/cold.hpp>

#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstddef>
#include <string_view>

SENNIT_COLD_BEGIN
namespace sennit::detail {

// With a negative descriptor it only sleeps.
[[gnu::cold, gnu::noinline]] inline bool await_ready(int fd, short events, instant deadline) noexcept {
  constexpr long millisecond = 1'000'000;
  constexpr long longest = 1'000'000;
  for (;;) {
    const long left = deadline == never ? longest : ((deadline - clock::now()).count() + millisecond - 1) / millisecond;
    if (left <= 0) {
      errno = ETIMEDOUT;
      return false;
    }
    pollfd entry{.fd = fd, .events = events, .revents = 0};
    const int ready = ::poll(&entry, 1, static_cast<int>(left < longest ? left : longest));
    if (ready > 0) return true;
    if (ready < 0 && errno != EINTR) return false;
  }
}

[[gnu::cold, gnu::noinline]] inline bool send_all(int socket, std::string_view bytes, instant deadline) noexcept {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(socket, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(sent));
    } else if (errno != EAGAIN || !await_ready(socket, POLLOUT, deadline)) {
      return false;
    }
  }
  return true;
}

// Returns how many bytes came, which is 0 only on failure.
[[nodiscard, gnu::cold, gnu::noinline]] inline std::size_t receive_some(int socket, char* into, std::size_t room,
                                                                        instant deadline) noexcept {
  for (;;) {
    const ssize_t received = ::recv(socket, into, room, MSG_DONTWAIT);
    if (received > 0) return static_cast<std::size_t>(received);
    if (received == 0) errno = ECONNRESET;
    if (errno != EAGAIN || !await_ready(socket, POLLIN, deadline)) return 0;
  }
}

[[nodiscard, gnu::cold, gnu::noinline]] inline bool receive_all(int socket, void* into, std::size_t size,
                                                                instant deadline) noexcept {
  for (std::size_t done = 0; done < size;) {
    const std::size_t received = receive_some(socket, static_cast<char*>(into) + done, size - done, deadline);
    if (received == 0) return false;
    done += received;
  }
  return true;
}

}  // namespace sennit::detail
SENNIT_COLD_END
