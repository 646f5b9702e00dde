// Hints to the processor. None changes what a program does.
#pragma once

namespace sennit::detail {

// A pause for a loop that polls memory. It spares the pipeline flush when the awaited line arrives.
[[gnu::always_inline]] inline void relax() noexcept {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace sennit::detail
