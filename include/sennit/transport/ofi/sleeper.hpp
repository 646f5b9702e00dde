// Decides how a libfabric transport sleeps: on the completion queue's descriptor where that can be trusted, and
// otherwise in naps that lengthen while nothing happens.
#pragma once

#include <sennit/base/clock.hpp>
#include <sennit/os/epoll_set.hpp>
#include <sennit/transport/ofi/domain.hpp>

#include <poll.h>

#include <algorithm>
#include <chrono>
#include <utility>

namespace sennit::detail {

class ofi_sleeper {
 public:
  ofi_sleeper(const ofi_domain& domain, const ofi_lane& lane, int lifeline_fd, bool wait_descriptor)
      : domain_(domain),
        lane_(lane),
        fd_(lane.wait_fd),
        uses_bell_(wait_descriptor && domain.habits().wakes_by_domain) {
    if (!events_.add(lifeline_fd, EPOLLIN, 0)) fail_system("libfabric: cannot watch the lifeline");
  }

  [[nodiscard]] int fd() const noexcept { return events_.fd(); }

  // `impatient` says that something waits for a retry, which no descriptor announces.
  [[nodiscard]] duration arm(bool impatient) noexcept {
    moves_ = 0;
    if (lane_.sender == nullptr) return nap();
    if (uses_bell_ && !bell_) bell_ = domain_.open_waitable(1, fd_);
    if (fd_ < 0) return nap();
    fid* queue = bell_ ? &bell_->fid : &lane_.queue->fid;
    const int result = fi_trywait(domain_.fabric(), &queue, 1);
    pollfd descriptor{.fd = fd_, .events = POLLIN, .revents = 0};
    if (result == -FI_EAGAIN || (std::exchange(idle_, true) && ::poll(&descriptor, 1, 0) > 0)) {
      if (false_alarms_ == most_false_alarms) return nap();
      ++false_alarms_;
      return duration::zero();
    }
    false_alarms_ = 0;
    // The kernel refuses descriptors nested too deeply, as under a layered provider inside an event loop.
    joined_ = joined_ || events_.add(fd_, EPOLLIN, 0);
    if (result != 0 || !joined_) return nap();
    return impatient ? lengthen() : longest_sleep;
  }

  // Each set that holds the descriptor adds to the cost of every arrival, so a rank that stays awake takes it out,
  // and closes a queue that it opened only for its descriptor.
  void moved() noexcept {
    nap_ = shortest_nap;
    idle_ = false;
    false_alarms_ = 0;
    if (++moves_ != moves_awake) return;
    leave();
    bell_.reset();
  }

 private:
  static constexpr duration shortest_nap = std::chrono::microseconds(20);
  static constexpr duration longest_nap = std::chrono::milliseconds(10);
  // Providers have timers and connection steps that their descriptor does not cover.
  static constexpr duration longest_sleep = std::chrono::milliseconds(50);
  // Some providers leave the descriptor readable with nothing to read.
  static constexpr unsigned most_false_alarms = 16;
  static constexpr unsigned moves_awake = 32;

  duration lengthen() noexcept { return nap_ = std::min(nap_ + nap_ / 2, longest_nap); }

  duration nap() noexcept {
    leave();
    return lengthen();
  }

  void leave() noexcept {
    if (joined_) events_.remove(fd_);
    joined_ = false;
  }

  const ofi_domain& domain_;
  const ofi_lane& lane_;
  epoll_set events_;
  ofi_owner<fid_cq> bell_;  // see ofi_habits::wakes_by_domain
  int fd_;                  // the provider's
  bool uses_bell_;
  duration nap_ = shortest_nap;
  unsigned moves_ = 0;
  unsigned false_alarms_ = 0;  // in a row
  bool idle_ = false;          // nothing has moved since the last arm()
  bool joined_ = false;
};

}  // namespace sennit::detail
