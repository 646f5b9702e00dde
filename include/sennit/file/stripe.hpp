// An aggregator's copy of one stripe of the file, with a bit for each byte that a rank has supplied.
// Only those bytes are written, so the gaps keep what the file held, and nothing is read back or locked.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/file/mover.hpp>
#include <sennit/iov/copy_blocks.hpp>
#include <sennit/iov/cursor.hpp>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace sennit::detail {

// Equal pieces at equal distances within a stripe. A regular pattern travels as a few of these, whatever its size.
struct stripe_row {
  std::uint32_t offset;
  std::uint32_t bytes;
  std::uint32_t stride;
  std::uint32_t count;

  // Takes one more piece, if it continues the row.
  bool extend(std::uint32_t next_offset, std::uint32_t next_bytes) noexcept {
    if (next_bytes != bytes || next_offset < offset) return false;
    if (count == 1) stride = next_offset - offset;
    if (next_offset - offset != std::uint64_t{count} * stride) return false;
    ++count;
    return true;
  }
};

class file_stripe {
 public:
  explicit file_stripe(std::size_t bytes)
      : size_(bytes), bytes_(std::make_unique_for_overwrite<std::byte[]>(bytes)), supplied_(bytes / word_bits + 1) {}

  // The bytes that a peer's rows name, or 0 if they leave [low, high) or name more than a stripe holds.
  [[nodiscard]] std::size_t payload_of(std::span<const stripe_row> rows, std::size_t low,
                                       std::size_t high) const noexcept {
    std::uint64_t total = 0;
    for (const stripe_row& row : rows) {
      if (row.bytes == 0 || row.count == 0 || row.offset < low) return 0;
      total += std::uint64_t{row.bytes} * row.count;
      if (total > size_ || row.offset + std::uint64_t{row.count - 1} * row.stride + row.bytes > high) return 0;
    }
    return total;
  }

  // The rows of these two have passed payload_of.
  void scatter(std::span<const stripe_row> rows, const std::byte* payload) noexcept {
    for (const stripe_row& row : rows) {
      copy_blocks({&bytes_[row.offset], row.stride, payload, row.bytes, row.count}, row.bytes);
      payload += std::size_t{row.bytes} * row.count;
      for (std::size_t i = 0; i < row.count; ++i) mark(row.offset + i * row.stride, row.bytes);
    }
  }
  void gather(std::span<const stripe_row> rows, std::byte* payload) const noexcept {
    for (const stripe_row& row : rows) {
      copy_blocks({payload, row.bytes, &bytes_[row.offset], row.stride, row.count}, row.bytes);
      payload += std::size_t{row.bytes} * row.count;
    }
  }

  // Writes each run of supplied bytes, and forgets them. `start` is the stripe's place in the file.
  void store(file_mover& mover, std::uint64_t start) {
    for (std::size_t first = find(true, 0), end = 0; first != size_; first = find(true, end)) {
      end = find(false, first);
      move(mover, start, first, end);
    }
    std::fill(supplied_.begin(), supplied_.end(), 0);
  }

  // Moves [first, end) of the stripe, and returns how far it got.
  std::size_t move(file_mover& mover, std::uint64_t start, std::size_t first, std::size_t end) {
    const std::size_t before = mover.moved();
    cursor data(&bytes_[first], end - first);
    mover.move(data, start + first, data.size());
    return first + (mover.moved() - before);
  }

 private:
  static constexpr std::size_t word_bits = 64;
  static constexpr std::uint64_t ones = ~std::uint64_t{0};

  void mark(std::size_t first, std::size_t count) noexcept {
    const std::size_t last = first + count - 1;
    std::uint64_t mask = ones << first % word_bits;
    for (std::size_t word = first / word_bits; word != last / word_bits; ++word, mask = ones) supplied_[word] |= mask;
    supplied_[last / word_bits] |= mask & ones >> (word_bits - 1 - last % word_bits);
  }

  // The first byte at or after `from` whose bit is `wanted`, or the size.
  [[nodiscard]] std::size_t find(bool wanted, std::size_t from) const noexcept {
    std::uint64_t mask = ones << from % word_bits;
    for (std::size_t word = from / word_bits; word < supplied_.size(); ++word, mask = ones) {
      const std::uint64_t found = (wanted ? supplied_[word] : ~supplied_[word]) & mask;
      if (found != 0) return word * word_bits + static_cast<std::size_t>(std::countr_zero(found));
    }
    return size_;
  }

  std::size_t size_;
  std::unique_ptr<std::byte[]> bytes_;
  std::vector<std::uint64_t> supplied_;  // with at least one spare bit, which ends the last run
};

}  // namespace sennit::detail
