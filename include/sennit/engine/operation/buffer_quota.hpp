// Counts the copies of buffered sends against options::buffered_bytes.
#pragma once

#include <sennit/base/bytes.hpp>

#include <algorithm>
#include <cstddef>

namespace sennit::detail {

class buffer_quota {
 public:
  explicit buffer_quota(std::size_t bytes) noexcept : left_(bytes) {}

  [[nodiscard]] bool has_room(std::size_t bytes) const noexcept { return charge(bytes) <= left_; }
  void take(std::size_t bytes) noexcept { left_ -= charge(bytes); }
  void give_back(std::size_t bytes) noexcept { left_ += charge(bytes); }

 private:
  // Empty messages are bounded too.
  static std::size_t charge(std::size_t bytes) noexcept { return std::max(bytes, cache_line); }

  std::size_t left_;
};

}  // namespace sennit::detail
