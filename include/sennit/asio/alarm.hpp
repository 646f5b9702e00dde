// What an event loop sleeps on: one descriptor that stands for the transports, a deadline and other threads' calls.
#pragma once

#include <sennit/engine/waiting/sleep_set.hpp>
#include <sennit/os/epoll_set.hpp>
#include <sennit/os/wakeup.hpp>

#include <sys/timerfd.h>

#include <algorithm>
#include <array>
#include <chrono>

namespace sennit::detail {

class loop_alarm {
 public:
  loop_alarm() : timer_(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)) {
    if (!timer_ || !events_.add(timer_.get(), EPOLLIN, 0) || !events_.add(bell_.fd(), EPOLLIN, 0))
      fail_system("async_communicator: cannot create a timer");
  }

  [[nodiscard]] int fd() const noexcept { return events_.fd(); }

  void ring() noexcept { bell_.ring(); }

  // Arms the engine's routes, and returns when it must be looked at again at the latest. The caller polls once more.
  [[nodiscard]] instant watch(core& engine, instant now) {
    const sleep_set armed(engine, now);
    instant deadline = armed.deadline();
    for (const int fd : armed.descriptors()) {
      // The kernel refuses descriptors that are nested too deeply.
      if (!events_.add(fd, EPOLLIN, 0)) deadline = std::min(deadline, now + std::chrono::milliseconds(1));
      watched_.at(count_++) = fd;
    }
    return deadline;
  }

  void set(instant deadline) noexcept {
    if (deadline == never && !timed_) return;
    timed_ = deadline != never;
    const auto nanoseconds = timed_ ? deadline.time_since_epoch().count() : 0;
    const itimerspec when{{}, {nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000}};
    ::timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &when, nullptr);
  }

  // The transports' descriptors leave the set, which would otherwise add to the cost of every arrival.
  void clear() noexcept {
    while (count_ != 0) events_.remove(watched_.at(--count_));
    bell_.clear();
    set(never);
  }

 private:
  epoll_set events_;
  bell bell_;
  descriptor timer_;
  std::array<int, sleep_set::capacity> watched_{};
  std::size_t count_ = 0;
  bool timed_ = false;
};

}  // namespace sennit::detail
