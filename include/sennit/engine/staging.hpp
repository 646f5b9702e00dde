// Gives an operation on device memory the engine's bounce buffers, and ends its copies before it completes.
#pragma once

#include <sennit/engine/core.hpp>
#include <sennit/iov/device_hooks.hpp>

#include <algorithm>
#include <utility>

namespace sennit::detail {

inline constexpr const char* device_copy_failed = "a copy between the host and its device failed";

[[gnu::cold, gnu::noinline]] inline void use_staging(core& engine, operation& op) noexcept {
  device_place& place = op.data.device();
  device_stager** stager = &engine.stagers;
  while (*stager != nullptr && (*stager)->calls != place.calls) stager = &(*stager)->next;
  if (*stager == nullptr) *stager = place.calls->make_stager();
  place.stager = *stager;
  place.home = &place;
  op.duties |= staged;
}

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
