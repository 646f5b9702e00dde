// A set of descriptors that is itself one descriptor, readable while any of them is ready.
#pragma once

#include <sennit/os/descriptor.hpp>
#include <sennit/os/system_error.hpp>

#include <sys/epoll.h>

#include <cstdint>
#include <span>

namespace sennit::detail {

class epoll_set {
 public:
  epoll_set() : fd_(::epoll_create1(EPOLL_CLOEXEC)) {
    if (!fd_) fail_system("cannot create an epoll descriptor");
  }

  [[nodiscard]] int fd() const noexcept { return fd_.get(); }

  // These return false with errno set.
  bool add(int fd, std::uint32_t events, std::uint64_t label) noexcept {
    return control(EPOLL_CTL_ADD, fd, events, label);
  }
  bool change(int fd, std::uint32_t events, std::uint64_t label) noexcept {
    return control(EPOLL_CTL_MOD, fd, events, label);
  }
  // Call it before closing: a forked child's copy of the descriptor would keep it in the set.
  bool remove(int fd) noexcept { return control(EPOLL_CTL_DEL, fd, 0, 0); }

  // Never blocks.
  [[nodiscard]] std::span<epoll_event> ready(std::span<epoll_event> room) noexcept {
    const int count = ::epoll_wait(fd_.get(), room.data(), static_cast<int>(room.size()), 0);
    return room.first(count > 0 ? static_cast<std::size_t>(count) : 0);
  }

 private:
  bool control(int action, int fd, std::uint32_t events, std::uint64_t label) noexcept {
    epoll_event event{.events = events, .data = {.u64 = label}};
    return ::epoll_ctl(fd_.get(), action, fd, &event) == 0;
  }

  descriptor fd_;
};

}  // namespace sennit::detail
