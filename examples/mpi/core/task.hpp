// Work of several steps is a coroutine that awaits sennit's requests. It starts at once, and goes on from the progress
// of whatever call the program makes next. Between its steps it must not wait.
#pragma once

#include <sennit/request.hpp>

#include <coroutine>
#include <exception>
#include <utility>

#include "process.hpp"

namespace sennit_mpi {

// `co_await ended{request}` goes on once the request is complete, well or badly.
struct ended {
  [[nodiscard]] bool await_ready() const noexcept { return operation.done(); }
  [[nodiscard]] bool await_suspend(std::coroutine_handle<> caller) noexcept {
    return operation.on_completion(waiter = caller);
  }
  void await_resume() const noexcept {}

  sennit::request& operation;
  std::coroutine_handle<> waiter{};
};

// `co_await success_of(request)` also throws its failure.
class success_of : public ended {
 public:
  explicit success_of(sennit::request&& awaited) noexcept : ended{awaited} {}

  void await_resume() const { operation.wait(); }
};

// Destroying a pending one cancels the requests that it holds.
class [[nodiscard]] task {
 public:
  struct promise_type {
    struct resume_caller : std::suspend_always {
      [[nodiscard]] std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> self) const noexcept {
        return self.promise().caller;
      }
    };

    task get_return_object() noexcept { return task(std::coroutine_handle<promise_type>::from_promise(*this)); }
    std::suspend_never initial_suspend() noexcept { return {}; }
    resume_caller final_suspend() noexcept { return {}; }
    void return_void() noexcept {}
    void unhandled_exception() noexcept { thrown = std::current_exception(); }

    std::coroutine_handle<> caller = std::noop_coroutine();
    std::exception_ptr thrown;
  };

  // One that has ended.
  task() = default;
  task(task&& other) noexcept : frame_(std::exchange(other.frame_, {})) {}
  task& operator=(task other) noexcept {
    std::swap(frame_, other.frame_);
    return *this;
  }
  ~task() {
    if (frame_) frame_.destroy();
  }

  [[nodiscard]] bool done() const noexcept { return !frame_ || frame_.done(); }

  // Throws its failure.
  void wait() const {
    if (!done()) wait_until([&] { return done(); });
    await_resume();
  }

  [[nodiscard]] bool await_ready() const noexcept { return done(); }
  void await_suspend(std::coroutine_handle<> caller) const noexcept { frame_.promise().caller = caller; }
  void await_resume() const {
    if (frame_ && frame_.promise().thrown) std::rethrow_exception(frame_.promise().thrown);
  }

 private:
  explicit task(std::coroutine_handle<promise_type> frame) noexcept : frame_(frame) {}

  std::coroutine_handle<promise_type> frame_;
};

}  // namespace sennit_mpi
