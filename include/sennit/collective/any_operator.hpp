// An operator whose elements are known only at run time, as in a binding to another language.
#pragma once

#include <sennit/collective/combine.hpp>
#include <sennit/collective/narrowing.hpp>

#include <cstddef>

namespace sennit {

// A reduction that takes one sees its data as bytes, which must be whole elements.
struct any_operator {
  // It borrows `op`, and is as fast as passing that.
  template <class Element, class Op>
  [[nodiscard]] static constexpr any_operator of(Op& op) noexcept {
    static_cast<void>(detail::collective::check_operator<Op, Element>());
    return {&detail::collective::combine_elements<Element, Op>, __builtin_addressof(op), sizeof(Element)};
  }

  // Combines `bytes` of each operand, in whole elements at any alignment. `out` may be either operand. It may run while
  // a transport is being polled, so it must not call the communicator.
  void (*combine)(void* state, const std::byte* left, const std::byte* right, std::byte* out, std::size_t bytes);
  void* state;
  std::size_t element_bytes;
};

}  // namespace sennit
