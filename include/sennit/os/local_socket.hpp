// Unix sockets with abstract names that carry short messages and descriptors. Nothing here blocks or raises SIGPIPE.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/os/descriptor.hpp>

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

SENNIT_COLD_BEGIN
namespace sennit::detail {

// These return an empty descriptor, false or -1 with errno set.
class local_name {
 public:
  local_name(std::string_view prefix, std::uint64_t id) noexcept {
    address_.sun_family = AF_UNIX;
    char* at = address_.sun_path + 1 + prefix.copy(address_.sun_path + 1, 64);
    for (int shift = 60; shift >= 0; shift -= 4) *at++ = "0123456789abcdef"[id >> shift & 15];
    length_ = static_cast<socklen_t>(at - reinterpret_cast<char*>(&address_));
  }

  [[nodiscard, gnu::cold]] descriptor listen() const noexcept {
    descriptor socket = open();
    if (!socket || ::bind(socket.get(), address(), length_) != 0 || ::listen(socket.get(), SOMAXCONN) != 0) return {};
    return socket;
  }

  // Succeeds without a step from the listener, while its backlog has room.
  [[nodiscard, gnu::cold]] descriptor connect() const noexcept {
    descriptor socket = open();
    if (!socket || ::connect(socket.get(), address(), length_) != 0) return {};
    return socket;
  }

 private:
  static descriptor open() noexcept {
    return descriptor(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  }
  [[nodiscard]] const sockaddr* address() const noexcept { return reinterpret_cast<const sockaddr*>(&address_); }

  sockaddr_un address_{};
  socklen_t length_;
};

// The pid is 0 if that process is not visible from here.
[[nodiscard]] inline ucred peer_credentials(int socket) noexcept {
  ucred who{0, static_cast<uid_t>(-1), static_cast<gid_t>(-1)};
  socklen_t length = sizeof who;
  ::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &who, &length);
  return who;
}

class local_message {
 public:
  local_message(void* bytes, std::size_t size) noexcept : body_{bytes, size} {
    header_.msg_iov = &body_;
    header_.msg_iovlen = 1;
    header_.msg_control = control_.data();
    header_.msg_controllen = CMSG_LEN(sizeof(int));
  }
  local_message(const local_message&) = delete;
  local_message& operator=(const local_message&) = delete;

  [[nodiscard, gnu::cold]] bool send(int socket, int attached) noexcept {
    cmsghdr* const rights = CMSG_FIRSTHDR(&header_);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(sizeof(int));
    std::memcpy(CMSG_DATA(rights), &attached, sizeof attached);
    return ::sendmsg(socket, &header_, MSG_NOSIGNAL) >= 0;
  }

  // The message's size, or 0 at the end. A descriptor that this process had no room for is EMFILE.
  [[nodiscard, gnu::noinline]] ssize_t receive(int socket, descriptor& attached) noexcept {
    ssize_t size = ::recvmsg(socket, &header_, MSG_CMSG_CLOEXEC);
    // A reset is reported once, ahead of the messages that were sent before it.
    if (size < 0 && errno == ECONNRESET) size = ::recvmsg(socket, &header_, MSG_CMSG_CLOEXEC);
    if (size <= 0) return size;
    const cmsghdr* const rights = CMSG_FIRSTHDR(&header_);
    if (rights != nullptr && rights->cmsg_type == SCM_RIGHTS && rights->cmsg_len == CMSG_LEN(sizeof(int))) {
      int fd = -1;
      std::memcpy(&fd, CMSG_DATA(rights), sizeof fd);
      attached.reset(fd);
      if (!attached) return -1;
    } else if ((header_.msg_flags & MSG_CTRUNC) != 0) {
      errno = EMFILE;
      return -1;
    }
    return size;
  }

 private:
  iovec body_;
  msghdr header_{};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control_{};
};

}  // namespace sennit::detail
SENNIT_COLD_END
