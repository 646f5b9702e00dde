// Operators for reductions that the standard library lacks.
#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

namespace sennit {
namespace detail::collective {

// Whether `later` is to replace `earlier`, if that is less than it or with `Least` greater. The first NaN wins, which
// keeps the choice associative.
template <bool Least, class T>
[[nodiscard]] constexpr bool beats(const T& later, const T& earlier) {
  const bool better = Least ? later < earlier : earlier < later;
  if constexpr (std::convertible_to<T, long double> && !std::integral<T> && !std::is_enum_v<T>) {
    return better || (later != later && earlier == earlier);  // NOLINT(misc-redundant-expression): tests for NaN
  } else {
    return better;
  }
}

template <bool Least>
struct extreme {
  template <class T>
    requires requires(const T& value) { value < value; }
  [[nodiscard]] constexpr T operator()(const T& left, const T& right) const {
    return beats<Least>(right, left) ? right : left;
  }
};

}  // namespace detail::collective

// A value, and where it was found: a rank, say, or a place in a distributed array.
template <class Value, class Index = int>
struct located {
  Value value;
  Index index;

  friend bool operator==(const located&, const located&) = default;
};
template <class Value, class Index>
located(Value, Index) -> located<Value, Index>;

namespace detail::collective {

template <bool Least>
struct located_extreme {
  template <class Value, class Index>
  [[nodiscard]] constexpr located<Value, Index> operator()(const located<Value, Index>& left,
                                                           const located<Value, Index>& right) const {
    if (beats<Least>(left.value, right.value)) return left;
    return beats<Least>(right.value, left.value) || right.index < left.index ? right : left;
  }
};

}  // namespace detail::collective

// A NaN among the values is the result.
struct minimum : detail::collective::extreme<true> {};
struct maximum : detail::collective::extreme<false> {};

// The same on located<>. Of equal values, the one with the lowest index is the result.
struct located_minimum : detail::collective::located_extreme<true> {};
struct located_maximum : detail::collective::located_extreme<false> {};

// Marks an operator as commutative, and lets reduce and allreduce combine the ranks of each host first. A
// floating-point result then depends on where the ranks run. Every rank passes it, or none does.
template <class Op>
struct any_order {
  Op op;
};
template <class Op>
any_order(Op) -> any_order<Op>;

}  // namespace sennit
