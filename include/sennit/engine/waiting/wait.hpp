// How a rank waits: it polls, then polls and yields, then arms every route, looks once more, and sleeps.
#pragma once

#include <sennit/engine/explain.hpp>
#include <sennit/engine/progress/progress.hpp>
#include <sennit/engine/waiting/backoff.hpp>
#include <sennit/engine/waiting/sleep_set.hpp>

#include <poll.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <concepts>
#include <span>
#include <utility>

namespace sennit::detail {

// What a wait is for.
class condition {
 public:
  condition() = default;
  condition(const condition&) = delete;
  condition& operator=(const condition&) = delete;

  [[nodiscard]] virtual bool met() = 0;
  // Called when nothing has moved for a while: the time to find out that nothing ever will.
  virtual void stalled() {}

 protected:
  ~condition() = default;
};

template <class Test>
class condition_of final : public condition {
 public:
  explicit condition_of(Test test) : test_(test) {}
  [[nodiscard]] bool met() override { return test_(); }

 private:
  Test test_;
};

// One wait may serve requests of this many contexts and separately made communicators.
inline constexpr std::size_t max_engines_in_wait = 64;

enum class awakening : std::uint8_t { plain, by_thread };

// What a wait does at the points where another thread could have the engine, when there is no other.
struct single_thread {
  // Tells whether others may have been in.
  static bool share(bool /*moved*/) noexcept { return false; }
  static void yield() noexcept { ::sched_yield(); }
  // `watched` has room for one more.
  static awakening block(pollfd* watched, std::size_t count, const timespec* timeout) noexcept {
    ::ppoll(watched, count, timeout, nullptr);
    return awakening::plain;
  }
};

// Tells whether anything moved. Being woken by another thread starts the spin again, since more calls may follow.
template <class Threads>
[[gnu::cold, gnu::noinline]] bool sleep(std::span<core* const> engines, condition& wanted, instant deadline,
                                        Threads& threads, backoff& idle) {
  std::array<pollfd, max_engines_in_wait * sleep_set::capacity + 1>
      watched;  // NOLINT(*-member-init): filled to `count`
  std::size_t count = 0;
  bool moved = false;
  const instant now = engines[0]->now();
  for (core* engine : engines) {
    const sleep_set armed(*engine, now);
    for (const int fd : armed.descriptors()) watched[count++] = {fd, POLLIN, 0};
    deadline = std::min(deadline, armed.deadline());
    moved = engine->poll() || engine->has_callbacks() || moved;
  }
  if (!moved && deadline > now && !wanted.met()) {
    if (engines[0]->facts.simulated) {
      engines[0]->sleep_in_simulation(deadline, dump);
    } else {
      const auto nanoseconds = (deadline - now).count();
      const timespec timeout{nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
      if (threads.block(watched.data(), count, deadline == never ? nullptr : &timeout) == awakening::by_thread)
        idle.restart();
    }
  }
  for (core* engine : engines) moved = (!engine->life.closed() && service(*engine, engine->now())) || moved;
  return moved;
}

template <class Threads>
[[gnu::always_inline]] inline bool poll_until(std::span<core* const> engines, condition& wanted, instant deadline,
                                              const operation* awaited, Threads& threads) {
  core& first = *engines[0];
  const bool sleeps = first.facts.sleeps || first.facts.simulated;
  backoff idle(first.waits);
  for (bool moved = true;;) {
    if (threads.share(std::exchange(moved, false)) && wanted.met()) return true;
    for (core* engine : engines) {
      moved = (engines.size() == 1 ? engine->spin(awaited) : engine->poll()) || moved;
      moved = (engine->has_callbacks() && run_callbacks(*engine)) || moved;
    }
    if (moved) idle.restart();
    if (wanted.met()) return true;
    const instant now = first.now();
    // A wait that is about to sleep skips the slow work, which follows every sleep.
    if (moved || !sleeps || !first.waits.skips_spin() || deadline != never) {
      for (core* engine : engines) moved = tick(*engine, now) || moved;
      if (moved) idle.restart();
      if (wanted.met()) return true;
    }
    if (now >= deadline) return false;
    const backoff::step next = moved ? backoff::step::poll : idle.next(now);
    if (next == backoff::step::poll) continue;
    wanted.stalled();
    if (first.waits.looks_once()) first.gate.close_to_spinning();
    if (next == backoff::step::sleep && sleeps) {
      moved = sleep(engines, wanted, deadline, threads, idle);
      if (moved) idle.restart();
    } else {
      idle.yield(now, [&] { threads.yield(); });
    }
  }
}

// False if the deadline came first. `awaited`, if there is one, is the only thing that the condition depends on.
[[gnu::noinline]] inline bool wait_until(std::span<core* const> engines, condition& wanted, instant deadline = never,
                                         const operation* awaited = nullptr) {
  // Only the caller of a wait on one engine holds its lock.
  const siblings* const all = engines.size() == 1 ? engines[0]->family() : nullptr;
  if (all != nullptr && all->closing) engines = all->engines;
  for (const core* engine : engines) {
    if (engine->facts.thread_safe) return engine->lock()->wait(engines, wanted, deadline, awaited);
  }
  single_thread alone;
  return poll_until(engines, wanted, deadline, awaited, alone);
}

inline bool wait_until(core& engine, condition& wanted, instant deadline = never, const operation* awaited = nullptr) {
  core* const only = &engine;
  return wait_until({&only, 1}, wanted, deadline, awaited);
}

// It makes no progress if the test holds already. Tells whether it held by the deadline.
template <std::predicate Test>
bool wait_for_test(core& engine, Test test, instant deadline = never) {
  condition_of wanted(test);
  return wanted.met() || wait_until(engine, wanted, deadline);
}

// The same for a caller that holds no lock.
[[gnu::noinline]] inline bool wait_on_engines(std::span<core* const> engines, condition& wanted, duration patience) {
  const instant deadline = patience == forever ? never : after(engines[0]->now(), patience);
  if (engines.size() != 1) return wait_until(engines, wanted, deadline);
  const guard held(*engines[0]);
  return wait_until(*engines[0], wanted, deadline);
}

}  // namespace sennit::detail
