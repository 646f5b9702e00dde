// How arguments and results travel, by their type. A small plain object goes in a call's fixed part. Every other value
// goes as a range of bytes: a large plain object, a sequence of plain elements, or what a serializer has made.
#pragma once

#include <sennit/iov/data.hpp>

#include <concepts>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

namespace sennit::detail {

// <sennit/serialize.hpp> defines it.
template <class T>
struct serializer;

template <class T>
concept small_plain = plain_element<T> && sizeof(T) <= 256;

template <class Range>
using value_of = std::remove_cv_t<element_of<Range&>>;

template <class Range, class Element>
concept range_of = contiguous_range<Range&> && std::same_as<value_of<Range>, Element>;

template <class T>
concept plain_range = !plain_element<T> && contiguous_range<T&> && plain_element<value_of<T>>;

// std::span<const E> or std::string_view
template <class T>
concept plain_view =
    plain_range<T> && std::ranges::borrowed_range<T> && std::constructible_from<T, const value_of<T>*, std::size_t>;

// std::vector<E> or std::string
template <class T>
concept plain_container = plain_range<T> && requires(T& container, std::size_t size) { container.resize(size); };

template <class T>
concept plain_sequence = plain_view<T> || plain_container<T>;

template <class T>
concept needs_serializer = !std::is_void_v<T> && !plain_element<T> && !plain_sequence<T>;

// Gives one sentence for a type that cannot travel.
template <class T>
constexpr bool check_value() noexcept {
  if constexpr (needs_serializer<T>) {
    constexpr bool has_serializer = requires { sizeof(serializer<T>); };
    static_assert(!holds_address<T>(),
                  "sennit: a procedure cannot take or give a pointer, since only the address would travel. "
                  "Use std::span<const T>, std::string_view or a container.");
    static_assert(holds_address<T>() || has_serializer,
                  "sennit: this argument or result is not plain data. Include <sennit/serialize.hpp>.");
    return !holds_address<T>() && has_serializer;
  }
  return true;
}

// What `given` is sent as, where the signature says T: a reference or a view if it can go as it is.
template <class T, class Given>
[[nodiscard, gnu::always_inline]] inline decltype(auto) wire_form(Given&& given) {
  using bare = std::remove_cvref_t<Given>;
  if constexpr (plain_sequence<T>) {
    if constexpr (std::same_as<value_of<T>, char> && std::convertible_to<Given, std::string_view>) {
      return std::string_view(given);  // which leaves out a literal's terminator
    } else if constexpr (range_of<std::remove_reference_t<Given>, value_of<T>>) {
      return std::span<const value_of<T>>(std::ranges::data(given), std::ranges::size(given));
    } else {
      static_assert(std::convertible_to<Given, T>, "sennit: a value does not convert to its type in the signature.");
      return T(std::forward<Given>(given));
    }
  } else if constexpr (!std::same_as<bare, T>) {
    static_assert(std::convertible_to<Given, T>, "sennit: a value does not convert to its type in the signature.");
    if constexpr (plain_element<T>) {
      return static_cast<T>(std::forward<Given>(given));
    } else {
      return serializer<T>::save(static_cast<T>(std::forward<Given>(given)));
    }
  } else if constexpr (plain_element<T>) {
    return static_cast<const T&>(given);
  } else {
    return serializer<T>::save(given);
  }
}

template <class T, class Given>
using wire_form_t = decltype(wire_form<T>(std::declval<Given>()));

// Whether the form points into `given`, and owns nothing.
template <class T, class Given>
concept sent_in_place =
    std::ranges::borrowed_range<wire_form_t<T, Given>> || std::is_reference_v<wire_form_t<T, Given>>;

// Whether the bytes are still there when a nonblocking call has returned.
template <class T, class Given>
concept outlives_call =
    small_plain<T> || (sent_in_place<T, Given> && (borrowed<Given> || std::is_pointer_v<std::remove_cvref_t<Given>>));

template <class T, class Form>
[[nodiscard, gnu::always_inline]] inline bytes_view form_bytes(const Form& form) noexcept {
  if constexpr (plain_element<T>) {
    return {reinterpret_cast<const std::byte*>(__builtin_addressof(form)), sizeof form};
  } else {
    return bytes_of(form);
  }
}

// What the value takes in a call's fixed part.
template <class T>
inline constexpr std::size_t fixed_bytes_of = small_plain<T> ? sizeof(T) : 8;

}  // namespace sennit::detail
