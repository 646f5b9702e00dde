// The bytes that one peer is owed and the kernel has not yet taken: a bundle of copied frames, then the pieces of at
// most one gathered frame. It does no I/O.
#pragma once

#include <sennit/transport/tcp/framing.hpp>
#include <sennit/wire/little_endian.hpp>

#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <new>
#include <span>

namespace sennit::detail {

class frame_writer {
 public:
  // Only a new connection uses all of it, to keep its first frames until they are welcomed.
  static constexpr std::size_t capacity = 128 * kib;

  [[nodiscard]] bool empty() const noexcept { return begin_ == end_ && pieces_.empty(); }
  [[nodiscard]] bool gathering() const noexcept { return !pieces_.empty(); }
  [[nodiscard]] std::size_t room() const noexcept { return capacity - end_; }
  [[nodiscard]] mutable_bytes bundle() const noexcept { return {buffer_.get() + begin_, end_ - begin_}; }

  // Appends a frame and returns where its bytes go. It needs room() for them and the prefix, and no gathering().
  [[nodiscard]] std::byte* append(std::size_t size) noexcept {
    std::byte* const frame = append_prefix(size);
    end_ += size;
    return frame;
  }

  // Appends a frame of `size` bytes that stay where they are. `slots` has one unused entry, then the frame's pieces.
  void append_pieces(std::span<iovec> slots, std::size_t size) noexcept {
    pieces_ = slots.subspan(1);
    if (!first_long_piece_needs_padding()) return static_cast<void>(append_prefix(size));
    std::memset(append_prefix(size | tcp_framing::padded), 0, tcp_framing::padding_bytes);
    end_ += tcp_framing::padding_bytes;
  }

  // All that is owed while gathering(). The slot before the first piece is always free for the bundle.
  [[nodiscard]] std::span<iovec> entries() noexcept {
    if (begin_ == end_) return pieces_;
    iovec* const first = pieces_.data() - 1;
    *first = {bundle().data(), bundle().size()};
    return {first, pieces_.size() + 1};
  }

  // The kernel took that many bytes.
  void sent(std::size_t bytes) noexcept {
    const std::size_t bundled = std::min(bytes, end_ - begin_);
    begin_ += bundled;
    bytes -= bundled;
    if (begin_ != end_) return;
    begin_ = end_ = 0;
    for (; !pieces_.empty(); pieces_ = pieces_.subspan(1)) {
      iovec& piece = pieces_.front();
      if (bytes < piece.iov_len) {
        piece = {static_cast<std::byte*>(piece.iov_base) + bytes, piece.iov_len - bytes};
        return;
      }
      bytes -= piece.iov_len;
    }
    copy_.reset();
  }

  // Replaces the pieces by a copy of its own. False if there is no memory.
  [[nodiscard, gnu::cold]] bool copy_pieces() noexcept {
    std::size_t size = 0;
    for (const iovec& piece : pieces_) size += piece.iov_len;
    copy_.reset(new (std::nothrow) std::byte[size]);
    if (!copy_) return false;
    std::byte* next = copy_.get();
    for (const iovec& piece : pieces_) next = std::copy_n(static_cast<std::byte*>(piece.iov_base), piece.iov_len, next);
    copy_slots_[1] = {copy_.get(), size};
    pieces_ = std::span(copy_slots_).subspan(1);
    return true;
  }

  void clear() noexcept {
    begin_ = end_ = 0;
    pieces_ = {};
  }

 private:
  [[nodiscard]] bool first_long_piece_needs_padding() const noexcept {
    std::size_t offset = end_ - begin_ + tcp_framing::prefix_bytes;
    for (const iovec& piece : pieces_) {
      if (piece.iov_len >= 4 * kib) return tcp_framing::needs_padding(piece.iov_base, offset);
      offset += piece.iov_len;
    }
    return false;
  }

  std::byte* append_prefix(std::size_t size) noexcept {
    store_little(&buffer_[end_], static_cast<std::uint32_t>(size));
    end_ += tcp_framing::prefix_bytes;
    return buffer_.get() + end_;
  }

  std::unique_ptr<std::byte[]> buffer_ = std::make_unique_for_overwrite<std::byte[]>(capacity);
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::span<iovec> pieces_;
  std::unique_ptr<std::byte[]> copy_;
  std::array<iovec, 2> copy_slots_{};
};

}  // namespace sennit::detail
