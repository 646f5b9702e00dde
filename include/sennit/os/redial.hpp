// Paces the attempts to make a broken connection again: the first at once, and later ones ever more slowly.
#pragma once

#include <sennit/os/dialer.hpp>

#include <algorithm>
#include <chrono>

namespace sennit::detail {

class redial_pace {
 public:
  // `connected` tells whether the attempt that has ended got through before it did.
  void note_end(bool connected) noexcept { failures_ = connected ? 0 : std::min(failures_ + 1, max_doublings); }

  // The kernel would repeat a lost call only after a second, and then ever more rarely.
  [[nodiscard]] dialer::settings next(dialer::settings with) const noexcept {
    using std::chrono::milliseconds;
    with.connect_timeout = milliseconds(std::max(200, 16 << failures_));
    if (failures_ != 0) with.start = clock::now() + milliseconds(2 << failures_);
    return with;
  }

 private:
  static constexpr int max_doublings = 6;

  int failures_ = 0;
};

}  // namespace sennit::detail
