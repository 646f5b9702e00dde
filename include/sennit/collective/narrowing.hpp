// Tells at compile time whether an operator fits a type of element, and keeps all of its digits.
#pragma once

#include <sennit/collective/combine.hpp>

#include <concepts>
#include <limits>
#include <type_traits>

namespace sennit::detail::collective {

template <class Op, class T>
concept operator_on = requires(Op& op, const T& value) { static_cast<T>(op(value, value)); };

// Whether a number of the type `From` may not survive a trip through `To`. Integers of one width wrap alike, and bool
// is the type of the logical operators.
template <class From, class To>
consteval bool loses_digits() {
  if constexpr (!numeric<From> || !numeric<To> || std::same_as<To, bool> || std::same_as<From, To>) {
    return false;
  } else if constexpr (!std::is_arithmetic_v<From> || !std::is_arithmetic_v<To>) {
    return !std::floating_point<To>;
  } else if constexpr (std::integral<To>) {
    return !std::integral<From> || sizeof(To) < sizeof(From);
  } else {
    return std::numeric_limits<To>::digits < std::numeric_limits<From>::digits;
  }
}

// Converts only to the types that would narrow a `T`.
template <class T>
struct narrowed {
  template <class To>
    requires(loses_digits<T, To>())
  operator To() const;  // NOLINT(google-explicit-constructor)
};

// By its result, or by a parameter. Empty braces tell an operator whose parameters have fixed types.
template <class Op, class T>
concept narrows = loses_digits<T, std::remove_cvref_t<std::invoke_result_t<Op&, const T&, const T&>>>() ||
                  (numeric<T> && requires(Op& op) { op({}, {}); } &&
                   (std::invocable<Op&, narrowed<T>, const T&> || std::invocable<Op&, const T&, narrowed<T>>));

template <class Op, class T>
constexpr bool check_operator() noexcept {
  static_assert(operator_on<Op, T>, "sennit: the operator must take two const elements of the data and return one.");
  if constexpr (operator_on<Op, T>) {
    static_assert(!narrows<Op, T>,
                  "sennit: this operator narrows the data's elements, as std::plus<int> does to float. Pass one of "
                  "their own type, such as std::plus<>.");
    return !narrows<Op, T>;
  }
  return false;
}

}  // namespace sennit::detail::collective
