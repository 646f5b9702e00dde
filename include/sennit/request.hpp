// The handle of a non-blocking operation. It may outlive its communicator, whose closing cancels it.
#pragma once

#include <sennit/engine/explain.hpp>
#include <sennit/engine/operation/cancel.hpp>
#include <sennit/engine/operation/receive.hpp>
#include <sennit/engine/operation/send.hpp>
#include <sennit/engine/waiting/wait_for_operation.hpp>

#include <chrono>
#include <concepts>
#include <exception>
#include <new>
#include <utility>

namespace sennit {
namespace detail {
struct request_access;
}

class [[nodiscard]] request {
 public:
  // Complete, with nothing to report.
  request() = default;
  request(request&& other) noexcept
      : op_(std::exchange(other.op_, nullptr)),
        result_(detail::by_fields(other.result_)),
        reported_(std::exchange(other.reported_, true)) {}
  request& operator=(request&& other) noexcept {
    if (this == &other) return *this;
    if (op_ != nullptr) drop(*op_);
    op_ = std::exchange(other.op_, nullptr);
    result_ = detail::by_fields(other.result_);
    reported_ = std::exchange(other.reported_, true);
    return *this;
  }
  // Cancels a pending operation, and waits until its buffer is free.
  [[gnu::always_inline]] ~request() {
    if (op_ != nullptr) drop(*op_);
  }

  status wait() { return wait_as("wait"); }
  status wait(std::nothrow_t /*no_exceptions*/) { return wait_as(nullptr); }

  // On errc::timed_out the request is still pending.
  template <class Rep, class Period>
  status wait_for(std::chrono::duration<Rep, Period> patience) {
    return finish("wait_for", detail::saturated(patience));
  }
  template <class Rep, class Period>
  status wait_for(std::chrono::duration<Rep, Period> patience, std::nothrow_t /*no_exceptions*/) {
    return finish(nullptr, detail::saturated(patience));
  }
  template <class Clock, class Duration, class... Nothrow>
  status wait_until(std::chrono::time_point<Clock, Duration> deadline, Nothrow... no_exceptions) {
    using seconds = std::chrono::duration<double>;
    return wait_for(seconds(deadline.time_since_epoch()) - seconds(Clock::now().time_since_epoch()), no_exceptions...);
  }

  // One step of progress. Tells whether the operation has completed, well or badly; wait() then tells how.
  [[nodiscard]] bool test() {
    if (op_ == nullptr) return true;
    detail::core& engine = *op_->home;
    const detail::guard held(engine);
    if (op_->now != detail::stage::done) detail::progress(engine);
    engine.flush_if_due();
    return op_->now == detail::stage::done;
  }

  // The same without a step of progress.
  [[nodiscard]] bool done() const noexcept {
    if (op_ == nullptr) return true;
    const detail::guard held(*op_->home);
    return op_->now == detail::stage::done;
  }

  // Asks. The operation ends either as it would have, or as errc::cancelled with no effect on either side.
  void cancel() {
    if (op_ == nullptr) return;
    detail::core& engine = *op_->home;
    const detail::guard held(engine);
    if (op_->now == detail::stage::done) return;
    detail::cancel(engine, *op_);
    engine.push();
    engine.flush();
  }

  // Has `handler()` run once the operation is complete, unless a wait has ended it or the request is gone by then. The
  // handler is borrowed, and may destroy the request. False, with nothing arranged, if it is complete already.
  template <std::invocable Handler>
  [[nodiscard]] bool on_completion(Handler& handler) noexcept {
    if (op_ == nullptr) return false;
    const detail::guard held(*op_->home);
    if (op_->now == detail::stage::done) return false;
    if ((op_->flags & detail::compound) == 0) op_->parent = nullptr;
    const auto call = [](void* erased, detail::operation& /*completed*/) { (*static_cast<Handler*>(erased))(); };
    op_->home->completions.on_completion_call_user(*op_, {call, const_cast<std::remove_const_t<Handler>*>(&handler)});
    op_->home->gate.close();
    return true;
  }

  // Lets the operation finish unobserved. Its buffer must stay until then. Closing waits for a detached send.
  void detach() noexcept {
    reported_ = true;
    if (op_ == nullptr) return;
    detail::operation& op = *std::exchange(op_, nullptr);
    result_ = {};
    const detail::guard held(*op.home);
    if (op.now == detail::stage::done) return drop(op);
    op.clear(detail::notifies);
    op.flags |= detail::detached;
  }

 private:
  friend detail::request_access;
  friend class persistent_request;

  explicit request(detail::operation& op) noexcept : op_(&op), reported_(false) {}
  explicit request(const status& result) noexcept : result_(detail::by_fields(result)), reported_(false) {}

  // `call` names the caller in an exception; with null there is none.
  [[gnu::always_inline]] status wait_as(const char* call) {
    reported_ = true;
    if (op_ == nullptr) return result_;
    if (!collect()) return spin_and_finish(call);
    return op_ != nullptr ? detail::by_fields(op_->result) : result_;
  }

  // The usual end of an operation that went well. A persistent one keeps its slot, and its result there.
  [[gnu::always_inline]] bool collect() noexcept { return op_->home->lock() == nullptr && collect_inside(); }

  // The same for a caller that holds the lock.
  [[gnu::always_inline]] bool collect_inside() noexcept {
    detail::operation& op = *op_;
    detail::core& engine = *op.home;
    if (op.now != detail::stage::done || op.result.error != errc::ok || engine.work.unflushed()) return false;
    if (op.flags != 0) return op.flags == detail::persistent;
    if (engine.life.closed()) return false;
    result_ = detail::by_fields(op.result);
    op_ = nullptr;
    engine.operations.release(op);
    return true;
  }

  // A short spin mostly ends a wait.
  status spin_and_finish(const char* call);
  // A failed operation keeps its slot, which holds the explanation.
  status finish(const char* call, detail::duration patience);
  static void drop(detail::operation& op) noexcept;

  detail::operation* op_ = nullptr;
  status result_{};
  bool reported_ = true;  // wait_any has nothing to say of it
};

// An operation that is prepared once and started many times. It is complete while it is not started.
class [[nodiscard]] persistent_request : public request {
 public:
  persistent_request() = default;

  void start() {
    const bool ready = op_ != nullptr && op_->home->lock() == nullptr && op_->now == detail::stage::done &&
                       op_->result.error == errc::ok;
    if (!ready) [[unlikely]] {
      return start_operation(false);
    }
    if (!restart_directly()) [[unlikely]] {
      start_operation(true);
    }
  }

 private:
  friend detail::request_access;

  [[gnu::always_inline]] bool restart_directly() {
    detail::operation& op = *op_;
    if (op.restart == detail::direct_start::send) {
      if (!op.home->try_send_again(op)) return false;
    } else if (op.restart == detail::direct_start::none || !op.home->try_take_again(op)) {
      return false;
    }
    reported_ = false;
    return true;
  }

  void start_operation(bool tried_directly);

  explicit persistent_request(detail::operation& op) noexcept : request(op) {
    op.flags |= detail::persistent;
    op.restart = op.sending ? detail::direct_start::send : detail::direct_start::receive;
    if (!op.data.contiguous() || (op.flags & detail::compound) != 0 || (op.sending && op.mode != send_mode::standard) ||
        (op.owner != nullptr && op.owner->troubled))
      op.restart = detail::direct_start::none;
    reported_ = true;
  }
};

#if SENNIT_DEFINITIONS

[[gnu::noinline]] SENNIT_DECL status request::spin_and_finish(const char* call) {
  detail::core& engine = *op_->home;
  if (engine.lock() == nullptr && op_->now != detail::stage::done && !engine.life.suspended()) {
    detail::spin_briefly(engine, *op_);
    if (!engine.has_callbacks() && collect()) return op_ != nullptr ? op_->result : result_;
  }
  return finish(call, detail::forever);
}

[[gnu::noinline]] SENNIT_DECL status request::finish(const char* call, detail::duration patience) {
  reported_ = true;
  if (op_ == nullptr) return result_;
  detail::operation& op = *op_;
  detail::core& engine = *op.home;
  const detail::guard held(engine);
  engine.flush_if_due();
  if (op.now != detail::stage::done) {
    if (engine.life.suspended()) {
      reported_ = false;
      if (call != nullptr) detail::refuse_suspended().raise(call);
      return {.error = errc::invalid_state};
    }
    const detail::instant deadline =
        patience == detail::forever ? detail::never : detail::after(engine.now(), patience);
    if (!detail::wait_for_completion(op, deadline)) {
      reported_ = false;
      op.note_overdue();
      if (call != nullptr) detail::throw_overdue(call, op);
      return {.error = errc::timed_out};
    }
  }
  result_ = op.result;
  if (result_.error != errc::ok && call != nullptr) detail::throw_failure(call, op);
  if (result_.error == errc::ok && (op.flags & detail::persistent) == 0) drop(*std::exchange(op_, nullptr));
  return result_;
}

[[gnu::noinline]] SENNIT_DECL void request::drop(detail::operation& op) noexcept {
  detail::core& engine = *op.home;
  const detail::guard held(engine);
  if (op.now != detail::stage::done) {
    if (detail::is_forked_copy(engine)) return;
    op.clear(detail::notifies);
    detail::abandon(engine, op, engine.settings.cancel_timeout);
  } else if ((op.flags & detail::notifies) != 0) {
    op.unlink();
  }
  engine.flush_if_due();
  detail::release_operation(engine, op);
  if (engine.life.closed()) engine.life.drop_holder();
  if (engine.life.unreferenced() && engine.lock() == nullptr) delete &engine;
}

[[gnu::noinline]] SENNIT_DECL void persistent_request::start_operation(bool tried_directly) {
  if (op_ == nullptr) detail::fail(errc::invalid_state, {"start: this request is empty or detached"});
  detail::operation& op = *op_;
  detail::core& engine = *op.home;
  const detail::guard held(engine);
  if (op.owner == nullptr) detail::fail(errc::invalid_state, {"start: its communicator was closed"});
  if (engine.life.suspended()) detail::refuse_suspended().raise("start");
  if (op.now != detail::stage::done) {
    detail::fail(errc::invalid_state, {"start: this request is still active. Wait for it first."});
  }
  if ((op.flags & detail::collective_call) != 0) {
    reported_ = false;
    return op.parent->restart();
  }
  op.result.error = errc::ok;
  if (op.sending) op.result.bytes = op.data.size();
  if (!tried_directly && restart_directly()) return;
  reported_ = false;
  if (!op.sending && op.key.source == any_source) op.result.source = any_source;
  op.data.seek(0);
  const bool transfers_wait = engine.operations.transfers() != 0;
  op.sending ? detail::start_send(engine, op) : detail::start_receive(engine, op);
  if (engine.work.has_work()) engine.push();
  if (!op.sending && (transfers_wait || op.now == detail::stage::done)) {
    detail::pass_gate(engine, detail::call_kind::nonblocking);
  }
}

#endif

namespace detail {

// For the parts of the library that make requests or build on them.
struct request_access {
  static request pending(operation& op) noexcept { return request(op); }
  static request done(const status& result) noexcept { return request(result); }
  static persistent_request prepared(operation& op) noexcept { return persistent_request(op); }

  // A request of either kind for a call that was refused.
  template <std::derived_from<request> Request>
  static Request refused(const status& result) noexcept {
    Request made;
    static_cast<request&>(made) = request(result);
    return made;
  }

  static operation& take(request& handle) noexcept { return *std::exchange(handle.op_, nullptr); }

  // Null if the request completed without one, or has given it back.
  static operation* operation_of(const request& handle) noexcept { return handle.op_; }
  [[gnu::noinline]] static bool complete(const request& handle) noexcept { return handle.done(); }
  static bool& reported(request& handle) noexcept { return handle.reported_; }
  [[gnu::always_inline]] static bool collect(request& handle) noexcept {
    if (handle.op_ != nullptr && !handle.collect()) return false;
    return handle.reported_ = true;
  }
  [[gnu::always_inline]] static bool collect_inside(request& handle) noexcept {
    if (handle.op_ != nullptr && !handle.collect_inside()) return false;
    return handle.reported_ = true;
  }
  [[gnu::always_inline]] static status wait(request& handle, const char* call) { return handle.wait_as(call); }

  // Has `then` run from a later step of progress, once the operation is complete. Destroying the request first drops
  // it. False, with nothing arranged, if the request has no operation.
  static bool notify(request& handle, callback then) noexcept {
    if (handle.op_ == nullptr) return false;
    operation& op = *handle.op_;
    const guard held(*op.home);
    if ((op.flags & compound) == 0) op.parent = nullptr;
    op.home->completions.on_completion(op, then);
    op.home->gate.close();
    if (op.now == stage::done) op.completion_queue->push_back(op);
    return true;
  }
};

}  // namespace detail
}  // namespace sennit
