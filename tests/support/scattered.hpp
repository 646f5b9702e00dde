// Random layouts over an arena, each with a reference: the place of every byte, worked out one byte at a time.
#pragma once

#include <sennit/iov/data.hpp>

#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <vector>

namespace sennit::test {

// The same numbers with every standard library.
class dice {
 public:
  explicit dice(std::uint64_t seed) noexcept : state_(seed) {}

  // From 0 to `most`, inclusive.
  std::size_t upto(std::size_t most) noexcept {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;
    return (state_ >> 33) % (most + 1);
  }
  bool one_in(std::size_t odds) noexcept { return upto(odds - 1) == 0; }
  // From 0 to 2^bits, with short lengths as likely as long ones.
  std::size_t length(std::size_t bits) noexcept { return upto(std::size_t{1} << upto(bits)); }

  std::vector<std::byte> bytes(std::size_t count) {
    std::vector<std::byte> result(count);
    std::byte* const first = result.data();
    for (std::size_t i = 0; i < count; ++i) first[i] = static_cast<std::byte>(upto(255));
    return result;
  }

  template <class T>
  void shuffle(std::vector<T>& items) noexcept {
    for (std::size_t i = 1; i < items.size(); ++i) std::swap(items[i], items[upto(i)]);
  }

 private:
  std::uint64_t state_;
};

// Up to five dimensions in bytes, in any order of strides, some dense and none overlapping.
struct random_shape {
  explicit random_shape(dice& random) : block(1 + random.length(8)), reach(block) {
    std::vector<std::size_t> order(1 + random.upto(4));
    std::iota(order.begin(), order.end(), std::size_t{0});
    if (random.one_in(3)) random.shuffle(order);
    for (const std::size_t axis : order) {
      const std::size_t count = 1 + random.upto(reach > 2000 ? 1 : 12 / order.size() + 1);
      axes[axis] = {count, reach + (random.one_in(4) ? 0 : random.length(5))};
      reach = count * axes[axis].stride;
    }
    places.resize(block);
    std::iota(places.begin(), places.end(), std::size_t{0});
    for (const dimension& axis : axes) {
      const std::size_t inner = places.size();
      for (std::size_t i = inner; i < inner * axis.count; ++i) places.push_back(places[i - inner] + axis.stride);
    }
  }

  [[nodiscard]] blocks inner() const noexcept { return {axes[0].count, block, axes[0].stride}; }

  std::size_t block;
  std::size_t reach;
  std::array<dimension, 5> axes{};
  std::vector<std::size_t> places;
};

class scattered {
 public:
  explicit scattered(dice& random) {
    if (random.one_in(2)) {
      const random_shape shape(random);
      arena = random.bytes(shape.reach);
      places = shape.places;
      start = strided(arena.data(), shape.inner(), shape.axes[1], shape.axes[2], shape.axes[3], shape.axes[4]).start();
      return;
    }
    std::vector<std::array<std::size_t, 2>> runs(random.length(6));
    std::size_t end = 0;
    for (auto& [first, length] : runs) {
      first = end + random.upto(3);
      length = random.length(random.one_in(8) ? 12 : 7);
      end = first + length;
    }
    random.shuffle(runs);
    arena = random.bytes(end);
    for (const auto& [first, length] : runs) {
      list_.push_back({length == 0 ? nullptr : arena.data() + first, length});
      for (std::size_t i = 0; i < length; ++i) places.push_back(first + i);
    }
    start = pieces(list_).start();
  }
  scattered(const scattered&) = delete;
  scattered& operator=(const scattered&) = delete;

  // The data as one sequence.
  [[nodiscard]] std::vector<std::byte> gathered() const {
    std::vector<std::byte> flat(places.size());
    for (std::size_t i = 0; i < flat.size(); ++i) flat[i] = arena[places[i]];
    return flat;
  }

  // What the arena must become when the first `bytes` of `flat` are written through the layout.
  [[nodiscard]] std::vector<std::byte> arena_after(const std::vector<std::byte>& flat, std::size_t bytes) const {
    std::vector<std::byte> after = arena;
    for (std::size_t i = 0; i < bytes; ++i) after[places[i]] = flat[i];
    return after;
  }

  std::vector<std::byte> arena;
  std::vector<std::size_t> places;
  cursor start;

 private:
  std::vector<iovec> list_;
};

// Keeps Catch2 from printing two long buffers.
[[nodiscard]] inline bool same(const std::vector<std::byte>& left, const std::vector<std::byte>& right) {
  return left.size() == right.size() && (left.empty() || std::memcmp(left.data(), right.data(), left.size()) == 0);
}

}  // namespace sennit::test
