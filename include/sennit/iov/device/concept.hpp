// What a memory policy is: a queue of copies between the host and one device.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/iov/device_hooks.hpp>

#include <concepts>
#include <cstddef>
#include <string_view>

namespace sennit {

// It is made from a device's number, and throws if it cannot be. Each object is used by one thread at a time, and is
// idle when it is destroyed. Nothing else throws.
template <class Policy>
concept memory_policy = std::constructible_from<Policy, int> && requires(Policy& queue, bytes_view range, std::byte* to,
                                                                         const std::byte* from, std::size_t bytes) {
  { Policy::name } -> std::convertible_to<std::string_view>;
  // device_interface::none keeps the memory from being registered with a network.
  { Policy::interface } -> std::convertible_to<device_interface>;
  // The number of the device that holds the whole range, or -1.
  { Policy::device_of(range) } -> std::same_as<int>;
  // Host memory that the device copies quickly, or null.
  { queue.allocate_host(bytes) } -> std::same_as<std::byte*>;
  queue.free_host(to);
  // These start a copy, and tell whether they could. The host memory may be any.
  { queue.to_host(to, from, bytes) } -> std::same_as<bool>;
  { queue.to_device(to, from, bytes) } -> std::same_as<bool>;
  // Waits for the copies that were started, and tells whether all worked.
  { queue.wait() } -> std::same_as<bool>;
};

}  // namespace sennit
