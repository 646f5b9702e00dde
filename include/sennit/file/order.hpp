// Checks a list of extents and hands out its entries in an order that makes long runs.
// Entries that overlap in the file always come in list order, so the last of them wins.
#pragma once

#include <sennit/file/error.hpp>
#include <sennit/file/extent.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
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
    list.look_ahead(index);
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

// The entries in the order of the list.
class listed_extents {
 public:
  explicit listed_extents(extent_list list) noexcept : list_(list) {}

  // Skips empty entries, and is empty itself at the end.
  extent next() noexcept {
    while (index_ != list_.size()) {
      list_.look_ahead(index_);
      if (const extent entry = list_[index_++]; entry.bytes != 0) return entry;
    }
    return {};
  }

 private:
  extent_list list_;
  std::size_t index_ = 0;
};

// An ascending list is walked as it is. Any other is sorted a window at a time, which bounds the memory.
// Neighbours in the file seldom share a window of a long, jumbled list. So such a list is passed over several times,
// each time for one band of the file that holds about a window of entries. An entry is cut at the edges of the band.
class ordered_extents {
 public:
  ordered_extents(extent_list list, bool ascending, std::size_t window)
      : list_(list), unsorted_(list), ascending_(ascending), window_(ascending || window <= 1 ? 0 : window) {
    if (window_ != 0 && list.size() > window_) choose_bands();
  }

  // About how many times the entries go through the file from start to end.
  [[nodiscard]] std::size_t sweeps() const noexcept {
    return ascending_ ? 1 : 1 + (list_.size() - 1) / std::max<std::size_t>(window_, 1) / (edges_.size() + 1);
  }

  // Skips empty entries, and is empty itself at the end.
  extent next() {
    if (window_ == 0) return unsorted_.next();
    if (taken_ == keys_.size() && !sort_window()) return {};
    return in_band(keys_[taken_++].index);
  }

 private:
  struct key {
    std::uint64_t offset;
    std::size_t index;
  };

  static void sort(std::span<key> keys) noexcept {
    std::sort(keys.begin(), keys.end(), [](const key& left, const key& right) { return left.offset < right.offset; });
  }

  [[gnu::noinline]] void choose_bands() {
    constexpr std::size_t most_bands = 64;  // keeps the passes linear, and cheaper than the calls that they save
    constexpr std::size_t samples_a_band = 256;
    std::size_t joined = 0;
    for (std::size_t i = 1; i < list_.size(); ++i) {
      joined += list_[i].offset == list_[i - 1].offset + list_[i - 1].bytes ? 1U : 0U;
    }
    if (joined > list_.size() - list_.size() / 8) return;  // the runs are long already

    // A quarter more than would just do, since the edges come from a sample.
    const std::size_t bands = std::min(most_bands, (list_.size() + list_.size() / 4) / window_ + 1);
    std::vector<key> sample(bands * samples_a_band);
    for (std::size_t i = 0; i < sample.size(); ++i) {
      sample[i].offset = list_[i * 0x9e3779b97f4a7c15U / 65'537 % list_.size()].offset;
    }
    sort(sample);
    for (std::size_t band = bands - 1; band != 0; --band) edges_.push_back(sample[band * samples_a_band].offset);
    high_ = edges_.back();
  }

  // Empty if the entry lies outside.
  [[nodiscard]] extent in_band(std::size_t index) const noexcept {
    const extent entry = list_[index];
    const std::uint64_t first = std::max(entry.offset, low_);
    const std::uint64_t end = std::min<std::uint64_t>(entry.offset + entry.bytes, high_);
    if (first >= end) return {};
    return {static_cast<std::byte*>(entry.memory) + (first - entry.offset), end - first, first};
  }

  bool next_band() noexcept {
    if (edges_.empty()) return false;
    edges_.pop_back();
    low_ = std::exchange(high_, edges_.empty() ? UINT64_MAX : edges_.back());
    index_ = 0;
    return true;
  }

  [[gnu::noinline]] bool sort_window() {
    keys_.clear();
    keys_.reserve(std::min(window_, list_.size()));
    taken_ = 0;
    do {
      for (; index_ != list_.size() && keys_.size() != window_; ++index_) {
        if (const extent entry = in_band(index_); entry.bytes != 0) keys_.push_back({entry.offset, index_});
      }
    } while (keys_.empty() && next_band());
    sort(keys_);

    // Each chain of overlapping entries goes back into list order.
    for (auto first = keys_.begin(), last = first; first != keys_.end(); first = last) {
      std::uint64_t end = first->offset + 1;
      for (; last != keys_.end() && last->offset < end; ++last) {
        end = std::max<std::uint64_t>(end, last->offset + in_band(last->index).bytes);
        last->offset = last->index;
      }
      if (last - first > 1) sort({first, last});
    }
    return !keys_.empty();
  }

  extent_list list_;
  listed_extents unsorted_;
  bool ascending_;
  std::size_t window_;     // 0 for list order
  std::size_t index_ = 0;  // the first entry that this pass has neither handed out nor sorted
  std::vector<key> keys_;
  std::size_t taken_ = 0;

  std::uint64_t low_ = 0;
  std::uint64_t high_ = UINT64_MAX;
  std::vector<std::uint64_t> edges_;  // the ends of this band and the later ones but the last, in descending order
};

}  // namespace sennit::detail
