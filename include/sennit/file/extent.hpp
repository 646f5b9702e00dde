// One entry of a scattered transfer: some memory, and its place in the file.
#pragma once

#include <sennit/version.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace sennit {

struct const_extent {
  const void* memory = nullptr;
  std::size_t bytes = 0;
  std::uint64_t offset = 0;
};

struct extent {
  void* memory = nullptr;
  std::size_t bytes = 0;
  std::uint64_t offset = 0;

  operator const_extent() const noexcept { return {memory, bytes, offset}; }
};

namespace detail {

// The end of the longest file, since off_t is signed.
inline constexpr std::uint64_t max_file_offset = INT64_MAX;

enum class file_direction : bool { read, write };

// A borrowed list of either kind of extent, so that the code below it is not a template. The direction of the transfer
// decides whether the memory is written.
class extent_list {
 public:
  explicit extent_list(std::span<const extent> list) noexcept : first_(list.data()), size_(list.size()) {}
  explicit extent_list(std::span<const const_extent> list) noexcept : first_(list.data()), size_(list.size()) {}

  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  [[nodiscard]] extent operator[](std::size_t index) const noexcept {
    static_assert(sizeof(extent) == sizeof(const_extent));
    return {field<void*>(index, offsetof(extent, memory)), field<std::size_t>(index, offsetof(extent, bytes)),
            field<std::uint64_t>(index, offsetof(extent, offset))};
  }

  // For a walk that has reached `index`. The processor's own prefetching stops at each page and each system call.
  void look_ahead(std::size_t index) const noexcept {
    constexpr std::size_t entries_ahead = 256;
    __builtin_prefetch(address_of(std::min(index + entries_ahead, size_)));
  }

 private:
  [[nodiscard]] const std::byte* address_of(std::size_t index) const noexcept {
    return static_cast<const std::byte*>(first_) + index * sizeof(extent);
  }

  // Field by field, since a copy of the whole entry would go through the stack.
  template <class Field>
  [[nodiscard]] Field field(std::size_t index, std::size_t offset) const noexcept {
    Field value{};
    std::memcpy(static_cast<void*>(&value), address_of(index) + offset, sizeof value);
    return value;
  }

  const void* first_;
  std::size_t size_;
};

}  // namespace detail
}  // namespace sennit
