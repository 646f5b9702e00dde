// Two ways for one thread to end another's sleep. Neither orders memory: their users hold a lock for that.
#pragma once

#include <sennit/base/clock.hpp>
#include <sennit/os/descriptor.hpp>
#include <sennit/os/system_error.hpp>

#include <linux/futex.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>

#include <atomic>
#include <cstdint>
#include <ctime>

namespace sennit::detail {

// Readable from ring() until clear(), for a thread that sleeps on other descriptors too.
class bell {
 public:
  bell() : fd_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!fd_) fail_system("cannot create an event descriptor");
  }

  [[nodiscard]] int fd() const noexcept { return fd_.get(); }

  void ring() noexcept {
    if (!std::exchange(rung_, true)) ::eventfd_write(fd_.get(), 1);
  }

  // Tells whether it had rung.
  bool clear() noexcept {
    eventfd_t count = 0;
    return std::exchange(rung_, false) && ::eventfd_read(fd_.get(), &count) == 0;
  }

 private:
  descriptor fd_;
  bool rung_ = false;
};

// Set once, for one waiter. Setting it costs a system call only if the waiter has gone to sleep.
class wake_flag {
 public:
  void set() noexcept {
    if (state_.exchange(is_set) == asleep) ::syscall(SYS_futex, &state_, FUTEX_WAKE_PRIVATE, 1);
  }

  // Looks `spins` times before it sleeps. It may return early. It does not yield, which on a busy host would cost a
  // whole time slice that set() could not cut short.
  void wait(instant deadline, int spins) noexcept {
    while (spins != 0 && state_.load(std::memory_order_relaxed) == unset) --spins;
    if (std::uint32_t expected = unset; !state_.compare_exchange_strong(expected, asleep)) return;
    const auto nanoseconds = deadline.time_since_epoch().count();
    const timespec until{nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
    ::syscall(SYS_futex, &state_, FUTEX_WAIT_BITSET_PRIVATE, asleep, deadline == never ? nullptr : &until, nullptr,
              FUTEX_BITSET_MATCH_ANY);
  }

 private:
  static constexpr std::uint32_t unset = 0, is_set = 1, asleep = 2;

  std::atomic<std::uint32_t> state_ = unset;
};

}  // namespace sennit::detail
