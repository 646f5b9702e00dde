// Puts one peer's numbered frames back in order. Numbers wrap; only their differences are used.
#pragma once

#include <sennit/base/block_pool.hpp>
#include <sennit/base/bytes.hpp>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <new>
#include <utility>
#include <vector>

namespace sennit::detail {

class sequencer {
 public:
  struct early_frame {
    std::size_t size;

    [[nodiscard]] bytes_view bytes() const noexcept { return {reinterpret_cast<const std::byte*>(this + 1), size}; }
  };

  static constexpr std::uint32_t max_distance = 1U << 22;

  void start_at(std::uint32_t number) noexcept { next_ = number; }
  [[nodiscard]] std::size_t waiting() const noexcept { return count_; }

  // True if this is the next frame, which is then counted as handled.
  [[nodiscard]] bool admit(std::uint32_t number) noexcept {
    if (number != next_) return false;
    ++next_;
    return true;
  }

  // False for a repeated or absurd number, or past `budget` bytes.
  [[nodiscard, gnu::noinline]] bool keep(std::uint32_t number, bytes_view frame, std::size_t budget, block_pool& pool) {
    const std::uint32_t distance = number - next_;
    if (distance >= max_distance || bytes_ + frame.size() > budget) return false;
    while (distance >= slots_.size()) grow();
    early_frame*& slot = slots_[number & (slots_.size() - 1)];
    void* const block = slot == nullptr ? pool.take(sizeof(early_frame) + frame.size()) : nullptr;
    if (block == nullptr) return false;
    slot = new (block) early_frame{frame.size()};
    std::memcpy(slot + 1, frame.data(), frame.size());
    bytes_ += frame.size();
    ++count_;
    return true;
  }

  // The next frame if it came early, counted as handled; else null. Give it to recycle() afterwards.
  [[nodiscard]] early_frame* take_next() noexcept {
    if (count_ == 0) return nullptr;
    early_frame* const frame = std::exchange(slots_[next_ & (slots_.size() - 1)], nullptr);
    if (frame == nullptr) return nullptr;
    ++next_;
    --count_;
    bytes_ -= frame->size;
    return frame;
  }

  static void recycle(early_frame* frame, block_pool& pool) noexcept {
    pool.give_back(frame, sizeof(early_frame) + frame->size);
  }

  [[gnu::cold]] void clear(block_pool& pool) noexcept {
    for (early_frame* frame : slots_) {
      if (frame != nullptr) recycle(frame, pool);
    }
    *this = {};
  }

 private:
  [[gnu::cold]] void grow() {
    std::vector<early_frame*> wider(std::max<std::size_t>(16, 2 * slots_.size()));
    for (std::uint32_t number = next_; number - next_ < slots_.size(); ++number) {
      wider[number & (wider.size() - 1)] = slots_[number & (slots_.size() - 1)];
    }
    slots_.swap(wider);
  }

  std::uint32_t next_ = 0;
  std::uint32_t count_ = 0;
  std::size_t bytes_ = 0;
  std::vector<early_frame*> slots_;  // by number, modulo its size
};

}  // namespace sennit::detail
