// The lock of an engine that threads share, and how several of them wait at once.
//
// One waiting thread leads: it polls and sleeps on the transports for all. The others follow, and touch no transport.
// Whoever has been inside may have disarmed a transport or completed an operation, so on leaving it wakes a sleeping
// leader and the followers that it may concern. Each registers for that before it lets go, so no wake-up is lost.
#pragma once

#include <sennit/base/list.hpp>
#include <sennit/engine/waiting/wait.hpp>
#include <sennit/os/wakeup.hpp>

#include <pthread.h>

#include <atomic>
#include <csignal>
#include <exception>
#include <mutex>
#include <utility>

namespace sennit::detail {

// A wait that leaves the polling to others. It is taken off the list when it is woken.
class follower : public link {
 public:
  // With no operation, it is woken by every change.
  explicit follower(const operation* awaited) noexcept : link{this, this}, awaited_(awaited) {}
  follower(const follower&) = delete;
  follower& operator=(const follower&) = delete;

  [[nodiscard]] const operation* awaited() const noexcept { return awaited_; }
  virtual void wake() noexcept = 0;

 protected:
  ~follower() = default;

 private:
  const operation* awaited_;
};

// A template only so that programs without threads do not compile it.
template <std::same_as<core> Core>
class thread_monitor final : public monitor {
 public:
  explicit thread_monitor(Core& engine) : engine_(engine) {}

  [[gnu::noinline]] void enter() noexcept override {
    if (owner_.load(std::memory_order_relaxed) != ::pthread_self()) acquire(0);
    ++depth_;
  }

  [[gnu::noinline]] void leave() noexcept override {
    if (--depth_ != 0) return;
    if (!std::exchange(quiet_, false)) announce();
    const bool last = engine_.life.unreferenced();
    release();
    if (last) delete &engine_;
  }

  bool wait(std::span<core* const> engines, condition& wanted, instant deadline, const operation* awaited) override {
    if (engines.size() != 1) return visit_in_turn(engines, wanted, deadline);
    ++waits_begun_;
    const counted waiting(waiters_);
    for (bool first = true; has_leader() && leader_ != ::pthread_self(); first = false) {
      if (first) announce();
      if (wanted.met()) return true;
      const instant now = engine_.now();
      if (now >= deadline) return false;
      wanted.stalled();
      if (wanted.met()) return true;
      // Some conditions ask a transport, and turn true with no event.
      follow(awaited, awaited != nullptr ? deadline : std::min(deadline, now + std::chrono::milliseconds(50)));
    }
    return lead(wanted, deadline, awaited);
  }

  [[nodiscard]] bool has_leader() const noexcept { return leader_ != pthread_t{}; }

  // For an event loop that has changed nothing and goes to sleep. Its next leave() wakes nobody.
  void park(follower& loop) noexcept {
    enlist(loop);
    quiet_ = depth_ == 1;
  }

  // The thread takes none of the program's signals.
  void start_thread() {
    sigset_t all;
    sigset_t before;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &before);
    const auto body = [](void* self) -> void* { return static_cast<thread_monitor*>(self)->run_thread(), nullptr; };
    const int number = ::pthread_create(&thread_, nullptr, body, this);
    ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (number != 0) fail_system("communicator: cannot start the progress thread", number);
    has_thread_ = true;
  }

  void stop_thread() noexcept override {
    if (!std::exchange(has_thread_, false)) return;
    stopping_ = true;
    if (thread_ == ::pthread_self()) return static_cast<void>(::pthread_detach(thread_));
    if (parked_ != nullptr) parked_->set();
    announce();
    outside([&] { ::pthread_join(thread_, nullptr); });
  }

  void rethrow_from_thread() override {
    if (thrown_) std::rethrow_exception(std::exchange(thrown_, nullptr));
  }

  // The leader's side of poll_until().

  bool share(bool moved) noexcept {
    wake_followers(moved);
    if (contenders_.load(std::memory_order_relaxed) == 0) return true;
    // A mutex is not fair, so the leader stays out until another has been in.
    wake_flag entered;
    handover_ = &entered;
    outside([&] { entered.wait(never, spins()); });
    return true;
  }

  void yield() noexcept { outside(::sched_yield); }

  awakening block(pollfd* watched, std::size_t count, const timespec* timeout) noexcept {
    watched[count] = {bell_.fd(), POLLIN, 0};
    asleep_ = true;
    watch_at_ = engine_.peers.watch_at();
    outside([&] { ::ppoll(watched, count + 1, timeout, nullptr); });
    asleep_ = false;
    return bell_.clear() ? awakening::by_thread : awakening::plain;
  }

 private:
  class counted {
   public:
    explicit counted(int& count) noexcept : count_(++count) {}
    counted(const counted&) = delete;
    counted& operator=(const counted&) = delete;
    ~counted() { --count_; }

   private:
    int& count_;
  };

  // NOLINTNEXTLINE(*-virtual-class-destructor)
  struct waiting_thread final : follower {
    using follower::follower;
    void wake() noexcept override { flag.set(); }
    wake_flag flag;  // NOLINT(misc-non-private-member-variables-in-classes)
  };

  // Some microseconds of looking at a word.
  static constexpr int brief_spin = 8192;

  [[nodiscard]] int spins() const noexcept { return engine_.settings.spin_time.count() != 0 ? brief_spin : 0; }

  // A holder mostly leaves sooner than a sleep and a wake-up would take.
  void acquire(int depth) noexcept {
    if (!mutex_.try_lock()) {
      contenders_.fetch_add(1, std::memory_order_relaxed);
      bool inside = false;
      for (int left = brief_spin; left != 0 && !inside; --left) {
        inside = owner_.load(std::memory_order_relaxed) == pthread_t{} && mutex_.try_lock();
      }
      if (!inside) mutex_.lock();
      contenders_.fetch_sub(1, std::memory_order_relaxed);
    }
    if (handover_ != nullptr) std::exchange(handover_, nullptr)->set();
    owner_.store(::pthread_self(), std::memory_order_relaxed);
    depth_ = depth;
  }

  void release() noexcept {
    owner_.store({}, std::memory_order_relaxed);
    mutex_.unlock();
  }

  template <class Action>
  void outside(Action action) noexcept {
    const int depth = depth_;
    release();
    action();
    acquire(depth);
  }

  void announce() noexcept {
    if (asleep_) bell_.ring();
    wake_followers(true);
    if (parked_ != nullptr && parked_until_woken_ && !has_leader()) parked_->set();
  }

  // With no leader, one more is woken to become it.
  void wake_followers(bool changed) noexcept {
    bool needs_leader = !has_leader();
    followers_.for_each([&](follower& each) {
      const operation* const op = each.awaited();
      if (op == nullptr ? !changed : op->now != stage::done && !std::exchange(needs_leader, false)) return;
      each.unlink();
      each.wake();
    });
  }

  // condition::stalled() may have given the leader something to do.
  void enlist(follower& one) noexcept {
    if (asleep_ && (engine_.peers.watch_at() != watch_at_ || engine_.has_callbacks())) bell_.ring();
    followers_.push_back(one);
  }

  void follow(const operation* awaited, instant deadline) noexcept {
    waiting_thread self(awaited);
    enlist(self);
    outside([&] { self.flag.wait(deadline, spins()); });
    self.unlink();
  }

  bool lead(condition& wanted, instant deadline, const operation* awaited) {
    struct leader_scope {
      thread_monitor& self;
      pthread_t before;
      ~leader_scope() {
        self.leader_ = before;
        self.announce();
      }
    };
    const leader_scope leading{*this, std::exchange(leader_, ::pthread_self())};
    core* const only = &engine_;
    return poll_until({&only, 1}, wanted, deadline, awaited, *this);
  }

  // Holding several locks could deadlock, so this wait takes one at a time, and naps instead of sleeping.
  static bool visit_in_turn(std::span<Core* const> engines, condition& wanted, instant deadline) {
    // A simulation has one thread, and its time does not pass during a nap.
    if (single_thread alone; engines[0]->facts.simulated) return poll_until(engines, wanted, deadline, nullptr, alone);
    constexpr long longest_nap_ns = 1'000'000;
    for (long idle_rounds = 0;; ++idle_rounds) {
      for (Core* engine : engines) {
        const guard held(*engine);
        if (!engine->life.closed() && progress(*engine)) idle_rounds = 0;
      }
      if (wanted.met()) return true;
      if (clock::now() >= deadline) return false;
      wanted.stalled();
      const timespec nap{0, std::min(idle_rounds * 2000, longest_nap_ns)};
      idle_rounds < 64 ? ::sched_yield() : ::nanosleep(&nap, nullptr);
    }
  }

  // It leads only while the program's own threads have not waited for a millisecond. They poll with less delay than
  // it could pass on, and a run of short waits then costs no wake-ups.
  void run_thread() noexcept {
    const guard held(engine_);
    condition_of superseded([&] { return stopping_ || waiters_ != 0 || engine_.life.suspended(); });
    for (unsigned seen = waits_begun_; !stopping_;) {
      const bool no_recent_waits = std::exchange(seen, waits_begun_) == waits_begun_;
      if (no_recent_waits && !superseded.met()) {
        try {
          lead(superseded, never, nullptr);
        } catch (...) {
          if (!thrown_) thrown_ = std::current_exception();
        }
        continue;
      }
      wake_flag flag;
      parked_ = &flag;
      parked_until_woken_ = no_recent_waits;
      outside([&] { flag.wait(no_recent_waits ? never : clock::now() + std::chrono::milliseconds(1), 0); });
      parked_ = nullptr;
    }
  }

  Core& engine_;
  std::mutex mutex_;
  std::atomic<pthread_t> owner_{};
  std::atomic<int> contenders_ = 0;

  // The rest is under the mutex.
  int depth_ = 0;
  wake_flag* handover_ = nullptr;
  bool quiet_ = false;
  bool asleep_ = false;  // the leader is in the kernel
  instant watch_at_;     // the engine's, when it went there
  pthread_t leader_{};
  list<follower> followers_;
  bell bell_;
  int waiters_ = 0;
  unsigned waits_begun_ = 0;

  pthread_t thread_{};
  bool has_thread_ = false;
  bool stopping_ = false;
  bool parked_until_woken_ = false;
  wake_flag* parked_ = nullptr;
  std::exception_ptr thrown_;  // by a callback on the progress thread
};

}  // namespace sennit::detail
