// A list of types, and the few things that composition does with one.
#pragma once

#include <sennit/version.hpp>

#include <cstddef>
#include <type_traits>
#include <utility>

namespace sennit {

template <class... Types>
struct type_list {
  static constexpr std::size_t size = sizeof...(Types);
};

namespace detail {

template <class... Left, class... Right>
type_list<Left..., Right...> join_two(type_list<Left...>, type_list<Right...>);

template <class... Lists>
struct joiner {
  using type = type_list<>;
};
template <class First, class... Rest>
struct joiner<First, Rest...> {
  using type = decltype(join_two(First{}, typename joiner<Rest...>::type{}));
};

template <class... Lists>
using joined = typename joiner<Lists...>::type;

template <bool Keep, class Type>
using list_if = std::conditional_t<Keep, type_list<Type>, type_list<>>;

template <class First, class... Rest>
std::type_identity<First> first_in(type_list<First, Rest...>);

template <class List>
using front = typename decltype(first_in(List{}))::type;

template <class List, class Default>
using front_or = front<joined<List, type_list<Default>>>;

// The position of the first `Type`, or the list's size.
template <class Type, class... Types>
constexpr std::size_t index_in(type_list<Types...> /*list*/) noexcept {
  std::size_t index = 0;
  static_cast<void>(((std::is_same_v<Type, Types> || (++index, false)) || ...));
  return index;
}

template <class Type, class List>
inline constexpr bool contains = index_in<Type>(List{}) < List::size;

// Calls visit.operator()<Type>() for the type at `index`, through plain branches. Returns false if out of range.
template <class... Types, class Visit>
[[gnu::always_inline]] constexpr bool visit_at(type_list<Types...> /*list*/, std::size_t index, Visit&& visit) {
  return ((index-- == 0 && (visit.template operator()<Types>(), true)) || ...);
}

// Calls test.operator()<Type>() on each type until one returns true.
template <class... Types, class Test>
[[gnu::always_inline]] constexpr bool any_of(type_list<Types...> /*list*/, Test&& test) {
  return (test.template operator()<Types>() || ...);
}

}  // namespace detail
}  // namespace sennit
