// An observer that adds up count, bytes and time for each operation and protocol.
#pragma once

#include <sennit/base/text.hpp>
#include <sennit/policy/observer.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace sennit {

class counters {
 public:
  struct row {
    operation_kind operation = operation_kind::send;
    std::string_view protocol{};
    std::uint64_t count = 0;
    std::uint64_t bytes = 0;
    std::chrono::nanoseconds total_time{};
    std::chrono::nanoseconds max_time{};
  };

  [[gnu::always_inline]] void record(const event& completed) noexcept {
    const std::chrono::nanoseconds time = completed.end - completed.start;
    // A protocol's name is a constant, so its address tells whether the last row of that operation serves again.
    std::size_t& last = last_row_[completed.operation == operation_kind::send ? 0 : 1];
    if (last >= used_ || rows_[last].protocol.data() != completed.protocol.data() ||
        rows_[last].protocol.size() != completed.protocol.size()) [[unlikely]] {
      last = static_cast<std::size_t>(&row_for(completed.operation, completed.protocol) - rows_.data());
    }
    row& sum = rows_[last];
    ++sum.count;
    sum.bytes += completed.result.bytes;
    sum.total_time += time;
    if (time > sum.max_time) sum.max_time = time;
  }

  [[nodiscard]] std::span<const row> rows() const noexcept { return {rows_.data(), used_}; }

  // One protocol's row, or with no name the sum of all.
  [[nodiscard]] row total(operation_kind operation, std::string_view protocol = {}) const noexcept {
    row sum{operation, protocol};
    for (const row& each : rows()) {
      if (each.operation == operation && (protocol.empty() || each.protocol == protocol)) add(sum, each);
    }
    return sum;
  }

  [[nodiscard]] std::string report() const {
    std::string out;
    for (const row& each : rows()) {
      detail::append(out, {each.operation == operation_kind::send ? "send" : "receive", " by ", each.protocol,
                           ": count ", each.count, ", bytes ", each.bytes, ", total ", each.total_time.count(),
                           " ns, longest ", each.max_time.count(), " ns\n"});
    }
    return out;
  }

  void reset() noexcept {
    used_ = 0;
    last_row_.fill(SIZE_MAX);
  }

 private:
  static void add(row& sum, const row& more) noexcept {
    sum.count += more.count;
    sum.bytes += more.bytes;
    sum.total_time += more.total_time;
    sum.max_time = std::max(sum.max_time, more.max_time);
  }

  // The last two rows are kept for protocols that find the table full.
  [[gnu::noinline]] row& row_for(operation_kind operation, std::string_view name) noexcept {
    for (const std::string_view protocol : {name, std::string_view("others")}) {
      for (row& each : std::span(rows_).first(used_)) {
        if (each.operation == operation && each.protocol == protocol) return each;
      }
      if (used_ + 2 < rows_.size()) return rows_[used_++] = {operation, protocol};
    }
    return rows_[used_++] = {operation, "others"};
  }

  std::array<row, 32> rows_;
  std::size_t used_ = 0;
  std::array<std::size_t, 2> last_row_{SIZE_MAX, SIZE_MAX};  // for sends and for receives
};

}  // namespace sennit
