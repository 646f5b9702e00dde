// A position in a user's data, whatever its layout, seen as one sequence of bytes. It borrows the memory.
// position() <= size(), and unless they are equal the position lies inside a piece that is not empty.
// Memory on a device has no pieces, and is reached only through read() and write().
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/iov/copy.hpp>
#include <sennit/iov/copy_blocks.hpp>
#include <sennit/iov/device_hooks.hpp>
#include <sennit/iov/grid.hpp>

#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

namespace sennit {

class cursor {
 public:
  cursor() noexcept : cursor(nullptr, 0) {}
  cursor(void* base, std::size_t bytes) noexcept : base_(static_cast<std::byte*>(base)), size_(bytes), unused_() {}
  cursor(void* base, const detail::grid& shape) noexcept;
  // The lengths in `list` add up to `bytes`. The list is borrowed.
  cursor(const iovec* list, std::size_t count, std::size_t bytes) noexcept;
  cursor(mutable_bytes memory, const detail::device_calls& calls, int device) noexcept
      : base_(memory.data()),
        size_(memory.size()),
        kind_(kind::device),
        walk_{nullptr, 0, {.device = {&calls, nullptr, nullptr, device, false}}} {}

  // Like assigning cursor(base, bytes), but stores four words only.
  void reset(void* base, std::size_t bytes) noexcept {
    base_ = static_cast<std::byte*>(base);
    size_ = bytes;
    position_ = 0;
    kind_ = kind::contiguous;
  }

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] std::size_t position() const noexcept { return position_; }
  [[nodiscard]] std::size_t remaining() const noexcept { return size_ - position_; }
  [[nodiscard]] bool contiguous() const noexcept { return kind_ == kind::contiguous; }
  // The byte at position 0, if contiguous or on a device.
  [[nodiscard]] std::byte* base() const noexcept { return base_; }

  // Null unless strided.
  [[nodiscard]] const detail::grid* shape() const noexcept {
    return kind_ == kind::strided ? &walk_.strided.shape : nullptr;
  }

  [[nodiscard]] bool on_device() const noexcept { return kind_ == kind::device; }
  // Needs on_device().
  [[nodiscard]] detail::device_place& device() noexcept { return walk_.device; }
  // Whether a copy to or from the device has failed, so that bytes are missing.
  [[nodiscard]] bool failed() const noexcept { return on_device() && walk_.device.failed; }

  // The contiguous run at the position. It is empty only at the end, or on a device.
  [[nodiscard]] mutable_bytes piece() const noexcept {
    if (contiguous()) return {base_ + position_, remaining()};
    return {walk_.at, walk_.left};
  }

  // How many of the next `max` bytes come before the first piece of `threshold` bytes or more.
  [[nodiscard]] std::size_t bytes_in_short_pieces(std::size_t threshold, std::size_t max) const noexcept;

  // `position` is at most size(). A list of pieces is walked from where it is; the other layouts jump.
  void seek(std::size_t position) noexcept {
    if (contiguous()) {
      position_ = position;
    } else if (position != position_) {
      seek_scattered(position);
    }
  }

  // `bytes` is at most remaining(), and may cross pieces.
  void advance(std::size_t bytes) noexcept { seek(position_ + bytes); }

  // Both copy min(max, remaining()) bytes, advance, and return that number.
  std::size_t read(std::byte* out, std::size_t max) noexcept {
    const std::size_t bytes = std::min(max, remaining());
    if (!contiguous()) return copy_scattered(out, bytes, direction::gather);
    const std::byte* from = base_ + position_;
    position_ += bytes;
    detail::copy_small(out, from, bytes, detail::copy_kind::outbound);
    return bytes;
  }
  std::size_t write(const std::byte* in, std::size_t max) noexcept {
    const std::size_t bytes = std::min(max, remaining());
    if (!contiguous()) return copy_scattered(const_cast<std::byte*>(in), bytes, direction::scatter);
    std::byte* to = base_ + position_;
    position_ += bytes;
    detail::copy_small(to, in, bytes);
    return bytes;
  }

 private:
  enum class kind : std::uint8_t { contiguous, strided, pieces, device };
  enum class direction : bool { gather, scatter };

  struct nothing {};
  struct strided_place {
    std::size_t blocks_left;  // in this row, after this block
    std::size_t rows_left;    // along the second axis, after this row
    detail::grid shape;
  };
  struct scattered_place {
    std::byte* at;
    std::size_t left;  // in this piece
    union {
      strided_place strided;
      detail::device_place device;
      const iovec* entry;  // holds `at`; at the end, any entry whose end is the end of the data
    };
  };

  void seek_scattered(std::size_t position) noexcept;
  void locate_in_grid() noexcept;
  void skip_blocks(std::size_t count) noexcept;
  std::size_t copy_scattered(std::byte* flat, std::size_t bytes, direction way) noexcept;
  void copy_strided(std::byte* flat, std::size_t bytes, direction way) noexcept;
  void copy_pieces(std::byte* flat, std::size_t bytes, direction way) noexcept;

  std::byte* base_;
  std::size_t size_;
  std::size_t position_ = 0;
  kind kind_ = kind::contiguous;
  union {
    nothing unused_;
    scattered_place walk_;  // unless contiguous
  };
};

[[gnu::noinline]] inline cursor::cursor(void* base, const detail::grid& shape) noexcept : cursor(base, shape.bytes()) {
  if (shape.dense()) return;
  kind_ = kind::strided;
  walk_ = {base_, shape.block, {.strided = {shape.axes[0].count - 1, shape.axes[1].count - 1, shape}}};
}

[[gnu::noinline]] inline cursor::cursor(const iovec* list, std::size_t count, std::size_t bytes) noexcept : cursor() {
  if (count == 0 || bytes == 0) return;
  while (list->iov_len == 0) ++list;
  reset(list->iov_base, bytes);
  if (list->iov_len == bytes) return;
  kind_ = kind::pieces;
  walk_ = {base_, list->iov_len, {.entry = list}};
}

inline std::size_t cursor::bytes_in_short_pieces(std::size_t threshold, std::size_t max) const noexcept {
  max = std::min(max, remaining());
  std::size_t bytes = piece().size();
  if (bytes >= threshold) return 0;
  if (kind_ == kind::strided && walk_.strided.shape.block < threshold) return max;
  if (kind_ == kind::pieces) {
    for (const iovec* next = walk_.entry + 1; bytes < max && next->iov_len < threshold; ++next) bytes += next->iov_len;
  }
  return std::min(bytes, max);
}

[[gnu::noinline]] inline void cursor::locate_in_grid() noexcept {
  walk_.left = 0;
  if (position_ == size_) return;
  const detail::grid& shape = walk_.strided.shape;
  const std::size_t index = position_ / shape.block;
  const std::size_t within = position_ % shape.block;
  walk_.at = base_ + shape.offset_of(index) + within;
  walk_.left = shape.block - within;
  walk_.strided.blocks_left = shape.axes[0].count - 1 - index % shape.axes[0].count;
  walk_.strided.rows_left = shape.axes[1].count - 1 - index / shape.axes[0].count % shape.axes[1].count;
}

// Moves to the start of the block `count` further on, at most the first of the next row. position_ is there already.
inline void cursor::skip_blocks(std::size_t count) noexcept {
  strided_place& place = walk_.strided;
  const detail::grid::axis& row = place.shape.axes[0];
  std::byte* block = walk_.at + walk_.left - place.shape.block;
  walk_.left = place.shape.block;
  if (count <= place.blocks_left) {
    walk_.at = block + count * row.stride;
    place.blocks_left -= count;
  } else if (place.rows_left != 0) {
    walk_.at = block - (row.count - 1 - place.blocks_left) * row.stride + place.shape.axes[1].stride;
    place.blocks_left = row.count - 1;
    --place.rows_left;
  } else {
    locate_in_grid();
  }
}

[[gnu::noinline]] inline void cursor::seek_scattered(std::size_t position) noexcept {
  const std::size_t before = position_;
  position_ = position;
  if (on_device()) return;
  if (kind_ == kind::strided) {
    return walk_.left != 0 && position == before + walk_.left ? skip_blocks(1) : locate_in_grid();
  }
  const iovec* entry = walk_.entry;
  std::size_t end = before + walk_.left;  // of the entry
  for (; end - entry->iov_len > position; --entry) end -= entry->iov_len;
  while (end <= position && end < size_) end += (++entry)->iov_len;
  walk_.entry = entry;
  walk_.left = end - position;
  walk_.at = static_cast<std::byte*>(entry->iov_base) + (entry->iov_len - walk_.left);
}

inline void cursor::copy_strided(std::byte* flat, std::size_t bytes, direction way) noexcept {
  const std::size_t block = walk_.strided.shape.block;
  const std::size_t stride = walk_.strided.shape.axes[0].stride;
  while (bytes != 0) {
    // Whole blocks as far as the row goes, or else a part of one.
    const std::size_t length = std::min(walk_.left, bytes);
    std::size_t count = length == block ? walk_.strided.blocks_left + 1 : 1;
    if (count * length > bytes) count = bytes / length;
    detail::copy_blocks(way == direction::gather ? detail::block_rows{flat, length, walk_.at, stride, count}
                                                 : detail::block_rows{walk_.at, stride, flat, length, count},
                        length);
    flat += count * length;
    bytes -= count * length;
    position_ += count * length;
    if (length == walk_.left) {
      skip_blocks(count);
    } else {
      walk_.at += length;
      walk_.left -= length;
    }
  }
}

inline void cursor::copy_pieces(std::byte* flat, std::size_t bytes, direction way) noexcept {
  const bool gather = way == direction::gather;
  const iovec* entry = walk_.entry;
  std::byte* at = walk_.at;
  std::size_t left = walk_.left;
  position_ += bytes;
  for (;;) {
    const std::size_t length = std::min(left, bytes);
    detail::copy_small(gather ? flat : at, gather ? at : flat, length,
                       gather ? detail::copy_kind::outbound : detail::copy_kind::any);
    if (length == bytes) break;
    flat += length;
    bytes -= length;
    at = static_cast<std::byte*>((++entry)->iov_base);
    left = entry->iov_len;
  }
  walk_.entry = entry;
  walk_.at = at + bytes;
  walk_.left = left - bytes;
  if (left == bytes) seek_scattered(position_);  // on to a piece that is not empty
}

[[gnu::noinline]] inline std::size_t cursor::copy_scattered(std::byte* flat, std::size_t bytes,
                                                            direction way) noexcept {
  if (kind_ == kind::strided) {
    copy_strided(flat, bytes, way);
  } else if (kind_ == kind::pieces) {
    copy_pieces(flat, bytes, way);
  } else if (bytes != 0) {
    walk_.device.calls->copy(walk_.device, {base_, size_}, position_, {flat, bytes}, way == direction::gather);
    position_ += bytes;
  }
  return bytes;
}

namespace detail {

// Copies as much as both cursors and `max` allow, advances both, and returns the number of bytes.
[[gnu::noinline]] inline std::size_t copy(cursor& from, cursor& to, std::size_t max) noexcept {
  constexpr std::size_t long_piece = 512;
  const std::size_t bytes = std::min(max, std::min(from.remaining(), to.remaining()));
  std::array<std::byte, 4 * kib> stage;  // NOLINT(*-member-init): written before it is read
  for (std::size_t left = bytes, step = 0; left != 0; left -= step) {
    // The side with the longer piece lends it. Two runs of short pieces meet in the stage, where both copy in bulk.
    const bool lend_source = from.piece().size() >= to.piece().size();
    const mutable_bytes lent = lend_source ? from.piece() : to.piece();
    const bool staged = lent.size() < std::min(left, long_piece);
    std::byte* flat = staged ? stage.data() : lent.data();
    step = std::min(left, staged ? stage.size() : lent.size());
    if (staged || !lend_source)
      from.read(flat, step);
    else
      from.advance(step);
    if (staged || lend_source)
      to.write(flat, step);
    else
      to.advance(step);
  }
  return bytes;
}

}  // namespace detail
}  // namespace sennit
