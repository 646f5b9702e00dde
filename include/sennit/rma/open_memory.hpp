// The range that a window or region opens, as its owner reaches it. On a device each access is a copy that ends inside
// its call, and an atomic is two, so it is atomic only among the accesses that one engine serves.
#pragma once

#include <sennit/iov/cursor.hpp>
#include <sennit/iov/device_hooks.hpp>
#include <sennit/rma/gate.hpp>

#include <atomic>
#include <cstdint>
#include <cstring>
#include <optional>

namespace sennit::detail {

// Offsets have been checked. A call answers false, or nothing, if a device's copy has failed.
class open_memory {
 public:
  open_memory() = default;
  // `whole` is contiguous or on a device.
  explicit open_memory(cursor whole) noexcept : bytes_(whole.base(), whole.size()) {
    if (whole.on_device()) device_ = whole.device();
  }

  [[nodiscard]] mutable_bytes bytes() const noexcept { return bytes_; }
  // Null on the host.
  [[nodiscard]] const device_place* device() const noexcept { return device_.calls != nullptr ? &device_ : nullptr; }

  [[nodiscard]] bool read(std::size_t offset, mutable_bytes out) const noexcept {
    if (device() != nullptr) return copy_on_device(offset, out, true);
    copy_small(out.data(), bytes_.data() + offset, out.size());
    return true;
  }

  [[nodiscard]] bool write(std::size_t offset, bytes_view data) const noexcept {
    if (device() != nullptr) return copy_on_device(offset, {const_cast<std::byte*>(data.data()), data.size()}, false);
    copy_small(bytes_.data() + offset, data.data(), data.size());
    return true;
  }

  [[nodiscard]] std::optional<std::uint64_t> load(std::size_t offset) const noexcept {
    if (device() == nullptr) return std::atomic_ref(*reinterpret_cast<std::uint64_t*>(bytes_.data() + offset)).load();
    std::uint64_t word = 0;
    return read(offset, std::as_writable_bytes(std::span(&word, 1))) ? std::optional(word) : std::nullopt;
  }

  // Gives what the word held.
  [[nodiscard]] std::optional<std::uint64_t> apply(access_verb verb, std::size_t offset, std::uint64_t operand,
                                                   std::uint64_t expected) const noexcept {
    if (device() == nullptr) return apply_atomic(verb, bytes_.data() + offset, operand, expected);
    const std::optional<std::uint64_t> before = load(offset);
    if (!before) return {};
    std::uint64_t word = *before;
    apply_atomic(verb, reinterpret_cast<std::byte*>(&word), operand, expected);
    return word == *before || write(offset, std::as_bytes(std::span(&word, 1))) ? before : std::nullopt;
  }

 private:
  [[nodiscard, gnu::noinline]] bool copy_on_device(std::size_t offset, mutable_bytes host,
                                                   bool to_host) const noexcept {
    device_place place = device_;
    if (!host.empty()) place.calls->copy(place, bytes_, offset, host, to_host);
    return !place.failed;
  }

  mutable_bytes bytes_;
  device_place device_{};
};

}  // namespace sennit::detail
