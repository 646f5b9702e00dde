// Working space for one vectored call. A gather keeps it until the kernel has taken the whole frame, so the pool holds
// one for each peer that is behind, and one more.
#pragma once

#include <sennit/base/bytes.hpp>

#include <sys/uio.h>

#include <array>
#include <climits>
#include <memory>
#include <utility>

namespace sennit::detail {

struct scratch {
  std::unique_ptr<scratch> next;
  std::array<iovec, IOV_MAX> entries;
  // Only scattered data touches it. Few long calls beat many short ones, as long as this stays in the cache.
  alignas(cache_line) std::array<std::byte, 512 * kib> bounce;
};

class scratch_pool {
 public:
  [[nodiscard]] scratch& top() {
    if (!free_) free_ = std::make_unique_for_overwrite<scratch>();
    return *free_;
  }

  // Takes what top() last gave.
  [[nodiscard]] std::unique_ptr<scratch> take() noexcept { return std::exchange(free_, std::move(free_->next)); }

  void give_back(std::unique_ptr<scratch> space) noexcept {
    if (!space) return;
    space->next = std::move(free_);
    free_ = std::move(space);
  }

 private:
  std::unique_ptr<scratch> free_;
};

}  // namespace sennit::detail
