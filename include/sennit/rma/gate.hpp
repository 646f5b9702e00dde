// What makes shared memory revocable. The holder of a key steps into the gate for each access, and the owner closes it
// and waits until nobody is inside. A holder that is computing is not inside, so it holds nothing up.
//
// Each side writes its own word and then reads the other's, all sequentially consistent, so one of them sees the other.
// A gate serves one peer until that ends, because a holder of a stale key still steps in before it finds the gate
// closed.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/rma/wire.hpp>

#include <atomic>
#include <cstdint>

namespace sennit::detail {

struct alignas(cache_line) gate {
  static constexpr std::uint32_t unknown_process = UINT32_MAX;

  std::atomic<std::uint64_t> serial;  // of the key that it is open to, or 0
  std::atomic<std::uint32_t> inside;  // the holder's process id while it uses the memory, or 0
  std::atomic<bool> owner_sleeps;     // in a wait for a signal, so whoever signals must also wake it

  [[nodiscard, gnu::always_inline]] bool enter(std::uint64_t key, std::uint32_t process) noexcept {
    inside.exchange(process);
    if (serial.load() == key) [[likely]] {
      return true;
    }
    leave();
    return false;
  }

  [[gnu::always_inline]] void leave() noexcept { inside.store(0, std::memory_order_release); }
};

// Every route ends in this one instruction on the owner's host, so atomics agree whichever way they come.
[[gnu::always_inline]] inline std::uint64_t apply_atomic(access_verb verb, std::byte* at, std::uint64_t operand,
                                                         std::uint64_t expected) noexcept {
  const std::atomic_ref word(*reinterpret_cast<std::uint64_t*>(at));
  if (verb != access_verb::compare_swap) return word.fetch_add(operand);
  word.compare_exchange_strong(expected, operand);
  return expected;
}

}  // namespace sennit::detail
