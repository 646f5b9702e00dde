// The three ways to run a collective: blocking, as a request, and as a persistent request. Each takes a plan, which
// holds the arguments and starts the algorithm.
#pragma once

#include <sennit/any_communicator.hpp>
#include <sennit/collective/shortcut.hpp>
#include <sennit/collective/task.hpp>
#include <sennit/collective/watchdog.hpp>

#include <concepts>
#include <new>
#include <optional>
#include <utility>

namespace sennit::detail::collective {

// `start` may also take a shortcut, and then tells whether that has been enough.
template <std::invocable<call&> Start>
struct plan {
  kind which;
  int root;  // 0 if it has none
  Start start;
};
template <class Start>
plan(kind, int, Start) -> plan<Start>;

// Stands in where a static_assert has refused the arguments, so that no other error follows.
[[nodiscard]] inline auto no_plan() noexcept {
  return plan{kind::barrier, 0, [](call& /*current*/) { return task(); }};
}

// The optional last argument of every collective.
template <class Argument>
concept nothrow_tag = std::same_as<Argument, std::nothrow_t>;

// Throws what refuses a call before it has a number.
[[gnu::cold]] void prepare(communicator_state& state, kind which, int root);

// A root out of range is refused, since no rank could tell what its part is.
[[gnu::always_inline]] inline collective_log& checked_log(const core& engine, communicator_state& state, kind which,
                                                          int root) {
  collective_log& log = state.log();
  if (log.watchdog == nullptr || !state.users().is_member(root) || !engine.life.open()) [[unlikely]] {
    prepare(state, which, root);
  }
  return log;
}

[[gnu::always_inline]] inline void begin(call& current) noexcept {
  static_cast<watchdog*>(current.log().watchdog)->on_begin(current);
  if (current.log().ranks->revoked) current.spoil_as_revoked();
}

[[gnu::always_inline]] inline void push_and_flush(core& engine) noexcept {
  if (engine.work.has_work() || engine.work.unflushed()) push_without_throwing(engine);
}

[[gnu::always_inline]] inline status end(call& current) noexcept {
  static_cast<watchdog*>(current.log().watchdog)->on_end(current);
  const verdict& outcome = current.outcome();
  return {.source = outcome.failure() != errc::ok ? outcome.culprit() : any_source, .error = outcome.failure()};
}

// Stands for a collective in a request. The request's operation owns it.
class pending_call : public compound_operation {
 public:
  pending_call(communicator_state& state, kind which, int root) noexcept : state_(state), which_(which), root_(root) {}

  // Both own `made`, also if they throw.
  [[nodiscard]] static request start(pending_call* made);
  [[nodiscard]] static persistent_request prepare(pending_call* made);

  operation* make_part(std::size_t /*bytes*/) final { return nullptr; }
  void retire(errc outcome) noexcept final;
  void abort() noexcept final;
  void advance() noexcept final;
  void restart() final;
  void explain(std::string& out) const final;
  void raise(const char* caller) const final;

 protected:
  // The destructor of the class that holds the arguments calls it.
  void discard() noexcept;

 private:
  virtual void start_algorithm(call& current) noexcept = 0;

  [[nodiscard]] static operation& make_whole(pending_call* made);
  void finish() noexcept;

  communicator_state& state_;
  kind which_;
  int root_;
  bool running_ = false;
  operation* whole_ = nullptr;
  std::optional<call> call_;
};

template <class Start>
class planned_call final : public pending_call {
 public:
  planned_call(communicator_state& state, plan<Start> what)
      : pending_call(state, what.which, what.root), start_(std::move(what.start)) {}
  ~planned_call() override { discard(); }

 private:
  void start_algorithm(call& current) noexcept override { static_cast<void>(start_(current)); }

  Start start_;
};

// Fails a collective for which no request could be made, so that the other ranks hear of it.
[[noreturn, gnu::cold]] void forfeit(communicator_state& state, kind which);

template <class Start>
[[nodiscard]] request start_plan(communicator_state& state, plan<Start> what) {
  const guard held(*state.users().home);
  checked_log(*state.users().home, state, what.which, what.root);
  try {
    return pending_call::start(new planned_call<Start>(state, std::move(what)));
  } catch (const std::bad_alloc&) {
    forfeit(state, what.which);  // NOLINT(bugprone-use-after-move): only `start` is moved
  }
}

// With `Nothrow`, a refusal becomes the result of `Result`, which is a status or a complete request.
template <class Result, nothrow_tag... Nothrow, class Body>
[[gnu::always_inline]] inline Result unless_refused(Body body) {
  if constexpr (sizeof...(Nothrow) == 0) {
    return body();
  } else {
    status refusal;
    try {
      return body();
    } catch (const error& failure) {
      refusal.error = failure.code();
    } catch (const std::bad_alloc&) {
      refusal.error = errc::limit_exceeded;
    }
    if constexpr (std::same_as<Result, status>) {
      return refusal;
    } else {
      return request_access::refused<Result>(refusal);
    }
  }
}

// A shortcut has passed the first `done` messages. If `threw`, it has ended in the exception that is being handled.
template <bool Throws, class Start>
[[gnu::noinline]] status run_call(core& engine, communicator_state& state, plan<Start>& what, int done, bool threw) {
  const guard held(engine);
  call current(engine, checked_log(engine, state, what.which, what.root), what.which, what.root, nullptr);
  begin(current);
  current.leave_out(done);
  if (threw) current.spoil_with(std::current_exception());
  static_cast<void>(what.start(current));
  const status result = end(current);
  push_and_flush(engine);
  if (result.error != errc::ok) [[unlikely]] {
    Throws ? current.outcome().raise({name_of(what.which)}) : current.outcome().rethrow();
  }
  pass_gate(engine, call_kind::blocking);
  return result;
}

template <nothrow_tag... Nothrow, class Start>
[[gnu::always_inline]] inline status run(any_communicator& comm, plan<Start>&& what) {
  return unless_refused<status, Nothrow...>([&]() __attribute__((always_inline)) {
    core& engine = communicator_access::engine(comm);
    communicator_state& state = *communicator_access::state(comm);
    int done = 0;
    if constexpr (std::invocable<Start&, shortcut&>) {
      if (shortcut::is_open(engine, state.log())) {
        shortcut quick(engine, state.log(), what.which);
        bool ended = false;
        try {
          ended = what.start(quick);
        } catch (...) {
          return run_call < sizeof...(Nothrow) == 0 > (engine, state, what, quick.messages(), true);
        }
        if (ended) return ++state.log().begun, pass_gate(engine, call_kind::blocking), status{};
        done = quick.messages();
      }
    }
    return run_call < sizeof...(Nothrow) == 0 > (engine, state, what, done, false);
  });
}

template <nothrow_tag... Nothrow, class Start>
[[nodiscard]] request start(any_communicator& comm, plan<Start> what) {
  return unless_refused<request, Nothrow...>(
      [&] { return start_plan(*communicator_access::state(comm), std::move(what)); });
}

template <nothrow_tag... Nothrow, class Start>
[[nodiscard]] persistent_request init(any_communicator& comm, plan<Start> what) {
  return unless_refused<persistent_request, Nothrow...>([&] {
    communicator_state& state = *communicator_access::state(comm);
    const guard held(*state.users().home);
    checked_log(*state.users().home, state, what.which, what.root);
    return pending_call::prepare(new planned_call<Start>(state, std::move(what)));
  });
}

#if SENNIT_DEFINITIONS

[[gnu::noinline]] SENNIT_DECL void prepare(communicator_state& state, kind which, int root) {
  const group& ranks = state.users();
  if (ranks.home->life.suspended()) refuse_suspended().raise(name_of(which));
  if (!ranks.is_member(root)) {
    fail(errc::invalid_argument,
         {name_of(which), ": the root ", root, " is no rank; the ranks are 0 to ", ranks.size - 1});
  }
  try {
    if (state.log().watchdog == nullptr) watchdog::adopt(state);
  } catch (const std::bad_alloc&) {
    forfeit(state, which);
  }
}

[[gnu::noinline]] SENNIT_DECL void forfeit(communicator_state& state, kind which) {
  collective_log& log = state.log();
  log.failed_below = ++log.begun;
  log.last_fault = errc::limit_exceeded;
  log.last_culprit = state.users().rank;
  if (log.watchdog != nullptr) log.watchdog->on_unexpected();
  fail(errc::limit_exceeded, {name_of(which), ": this rank ran out of memory"});
}

SENNIT_DECL operation& pending_call::make_whole(pending_call* made) {
  std::unique_ptr<pending_call> owned(made);
  const group& ranks = made->state_.users();
  operation& whole = make_receive(ranks, cursor(), {});
  whole.flags = compound | collective_call;
  whole.why = nullptr;
  whole.mode = send_mode::standard;
  whole.parent = owned.release();
  return *(made->whole_ = &whole);
}

SENNIT_DECL request pending_call::start(pending_call* made) {
  request handle = request_access::pending(make_whole(made));
  made->restart();
  return handle;
}

SENNIT_DECL persistent_request pending_call::prepare(pending_call* made) {
  return request_access::prepared(make_whole(made));
}

SENNIT_DECL void pending_call::restart() {
  call& current = call_.emplace(*whole_->home, state_.log(), which_, root_, this);
  whole_->now = stage::draining;
  whole_->result = {};
  running_ = true;
  begin(current);
  start_algorithm(current);
  advance();
}

SENNIT_DECL void pending_call::advance() noexcept {
  // An engine that could not close in order completes its operations by force.
  if (whole_->now == stage::done) return discard();
  core& engine = call_->engine();
  if (call_->resume()) finish();
  push_and_flush(engine);
}

// The last thing that happens to a detached call, which it deletes.
SENNIT_DECL void pending_call::finish() noexcept {
  running_ = false;
  whole_->result = end(*call_);
  complete(call_->engine(), *whole_);
}

SENNIT_DECL void pending_call::retire(errc outcome) noexcept {
  if (running_) call_->spoil(outcome, {outcome == errc::cancelled ? "it was cancelled" : to_string(outcome)});
}

SENNIT_DECL void pending_call::abort() noexcept {
  retire(errc::cancelled);
  call_->abort(false);
  finish();
}

SENNIT_DECL void pending_call::discard() noexcept {
  retire(errc::cancelled);
  if (!std::exchange(running_, false)) return;
  call_->abort(true);
  call_->bypass();
}

SENNIT_DECL void pending_call::explain(std::string& out) const {
  append(out, {"the ", name_of(which_), ", collective number ", call_->number(), " of its communicator\n"});
  call_->each_pending([&](const operation& op) {
    append(out, {"  it waits for "});
    describe_pending(out, call_->engine(), op);
  });
}

SENNIT_DECL void pending_call::raise(const char* caller) const {
  if (call_->outcome().failure() != errc::ok) call_->outcome().raise({caller, ": ", name_of(which_)});
}

#endif

}  // namespace sennit::detail::collective
