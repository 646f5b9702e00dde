// Pipelines a message through bounce buffers, so that the device copies one chunk while the network carries another.
//
// An operation holds a lane of buffers from its first byte until it settles. The lanes are few, so pinned memory is
// bounded: a newcomer takes the one that has been idle longest, whose owner merely loses its head start.
#pragma once

#include <sennit/iov/device/bounce.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <exception>
#include <memory>
#include <new>

namespace sennit::detail {

template <memory_policy Policy>
class policy_stager final : public device_stager {
 public:
  static const device_calls hooks;

  policy_stager() noexcept : device_stager(&hooks) {}

  bytes_view fetch(device_place& home, mutable_bytes whole, std::size_t position) noexcept override {
    const std::size_t first = position / device_chunk_bytes;
    lane& own = lane_of(home);
    for (std::size_t index = first; index < first + depth && index * device_chunk_bytes < whole.size(); ++index) {
      bounce* const buffer = buffer_for(own, index);
      note(home, buffer != nullptr && buffer->load(chunk_of(whole, index)));
    }
    if (!home.failed) note(home, own.buffers[first % depth]->wait());
    if (home.failed) return {};
    return bytes_view(own.buffers[first % depth]->memory(), chunk_of(whole, first).size())
        .subspan(position % device_chunk_bytes);
  }

  void settle(device_place& home) noexcept override {
    for (lane& each : lanes_) {
      if (each.owner == &home) release(each);
    }
  }

 private:
  using bounce = device_bounce<Policy>;

  static constexpr std::size_t depth = 3;

  struct lane {
    device_place* owner = nullptr;
    std::uint64_t last_use = 0;
    int device = 0;
    std::array<std::unique_ptr<bounce>, depth> buffers;
  };

  static void copy(device_place& place, mutable_bytes whole, std::size_t position, mutable_bytes host,
                   bool to_host) noexcept {
    auto* const self = static_cast<policy_stager*>(place.stager);
    if (self == nullptr) return note(place, copy_at_once(place.ordinal, whole.data() + position, host, to_host));
    device_place& home = *place.home;
    if (host.size() > device_chunk_bytes) {
      return note(home, copy_at_once(place.ordinal, whole.data() + position, host, to_host));
    }
    while (!host.empty() && !home.failed) {
      const std::size_t index = position / device_chunk_bytes;
      const std::size_t offset = position % device_chunk_bytes;
      const mutable_bytes part = host.first(std::min(host.size(), device_chunk_bytes - offset));
      if (!to_host) {
        bounce* const buffer = buffer_for(self->lane_of(home), index);
        note(home, buffer != nullptr && buffer->store(chunk_of(whole, index), offset, part));
      } else if (const bytes_view staged = self->fetch(home, whole, position); !staged.empty()) {
        std::memcpy(part.data(), staged.data(), part.size());
      }
      position += part.size();
      host = host.subspan(part.size());
    }
  }

  static bool copy_at_once(int device, std::byte* there, mutable_bytes host, bool to_host) noexcept {
    try {
      Policy queue(device);
      const bool started =
          to_host ? queue.to_host(host.data(), there, host.size()) : queue.to_device(there, host.data(), host.size());
      return queue.wait() && started;
    } catch (const std::exception&) {
      return false;
    }
  }

  static void note(device_place& place, bool ok) noexcept { place.failed = place.failed || !ok; }

  static mutable_bytes chunk_of(mutable_bytes whole, std::size_t index) noexcept {
    const mutable_bytes rest = whole.subspan(index * device_chunk_bytes);
    return rest.first(std::min(rest.size(), device_chunk_bytes));
  }

  // Null if it cannot be made.
  static bounce* buffer_for(lane& own, std::size_t chunk) noexcept {
    std::unique_ptr<bounce>& buffer = own.buffers[chunk % depth];
    try {
      if (!buffer) buffer = std::make_unique<bounce>(own.device);
    } catch (const std::exception&) {
      return nullptr;
    }
    if (buffer->memory() == nullptr) buffer.reset();
    return buffer.get();
  }

  lane& lane_of(device_place& home) noexcept {
    // A free lane comes first, and of those one that has buffers for this device, then one that has none.
    const auto cost = [&](const lane& each) -> std::uint64_t {
      if (each.owner != nullptr) return each.owner == &home ? 0 : 4 + each.last_use;
      return each.last_use == 0 ? 2 : each.device == home.ordinal ? 1 : 3;
    };
    lane& chosen = *std::min_element(lanes_.begin(), lanes_.end(),
                                     [&](const lane& one, const lane& other) { return cost(one) < cost(other); });
    chosen.last_use = ++uses_;
    if (chosen.owner == &home) return chosen;
    if (chosen.owner != nullptr) release(chosen);
    if (std::exchange(chosen.device, home.ordinal) != home.ordinal) chosen.buffers = {};
    chosen.owner = &home;
    return chosen;
  }

  static void release(lane& held) noexcept {
    for (const std::unique_ptr<bounce>& buffer : held.buffers) note(*held.owner, !buffer || buffer->settle());
    held.owner = nullptr;
  }

  std::array<lane, 16> lanes_;
  std::uint64_t uses_ = 0;
};

template <memory_policy Policy>
const device_calls policy_stager<Policy>::hooks{
    Policy::interface, copy, []() noexcept -> device_stager* { return new (std::nothrow) policy_stager; }};

}  // namespace sennit::detail
