// The chunks of memory behind comm.allocate, as transports see them: sealed memfds that a peer maps, or a device
// registers, once each. Chunks are only ever added, so find() needs no lock.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/os/mapping.hpp>

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>

namespace sennit::detail {

struct heap_chunk {
  std::uint32_t index = 0;
  descriptor file;
  mapping memory;
  // A transport sets this before it registers the chunk with a device. Freed pages then stay in place, since the
  // device would go on using the old ones.
  mutable std::atomic<bool> pinned{false};
};

class chunk_table {
 public:
  static constexpr std::uint32_t max_chunks = 32;

  // The chunk that holds all of `bytes`, or null.
  [[nodiscard]] const heap_chunk* find(bytes_view bytes) const noexcept {
    const std::uint32_t count = count_.load(std::memory_order_acquire);
    for (std::uint32_t index = 0; index < count; ++index) {
      const mapping& memory = chunks_[index].memory;
      const auto offset =
          reinterpret_cast<std::uintptr_t>(bytes.data()) - reinterpret_cast<std::uintptr_t>(memory.data());
      if (offset < memory.size() && bytes.size() <= memory.size() - offset) return &chunks_[index];
    }
    return nullptr;
  }

 private:
  friend class shared_heap;

  std::array<heap_chunk, max_chunks> chunks_;
  std::atomic<std::uint32_t> count_{0};
  std::once_flag made_;
  std::shared_ptr<void> allocator_;  // made on first use, so that other programs do not compile it
};

}  // namespace sennit::detail
