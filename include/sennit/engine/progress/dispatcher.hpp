// Runs the callbacks of completed operations, after the poll and never one inside another of its kind.
//
// The library's own callbacks do not block. A user's handler may, and while it does the library's callbacks still run,
// since its wait may depend on them. Other handlers stay queued until it has returned.
#pragma once

#include <sennit/base/list.hpp>
#include <sennit/engine/operation/operation.hpp>

#include <pthread.h>

namespace sennit::detail {

enum class callbacks : bool { library, all };

class dispatcher {
 public:
  // Both arrange for `then` to run once the operation is complete.
  void on_completion(operation& op, callback then) noexcept { arrange(op, then, library_); }
  void on_completion_call_user(operation& op, callback then) noexcept { arrange(op, then, users_); }

  [[nodiscard]] bool has_due(callbacks which) const noexcept {
    return library_.has_due() || (which == callbacks::all && users_.has_due());
  }
  // Whether none is queued, not even behind one that is running.
  [[nodiscard]] bool idle() const noexcept { return library_.completed.empty() && users_.completed.empty(); }
  // Whether the calling thread is inside a user's handler.
  [[nodiscard]] bool in_handler() const noexcept { return users_.running && handler_thread_ == ::pthread_self(); }
  // Whether drop_handlers() has named the handler that is running.
  [[nodiscard]] bool handler_was_dropped() const noexcept { return handler_data_ == nullptr; }

  // Runs one callback. Needs has_due().
  void run_next() {
    queue& from = library_.has_due() ? library_ : users_;
    operation& op = from.completed.pop_front();
    op.clear(notifies);
    if (&from == &users_) {
      handler_data_ = op.on_complete.user_data;
      handler_thread_ = ::pthread_self();
    }
    const running_mark mark(from);
    op.on_complete.call(op.on_complete.user_data, op);
  }

  // Takes the queued handlers with this user_data out, and passes each one's operation to `release`.
  template <class Release>
  void drop_handlers(const void* user_data, Release release) {
    if (handler_data_ == user_data) handler_data_ = nullptr;
    users_.completed.for_each([&](operation& op) {
      if (op.on_complete.user_data != user_data) return;
      op.unlink();
      release(op);
    });
  }

 private:
  struct queue {
    list<operation> completed;
    bool running = false;

    [[nodiscard]] bool has_due() const noexcept { return !completed.empty() && !running; }
  };

  class running_mark {
   public:
    explicit running_mark(queue& of) noexcept : running_(of.running = true) {}
    running_mark(const running_mark&) = delete;
    running_mark& operator=(const running_mark&) = delete;
    ~running_mark() { running_ = false; }

   private:
    bool& running_;
  };

  static void arrange(operation& op, callback then, queue& in) noexcept {
    op.on_complete = then;
    op.completion_queue = &in.completed;
    op.flags |= notifies;
  }

  queue library_;
  queue users_;
  const void* handler_data_ = nullptr;
  pthread_t handler_thread_{};
};

}  // namespace sennit::detail
