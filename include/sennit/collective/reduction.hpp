// A user's operator with its type erased: one indirect call for a whole run of elements. The algorithms always put the
// lower ranks' values on the left, so it has to be associative, but need not commute.
#pragma once

#include <sennit/collective/call.hpp>
#include <sennit/iov/data.hpp>

#include <array>
#include <cstddef>
#include <cstring>
#include <type_traits>

namespace sennit::detail::collective {

struct reduction {
  void (*combine)(void* op, const void* left, const void* right, void* out, std::size_t bytes);
  void* op;
  std::size_t element_bytes;
  std::size_t alignment;

  // `out` may be `left` or `right`.
  void apply(call& current, bytes_view left, bytes_view right, mutable_bytes out) const {
    if (current.spoiled()) return;
    try {
      combine(op, left.data(), right.data(), out.data(), out.size());
    } catch (...) {
      current.spoil_with_current_exception();
    }
  }

  // The most bytes up to `limit` that are whole elements, but at least one element.
  [[nodiscard]] std::size_t whole_elements(std::size_t limit) const noexcept {
    return limit > element_bytes ? limit - limit % element_bytes : element_bytes;
  }
};

template <class T, class Op>
void combine_elements(void* erased, const void* left_bytes, const void* right_bytes, void* out_bytes,
                      std::size_t bytes) {
  Op& op = *static_cast<Op*>(erased);
  const T* left = static_cast<const T*>(left_bytes);
  const T* right = static_cast<const T*>(right_bytes);
  T* out = static_cast<T*>(out_bytes);
  std::size_t count = bytes / sizeof(T);
  if constexpr (std::is_arithmetic_v<T> && sizeof(T) <= 8) {
    // A block is read before any of it is written, so it is vectorised at -O2 although `out` overlaps an input.
    constexpr std::size_t block = sizeof(T) < 4 ? 16 : 8;
    for (; count >= block; count -= block, left += block, right += block, out += block) {
      std::array<T, block> results;  // NOLINT(*-member-init): written before it is read
#pragma GCC unroll 16
      for (std::size_t at = 0; at < block; ++at) results[at] = static_cast<T>(op(left[at], right[at]));
#pragma GCC unroll 16
      for (std::size_t at = 0; at < block; ++at) out[at] = results[at];
    }
  }
  for (std::size_t at = 0; at < count; ++at) {
    const auto result = static_cast<T>(op(left[at], right[at]));
    std::memcpy(static_cast<void*>(out + at), static_cast<const void*>(__builtin_addressof(result)), sizeof(T));
  }
}

// A range is reduced element by element, and any other object as a whole.
template <class Data>
struct operand {
  using type = std::remove_reference_t<Data>;
};
template <class Data>
  requires contiguous_range<Data&>
struct operand<Data> {
  using type = element_of<Data&>;
};

template <class Op, class T>
concept operator_on = requires(Op& op, const T& value) { static_cast<T>(op(value, value)); };

template <class Data, class Op>
constexpr bool check_reducible() noexcept {
  if constexpr (check_receivable<Data>()) {
    constexpr bool fits = layout<Data> || operator_on<Op, typename operand<Data>::type>;
    static_assert(!layout<Data>, "sennit: a reduction needs a contiguous range or one object, not a layout.");
    static_assert(fits, "sennit: the operator must take two const elements of the data and return one.");
    return !layout<Data> && fits;
  }
  return false;
}

// It borrows `op`.
template <class Data, class Op>
[[nodiscard]] reduction reduction_of(Op& op) noexcept {
  using element = typename operand<Data>::type;
  return {&combine_elements<element, Op>, __builtin_addressof(op), sizeof(element), alignof(element)};
}

}  // namespace sennit::detail::collective
