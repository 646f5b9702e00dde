// The inner loop of strided layouts: equal blocks, equally spaced on both sides. Gaps are neither read nor written.
#pragma once

#include <sennit/iov/copy.hpp>

#include <cstddef>

namespace sennit::detail {

[[gnu::noinline]] inline void copy_blocks(std::byte* to, std::size_t to_stride, const std::byte* from,
                                          std::size_t from_stride, std::size_t block, std::size_t count) noexcept {
  for (std::size_t i = 0; i < count; ++i) copy_small(to + i * to_stride, from + i * from_stride, block);
}

}  // namespace sennit::detail
