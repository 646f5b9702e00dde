// One vectored transfer under construction: a list of pieces, some copied into bounce space and some left in place.
// Its owner lends the storage and sets the budgets; an aggregation policy fills it.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/iov/cursor.hpp>

#include <sys/uio.h>

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>

namespace sennit {

class batch {
 public:
  // Tells whether memory can be used where it lies. A device may need it registered.
  using pass_test = bool (*)(void* owner, bytes_view piece) noexcept;

  batch(std::span<iovec> entries, mutable_bytes bounce, std::size_t max_bytes, pass_test test = nullptr,
        void* owner = nullptr) noexcept
      : entries_(entries), bounce_(bounce), room_(max_bytes), test_(test), owner_(owner) {}

  [[nodiscard]] std::span<iovec> entries() const noexcept { return entries_.first(count_); }
  [[nodiscard]] std::size_t bytes() const noexcept { return bytes_; }
  [[nodiscard]] std::size_t bounced_bytes() const noexcept { return bounced_; }

  // What the byte budget still allows.
  [[nodiscard]] std::size_t room() const noexcept { return room_; }
  // Allows at most `bytes` more.
  void limit(std::size_t bytes) noexcept { room_ = std::min(room_, bytes); }

  // The most that bounce() may take now.
  [[nodiscard]] std::size_t bounce_room() const noexcept {
    return bouncing_ || count_ < entries_.size() ? std::min(room_, bounce_.size() - bounced_) : 0;
  }

  // Appends `bytes` of bounce space, from 1 to bounce_room(), and returns it. Neighbours share one entry.
  std::byte* bounce(std::size_t bytes) noexcept {
    std::byte* space = bounce_.data() + bounced_;
    if (!bouncing_) entries_[count_++] = {space, 0};
    bouncing_ = true;
    entries_[count_ - 1].iov_len += bytes;
    bounced_ += bytes;
    take(bytes);
    return space;
  }

  // Appends the next `bytes` of `data` as bounce space, and advances it. An inbound batch only reserves the space.
  void bounce_from(cursor& data, std::size_t bytes) noexcept {
    std::byte* space = bounce(bytes);
    if (inbound_) return data.advance(bytes);
    data.read(space, bytes);
  }

  // The entries are going to be filled, not sent.
  void set_inbound() noexcept { inbound_ = true; }

  [[nodiscard]] std::size_t free_entries() const noexcept { return entries_.size() - count_; }
  [[nodiscard]] bool may_pass(bytes_view piece) const noexcept { return test_ == nullptr || test_(owner_, piece); }

  // Appends a piece where it lies. It needs a free entry, room() and may_pass().
  void pass(mutable_bytes piece) noexcept {
    entries_[count_++] = {piece.data(), piece.size()};
    bouncing_ = false;
    take(piece.size());
  }

  // For a transport that has put a header of its own here: build() sees a batch with no bytes yet.
  template <class Build>
  void nest(Build&& build) {
    const std::size_t before = std::exchange(bytes_, 0);
    build(*this);
    bytes_ += before;
  }

 private:
  void take(std::size_t bytes) noexcept {
    bytes_ += bytes;
    room_ -= bytes;
  }

  std::span<iovec> entries_;
  mutable_bytes bounce_;
  std::size_t room_;
  pass_test test_;
  void* owner_;
  std::size_t count_ = 0;
  std::size_t bytes_ = 0;
  std::size_t bounced_ = 0;
  bool bouncing_ = false;  // the last entry is bounce space
  bool inbound_ = false;
};

}  // namespace sennit
