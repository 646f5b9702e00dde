// Which types mean the same in another process when their bytes are copied there.
#pragma once

#include <sys/uio.h>

#include <cstddef>
#include <initializer_list>
#include <span>  // also the range concepts, at a fraction of the cost of <ranges>
#include <type_traits>

namespace sennit::detail {

template <class T>
concept layout = requires { typename std::remove_cvref_t<T>::layout_byte; };

template <class T>
inline constexpr bool is_initializer_list = false;
template <class T>
inline constexpr bool is_initializer_list<std::initializer_list<T>> = true;

// As far as the type tells: a pointer inside a struct cannot be seen.
template <class Type>
consteval bool holds_address() {
  using T = std::remove_cv_t<std::remove_all_extents_t<Type>>;
  if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
    return false;
  } else if constexpr (std::is_pointer_v<T> || std::is_member_function_pointer_v<T> || std::is_null_pointer_v<T> ||
                       std::is_same_v<T, iovec> || layout<T> || is_initializer_list<T> ||
                       std::is_reference_v<std::unwrap_reference_t<T>> || std::input_or_output_iterator<T> ||
                       std::ranges::borrowed_range<T> || std::ranges::view<T>) {
    return true;
  } else if constexpr (std::ranges::range<T> && std::is_trivially_copyable_v<T>) {
    return holds_address<std::ranges::range_value_t<T>>();
  } else {
    return false;
  }
}

template <class T>
concept plain_element = std::is_trivially_copyable_v<T> && !std::is_volatile_v<T> && !holds_address<T>();

template <class Range>
concept contiguous_range = std::ranges::contiguous_range<Range> && std::ranges::sized_range<Range>;

// With its const.
template <class Range>
using element_of = std::remove_reference_t<std::ranges::range_reference_t<Range>>;

}  // namespace sennit::detail
