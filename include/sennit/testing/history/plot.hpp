// The memory of one operation, in a random layout, with guard bytes around and between its pieces.
#pragma once

#include <sennit/iov/layouts.hpp>
#include <sennit/transport/sim/dice.hpp>

#include <sys/uio.h>

#include <algorithm>
#include <cstring>
#include <vector>

namespace sennit::detail::history {

class plot {
 public:
  plot(std::size_t size, testing::dice& roll) : size_(size), shape_(roll.pick({whole, whole, regular, listed})) {
    const auto block = roll.pick<std::size_t>({2, 8, 25, 100});
    if (shape_ == regular && (size == 0 || size % block != 0 || size / block > 64)) shape_ = listed;
    std::size_t end = gap;
    for (std::size_t left = size; left != 0 || list_.empty();) {
      const std::size_t length = shape_ == whole     ? size
                                 : shape_ == regular ? block
                                                     : roll.between<std::size_t>(0, left);
      list_.push_back({nullptr, length});
      end += length + gap;
      left -= length;
    }
    ground_.assign(end, guard);
    std::byte* start = ground_.data() + gap;
    for (iovec& piece : list_) {
      piece.iov_base = start;
      start += piece.iov_len + gap;
    }
  }
  explicit plot(std::size_t size) : size_(size), shape_(whole), ground_(size + 2 * gap, guard) {
    list_.push_back({flat().data(), size});
  }
  plot(const plot&) = delete;
  plot& operator=(const plot&) = delete;

  // If it is in one piece.
  [[nodiscard]] mutable_bytes flat() noexcept { return {ground_.data() + gap, size_}; }

  // Calls `use` with the data as a user would pass it.
  template <class Use>
  decltype(auto) lend(Use use) {
    std::byte* first = flat().data();
    const std::size_t block = list_.front().iov_len;
    if (shape_ == regular) return use(strided(first, {.count = list_.size(), .block = block, .stride = block + gap}));
    if (shape_ == listed) return use(pieces(list_));
    return use(flat());
  }

  void fill(bytes_view content) noexcept {
    for (const iovec& piece : list_) {
      std::memcpy(piece.iov_base, content.data(), piece.iov_len);
      content = content.subspan(piece.iov_len);
    }
  }

  // Returns the first bytes of the data, and leaves guards in their place.
  std::vector<std::byte> take(std::size_t bytes) {
    std::vector<std::byte> content;
    for (const iovec& piece : list_) {
      auto* start = static_cast<std::byte*>(piece.iov_base);
      const std::size_t length = std::min(piece.iov_len, bytes - content.size());
      content.insert(content.end(), start, start + length);
      std::memset(start, static_cast<int>(guard), length);
    }
    return content;
  }

  void wipe() noexcept {
    for (const iovec& piece : list_) std::memset(piece.iov_base, static_cast<int>(guard), piece.iov_len);
  }

  // Whether all of it holds guards.
  [[nodiscard]] bool blank() const noexcept {
    return ground_.front() == guard && std::memcmp(ground_.data(), ground_.data() + 1, ground_.size() - 1) == 0;
  }

 private:
  enum shape : std::uint8_t { whole, regular, listed };

  static constexpr std::size_t gap = 3;
  static constexpr std::byte guard{0xA5};

  std::size_t size_;
  shape shape_;
  std::vector<iovec> list_;
  std::vector<std::byte> ground_;
};

}  // namespace sennit::detail::history
