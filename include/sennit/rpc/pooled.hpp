// Objects and buffers in an engine's block pool, so that steady calls allocate nothing. They are made and destroyed
// under the engine's lock, and go before the engine does.
#pragma once

#include <sennit/rma/operations.hpp>

#include <cstddef>
#include <new>
#include <utility>

namespace sennit::detail {

// `new (engine) T(...)` makes one, and a plain `delete` gives it back.
class pooled {
 public:
  static void* operator new(std::size_t bytes, core& engine) {
    bytes += sizeof(prefix);
    return new (take_block(engine, bytes)) prefix{&engine.pool, bytes} + 1;
  }
  static void operator delete(void* object) noexcept {  // NOLINT(misc-new-delete-overloads)
    prefix* const block = static_cast<prefix*>(object) - 1;
    block->pool->give_back(block, block->bytes);
  }
  static void operator delete(void* object, core& /*engine*/) noexcept { operator delete(object); }

 private:
  struct alignas(std::max_align_t) prefix {
    block_pool* pool;
    std::size_t bytes;
  };
};

// Keeps memory of any type alive.
class memory_owner : public pooled {
 public:
  memory_owner() = default;
  memory_owner(const memory_owner&) = delete;
  memory_owner& operator=(const memory_owner&) = delete;
  virtual ~memory_owner() = default;
};

template <class Value>
struct kept final : memory_owner {
  explicit kept(Value&& moved) : value(std::move(moved)) {}
  Value value;  // NOLINT(misc-non-private-member-variables-in-classes)
};

class pooled_bytes {
 public:
  pooled_bytes() = default;
  pooled_bytes(core& engine, std::size_t size) : pool_(&engine.pool), bytes_(take_block(engine, size), size) {}
  pooled_bytes(pooled_bytes&& other) noexcept
      : pool_(std::exchange(other.pool_, nullptr)), bytes_(std::exchange(other.bytes_, {})) {}
  pooled_bytes& operator=(pooled_bytes other) noexcept {
    std::swap(pool_, other.pool_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~pooled_bytes() {
    if (pool_ != nullptr) pool_->give_back(bytes_.data(), bytes_.size());
  }

  [[nodiscard]] mutable_bytes bytes() const noexcept { return bytes_; }
  [[nodiscard]] cursor start() const noexcept { return {bytes_.data(), bytes_.size()}; }

 private:
  block_pool* pool_ = nullptr;
  mutable_bytes bytes_;
};

}  // namespace sennit::detail
