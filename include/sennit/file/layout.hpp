// A regular pattern of places in a file, which stands for a list of extents that is never built.
#pragma once

#include <sennit/base/error.hpp>
#include <sennit/file/extent.hpp>
#include <sennit/iov/grid.hpp>

#include <cstddef>
#include <cstdint>

namespace sennit {

class file_layout {
 public:
  // One run of bytes.
  file_layout(std::uint64_t byte_offset, std::size_t bytes)
      : file_layout(byte_offset, detail::make_grid("file_layout", 1, {.block = bytes}, {})) {}

  file_layout(std::uint64_t byte_offset, const detail::grid& shape) : offset_(byte_offset), shape_(shape) {
    if (byte_offset <= detail::max_file_offset - shape.reach()) return;
    detail::fail(errc::invalid_argument, {"file_layout: ", shape.reach(), " bytes at offset ", byte_offset,
                                          " end past 2^63. Is the offset negative?"});
  }

  [[nodiscard]] std::uint64_t byte_offset() const noexcept { return offset_; }
  [[nodiscard]] std::size_t size_bytes() const noexcept { return shape_.bytes(); }
  [[nodiscard]] const detail::grid& shape() const noexcept { return shape_; }

 private:
  std::uint64_t offset_;
  detail::grid shape_;
};

// Like strided(), from a byte of the file instead of a pointer. The shape counts elements.
template <class Element>
[[nodiscard]] file_layout file_strided(std::uint64_t byte_offset, const blocks& inner, const dimension& second = {},
                                       const dimension& third = {}, const dimension& fourth = {},
                                       const dimension& fifth = {}) {
  return {byte_offset, detail::make_grid("file_strided", sizeof(Element), inner, {second, third, fourth, fifth})};
}

namespace detail {

struct file_run {
  std::uint64_t offset = 0;
  std::size_t bytes = 0;
};

// The blocks of a file layout in its own order, with those that touch joined.
class file_runs {
 public:
  explicit file_runs(const file_layout& layout) noexcept
      : layout_(layout),
        blocks_(layout.shape().block == 0 ? 0 : layout.size_bytes() / layout.shape().block),
        row_left_(layout.shape().axes[0].count),
        offset_(layout.byte_offset()) {}

  // Empty at the end.
  file_run next() noexcept {
    const grid& shape = layout_.shape();
    file_run run{offset_, 0};
    while (index_ != blocks_ && offset_ == run.offset + run.bytes) {
      run.bytes += shape.block;
      offset_ += shape.axes[0].stride;
      if (++index_ != blocks_ && --row_left_ == 0) {
        row_left_ = shape.axes[0].count;
        offset_ = layout_.byte_offset() + shape.offset_of(index_);
      }
    }
    return run;
  }

 private:
  file_layout layout_;
  std::size_t blocks_;
  std::size_t index_ = 0;
  std::size_t row_left_;  // with the block at index_
  std::uint64_t offset_;  // of the block at index_
};

}  // namespace detail
}  // namespace sennit
