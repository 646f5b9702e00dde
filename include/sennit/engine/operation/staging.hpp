// Gives an operation on device memory the engine's bounce buffers, and ends its copies before it completes.
#pragma once

#include <sennit/engine/operation/operation.hpp>
#include <sennit/iov/device_hooks.hpp>

#include <algorithm>
#include <utility>

namespace sennit::detail {

inline constexpr const char* device_copy_failed = "a copy between the host and its device failed";

// One stager for each memory policy in use.
class stager_list {
 public:
  stager_list() = default;
  stager_list(const stager_list&) = delete;
  stager_list& operator=(const stager_list&) = delete;
  ~stager_list() { delete first_; }

  [[gnu::cold, gnu::noinline]] void attach(operation& op) noexcept {
    device_place& place = op.data.device();
    device_stager** stager = &first_;
    while (*stager != nullptr && (*stager)->calls != place.calls) stager = &(*stager)->next;
    if (*stager == nullptr) *stager = place.calls->make_stager();
    place.stager = *stager;
    place.home = &place;
    op.flags |= staged;
  }

 private:
  device_stager* first_ = nullptr;  // each owns the next
};

// How many of the next `most` bytes can be read without fail. 0 if their copy has failed.
[[nodiscard]] inline std::size_t stage_ahead(cursor& data, std::size_t most) noexcept {
  device_place& place = data.device();
  if (place.stager == nullptr) place.failed = true;
  return place.failed ? 0
                      : std::min(most, place.stager->fetch(place, {data.base(), data.size()}, data.position()).size());
}

// Tells whether every copy has worked. The next start of a persistent operation begins afresh.
[[nodiscard]] inline bool settle_staging(cursor& data) noexcept {
  device_place& place = data.device();
  if (place.stager != nullptr) place.stager->settle(place);
  return !std::exchange(place.failed, false);
}

}  // namespace sennit::detail
