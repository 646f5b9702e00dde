// The control frames that wait for room toward one peer. No operation stands behind them.
#pragma once

#include <sennit/base/block_pool.hpp>
#include <sennit/base/list.hpp>
#include <sennit/wire/frame.hpp>

#include <new>

namespace sennit::detail {

class control_queue {
  struct entry : link {
    frame_header header;
    std::size_t block_bytes;
  };

 public:
  static constexpr std::size_t entry_bytes = sizeof(entry);

  [[nodiscard]] bool empty() const noexcept { return entries_.empty(); }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] frame_header front() const noexcept { return entries_.front().header; }

  // Takes over a block of the pool, which has at least entry_bytes.
  void push(frame_header header, void* block, std::size_t block_bytes) noexcept {
    entries_.push_back(*new (block) entry{{}, header, block_bytes});
    ++size_;
  }

  void pop(block_pool& pool) noexcept {
    entry& first = entries_.pop_front();
    pool.give_back(&first, first.block_bytes);
    --size_;
  }

 private:
  list<entry> entries_;
  std::size_t size_ = 0;
};

}  // namespace sennit::detail
