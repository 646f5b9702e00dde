// An algorithm is a coroutine that returns a task and takes its call as the first argument. It starts at once, always
// runs to its end, and frees itself there. Its frame is the call's working memory, so it allocates nothing.
#pragma once

#include <sennit/collective/call.hpp>

#include <coroutine>
#include <cstddef>
#include <cstring>
#include <exception>

namespace sennit::detail::collective {

// Awaiting it runs one algorithm as a part of another.
class [[nodiscard]] task {
 public:
  class promise_type {
   public:
    explicit promise_type(call& home, const auto&... /*arguments*/) noexcept : home_(home) {}

    // The call's address follows the frame.
    [[gnu::always_inline]] static void* operator new(std::size_t bytes, call& home,
                                                     const auto&... /*arguments*/) noexcept {
      call* const address = &home;
      std::byte* const frame = home.take(bytes + sizeof(void*));
      if (frame != nullptr) std::memcpy(frame + bytes, &address, sizeof(void*));
      return frame;
    }
    [[gnu::always_inline]] static void operator delete(void* frame, std::size_t bytes) noexcept {
      call* home = nullptr;
      std::memcpy(&home, static_cast<std::byte*>(frame) + bytes, sizeof(void*));
      home->give_back(static_cast<std::byte*>(frame), bytes + sizeof(void*));
    }

    // NOLINTBEGIN(readability-convert-member-functions-to-static)
    static task get_return_object_on_allocation_failure() noexcept { return {}; }
    task get_return_object() noexcept { return {home_, *this}; }
    std::suspend_never initial_suspend() noexcept { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() noexcept { home_.next() = caller_; }
    // No call on a `call` throws, and an algorithm makes no other that could.
    void unhandled_exception() noexcept { std::terminate(); }
    // NOLINTEND(readability-convert-member-functions-to-static)

   private:
    friend task;

    call& home_;
    std::coroutine_handle<> caller_;
  };

  // One that has ended.
  task() = default;

  [[nodiscard]] bool await_ready() const noexcept { return home_ == nullptr || !home_->next(); }
  void await_suspend(std::coroutine_handle<> caller) const noexcept { promise_->caller_ = caller; }
  void await_resume() const noexcept {}

 private:
  task(call& home, promise_type& promise) noexcept : home_(&home), promise_(&promise) {}

  call* home_ = nullptr;
  promise_type* promise_ = nullptr;  // gone unless the algorithm is suspended
};

}  // namespace sennit::detail::collective
