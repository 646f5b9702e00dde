// Page-aligned buffers whose every byte tells its offset and the rank that wrote it.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <new>
#include <span>

namespace bench {

using bytes = std::span<std::byte>;

class payload {
 public:
  payload(std::size_t size, int writer)
      : memory_(static_cast<std::byte*>(std::aligned_alloc(page, (size / page + 1) * page))), size_(size) {
    if (!memory_) throw std::bad_alloc();
    for (std::size_t at = 0; at < size; ++at) memory_.get()[at] = mark(at, writer);
  }

  [[nodiscard]] bytes all() const noexcept { return {memory_.get(), size_}; }

  [[nodiscard]] bool came_from(int writer) const noexcept { return came_from(writer, 0, size_); }
  [[nodiscard]] bool came_from(int writer, std::size_t first, std::size_t count) const noexcept {
    std::byte wrong{};
    for (std::size_t at = first; at < first + count; ++at) wrong |= memory_.get()[at] ^ mark(at, writer);
    return wrong == std::byte{};
  }

 private:
  static constexpr std::size_t page = 4096;

  struct release {
    void operator()(std::byte* memory) const noexcept { std::free(memory); }
  };

  // Every byte of the offset counts, so a piece that lands a page or a ring's length away does not pass.
  static std::byte mark(std::size_t at, int writer) noexcept {
    return static_cast<std::byte>(at + 3 * (at >> 8) + 5 * (at >> 16) + 7 * (at >> 24) +
                                  101 * static_cast<std::size_t>(writer));
  }

  std::unique_ptr<std::byte, release> memory_;
  std::size_t size_;
};

}  // namespace bench
