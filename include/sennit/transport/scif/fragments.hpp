// Holds frames that have been accepted for a peer whose ring is not mapped yet.
#pragma once

#include <sennit/base/options/scif.hpp>

#include <algorithm>
#include <cstddef>
#include <vector>

namespace sennit::detail {

class scif_fragment_pool {
 public:
  explicit scif_fragment_pool(const scif_options& settings) : settings_(settings) { grow(settings.initial_fragments); }

  // Null if the frame is too long, or the pool is spent.
  [[nodiscard]] std::byte* take(std::size_t frame) {
    if (frame > settings_.fragment_bytes) return nullptr;
    if (free_.empty()) grow(std::min(settings_.fragment_growth, settings_.max_fragments - count_));
    if (free_.empty()) return nullptr;
    std::byte* const fragment = free_.back();
    free_.pop_back();
    return fragment;
  }

  void give_back(std::byte* fragment) noexcept { free_.push_back(fragment); }

  [[nodiscard]] std::size_t size() const noexcept { return count_; }

 private:
  void grow(std::size_t more) {
    if (more == 0) return;
    free_.reserve(count_ + more);  // so that give_back() never allocates
    std::vector<std::byte>& block = blocks_.emplace_back(more * settings_.fragment_bytes);
    for (std::size_t at = 0; at < block.size(); at += settings_.fragment_bytes) free_.push_back(&block[at]);
    count_ += more;
  }

  const scif_options& settings_;
  std::vector<std::vector<std::byte>> blocks_;
  std::vector<std::byte*> free_;
  std::size_t count_ = 0;
};

}  // namespace sennit::detail
