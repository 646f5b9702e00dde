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
  ofi_sleeper(const ofi_domain& domain, const ofi_lane& lane, int lifeline_fd) : domain_(domain), lane_(lane) {
    if (!events_.add(lifeline_fd, EPOLLIN, 0)) fail_system("libfabric: cannot watch the lifeline");
  }

  [[nodiscard]] int fd() const noexcept { return events_.fd(); }

  // `impatient` says that something waits for a retry, which no descriptor announces.
  [[nodiscard]] duration arm(bool impatient) noexcept {
    moves_ = 0;
    if (lane_.wait_fd < 0 || lane_.sender == nullptr) return nap();
    fid* queue = &lane_.queue->fid;
    const int result = fi_trywait(domain_.fabric(), &queue, 1);
    pollfd descriptor{.fd = lane_.wait_fd, .events = POLLIN, .revents = 0};
    if (result == -FI_EAGAIN || (std::exchange(idle_, true) && ::poll(&descriptor, 1, 0) > 0)) {
      if (false_alarms_ == most_false_alarms) return nap();
      ++false_alarms_;
      return duration::zero();
    }
    false_alarms_ = 0;
    // The kernel refuses descriptors nested too deeply, as under a layered provider inside an event loop.
    joined_ = joined_ || events_.add(lane_.wait_fd, EPOLLIN, 0);
    if (result != 0 || !joined_) return nap();
    return impatient ? lengthen() : longest_sleep;
  }

  // Each set that holds the descriptor adds to the cost of every arrival, so a rank that stays awake takes it out.
  void moved() noexcept {
    nap_ = shortest_nap;
    idle_ = false;
    false_alarms_ = 0;
    if (joined_ && ++moves_ > 32) leave();
  }

 private:
  static constexpr duration shortest_nap = std::chrono::microseconds(20);
  static constexpr duration longest_nap = std::chrono::milliseconds(5);
  // Providers have timers and connection steps that their descriptor does not cover.
  static constexpr duration longest_sleep = std::chrono::milliseconds(50);
  // Some providers leave the descriptor readable with nothing to read.
  static constexpr unsigned most_false_alarms = 16;

  duration lengthen() noexcept { return nap_ = std::min(nap_ + nap_ / 2, longest_nap); }

  duration nap() noexcept {
    leave();
    return lengthen();
  }

  void leave() noexcept {
    if (joined_) events_.remove(lane_.wait_fd);
    joined_ = false;
  }

  const ofi_domain& domain_;
  const ofi_lane& lane_;
  epoll_set events_;
  duration nap_ = shortest_nap;
  unsigned moves_ = 0;
  unsigned false_alarms_ = 0;  // in a row
  bool idle_ = false;          // nothing has moved since the last arm()
  bool joined_ = false;
};

}  // namespace sennit::detail
