// What one rank has for one round of a collective transfer, which covers a stripe for each aggregator.
// It takes from the front of the rank's share, in order, so what it leaves over for a later round still comes later.
#pragma once

#include <sennit/file/share.hpp>
#include <sennit/file/stripe.hpp>

#include <sys/uio.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace sennit::detail {

class file_round {
 public:
  // Bounds the memory of a round. A whole stripe of 8-byte pieces fits.
  [[nodiscard]] static std::size_t most_pieces(std::size_t stripe_bytes) noexcept { return stripe_bytes / 8 + 1; }

  file_round(std::size_t stripes, std::size_t stripe_bytes) : stripe_bytes_(stripe_bytes), starts_(stripes + 1) {}

  // `start` is a multiple of the stripe size.
  void plan(file_share& share, std::uint64_t start) {
    clear();
    for (std::size_t slot = 0; slot + 1 < starts_.size(); ++slot) {
      take(share, start + slot * stripe_bytes_, starts_[slot]);
      starts_[slot + 1] = {rows_.size(), memory_.size()};
    }
  }

  void clear() noexcept {
    rows_.clear();
    memory_.clear();
    std::fill(starts_.begin(), starts_.end(), mark{});
  }

  // For the stripe `slot` after the round's first: the places in it, and the memory of those bytes.
  [[nodiscard]] std::span<const stripe_row> rows(std::size_t slot) const noexcept {
    return {rows_.data() + starts_[slot].rows, rows_.data() + starts_[slot + 1].rows};
  }
  [[nodiscard]] std::span<const iovec> memory(std::size_t slot) const noexcept {
    return {memory_.data() + starts_[slot].memory, memory_.data() + starts_[slot + 1].memory};
  }

 private:
  struct mark {
    std::size_t rows = 0;
    std::size_t memory = 0;
  };

  void take(file_share& share, std::uint64_t start, mark first) {
    const std::size_t most = most_pieces(stripe_bytes_);
    // Overlapping extents could name more bytes than the stripe has.
    for (std::size_t room = stripe_bytes_; room != 0 && rows_.size() < most && memory_.size() < most;) {
      const extent next = share.front();
      const std::uint64_t within = next.offset - start;  // wraps if it lies before the stripe
      if (next.bytes == 0 || within >= stripe_bytes_) return;
      const auto offset = static_cast<std::uint32_t>(within);
      const auto bytes = static_cast<std::uint32_t>(std::min(std::min(next.bytes, room), stripe_bytes_ - offset));
      if (rows_.size() == first.rows || !rows_.back().extend(offset, bytes)) rows_.push_back({offset, bytes, 0, 1});
      if (memory_.size() != first.memory &&
          static_cast<std::byte*>(memory_.back().iov_base) + memory_.back().iov_len == next.memory) {
        memory_.back().iov_len += bytes;
      } else {
        memory_.push_back({next.memory, bytes});
      }
      room -= bytes;
      share.consume(bytes);
    }
  }

  std::size_t stripe_bytes_;
  std::vector<mark> starts_;
  std::vector<stripe_row> rows_;
  std::vector<iovec> memory_;
};

}  // namespace sennit::detail
