// Descriptions of scattered memory: strided() and pieces(). A layout borrows its memory, and its shape has been
// checked.
#pragma once

#include <sennit/base/error.hpp>
#include <sennit/iov/cursor.hpp>
#include <sennit/iov/element.hpp>
#include <sennit/iov/grid.hpp>

#include <sys/uio.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

namespace sennit {

// What strided() returns. `Byte` is const if the memory is.
template <class Byte>
class basic_strided_layout {
 public:
  using layout_byte = Byte;

  basic_strided_layout() = default;
  explicit basic_strided_layout(const cursor& start) noexcept : start_(start) {}

  [[nodiscard]] std::size_t size_bytes() const noexcept { return start_.size(); }
  [[nodiscard]] cursor start() const noexcept { return start_; }

 private:
  cursor start_;
};

using strided_layout = basic_strided_layout<std::byte>;
using const_strided_layout = basic_strided_layout<const std::byte>;

// What pieces() returns. Each operation reads the list afresh, so its entries may change between operations.
class pieces_layout {
 public:
  using layout_byte = std::byte;

  pieces_layout() = default;
  [[gnu::noinline]] explicit pieces_layout(std::span<const iovec> list) : list_(list) {
    std::size_t bytes = 0;
    for (const iovec& entry : list) {
      const bool null = entry.iov_base == nullptr && entry.iov_len != 0;
      if (null || entry.iov_len > PTRDIFF_MAX - bytes) {
        detail::fail(errc::invalid_argument, {"pieces: entry ", &entry - list.data(), " has ", entry.iov_len, " bytes",
                                              null ? " at a null address" : ", which takes the total past 2^63"});
      }
      bytes += entry.iov_len;
    }
  }

  [[nodiscard]] std::size_t size_bytes() const noexcept {
    std::size_t bytes = 0;
    for (const iovec& entry : list_) bytes += entry.iov_len;
    return bytes;
  }
  [[nodiscard]] cursor start() const noexcept { return {list_.data(), list_.size(), size_bytes()}; }

 private:
  std::span<const iovec> list_;
};

namespace detail {

[[nodiscard, gnu::noinline]] inline cursor strided_cursor(const void* first, bool writable, std::size_t element_bytes,
                                                          const blocks& inner, const outer_dimensions& outer) {
  const grid shape = make_grid("strided", element_bytes, inner, outer);
  if (first == nullptr && shape.block != 0) fail(errc::invalid_argument, {"strided: the pointer is null"});
  for (const grid::axis& each : shape.axes) {
    if (!writable || each.count == 1 || each.stride >= shape.block) continue;
    fail(errc::invalid_argument,
         {"strided: blocks of ", shape.block / element_bytes, " elements overlap at a stride of ",
          each.stride / element_bytes,
          ". A stride runs from the start of one block to the start of the next. To send overlapping blocks, pass a "
          "pointer to const."});
  }
  return {const_cast<void*>(first), shape};
}

}  // namespace detail

// Blocks at regular distances, counted in elements, innermost dimension first:
// strided(&cube[0][0][x], {.count = ny, .block = 1, .stride = nx}, {.count = nz, .stride = nx * ny})
template <class Element>
[[nodiscard]] auto strided(Element* first, const blocks& inner, const dimension& second = {},
                           const dimension& third = {}, const dimension& fourth = {}, const dimension& fifth = {}) {
  using result = std::conditional_t<std::is_const_v<Element>, const_strided_layout, strided_layout>;
  constexpr bool plain = detail::plain_element<Element>;
  static_assert(plain,
                "sennit: strided() needs a pointer to trivially copyable elements that hold no address. "
                "To count in bytes, cast it to std::byte*.");
  if constexpr (plain) {
    return result(detail::strided_cursor(first, !std::is_const_v<Element>, sizeof(Element), inner,
                                         {second, third, fourth, fifth}));
  } else {
    return result();
  }
}

// The entries of a list, one after another. The list must outlive every operation that uses the layout.
template <class List>
[[nodiscard]] pieces_layout pieces(List&& list) {
  constexpr bool is_list = std::is_constructible_v<std::span<const iovec>, List&>;
  static_assert(is_list, "sennit: pieces() needs a contiguous range of iovec.");
  if constexpr (is_list) {
    static_assert(std::ranges::borrowed_range<List>,
                  "sennit: pieces() borrows its list, so a temporary list would dangle. Keep it in a variable.");
    return pieces_layout(list);
  } else {
    return {};
  }
}

}  // namespace sennit
