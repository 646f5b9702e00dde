// The short frames that wait next in a ring. It is a few words that stay in registers, and a copy can look ahead.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/transport/ring_layout.hpp>

#include <cstddef>
#include <cstdint>

namespace sennit::detail {

template <class Memory = hardware_memory>
class short_run {
 public:
  // It holds the records that start before `end`, up to the first that is missing or not short.
  short_run(const ring_place& place, const std::byte* end) noexcept
      : at_(place.at), end_(end), base_(place.base), lap_(place.lap) {}

  // Empty at the end. The writer can still change the bytes, so read each field once.
  [[nodiscard, gnu::always_inline]] bytes_view front() const noexcept {
    if (at_ >= end_) return {};
    const std::uint64_t word = Memory::template load<ring_access::find_record>(at_);
    if (static_cast<std::uint32_t>(word) != lap_) return {};
    if (!ring_layout::is_short(word >> 32, static_cast<std::size_t>(at_ - base_) % cache_line)) return {};
    return {at_ + ring_layout::stamp_bytes, word >> 32};
  }

  [[gnu::always_inline]] void pop(bytes_view frame) noexcept {
    at_ += ring_layout::half_line;
    if (frame.size() > ring_layout::tiny_frame) [[unlikely]] {
      asm("");  // a branch, so that the next record's place does not wait for this one's size
      at_ += ring_layout::half_line;
    }
  }

  [[nodiscard]] std::byte* position() const noexcept { return at_; }

 private:
  std::byte* at_;
  const std::byte* end_;
  const std::byte* base_;
  std::uint32_t lap_;
};

}  // namespace sennit::detail
