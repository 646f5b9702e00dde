// The working memory of an open file, in one allocation of a fixed size. Pages that no call needs are never touched.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/file/error.hpp>
#include <sennit/file/options.hpp>

#include <sys/uio.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace sennit::detail {

class file_scratch {
 public:
  file_scratch(const std::string& path, const file_options& options, std::size_t max_entries)
      : entries_(std::min(max_entries, most_entries)), bounce_bytes_(options.bounce_bytes) {
    if (entries_ == 0) fail_file(errc::invalid_argument, "open", path, {"the back end allows no entry in a call"});
    if (bounce_bytes_ > most_bounce_bytes) {
      fail_file(errc::invalid_argument, "open", path,
                {"bounce_bytes is ", bounce_bytes_, ", and the limit is ", most_bounce_bytes});
    }
    memory_ = std::make_unique_for_overwrite<iovec[]>(entries_ + run_entries() +
                                                      (bounce_bytes_ + page_bytes) / sizeof(iovec) + 1);
  }

  [[nodiscard]] std::span<iovec> entries() const noexcept { return {memory_.get(), entries_}; }
  // For the memory of extents that are adjacent in the file.
  [[nodiscard]] std::span<iovec> run() const noexcept { return {memory_.get() + entries_, run_entries()}; }
  // It lies in its page as `offset` does in the file's. The kernel's copy can be ten times slower if they nearly agree.
  [[nodiscard]] mutable_bytes bounce(std::uint64_t offset) const noexcept {
    auto* const space = reinterpret_cast<std::byte*>(memory_.get() + entries_ + run_entries());
    return {space + (offset - reinterpret_cast<std::uintptr_t>(space)) % page_bytes, bounce_bytes_};
  }

 private:
  static constexpr std::size_t page_bytes = 4 * kib;
  static constexpr std::size_t most_entries = 16'384;
  static constexpr std::size_t most_bounce_bytes = 1024 * mib;

  // A longer run is cut here. A whole number of calls, so that cutting it adds none when every piece is passed.
  [[nodiscard]] std::size_t run_entries() const noexcept { return most_entries / entries_ * entries_; }

  std::size_t entries_;
  std::size_t bounce_bytes_;
  std::unique_ptr<iovec[]> memory_;
};

}  // namespace sennit::detail
