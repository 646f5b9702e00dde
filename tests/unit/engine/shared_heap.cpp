// The allocator behind comm.allocate.
#include <sennit/os/shared_heap.hpp>

#include "support/catch.hpp"

#include <algorithm>
#include <random>
#include <vector>

namespace sennit::detail {
namespace {

bool is_filled(bytes_view block, std::byte with) {
  return block.front() == with && std::memcmp(block.data(), block.data() + 1, block.size() - 1) == 0;
}

TEST_CASE("blocks start as zeros, are aligned and never overlap, and freed ones join up again") {
  chunk_table table;
  shared_heap& heap = shared_heap::of(table);
  const mutable_bytes first = heap.allocate(4 * mib);
  heap.free(first);
  std::mt19937 dice(1);
  std::vector<std::pair<mutable_bytes, std::byte>> live;
  bool right = true;
  for (int step = 0; step < 4000 || !live.empty(); ++step) {
    if (step < 4000 && (live.empty() || (live.size() < 60 && dice() % 3 != 0))) {
      const std::size_t bytes = dice() % ((32 * kib) >> dice() % 12);
      const mutable_bytes block = heap.allocate(bytes);
      const std::size_t unit = bytes >= page_size() ? page_size() : cache_line;
      right = right && block.size() >= bytes && reinterpret_cast<std::uintptr_t>(block.data()) % unit == 0 &&
              table.find(block) != nullptr && is_filled(block, std::byte{0});
      live.emplace_back(block, static_cast<std::byte>(step | 1));
      std::memset(block.data(), step | 1, block.size());
    } else {
      std::swap(live[dice() % live.size()], live.back());
      right = right && is_filled(live.back().first, live.back().second);
      heap.free(live.back().first);
      live.pop_back();
    }
  }
  CHECK(right);
  CHECK(heap.allocate(4 * mib).data() == first.data());
}

TEST_CASE("a block takes the smallest gap that fits, so a search passes over none") {
  chunk_table table;
  shared_heap& heap = shared_heap::of(table);
  std::vector<mutable_bytes> blocks;
  for (std::size_t lines = 20; lines != 0; --lines) {
    blocks.push_back(heap.allocate(lines * cache_line));
    static_cast<void>(heap.allocate(1));
  }
  for (const mutable_bytes block : blocks) heap.free(block);
  for (auto block = blocks.rbegin(); block != blocks.rend(); ++block) {
    CHECK(heap.allocate(block->size()).data() == block->data());
  }
}

TEST_CASE("a block that no host could hold is refused, and the heap goes on") {
  chunk_table table;
  shared_heap& heap = shared_heap::of(table);
  CHECK_THROWS_WITH(heap.allocate(SIZE_MAX), Catch::Matchers::ContainsSubstring("past the limit"));
  CHECK_THROWS_WITH(heap.allocate(std::size_t{1} << 44), Catch::Matchers::ContainsSubstring("no room"));
  CHECK(heap.allocate(9 * mib).size() == 9 * mib);
}

}  // namespace
}  // namespace sennit::detail
