// Equal blocks at regular distances in several dimensions, counted in bytes. Memory and files share it.
// A grid is always in its simplest form: no dimension could be merged into the block or into its neighbour.
#pragma once

#include <sennit/base/error.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>

namespace sennit {
namespace detail {

// A count of any integer type, so that braces take an int without narrowing. A negative one is refused later.
class quantity {
 public:
  // NOLINTBEGIN(google-explicit-constructor): the conversions are the point.
  template <std::integral Number>
  constexpr quantity(Number number) noexcept : value_(static_cast<std::size_t>(number)) {}
  constexpr operator std::size_t() const noexcept { return value_; }
  // NOLINTEND(google-explicit-constructor)

 private:
  std::size_t value_;
};

}  // namespace detail

// `count` blocks of `block` elements, whose starts are `stride` elements apart.
struct blocks {
  detail::quantity count = 1;
  detail::quantity block = 1;
  detail::quantity stride = 0;
};

// `count` copies of all the dimensions before it, whose starts are `stride` elements apart.
struct dimension {
  detail::quantity count = 1;
  detail::quantity stride = 0;
};

namespace detail {

struct grid {
  static constexpr std::size_t max_axes = 5;
  struct axis {
    std::size_t count;
    std::size_t stride;
  };

  std::size_t block;
  std::array<axis, max_axes> axes;  // innermost first; the unused ones have a count of 1

  [[nodiscard]] bool dense() const noexcept { return axes[0].count == 1; }

  [[nodiscard]] std::size_t bytes() const noexcept {
    std::size_t total = block;
    for (const axis& each : axes) total *= each.count;
    return total;
  }

  // From the first byte to just past the last.
  [[nodiscard]] std::size_t reach() const noexcept {
    std::size_t total = block;
    for (const axis& each : axes) total += (each.count - 1) * each.stride;
    return total;
  }

  // Where a block starts. `index` is less than the number of blocks.
  [[nodiscard]] std::size_t offset_of(std::size_t index) const noexcept {
    std::size_t offset = 0;
    for (const axis* each = axes.data(); index != 0; ++each) {
      offset += index % each->count * each->stride;
      index /= each->count;
    }
    return offset;
  }
};

using outer_dimensions = std::array<dimension, grid::max_axes - 1>;

// left * right + extra, which must be a distance that a pointer or a file offset can cover.
[[nodiscard]] inline std::size_t checked_distance(const char* call, std::size_t left, std::size_t right,
                                                  std::size_t extra = 0) {
  std::size_t result = 0;
  if (__builtin_mul_overflow(left, right, &result) || __builtin_add_overflow(result, extra, &result) ||
      result > PTRDIFF_MAX) {
    fail(errc::invalid_argument, {call, ": the layout covers more than 2^63 bytes. Its numbers count elements."});
  }
  return result;
}

inline void check_not_negative(const char* call, const char* field, std::size_t value) {
  if (value <= PTRDIFF_MAX) return;
  fail(errc::invalid_argument, {call, ": .", field, " is negative (", static_cast<std::ptrdiff_t>(value), ")"});
}

// Checks a user's shape and simplifies it. `call` opens the messages.
[[nodiscard, gnu::noinline]] inline grid make_grid(const char* call, std::size_t element_bytes, const blocks& inner,
                                                   const outer_dimensions& outer) {
  const std::array<dimension, grid::max_axes> given{
      {{inner.count, inner.stride}, outer[0], outer[1], outer[2], outer[3]}};
  grid shape{0, {{{1, 0}, {1, 0}, {1, 0}, {1, 0}, {1, 0}}}};
  check_not_negative(call, "block", inner.block);
  bool empty = inner.block == 0;
  for (const dimension& each : given) {
    check_not_negative(call, "count", each.count);
    check_not_negative(call, "stride", each.stride);
    empty = empty || each.count == 0;
  }
  if (empty) return shape;

  shape.block = checked_distance(call, inner.block, element_bytes);
  std::size_t bytes = shape.block;
  std::size_t reach = shape.block;
  grid::axis* last = nullptr;
  for (const dimension& each : given) {
    if (each.count == 1) continue;
    const std::size_t stride = checked_distance(call, each.stride, element_bytes);
    bytes = checked_distance(call, bytes, each.count);
    reach = checked_distance(call, each.count - 1, stride, reach);
    if (last == nullptr && stride == shape.block) {
      shape.block = bytes;
    } else if (last != nullptr && stride == last->count * last->stride) {
      last->count *= each.count;
    } else {
      last = last == nullptr ? shape.axes.data() : last + 1;
      *last = {each.count, stride};
    }
  }
  return shape;
}

}  // namespace detail
}  // namespace sennit
