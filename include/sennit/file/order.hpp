// Checks a list of extents and hands out its entries in an order that makes long runs.
// Entries that overlap in the file always come in list order, so the last of them wins.
#pragma once

#include <sennit/file/error.hpp>
#include <sennit/file/extent.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace sennit::detail {

[[nodiscard]] constexpr const char* verb_of(file_direction way) noexcept {
  return way == file_direction::read ? "read" : "write";
}

// Throws for a bad entry, before anything has moved. Tells whether the list ascends with no overlap.
inline bool check_extents(extent_list list, file_direction way, const std::string& path) {
  bool ascending = true;
  std::uint64_t end = 0;
  for (std::size_t index = 0; index < list.size(); ++index) {
    const extent entry = list[index];
    if (entry.bytes == 0) continue;
    ascending &= entry.offset >= end;
    end = entry.offset + entry.bytes;
    if (entry.memory == nullptr || (entry.offset | entry.bytes | end) > max_file_offset) [[unlikely]] {
      fail_file(errc::invalid_argument, verb_of(way), path,
                {"extent ", index, ", of ", entry.bytes, " bytes at offset ", entry.offset,
                 entry.memory == nullptr ? ", has a null address" : ", ends past 2^63", ". Nothing was moved."},
                {.offset = entry.offset});
    }
  }
  return ascending;
}

// An ascending list is walked as it is. Any other is sorted a window at a time, which bounds the memory.
class ordered_extents {
 public:
  ordered_extents(extent_list list, bool ascending, std::size_t window) noexcept
      : list_(list), window_(ascending || window <= 1 ? 0 : window) {}

  // Skips empty entries, and is empty itself at the end.
  extent next() {
    if (window_ == 0) {
      while (index_ != list_.size()) {
        if (const extent entry = list_[index_++]; entry.bytes != 0) return entry;
      }
      return {};
    }
    if (taken_ == keys_.size() && !sort_window()) return {};
    return list_[keys_[taken_++].index];
  }

 private:
  struct key {
    std::uint64_t offset;
    std::size_t index;
  };

  [[gnu::noinline]] bool sort_window() {
    keys_.clear();
    keys_.reserve(std::min(window_, list_.size() - index_));
    taken_ = 0;
    for (; index_ != list_.size() && keys_.size() != window_; ++index_) {
      if (list_[index_].bytes != 0) keys_.push_back({list_[index_].offset, index_});
    }
    const auto lower = [](const key& left, const key& right) { return left.offset < right.offset; };
    std::sort(keys_.begin(), keys_.end(), lower);

    // Each chain of overlapping entries goes back into list order.
    for (auto first = keys_.begin(), last = first; first != keys_.end(); first = last) {
      std::uint64_t end = first->offset + 1;
      for (; last != keys_.end() && last->offset < end; ++last) {
        end = std::max<std::uint64_t>(end, last->offset + list_[last->index].bytes);
        last->offset = last->index;
      }
      if (last - first > 1) std::sort(first, last, lower);
    }
    return !keys_.empty();
  }

  extent_list list_;
  std::size_t window_;     // 0 for list order
  std::size_t index_ = 0;  // the first entry that has been neither handed out nor sorted
  std::vector<key> keys_;
  std::size_t taken_ = 0;
};

}  // namespace sennit::detail
