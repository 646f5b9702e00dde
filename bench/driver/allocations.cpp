// Replaces operator new in order to count its calls. The array and nothrow forms lead to these two.
#include <cstdlib>
#include <new>

#include "workloads/resources.hpp"

namespace {

thread_local std::uint64_t allocation_count = 0;

void* counted(void* memory) {
  if (memory == nullptr) throw std::bad_alloc();
  ++allocation_count;
  return memory;
}

}  // namespace

std::uint64_t bench::allocations_so_far() noexcept { return allocation_count; }

void* operator new(std::size_t size) { return counted(std::malloc(std::max(size, std::size_t{1}))); }

void* operator new(std::size_t size, std::align_val_t alignment) {
  const auto unit = static_cast<std::size_t>(alignment);
  return counted(std::aligned_alloc(unit, (size / unit + 1) * unit));
}

// Not inlined, or g++ sees free() beside new and warns.
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::align_val_t) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t, std::align_val_t) noexcept { std::free(memory); }
