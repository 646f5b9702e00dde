// Arms an engine's routes, and gathers what a sleep on it must watch. The caller polls once more before it sleeps.
#pragma once

#include <sennit/engine/core.hpp>

#include <algorithm>
#include <array>
#include <span>

namespace sennit::detail {

class sleep_set {
 public:
  static constexpr std::size_t capacity = max_routes + extension_kinds + 1;

  sleep_set(core& engine, instant now) {
    std::array<int, max_routes> routes{};
    duration patience = engine.arm(routes);
    for (const int fd : routes) add(fd);
    engine.extensions.for_each([&](const extension& each) {
      add(each.wait_fd());
      patience = std::min(patience, each.patience());
    });
    add(engine.queries.wait_fd());
    deadline_ = std::min(std::min(engine.peers.watch_at(), engine.queries.wake_at()), after(now, patience));
  }

  [[nodiscard]] std::span<const int> descriptors() const noexcept { return {descriptors_.data(), count_}; }
  // When the engine must be looked at again at the latest.
  [[nodiscard]] instant deadline() const noexcept { return deadline_; }

 private:
  void add(int fd) noexcept {
    if (fd >= 0) descriptors_[count_++] = fd;
  }

  std::array<int, capacity> descriptors_{};
  std::size_t count_ = 0;
  instant deadline_;
};

}  // namespace sennit::detail
