// What a call accepts as data: a layout, a contiguous range of plain elements, or one plain object, in that order.
// `Data` is always the type that a forwarding reference deduces, so an lvalue reference unless it is a temporary.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/iov/cursor.hpp>
#include <sennit/iov/element.hpp>
#include <sennit/iov/layouts.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

namespace sennit {
namespace detail {

enum class data_fault : std::uint8_t { none, address, scattered_range, not_copyable, addresses };

template <class Data>
consteval data_fault fault_of() {
  using object = std::remove_reference_t<Data>;
  if constexpr (layout<Data>) {
    return data_fault::none;
  } else if constexpr (contiguous_range<Data&>) {
    if (plain_element<element_of<Data&>>) return data_fault::none;
    return holds_address<element_of<Data&>>() ? data_fault::addresses : data_fault::not_copyable;
  } else if constexpr (std::ranges::range<Data&> || std::ranges::range<std::remove_cv_t<object>&>) {
    return data_fault::scattered_range;
  } else {
    if (plain_element<object>) return data_fault::none;
    return holds_address<object>() ? data_fault::address : data_fault::not_copyable;
  }
}

template <class Data>
consteval bool is_writable() {
  if constexpr (layout<Data>) {
    return !std::is_const_v<typename std::remove_cvref_t<Data>::layout_byte>;
  } else if constexpr (contiguous_range<Data&>) {
    return !std::is_const_v<element_of<Data&>>;
  } else {
    return !std::is_const_v<std::remove_reference_t<Data>>;
  }
}

// The memory outlives the argument.
template <class Data>
concept borrowed = std::is_lvalue_reference_v<Data> || layout<Data> || std::ranges::borrowed_range<Data>;

}  // namespace detail

template <class Data>
concept sendable = detail::fault_of<Data>() == detail::data_fault::none;

template <class Data>
concept receivable = sendable<Data> && detail::is_writable<Data>() && detail::borrowed<Data>;

namespace detail {

template <class Data>
concept flat = sendable<Data> && !layout<Data>;

// Casts const away: the operation's direction decides whether the bytes are written.
template <flat Data>
[[nodiscard, gnu::always_inline]] inline mutable_bytes bytes_of(Data&& data) noexcept {
  const auto writable = [](const void* first) { return static_cast<std::byte*>(const_cast<void*>(first)); };
  if constexpr (contiguous_range<Data&>) {
    return {writable(std::ranges::data(data)),
            static_cast<std::size_t>(std::ranges::size(data)) * sizeof(element_of<Data&>)};
  } else {
    return {writable(__builtin_addressof(data)), sizeof(data)};
  }
}

template <sendable Data>
[[nodiscard]] cursor cursor_of(Data&& data) noexcept {
  if constexpr (layout<Data>) {
    return data.start();
  } else {
    const mutable_bytes bytes = bytes_of(data);
    return {bytes.data(), bytes.size()};
  }
}

// Each check gives one sentence for wrong data. Callers put their body under `if constexpr (check...)`, so that no
// other error follows it.
template <class Data>
constexpr bool check_sendable() noexcept {
  constexpr data_fault fault = fault_of<Data>();
  static_assert(fault != data_fault::address,
                "sennit: a pointer, iterator or iovec is not data, since only the address would travel. "
                "Pass std::span(pointer, count), or the object itself.");
  static_assert(fault != data_fault::scattered_range,
                "sennit: this range is not contiguous. Copy it into a std::vector, or describe it with strided() or "
                "pieces().");
  static_assert(fault != data_fault::not_copyable,
                "sennit: data must be trivially copyable and not volatile. Serialize it into bytes first.");
  static_assert(fault != data_fault::addresses,
                "sennit: a range of pointers, views or iovec is not data, since only the addresses would travel. "
                "Use pieces() on a list of iovec.");
  return fault == data_fault::none;
}

template <class Data>
constexpr bool check_receivable() noexcept {
  if constexpr (check_sendable<Data>()) {
    static_assert(is_writable<Data>(), "sennit: cannot receive into const data.");
    static_assert(!is_writable<Data>() || borrowed<Data>,
                  "sennit: cannot receive into a temporary, since the data would be lost. Keep it in a variable.");
  }
  return receivable<Data>;
}

// Silent about data that check_sendable refuses.
template <class Data>
constexpr bool check_borrowed() noexcept {
  static_assert(!sendable<Data> || borrowed<Data>,
                "sennit: a temporary would dangle, since a non-blocking call uses its data after it returns. "
                "Keep it in a variable until the operation completes.");
  return borrowed<Data>;
}

}  // namespace detail
}  // namespace sennit
