// Working memory for one collective: on the stack if small, else from the engine's pool, so that a repeated call
// allocates nothing. If there is none, the call is spoiled and every part is empty.
#pragma once

#include <sennit/collective/call.hpp>

#include <array>
#include <cstring>
#include <memory>
#include <new>

namespace sennit::detail::collective {

class scratch {
 public:
  // NOLINTNEXTLINE(*-member-init): `local_` is written before it is read
  scratch(call& owner, std::size_t bytes, std::size_t alignment = cache_line) {
    if (bytes <= sizeof(local_) && alignment <= cache_line) {
      bytes_ = {local_.data(), bytes};
    } else if (!owner.spoiled()) {
      take(owner, bytes, std::max(alignment, cache_line));
    }
  }
  scratch(const scratch&) = delete;
  scratch& operator=(const scratch&) = delete;
  ~scratch() {
    if (block_ != nullptr) pool_ != nullptr ? pool_->give_back(block_, taken_) : ::operator delete(block_);
  }

  [[nodiscard]] mutable_bytes part(std::size_t offset, std::size_t bytes) const noexcept {
    return bytes_.empty() ? bytes_ : bytes_.subspan(offset, bytes);
  }
  [[nodiscard]] mutable_bytes all() const noexcept { return bytes_; }

 private:
  [[gnu::noinline]] void take(call& owner, std::size_t bytes, std::size_t alignment) {
    // The pool is the engine's, which other threads may be in.
    if (owner.engine().lock() == nullptr) pool_ = &owner.engine().pool;
    std::size_t room = taken_ = bytes + alignment;
    void* first = block_ = pool_ != nullptr ? pool_->take(room) : ::operator new(room, std::nothrow);
    if (first == nullptr) return owner.spoil(errc::limit_exceeded, {"there is no memory for ", bytes, " more bytes"});
    bytes_ = {static_cast<std::byte*>(std::align(alignment, bytes, first, room)), bytes};
  }

  mutable_bytes bytes_;
  block_pool* pool_ = nullptr;
  void* block_ = nullptr;
  std::size_t taken_ = 0;
  alignas(cache_line) std::array<std::byte, 512> local_;
};

// For a rank's own data, which may be in its place already.
inline void copy_own(call& current, bytes_view from, mutable_bytes to) {
  if (current.spoiled()) return;
  if (from.size() != to.size()) {
    current.spoil(errc::invalid_argument,
                  {"this rank's own part has ", from.size(), " bytes, but its place has ", to.size()});
  } else if (from.data() != to.data() && !to.empty()) {
    std::memmove(to.data(), from.data(), to.size());
  }
}

}  // namespace sennit::detail::collective
