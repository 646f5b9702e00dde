// Where device memory meets the cursor. Every program compiles this file, so it holds hooks and no logic.
#pragma once

#include <sennit/base/bytes.hpp>

#include <cstddef>
#include <cstdint>

namespace sennit {

// The driver through which a network adapter can reach the memory.
enum class device_interface : std::uint8_t { none, cuda, rocr, neuron, synapse_ai };

namespace detail {

class device_stager;
struct device_place;

// One for each memory policy.
struct device_calls {
  device_interface interface;
  void (*copy)(device_place& place, mutable_bytes whole, std::size_t position, mutable_bytes host,
               bool to_host) noexcept;
  device_stager* (*make_stager)() noexcept;  // null if there is no memory
};

// What a cursor keeps of a device buffer.
struct device_place {
  const device_calls* calls;
  device_stager* stager;  // without one, each copy finishes inside its call
  device_place* home;     // with a stager: the operation's own, which stands for all copies of its cursor
  int ordinal;
  bool failed;
};

// The bounce buffers of one engine for one memory policy.
class device_stager {
 public:
  explicit device_stager(const device_calls* served) noexcept : calls(served) {}
  device_stager(const device_stager&) = delete;
  device_stager& operator=(const device_stager&) = delete;
  virtual ~device_stager() { delete next; }

  // The staged bytes from `position` on, until the next call. Empty if the copy has failed.
  virtual bytes_view fetch(device_place& home, mutable_bytes whole, std::size_t position) noexcept = 0;
  // Ends every copy to and from the buffer.
  virtual void settle(device_place& home) noexcept = 0;

  // NOLINTBEGIN(misc-non-private-member-variables-in-classes)
  const device_calls* const calls;
  device_stager* next = nullptr;  // owned
  // NOLINTEND(misc-non-private-member-variables-in-classes)
};

// Paths that reach their data by address refuse such data when they are compiled.
template <class Data>
concept device_data = requires(Data& data) { data.device(); };

}  // namespace detail
}  // namespace sennit
