// on_device<Policy>(range) marks a buffer as lying on a device. The host never touches it: the policy copies it, or a
// network adapter reaches it directly.
#pragma once

#include <sennit/base/error.hpp>
#include <sennit/iov/cursor.hpp>
#include <sennit/iov/data.hpp>
#include <sennit/iov/device/concept.hpp>
#include <sennit/iov/device/stager.hpp>

#include <cstddef>
#include <type_traits>

namespace sennit {

// Memory on a device. It borrows the memory, and `Byte` is const if that is.
template <class Byte>
class device_view {
 public:
  using layout_byte = Byte;

  device_view() = default;
  device_view(mutable_bytes memory, const detail::device_calls& calls, int device) noexcept
      : memory_(memory), calls_(&calls), device_(device) {}

  // The device's number, or -1 if the view is empty.
  [[nodiscard]] int device() const noexcept { return device_; }
  [[nodiscard]] std::size_t size_bytes() const noexcept { return memory_.size(); }
  [[nodiscard]] cursor start() const noexcept { return memory_.empty() ? cursor() : cursor(memory_, *calls_, device_); }

 private:
  mutable_bytes memory_;
  const detail::device_calls* calls_ = nullptr;
  int device_ = -1;
};

// The same with the type of its elements, which reductions and parts() need.
template <class Element>
class typed_device_view : public device_view<std::conditional_t<std::is_const_v<Element>, const std::byte, std::byte>> {
  using bytes = typename typed_device_view::device_view;

 public:
  using element_type = Element;

  using bytes::bytes;
  typed_device_view(const bytes& untyped) noexcept : bytes(untyped) {}  // NOLINT(google-explicit-constructor)
};

// comm.send(on_device<cuda>(std::span(pointer, count)), {.to = 1})
template <memory_policy Policy, class Range>
[[nodiscard]] auto on_device(Range&& range) {
  constexpr bool fits = detail::contiguous_range<Range&> && sendable<Range> && std::ranges::borrowed_range<Range>;
  static_assert(fits,
                "sennit: on_device() needs a view of trivially copyable elements, such as std::span(pointer, count).");
  if constexpr (fits) {
    using view = typed_device_view<detail::element_of<Range&>>;
    const mutable_bytes memory = detail::bytes_of(range);
    if (memory.empty()) return view();
    const int device = Policy::device_of(memory);
    if (device < 0) {
      detail::fail(errc::invalid_argument,
                   {"on_device: these ", memory.size(), " bytes are not all in the memory of one ", Policy::name,
                    " device. Pass host memory as it is."});
    }
    return view(memory, detail::policy_stager<Policy>::hooks, device);
  } else {
    return device_view<std::byte>();
  }
}

}  // namespace sennit
