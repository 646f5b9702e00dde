#include "heap.hpp"

#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <new>

namespace sennit::test {

heap_meter& heap() noexcept {
  static heap_meter meter;
  return meter;
}

namespace {

// NOLINTBEGIN(*-no-malloc): this is the allocator
[[gnu::noinline]] void* take_block(std::size_t bytes, std::align_val_t alignment = {}) noexcept {
  const std::size_t unit = std::max(static_cast<std::size_t>(alignment), alignof(std::max_align_t));
  void* block = nullptr;
  if (heap().allocations >= heap().fail_from || ::posix_memalign(&block, unit, bytes) != 0) return nullptr;
  ++heap().allocations;
  heap().live_bytes += ::malloc_usable_size(block);
  return block;
}

[[gnu::noinline]] void free_block(void* block) noexcept {
  heap().live_bytes -= ::malloc_usable_size(block);
  std::free(block);
}
// NOLINTEND(*-no-malloc)

void* or_throw(void* block) { return block != nullptr ? block : throw std::bad_alloc(); }

}  // namespace
}  // namespace sennit::test

// The forms for arrays are left alone: the library does not use them.
void* operator new(std::size_t bytes) { return sennit::test::or_throw(sennit::test::take_block(bytes)); }
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return sennit::test::take_block(bytes);
}
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return sennit::test::or_throw(sennit::test::take_block(bytes, alignment));
}
void operator delete(void* block) noexcept { sennit::test::free_block(block); }
void operator delete(void* block, std::size_t /*bytes*/) noexcept { sennit::test::free_block(block); }
void operator delete(void* block, const std::nothrow_t& /*tag*/) noexcept { sennit::test::free_block(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { sennit::test::free_block(block); }
void operator delete(void* block, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  sennit::test::free_block(block);
}
