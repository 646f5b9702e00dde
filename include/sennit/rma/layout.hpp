// Where a one-sided access goes in the other rank's memory. That memory has no address here, so these count offsets.
#pragma once

#include <sennit/base/error.hpp>
#include <sennit/iov/grid.hpp>

#include <algorithm>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

namespace sennit {
namespace detail {
class far_walk;
}

struct remote_target {
  int to = INT_MIN;  // a window needs it; a remote_region has only one owner
  detail::quantity byte_offset = 0;
};

struct remote_source {
  int from = INT_MIN;
  detail::quantity byte_offset = 0;
};

// An aligned 64-bit counter in the same window or region, which grows once a put's data has landed.
struct remote_signal {
  detail::quantity byte_offset = 0;
  std::int64_t add = 1;
};

struct remote_extent {
  detail::quantity byte_offset = 0;
  detail::quantity bytes = 0;
};

// Scattered memory at the far side, counted from the access's byte_offset. The default is one run as long as the data.
// A list is borrowed, and must stay as it is until the access completes.
class remote_layout {
 public:
  remote_layout() noexcept : list_{} {}

  // Like strided(), in elements.
  template <class Element>
  [[nodiscard]] static remote_layout strided(const blocks& inner, const dimension& second = {},
                                             const dimension& third = {}, const dimension& fourth = {},
                                             const dimension& fifth = {}) {
    remote_layout made;
    made.kind_ = kind::strided;
    made.grid_ = detail::make_grid("remote_layout::strided", sizeof(Element), inner, {second, third, fourth, fifth});
    made.bytes_ = made.grid_.bytes();
    made.reach_ = made.grid_.reach();
    return made;
  }

  template <std::ranges::borrowed_range List>
    requires std::is_constructible_v<std::span<const remote_extent>, List&>
  [[nodiscard]] static remote_layout pieces(List&& list) {
    return {kind::pieces, {std::ranges::data(list), std::ranges::size(list), 0, false, 0}};
  }

  // Page `n` starts `n * page_bytes` in.
  template <std::ranges::contiguous_range List, class Number = std::ranges::range_value_t<List>>
    requires(std::ranges::borrowed_range<List> && std::is_integral_v<Number> && sizeof(Number) >= 4)
  [[nodiscard]] static remote_layout pages(List&& numbers, detail::quantity page_bytes) {
    return {
        kind::pages,
        {std::ranges::data(numbers), std::ranges::size(numbers), sizeof(Number), std::is_signed_v<Number>, page_bytes}};
  }

 private:
  friend detail::far_walk;

  enum class kind : std::uint8_t { run, strided, pieces, pages };
  struct entries {
    const void* first;
    std::size_t count;
    std::size_t number_bytes;
    bool is_signed;
    std::size_t page_bytes;
  };

  [[gnu::noinline]] remote_layout(kind shape, const entries& list) : kind_(shape), list_(list) {
    for (std::size_t index = 0; index < list.count; ++index) {
      const remote_extent each = entry(index);
      if (each.byte_offset > PTRDIFF_MAX ||
          each.bytes > PTRDIFF_MAX - std::max<std::size_t>(each.byte_offset, bytes_)) {
        detail::fail(errc::invalid_argument, {"remote_layout: entry ", index, " is negative or reaches past 2^63"});
      }
      bytes_ += each.bytes;
      if (each.bytes != 0) reach_ = std::max(reach_, each.byte_offset + each.bytes);
    }
  }

  [[nodiscard]] remote_extent entry(std::size_t index) const noexcept {
    if (kind_ == kind::strided) return {grid_.offset_of(index), grid_.block};
    if (kind_ == kind::pieces) return static_cast<const remote_extent*>(list_.first)[index];
    std::uint64_t number = 0;
    const std::byte* const at = static_cast<const std::byte*>(list_.first) + index * list_.number_bytes;
    if (list_.number_bytes == 8) {
      __builtin_memcpy(&number, at, 8);
    } else {
      std::int32_t narrow = 0;
      __builtin_memcpy(&narrow, at, 4);
      number = list_.is_signed ? static_cast<std::uint64_t>(std::int64_t{narrow}) : static_cast<std::uint32_t>(narrow);
    }
    std::size_t offset = 0;
    return {__builtin_mul_overflow(number, list_.page_bytes, &offset) ? SIZE_MAX : offset, list_.page_bytes};
  }

  kind kind_ = kind::run;
  std::size_t bytes_ = 0;
  std::size_t reach_ = 0;  // from byte_offset to just past the last byte
  union {
    detail::grid grid_;
    entries list_;
  };
};

namespace detail {

// A position in a remote layout. Entries that touch make one run, and the run is empty only at the end.
class far_walk {
 public:
  far_walk() = default;
  // `bytes` is the length of a plain run; other layouts know their own.
  far_walk(const remote_layout& shape, std::size_t base, std::size_t bytes) noexcept
      : shape_(shape), base_(base), offset_(base) {
    if (shape.kind_ == remote_layout::kind::run) shape_.bytes_ = shape_.reach_ = run_ = bytes;
    unread_ = shape_.bytes_ - run_;
    if (run_ == 0) load();
  }

  [[nodiscard]] std::size_t size() const noexcept { return shape_.bytes_; }
  [[nodiscard]] std::size_t base() const noexcept { return base_; }
  [[nodiscard]] std::size_t reach() const noexcept { return shape_.reach_; }
  // Null unless the layout is strided.
  [[nodiscard]] const grid* regular() const noexcept {
    return shape_.kind_ == remote_layout::kind::strided ? &shape_.grid_ : nullptr;
  }

  [[nodiscard]] std::size_t offset() const noexcept { return offset_; }
  [[nodiscard]] std::size_t run() const noexcept { return run_; }

  // `bytes` is at most run().
  void advance(std::size_t bytes) noexcept {
    offset_ += bytes;
    run_ -= bytes;
    if (run_ == 0) load();
  }

 private:
  void load() noexcept {
    for (; unread_ != 0; ++next_) {
      const remote_extent each = shape_.entry(next_);
      if (run_ == 0) offset_ = base_ + each.byte_offset;
      if (each.bytes != 0 && base_ + each.byte_offset != offset_ + run_) return;
      run_ += each.bytes;
      unread_ -= each.bytes;
    }
  }

  remote_layout shape_;
  std::size_t base_ = 0;
  std::size_t offset_ = 0;
  std::size_t run_ = 0;
  std::size_t unread_ = 0;  // in the entries from next_ on
  std::size_t next_ = 0;
};

}  // namespace detail
}  // namespace sennit
