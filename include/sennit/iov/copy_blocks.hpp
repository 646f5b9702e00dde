// The inner loop of strided layouts: equal blocks, equally spaced on both sides. Gaps are neither read nor written.
// The length is looked at once, and each class of lengths has a loop with no other branch.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/iov/copy.hpp>

#include <cstddef>

namespace sennit::detail {

// Passed by value, so that the stores, which may alias anything, do not force it to be read again.
struct block_rows {
  std::byte* to;
  std::size_t to_stride;
  const std::byte* from;
  std::size_t from_stride;
  std::size_t count;

  [[gnu::always_inline]] void next() noexcept {
    to += to_stride;
    from += from_stride;
  }
};

// Four at a time: with one word to a turn, the loop itself would be the limit.
template <std::size_t Width>
[[gnu::always_inline]] inline void copy_word_blocks(block_rows rows) noexcept {
#pragma GCC unroll 4
  for (; rows.count != 0; --rows.count, rows.next()) copy_word<Width>(rows.to, rows.from);
}

// It claims the destination's lines that are `Ahead` bytes on.
template <std::size_t Width, std::size_t Vector = narrow_vector, std::size_t Ahead = 0>
[[gnu::always_inline]] inline void copy_short_blocks(block_rows rows, std::size_t block) noexcept {
  for (; rows.count != 0; --rows.count, rows.next()) {
    if constexpr (Ahead != 0) claim_line(rows.to, Ahead);
    copy_ends<Width, Vector>(rows.to, rows.from, block);
  }
}

// Blocks of more than 32 bytes.
template <std::size_t Vector>
[[gnu::always_inline]] inline void copy_vector_blocks(block_rows rows, std::size_t block) noexcept {
  if (block <= cache_line) return copy_short_blocks<cache_line / 2, Vector>(rows, block);
  if (block <= 2 * cache_line) return copy_short_blocks<cache_line, Vector>(rows, block);
  // Up to here a loop beats the call. memcpy may have wider vectors than a narrow loop.
  const std::size_t longest_inline = Vector == wide_vector ? 2 * kib : 256;
  for (; rows.count != 0; --rows.count, rows.next()) {
    block <= longest_inline ? copy_lines<Vector>(rows.to, rows.from, block) : copy_long(rows.to, rows.from, block);
  }
}

[[gnu::noinline]] inline void copy_narrow_blocks(const block_rows& rows, std::size_t block) noexcept {
  copy_vector_blocks<narrow_vector>(rows, block);
}

#if defined(__x86_64__)
[[gnu::target("avx2"), gnu::noinline]] inline void copy_wide_blocks(const block_rows& rows,
                                                                    std::size_t block) noexcept {
  copy_vector_blocks<wide_vector>(rows, block);
}

// Blocks of 17 to 64 bytes, into a dense run whose lines another core may hold.
[[gnu::target("avx2"), gnu::noinline]] inline void pack_hinted_blocks(const block_rows& rows,
                                                                      std::size_t block) noexcept {
  block <= 32 ? copy_short_blocks<16, wide_vector, hint_distance>(rows, block)
              : copy_short_blocks<32, wide_vector, hint_distance>(rows, block);
}
#endif

// `block` is not 0.
[[gnu::noinline]] inline void copy_blocks(const block_rows& rows, std::size_t block) noexcept {
  if (block == 8) return copy_word_blocks<8>(rows);
#if defined(__x86_64__)
  const bool packs = rows.to_stride == block && rows.count * block > hint_distance;
  if (packs && block > 16 && block <= cache_line && gains_by_hints()) return pack_hinted_blocks(rows, block);
  if (block > 32 && has_wide_vectors()) return copy_wide_blocks(rows, block);
#endif
  if (block > 32) return copy_narrow_blocks(rows, block);
  if (block > 16) return copy_short_blocks<16>(rows, block);
  if (block == 16) return copy_word_blocks<16>(rows);
  if (block > 8) return copy_short_blocks<8>(rows, block);
  if (block > 4) return copy_short_blocks<4>(rows, block);
  if (block == 4) return copy_word_blocks<4>(rows);
  if (block > 1) return copy_short_blocks<2>(rows, block);
  copy_word_blocks<1>(rows);
}

}  // namespace sennit::detail
