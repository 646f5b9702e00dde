// Hints to the processor. None changes what a program does.
#pragma once

#include <sennit/version.hpp>

#include <cstddef>
#include <cstdint>

namespace sennit::detail {

// A pause for a loop that polls memory. It spares the pipeline flush when the awaited line arrives.
[[gnu::always_inline]] inline void relax() noexcept {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// Starts to take the cache line at `base + offset` for writing. It need not be mapped.
[[gnu::always_inline]] inline void claim_line(const void* base, std::size_t offset = 0) noexcept {
  const auto* const line =
      reinterpret_cast<const char*>(reinterpret_cast<std::uintptr_t>(base) + offset);  // NOLINT(*-int-to-ptr)
#if defined(__x86_64__)
  asm volatile("prefetchw %0" ::"m"(*line));  // the builtin would only read it, unless the program is built for this
#else
  __builtin_prefetch(line, 1);
#endif
}

}  // namespace sennit::detail
