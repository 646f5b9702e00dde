// The allocator behind comm.allocate. Chunks double in size and stay until the table goes, so descriptors stay few.
// Every free byte is zero.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/os/chunk_table.hpp>
#include <sennit/os/system_error.hpp>

#include <fcntl.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <set>

namespace sennit::detail {

// Safe from any thread, because an allocation may outlive its communicator and be freed anywhere.
class shared_heap {
 public:
  explicit shared_heap(chunk_table& table) noexcept : table_(table) {}

  [[nodiscard]] static shared_heap& of(chunk_table& table) {
    std::call_once(table.made_, [&] { table.allocator_ = std::make_shared<shared_heap>(table); });
    return *static_cast<shared_heap*>(table.allocator_.get());
  }

  // Zeroed, and aligned to a page if it is as large as one, else to a cache line.
  [[nodiscard]] mutable_bytes allocate(std::size_t bytes) {
    if (bytes > max_bytes) fail(errc::limit_exceeded, {"allocate: ", bytes, " bytes is past the limit of ", max_bytes});
    bytes = round_up(std::max<std::size_t>(bytes, 1), cache_line);
    const std::size_t unit = bytes >= page_size() ? page_size() : cache_line;
    bytes = round_up(bytes, unit);
    const std::lock_guard lock(mutex_);
    const auto best = by_room_.lower_bound({bytes, nullptr});
    const auto gap = best != by_room_.end() ? gaps_.find(best->second) : grow(bytes);
    const auto [start, length] = *gap;
    const std::size_t before = padding(start, unit);
    const mutable_bytes block(start + before, bytes);
    reserve(block);
    remove_gap(gap);
    add_gap(start, before);
    add_gap(start + before + bytes, length - before - bytes);
    return block;
  }

  void free(mutable_bytes block) noexcept {
    if (::getpid() != process_) return;  // a forked child would wipe its parent's memory
    const heap_chunk& chunk = *table_.find(block);
    const bool whole_pages = block.size() >= page_size() && !chunk.pinned.load();
    // A cache of registrations, libfabric's or MPI's, hears of madvise. It would miss a hole punched with fallocate.
    if (!whole_pages || ::madvise(block.data(), block.size(), MADV_REMOVE) != 0) {
      std::fill(block.begin(), block.end(), std::byte{0});
    }
    const std::lock_guard lock(mutex_);
    std::byte* start = block.data();
    std::size_t length = block.size();
    const auto join = [&](gap_map::iterator gap) {
      std::byte* const first = std::min(start, gap->first, std::less{});
      const bool touches = gap->first == start + length || gap->first + gap->second == start;
      // Two chunks may happen to touch.
      if (!touches || table_.find({first, length + gap->second}) == nullptr) return;
      start = first;
      length += gap->second;
      remove_gap(gap);
    };
    if (const auto next = gaps_.lower_bound(start); next != gaps_.end()) join(next);
    if (const auto next = gaps_.lower_bound(start); next != gaps_.begin()) join(std::prev(next));
    add_gap(start, length);
  }

 private:
  using gap_map = std::map<std::byte*, std::size_t>;

  static constexpr std::size_t first_chunk_bytes = 4 * mib;
  static constexpr std::size_t max_bytes = std::size_t{1} << 44;

  static std::size_t padding(const std::byte* start, std::size_t unit) noexcept {
    return (0 - reinterpret_cast<std::uintptr_t>(start)) & (unit - 1);
  }

  // A shortage is an error now instead of SIGBUS at the first touch.
  void reserve(mutable_bytes block) const {
    const heap_chunk& chunk = *table_.find(block);
    const off_t start = block.data() - chunk.memory.data();
    while (::fallocate(chunk.file.get(), 0, start, static_cast<off_t>(block.size())) != 0) {
      if (errno != EINTR) fail_system(text({"allocate: cannot reserve ", block.size(), " bytes"}));
    }
  }

  gap_map::iterator grow(std::size_t bytes) {
    const std::uint32_t index = table_.count_.load(std::memory_order_relaxed);
    const std::size_t installed = static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES)) * page_size();
    if (bytes > installed || index == chunk_table::max_chunks) {
      fail(errc::limit_exceeded, {"allocate: no room for ", bytes, " bytes on a host that has ", installed});
    }
    heap_chunk& chunk = table_.chunks_[index];
    const std::size_t size = std::max(round_up(bytes, page_size()), first_chunk_bytes << index);
    chunk.index = index;
    chunk.file = make_sealed_memory("sennit-heap", size);
    if (chunk.file) chunk.memory = mapping(chunk.file.get(), size);
    if (const int number = errno; !chunk.memory) {
      fail(is_shortage(number) || number == EFBIG ? errc::limit_exceeded : errc::io_error,
           {"allocate: cannot map ", size, " bytes: ", system_message(number)});
    }
    table_.count_.store(index + 1, std::memory_order_release);
    const auto gap = gaps_.emplace(chunk.memory.data(), size).first;
    by_room_.emplace(size, gap->first);
    return gap;
  }

  // The largest block that a gap can give, with its alignment.
  static std::size_t room_in(const std::byte* start, std::size_t length) noexcept {
    const std::size_t page = page_size();
    const std::size_t pages = (length - std::min(length, padding(start, page))) / page;
    return pages != 0 ? pages * page : std::min(length, page - cache_line);
  }

  void add_gap(std::byte* start, std::size_t length) noexcept {
    if (length == 0) return;
    try {
      gaps_.emplace(start, length);
      by_room_.emplace(room_in(start, length), start);
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): only the addresses are lost, not the pages
    }
  }

  void remove_gap(gap_map::iterator gap) noexcept {
    by_room_.erase({room_in(gap->first, gap->second), gap->first});
    gaps_.erase(gap);
  }

  chunk_table& table_;
  pid_t process_ = ::getpid();
  std::mutex mutex_;
  gap_map gaps_;
  std::set<std::pair<std::size_t, std::byte*>> by_room_;  // the same gaps, so that a search passes over none
};

}  // namespace sennit::detail
