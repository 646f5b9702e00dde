// An engine's one buffer for collectives that the ranks of its host map. It comes from the heap behind comm.allocate
// when a call first needs it, and serves one call at a time. It goes only with the heap, since a forked child that
// freed it as it unwound would zero its parent's data.
#pragma once

#include <sennit/engine/core.hpp>
#include <sennit/messaging/allocation.hpp>

namespace sennit::detail::collective {

class shared_buffer {
 public:
  static constexpr std::size_t bytes = 512 * kib;

  // Null if another call has it, or there is none to be had.
  [[nodiscard]] std::byte* take(const core& engine) noexcept {
    if (taken_ || losses_ == max_losses) return nullptr;
    if (memory_ == nullptr) allocate(engine);
    taken_ = memory_ != nullptr;
    return memory_;
  }
  void give_back() noexcept { taken_ = false; }
  // For a call that has failed while other ranks had leave to use the memory. Nothing can stop them, and one may still
  // succeed with what it reads there, so the memory stays as it is.
  void abandon() noexcept {
    taken_ = false;
    memory_ = nullptr;
    ++losses_;
  }

 private:
  // So many fill the heap's first chunk.
  static constexpr int max_losses = 8;

  [[gnu::cold, gnu::noinline]] void allocate(const core& engine) noexcept {
    try {
      memory_ = allocate_shared(*engine.local.heap, bytes).data();
    } catch (...) {
      ++losses_;
    }
  }

  std::byte* memory_ = nullptr;
  int losses_ = 0;
  bool taken_ = false;
};

}  // namespace sennit::detail::collective
