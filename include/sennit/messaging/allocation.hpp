// An owning array in memory that peers on this host can map and devices register once. It may outlive its communicator.
#pragma once

#include <sennit/base/compilation.hpp>
#include <sennit/base/error.hpp>
#include <sennit/os/chunk_table.hpp>
#if SENNIT_DEFINITIONS
#include <sennit/os/shared_heap.hpp>
#endif

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

namespace sennit {

class any_communicator;

namespace detail {

[[nodiscard]] mutable_bytes allocate_shared(chunk_table& table, std::size_t bytes);
void free_shared(chunk_table& table, mutable_bytes block) noexcept;

#if SENNIT_DEFINITIONS
SENNIT_DECL mutable_bytes allocate_shared(chunk_table& table, std::size_t bytes) {
  return shared_heap::of(table).allocate(bytes);
}
SENNIT_DECL void free_shared(chunk_table& table, mutable_bytes block) noexcept { shared_heap::of(table).free(block); }
#endif

}  // namespace detail

template <class T>
concept allocatable = std::is_trivially_copyable_v<T> && !std::is_const_v<T> && alignof(T) <= detail::cache_line;

// Its bytes start as zeros.
template <allocatable T>
class allocation {
 public:
  using value_type = T;

  allocation() = default;
  allocation(allocation&& other) noexcept
      : table_(std::move(other.table_)),
        block_(std::exchange(other.block_, {})),
        size_(std::exchange(other.size_, 0)) {}
  allocation& operator=(allocation other) noexcept {
    table_.swap(other.table_);
    std::swap(block_, other.block_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~allocation() {
    if (table_) detail::free_shared(*table_, block_);
  }

  [[nodiscard]] T* data() noexcept { return reinterpret_cast<T*>(block_.data()); }
  [[nodiscard]] const T* data() const noexcept { return reinterpret_cast<const T*>(block_.data()); }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }

  [[nodiscard]] T* begin() noexcept { return data(); }
  [[nodiscard]] T* end() noexcept { return data() + size_; }
  [[nodiscard]] const T* begin() const noexcept { return data(); }
  [[nodiscard]] const T* end() const noexcept { return data() + size_; }
  [[nodiscard]] T& operator[](std::size_t index) noexcept { return data()[index]; }
  [[nodiscard]] const T& operator[](std::size_t index) const noexcept { return data()[index]; }

 private:
  friend any_communicator;

  allocation(const std::shared_ptr<detail::chunk_table>& table, std::size_t size) : size_(size) {
    if (size > detail::unlimited / sizeof(T)) {
      detail::fail(errc::limit_exceeded,
                   {"allocate: ", size, " elements of ", sizeof(T), " bytes do not fit in 64 bits"});
    }
    if (size == 0) return;
    block_ = detail::allocate_shared(*table, size * sizeof(T));
    table_ = table;
  }

  std::shared_ptr<detail::chunk_table> table_;
  mutable_bytes block_;
  std::size_t size_ = 0;
};

}  // namespace sennit
