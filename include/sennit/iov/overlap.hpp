// Whether the input and the output of one call share memory, and the copy that makes them safe if they do.
#pragma once

#include <sennit/base/block_pool.hpp>
#include <sennit/iov/cursor.hpp>

#include <algorithm>
#include <cstdint>
#include <numeric>

namespace sennit::detail {

[[nodiscard, gnu::always_inline]] inline std::uintptr_t address_of(const void* place) noexcept {
  return reinterpret_cast<std::uintptr_t>(place);
}

[[nodiscard, gnu::always_inline]] inline bool overlap(bytes_view one, bytes_view other) noexcept {
  return address_of(one.data()) < address_of(other.data()) + other.size() &&
         address_of(other.data()) < address_of(one.data()) + one.size() && !one.empty() && !other.empty();
}

// They overlap, and are not in place.
[[nodiscard, gnu::always_inline]] inline bool shifted(bytes_view one, bytes_view other) noexcept {
  return one.data() != other.data() && overlap(one, other);
}

// What is cheap to know of the addresses in a layout.
struct footprint {
  explicit footprint(cursor data) noexcept : hull(data.base(), data.size()), block(data.size()) {
    if (data.contiguous() || data.on_device()) return;
    if (const grid* const shape = data.shape()) {
      hull = {data.base(), shape->reach()};
      block = shape->block;
      for (const grid::axis& each : shape->axes) period = std::gcd(period, each.stride);
      ascends = false;
      return;
    }
    const std::byte* low = data.base();
    std::uintptr_t high = 0;
    for (mutable_bytes piece = data.piece(); !piece.empty(); data.advance(piece.size()), piece = data.piece()) {
      ascends = ascends && address_of(piece.data()) >= high;
      if (address_of(piece.data()) < address_of(low)) low = piece.data();
      high = std::max(high, address_of(piece.data()) + piece.size());
    }
    hull = {low, high - address_of(low)};
    block = hull.size();
  }

  bytes_view hull;
  // Every byte is among the first `block` after a multiple of `period` from the start of the hull.
  std::size_t block;
  std::size_t period = 0;
  bool ascends = true;  // each piece is known to lie past the one before
};

// The faces of one array interleave without sharing a byte, and a halo exchange should not pay for a copy of them.
[[nodiscard, gnu::noinline]] inline bool layouts_may_overlap(cursor one, cursor other) noexcept {
  const footprint first(one);
  const footprint second(other);
  if (!overlap(first.hull, second.hull)) return false;
  if (const std::size_t period = std::gcd(first.period, second.period); period != 0) {
    const std::size_t gap =
        (address_of(second.hull.data()) % period + period - address_of(first.hull.data()) % period) % period;
    return gap < first.block || period - gap < second.block;
  }
  if (!first.ascends || !second.ascends || one.on_device() || other.on_device()) return true;
  while (one.remaining() != 0 && other.remaining() != 0) {
    if (overlap(one.piece(), other.piece())) return true;
    cursor& lower = address_of(one.piece().data()) < address_of(other.piece().data()) ? one : other;
    lower.advance(lower.piece().size());
  }
  return false;
}

// Both are at position 0. False is certain; of scattered data, true is not.
[[nodiscard]] inline bool may_overlap(const cursor& one, const cursor& other) noexcept {
  if (one.contiguous() && other.contiguous()) return overlap({one.base(), one.size()}, {other.base(), other.size()});
  return layouts_may_overlap(one, other);
}

// A block of a pool, for the length of a scope. It is false if memory has run out.
class pool_block {
 public:
  pool_block(block_pool& pool, std::size_t bytes) noexcept
      : pool_(pool), memory_(static_cast<std::byte*>(pool.take(bytes))), bytes_(bytes) {}
  pool_block(const pool_block&) = delete;
  pool_block& operator=(const pool_block&) = delete;
  ~pool_block() {
    if (memory_ != nullptr) pool_.give_back(memory_, bytes_);
  }

  explicit operator bool() const noexcept { return memory_ != nullptr; }
  [[nodiscard]] std::byte* data() const noexcept { return memory_; }
  [[nodiscard]] cursor start() const noexcept { return {memory_, bytes_}; }

 private:
  block_pool& pool_;
  std::byte* memory_;
  std::size_t bytes_;
};

// Like copy(), from position 0, but the two may overlap. False if they do, and there is no memory to go through.
[[nodiscard, gnu::noinline]] inline bool move_data(block_pool& pool, cursor& from, cursor& to) noexcept {
  if (!may_overlap(from, to)) return copy(from, to, from.size()), true;
  const std::size_t bytes = std::min(from.size(), to.size());
  const pool_block stage(pool, bytes);
  if (stage) to.write(stage.data(), from.read(stage.data(), bytes));
  return static_cast<bool>(stage);
}

}  // namespace sennit::detail
