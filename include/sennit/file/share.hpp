// One rank's share of a collective transfer, from a list or from a pair of layouts, as a stream of extents.
// The stream ascends through the file in one sweep or more, and is consumed from its front.
#pragma once

#include <sennit/file/extent.hpp>
#include <sennit/file/layout.hpp>
#include <sennit/file/mover.hpp>
#include <sennit/file/order.hpp>
#include <sennit/file/transfer.hpp>
#include <sennit/iov/cursor.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace sennit::detail {

struct share_outline {
  std::uint64_t low = max_file_offset;
  std::uint64_t high = 0;
  std::uint64_t bytes = 0;
  std::uint64_t runs = 0;
  std::uint64_t sweeps = 1;
};

class file_share {
 public:
  // Both throw for bad input.
  file_share(const file_access& file, file_direction way, extent_list list) {
    outline_.sweeps = list_.emplace(list, check_extents(list, way, file.path), file.sort_entries).sweeps();
    std::uint64_t end = UINT64_MAX;
    for (std::size_t index = 0; index < list.size(); ++index) {
      const extent entry = list[index];
      if (entry.bytes == 0) continue;
      outline_.runs += entry.offset != end ? 1 : 0;
      end = entry.offset + entry.bytes;
      outline_.low = std::min(outline_.low, entry.offset);
      outline_.high = std::max(outline_.high, end);
      outline_.bytes += entry.bytes;
    }
  }

  file_share(const file_access& file, file_direction way, const cursor& data, const file_layout& places)
      : runs_(places), data_(data) {
    check_sizes(data, places, way, file.path);
    if (data.size() == 0) return;
    const grid& shape = places.shape();
    outline_ = {places.byte_offset(), places.byte_offset() + shape.reach(), data.size(), data.size() / shape.block};
    std::size_t reach = shape.block;
    for (const grid::axis& each : shape.axes) {
      if (each.stride < reach) outline_.sweeps *= each.count;
      reach += (each.count - 1) * each.stride;
    }
  }

  [[nodiscard]] const share_outline& outline() const noexcept { return outline_; }

  // Moves all of it without the other ranks, in place of streaming it.
  void move_alone(file_mover& mover) { list_ ? move_runs(mover, std::move(*list_)) : move_runs(mover, data_, *runs_); }

  // Starts the stream, which leaves out what lies at or past `end_of_file`.
  void start(std::uint64_t end_of_file) {
    end_of_file_ = end_of_file;
    fetch();
  }

  // Empty at the end.
  [[nodiscard]] const extent& front() const noexcept { return front_; }

  void consume(std::size_t bytes) {
    if (bytes == front_.bytes) return fetch();
    front_ = {static_cast<std::byte*>(front_.memory) + bytes, front_.bytes - bytes, front_.offset + bytes};
  }

 private:
  void fetch() {
    do {
      front_ = list_ ? list_->next() : next_in_layouts();
    } while (front_.bytes != 0 && front_.offset >= end_of_file_);
    if (front_.bytes != 0) front_.bytes = std::min<std::uint64_t>(front_.bytes, end_of_file_ - front_.offset);
  }

  extent next_in_layouts() noexcept {
    if (run_.bytes == 0) run_ = runs_->next();
    const extent next{data_.piece().data(), std::min(data_.piece().size(), run_.bytes), run_.offset};
    data_.advance(next.bytes);
    run_ = {run_.offset + next.bytes, run_.bytes - next.bytes};
    return next;
  }

  std::optional<ordered_extents> list_;  // or else the next three
  std::optional<file_runs> runs_;
  file_run run_;
  cursor data_;

  share_outline outline_;
  extent front_;
  std::uint64_t end_of_file_ = 0;
};

}  // namespace sennit::detail
