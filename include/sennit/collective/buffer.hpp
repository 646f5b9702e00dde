// One run of a caller's memory, on the host or on a device. Only a run on the host may be touched through its address.
#pragma once

#include <sennit/iov/data.hpp>

#include <cstddef>

namespace sennit::detail::collective {

struct buffer {
  buffer() = default;
  // NOLINTBEGIN(google-explicit-constructor): the algorithms pass spans. A send only reads its buffer.
  buffer(mutable_bytes host) noexcept : bytes(host) {}
  buffer(bytes_view host) noexcept : bytes(const_cast<std::byte*>(host.data()), host.size()) {}
  // NOLINTEND(google-explicit-constructor)
  // `whole` is contiguous or on a device.
  explicit buffer(cursor whole) noexcept : bytes(whole.base(), whole.size()) {
    if (!whole.on_device()) return;
    device = whole.device().calls;
    ordinal = whole.device().ordinal;
  }

  [[nodiscard]] std::size_t size() const noexcept { return bytes.size(); }
  [[nodiscard]] bool on_host() const noexcept { return device == nullptr; }

  [[nodiscard]] buffer subspan(std::size_t offset, std::size_t count) const noexcept {
    buffer part = *this;
    part.bytes = bytes.subspan(offset, count);
    return part;
  }

  [[nodiscard]] cursor start() const noexcept {
    return on_host() || bytes.empty() ? cursor(bytes.data(), bytes.size()) : cursor(bytes, *device, ordinal);
  }

  mutable_bytes bytes;
  const device_calls* device = nullptr;
  int ordinal = 0;
};

// A contiguous range, one object, or what on_device() returns.
template <class Data>
concept one_run = !layout<Data> || device_data<Data>;

template <one_run Data>
[[nodiscard, gnu::always_inline]] inline buffer buffer_of(Data& data) noexcept {
  if constexpr (device_data<Data>) {
    return buffer(data.start());
  } else {
    return bytes_of(data);
  }
}

}  // namespace sennit::detail::collective
