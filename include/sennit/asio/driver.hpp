// Keeps an engine moving on behalf of an event loop, in bounded steps, and collects the tasks that have finished.
// It does no waiting of its own: each step tells the loop whether to come back at once, sleep on fd(), or stop.
//
// It gives the engine a lock if it has none. Then the loop may run on several threads, and any other call on the
// communicator, which may disarm a transport or complete a task, ends the loop's sleep as it leaves.
#pragma once

#include <sennit/asio/alarm.hpp>
#include <sennit/asio/task.hpp>
#include <sennit/engine/waiting/thread_monitor.hpp>
#include <sennit/rma/operations.hpp>

#include <boost/intrusive/set.hpp>

#include <algorithm>
#include <concepts>
#include <exception>
#include <memory>
#include <utility>

namespace sennit::detail {

class driver : private follower {
 public:
  enum class next : std::uint8_t { again, sleep, stop };

  // It does not keep the communicator open. It holds a slot, and so the engine's memory, as a request does.
  explicit driver(const any_communicator& comm)
      : follower(nullptr),
        state_(communicator_access::state(comm)),
        engine_(*communicator_access::ranks(comm).home),
        idle_(engine_.waits) {
    if (engine_.facts.simulated) {
      fail(errc::unsupported,
           {"async_communicator: a simulated transport keeps its own time, which Asio cannot share"});
    }
    if (engine_.lock() == nullptr) engine_.adopt_lock(new thread_monitor<core>(engine_));
    const guard held(engine_);
    anchor_ = request_access::pending(make_complete(engine_, {}));
  }

  [[nodiscard]] core& engine() const noexcept { return engine_; }
  [[nodiscard]] int fd() const noexcept { return alarm_.fd(); }
  // The caller keeps it while it is inside, and lets go outside, where it may turn out to be the last.
  [[nodiscard]] std::shared_ptr<communicator_state> communicator() const noexcept { return state_.lock(); }

  // The caller of the rest holds the engine's lock.

  template <class Task>
  void start(Task& made, const std::shared_ptr<communicator_state>& open) {
    made.home = this;
    idle_.restart();
    try {
      if (open == nullptr) fail(errc::invalid_state, {was_closed});
      if (made.terms.timeout != forever) look_again(made, after(engine_.now(), made.terms.timeout));
      if (made.start(open)) return watching_.push_back(made);
    } catch (const error& refused) {
      return finish(made, refused);
    }
    // A wait would flush the bundles; here the next step does, so that sends from one handler travel together.
    const operation* const op = request_access::operation_of(made.handle);
    if (op == nullptr) return collect(made);
    request_access::notify(made.handle, {&on_complete, &made});
    moving_.push_back(made);
  }

  // With `insist`, a transfer that has begun is given up once its peer has had options::cancel_timeout to end it.
  void cancel(task& one, bool insist) {
    if (one.finished) return;
    if (request_access::operation_of(one.handle) == nullptr) return finish(one, errc::cancelled);
    // Cancelling a collective has effects on other ranks, which only the terminal type allows.
    if (!insist && (request_access::operation_of(one.handle)->flags & collective_call) != 0) return;
    one.handle.cancel();
    if (!insist || one.give_up_at != never) return;
    one.give_up_at = after(engine_.now(), engine_.settings.cancel_timeout);
    look_again(one, one.give_up_at);
  }

  // Afterwards no buffer is touched any more.
  void end_all() noexcept {
    while (!watching_.empty()) finish(watching_.front(), errc::cancelled);
    moving_.for_each([&](task& one) {
      if (operation& op = *request_access::operation_of(one.handle); op.pending()) detail::cancel(engine_, op);
    });
    while (!moving_.empty()) give_up(moving_.front(), engine_.settings.cancel_timeout);
  }

  [[nodiscard]] task* take_finished() noexcept { return finished_.empty() ? nullptr : &finished_.pop_front(); }

  // Must come before the driver goes.
  void wake_up() noexcept {
    unlink();
    if (!std::exchange(asleep_, false)) return;
    alarm_.clear();
  }

  [[nodiscard]] next step(bool open) {
    const bool slept = asleep_;
    wake_up();
    if (!open) end_all();
    const bool serves = may_serve();
    if (serves && slept) service(engine_, engine_.now());
    const bool moved = serves && move();
    look_at_watchers(false);
    meet_deadlines();
    if (moved || !finished_.empty()) return idle_.restart(), next::again;
    if (!has_pending()) return next::stop;
    if (serves && keeps_spinning()) return next::again;
    return prepare_to_sleep(serves) ? next::sleep : next::again;
  }

  // Between two steps, of which the second is on its way.
  void poll_again() {
    if (!asleep_ && !moving_.empty() && may_serve() && move()) idle_.restart();
  }

 protected:
  ~driver() = default;

 private:
  [[nodiscard]] thread_monitor<core>& lock() const noexcept {
    return static_cast<thread_monitor<core>&>(*engine_.lock());
  }

  [[nodiscard]] bool may_serve() const noexcept {
    return !engine_.life.closed() && !engine_.life.suspended() && !lock().has_leader();
  }

  [[nodiscard]] bool has_pending() const noexcept { return !moving_.empty() || !watching_.empty(); }

  void wake() noexcept override { alarm_.ring(); }

  static void on_complete(void* user_data, operation& /*completed*/) {
    task& one = *static_cast<task*>(user_data);
    one.home->collect(one);
  }

  void collect(task& one) {
    one.result = request_access::wait(one.handle, nullptr);
    if (one.result.error != errc::ok && !(one.expired && one.result.error == errc::cancelled)) {
      keep_explanation(one, [&] { request_access::wait(one.handle, one.terms.call); });
    }
    finish(one, one.result.error);
  }

  template <std::invocable Throw>
  static void keep_explanation(task& one, Throw explain) noexcept {
    try {
      if (one.terms.explains) explain();
    } catch (...) {
      one.explanation = std::current_exception();
    }
  }

  void finish(task& one, const error& failure) noexcept {
    keep_explanation(one, [&] { throw error(failure); });
    finish(one, failure.code());
  }

  void finish(task& one, errc outcome) noexcept {
    one.result.error = one.expired && outcome == errc::cancelled ? errc::timed_out : outcome;
    one.deadline_hook::unlink();
    one.finished = true;
    one.handle = {};
    one.retire();
    one.unlink();
    finished_.push_back(one);
  }

  void give_up(task& one, duration patience) noexcept {
    operation& op = *request_access::operation_of(one.handle);
    one.finished = true;
    one.unlink();
    one.deadline_hook::unlink();
    silence(&op);
    if (op.now != stage::done) abandon(engine_, op, patience);
    if (op.now != stage::done) return finish(one, errc::cancelled);
    one.result = op.result;
    if (op.result.error != errc::ok && op.result.error != errc::cancelled) {
      keep_explanation(one, [&] { throw_failure(one.terms.call, op); });
    }
    finish(one, op.result.error);
  }

  void look_again(task& one, instant when) noexcept {
    one.deadline_hook::unlink();
    one.due = when;
    deadlines_.insert(one);
  }

  // A buffer that is open to remote writes cannot be given up, so it waits for the peer's word or its end. Taking one
  // from the transport costs the peer, so that waits for the whole of options::cancel_timeout.
  void meet_deadlines() {
    if (deadlines_.empty()) return;
    for (const instant now = engine_.now(); !deadlines_.empty() && deadlines_.begin()->due <= now;) {
      task& one = *deadlines_.begin();
      if (one.give_up_at == never) {
        expire(one, now);
        continue;
      }
      bool held = false;
      visit_with_parts(engine_, *request_access::operation_of(one.handle), [&](operation& op) {
        reclaim_buffer(engine_, op);
        held = held || op.remote_writes || (op.in_flight != 0 && now < one.give_up_at);
      });
      held ? look_again(one, now + overdue_patience) : give_up(one, duration::zero());
    }
  }

  void expire(task& one, instant now) {
    one.expired = true;
    operation* const op = request_access::operation_of(one.handle);
    if (op != nullptr && op->pending()) {
      keep_explanation(one, [&] { throw_overdue(one.terms.call, *op, "timed out: "); });
      op->note_overdue();
    }
    cancel(one, true);
    if (!one.finished) look_again(one, std::min(one.give_up_at, now + overdue_patience));
  }

  bool move() {
    engine_.flush_if_due();
    if (!has_pending()) return false;
    if (engine_.has_callbacks() || !finished_.empty()) return progress(engine_);
    const bool moved = engine_.spin(nullptr);
    return run_callbacks(engine_) || moved;
  }

  void look_at_watchers(bool stalled) {
    watching_.for_each([&](task& one) {
      try {
        if (stalled) one.stalled();
        if (one.look()) finish(one, errc::ok);
      } catch (const error& hopeless) {
        finish(one, hopeless);
      }
    });
  }

  // The same course as a blocking wait takes.
  [[nodiscard]] bool keeps_spinning() {
    const instant now = engine_.now();
    if (tick(engine_, now)) idle_.restart();
    const backoff::step next = idle_.next(now);
    if (next == backoff::step::poll) return true;
    if (next == backoff::step::sleep && engine_.facts.sleeps) return false;
    if (!engine_.facts.sleeps) fail_hopeless_tasks();
    idle_.yield(now, single_thread::yield);
    return true;
  }

  void fail_hopeless_tasks() {
    moving_.for_each([](task& one) { fail_if_hopeless(*request_access::operation_of(one.handle), false); });
    look_at_watchers(true);
  }

  // While a thread waits on the engine, that one polls, and wakes this loop whenever something has moved.
  [[nodiscard]] bool prepare_to_sleep(bool serves) {
    if (!engine_.life.suspended()) fail_hopeless_tasks();
    asleep_ = true;
    instant deadline = deadlines_.empty() ? never : deadlines_.begin()->due;
    if (serves) {
      const instant now = engine_.now();
      deadline = std::min(deadline, alarm_.watch(engine_, now));
      if (engine_.poll() || engine_.has_callbacks() || deadline <= now) return false;
      look_at_watchers(false);
    }
    if (!finished_.empty()) return false;
    alarm_.set(deadline);
    lock().park(*this);
    return true;
  }

  struct sooner {
    bool operator()(const task& one, const task& other) const noexcept { return one.due < other.due; }
  };

  std::weak_ptr<communicator_state> state_;
  core& engine_;
  backoff idle_;
  request anchor_;
  loop_alarm alarm_;
  list<task> moving_;    // each has a request, whose callback will finish it
  list<task> watching_;  // each must be looked at
  list<task> finished_;
  boost::intrusive::multiset<task, boost::intrusive::compare<sooner>, boost::intrusive::constant_time_size<false>>
      deadlines_;
  bool asleep_ = false;
};

}  // namespace sennit::detail
