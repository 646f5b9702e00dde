// A function on its own stack, which hands control back to whoever resumed it. One thread runs all of them.
#pragma once

#include <sennit/os/mapping.hpp>
#include <sennit/os/system_error.hpp>

#include <cxxabi.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <cstdint>
#include <cstring>
#include <functional>
#include <utility>

namespace sennit::detail::sim {

// Null unless the program has the sanitizers, so one definition serves builds with and without them.
[[gnu::weak]] void asan_leave(void** saved, const void* stack, std::size_t bytes) noexcept
    __asm__("__sanitizer_start_switch_fiber");
[[gnu::weak]] void asan_arrive(void* saved, const void** old_stack, std::size_t* old_bytes) noexcept
    __asm__("__sanitizer_finish_switch_fiber");
[[gnu::weak]] void asan_unpoison(const volatile void* start, std::size_t bytes) noexcept
    __asm__("__asan_unpoison_memory_region");
[[gnu::weak]] void lsan_add_root(const void* start, std::size_t bytes) noexcept __asm__("__lsan_register_root_region");

class fiber {
 public:
  // `body` must not throw.
  fiber(std::size_t stack_bytes, std::function<void()> body)
      : body_(std::move(body)), guard_bytes_(page_size()), stack_bytes_(round_up(stack_bytes, guard_bytes_)) {
    void* memory = ::mmap(nullptr, guard_bytes_ + stack_bytes_, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (memory == MAP_FAILED) fail_system("sim: cannot map a rank's stack");
    ::mprotect(memory, guard_bytes_, PROT_NONE);
    stack_ = static_cast<std::byte*>(memory) + guard_bytes_;
    prepare();
  }
  fiber(const fiber&) = delete;
  fiber& operator=(const fiber&) = delete;

  // One that has not finished runs no destructors, like a killed process. LeakSanitizer is told that its stack still
  // owns what it points to.
  ~fiber() {
    if (started_ && !finished_ && lsan_add_root != nullptr) {
      lsan_add_root(stack_, stack_bytes_);
      return;
    }
    // Only the frames that never returned have left marks.
    const std::size_t marked = std::min(stack_bytes_, 16 * kib);
    if (asan_unpoison != nullptr) asan_unpoison(stack_ + stack_bytes_ - marked, marked);
    ::munmap(stack_ - guard_bytes_, guard_bytes_ + stack_bytes_);
  }

  [[nodiscard]] bool finished() const noexcept { return finished_; }

  // From outside. Returns when the fiber suspends or ends.
  void resume() noexcept {
    started_ = true;
    swap_exceptions();
    void* saved = nullptr;
    if (asan_leave != nullptr) asan_leave(&saved, stack_, stack_bytes_);
    jump(outside_, inside_);
    if (asan_arrive != nullptr) asan_arrive(saved, nullptr, nullptr);
    swap_exceptions();
  }

  // From inside.
  void suspend() noexcept {
    void* saved = nullptr;
    if (asan_leave != nullptr) asan_leave(finished_ ? nullptr : &saved, outer_stack_, outer_bytes_);
    jump(inside_, outside_);
    if (asan_arrive != nullptr) asan_arrive(saved, &outer_stack_, &outer_bytes_);
  }

 private:
  // The C++ ABI's record, for each thread, of the exceptions being handled and thrown.
  struct exception_state {
    void* caught = nullptr;
    unsigned uncaught = 0;
  };

  [[gnu::noinline]] void prepare() noexcept {
    ::getcontext(&inside_);
    inside_.uc_stack = {.ss_sp = stack_, .ss_flags = 0, .ss_size = stack_bytes_};
    inside_.uc_link = nullptr;
    const std::uint64_t self = reinterpret_cast<std::uintptr_t>(this);
    ::makecontext(&inside_, reinterpret_cast<void (*)()>(&enter), 2, static_cast<unsigned>(self >> 32),
                  static_cast<unsigned>(self));
  }

  // makecontext passes only ints.
  static void enter(unsigned high, unsigned low) noexcept {
    fiber& self = *reinterpret_cast<fiber*>(static_cast<std::uintptr_t>(std::uint64_t{high} << 32 | low));
    if (asan_arrive != nullptr) asan_arrive(nullptr, &self.outer_stack_, &self.outer_bytes_);
    self.body_();
    self.finished_ = true;
    self.suspend();
  }

  // AddressSanitizer intercepts swapcontext, to warn and to forget the stack's marks. It leaves the two halves alone.
  [[gnu::noinline]] static void jump(ucontext_t& from, const ucontext_t& to) noexcept {
    if (asan_leave == nullptr) {
      ::swapcontext(&from, &to);
      return;
    }
    volatile bool back = false;
    ::getcontext(&from);
    if (back) return;
    back = true;
    ::setcontext(&to);
  }

  void swap_exceptions() noexcept {
    void* globals = abi::__cxa_get_globals();
    exception_state other;
    std::memcpy(static_cast<void*>(&other), globals, sizeof other);
    std::memcpy(globals, &exceptions_, sizeof other);
    exceptions_ = other;
  }

  std::function<void()> body_;
  std::size_t guard_bytes_;
  std::size_t stack_bytes_;
  std::byte* stack_ = nullptr;
  const void* outer_stack_ = nullptr;
  std::size_t outer_bytes_ = 0;
  exception_state exceptions_;
  ucontext_t inside_{};
  ucontext_t outside_{};
  bool started_ = false;
  bool finished_ = false;
};

}  // namespace sennit::detail::sim
