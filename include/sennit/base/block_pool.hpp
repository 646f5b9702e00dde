// Blocks of any size, recycled by size class so that steady traffic allocates nothing. What it keeps is bounded.
#pragma once

#include <sennit/version.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <new>

namespace sennit::detail {

class block_pool {
 public:
  explicit block_pool(std::size_t keep_bytes) noexcept : room_(keep_bytes) {}
  block_pool(const block_pool&) = delete;
  block_pool& operator=(const block_pool&) = delete;
  [[gnu::cold]] ~block_pool() {
    for (spare* first : spares_) {
      while (first != nullptr) {
        spare* const next = first->next;
        ::operator delete(first);
        first = next;
      }
    }
  }

  // Null when memory has run out.
  [[nodiscard, gnu::noinline]] void* take(std::size_t bytes) noexcept { return take_inline(bytes); }
  // `bytes` is what take() was asked for.
  [[gnu::noinline]] void give_back(void* block, std::size_t bytes) noexcept { give_back_inline(block, bytes); }

  // The same two, for the paths of every message.
  [[nodiscard, gnu::always_inline]] void* take_inline(std::size_t bytes) noexcept {
    const size_class size = class_of(bytes);
    spare* const block = size.index < classes ? spares_[size.index] : nullptr;
    if (block == nullptr) return ::operator new(size.bytes, std::nothrow);
    spares_[size.index] = block->next;
    room_ += size.bytes;
    return block;
  }

  [[gnu::always_inline]] void give_back_inline(void* block, std::size_t bytes) noexcept {
    const size_class size = class_of(bytes);
    if (size.index >= classes || size.bytes > room_) return ::operator delete(block);
    spares_[size.index] = new (block) spare{spares_[size.index]};
    room_ -= size.bytes;
  }

 private:
  struct spare {
    spare* next;
  };
  struct size_class {
    std::size_t index;
    std::size_t bytes;
  };

  // Eight classes for each doubling from 64 bytes, so a block wastes at most an eighth.
  static constexpr std::size_t classes = 8 * 20;

  [[gnu::always_inline]] static size_class class_of(std::size_t bytes) noexcept {
    const std::size_t last = std::max<std::size_t>(bytes, 65) - 1;
    const auto shift = static_cast<std::size_t>(std::bit_width(last)) - 4;
    const std::size_t eighths = last >> shift;  // 8 to 15
    return {(shift - 3) * 8 + eighths - 8, (eighths + 1) << shift};
  }

  std::array<spare*, classes> spares_{};
  std::size_t room_;
};

}  // namespace sennit::detail
