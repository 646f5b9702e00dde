// How a rank waits: it polls, then polls and yields, then arms every route, looks once more, and sleeps.
#pragma once

#include <sennit/engine/completion.hpp>
#include <sennit/engine/explain.hpp>
#include <sennit/engine/loss.hpp>
#include <sennit/engine/progress.hpp>

#include <poll.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <chrono>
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

// How long a wait polls before it begins to yield.
inline constexpr std::chrono::microseconds plain_spin{50};

enum class awakening : std::uint8_t { plain, by_thread };

// What a wait does at the points where another thread could have the engine, when there is no other.
struct sole_thread {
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
                                        Threads& threads, instant& idle_since) {
  std::array<pollfd, max_engines_in_wait*(max_routes + 1) + 1> watched;  // NOLINT(*-member-init): filled to `count`
  std::size_t count = 0;
  bool moved = false;
  const instant now = engines[0]->now();
  for (core* engine : engines) {
    std::array<int, max_routes> descriptors{};
    deadline = std::min(std::min(deadline, engine->watch_at), after(now, engine->arm(descriptors)));
    for (const int fd : descriptors) {
      if (fd >= 0) watched[count++] = {fd, POLLIN, 0};
    }
    if (engine->extra != nullptr) {
      watched[count++] = {engine->extra->wait_fd(), POLLIN, 0};
      deadline = std::min(deadline, after(now, engine->extra->patience()));
    }
    moved = engine->poll() || engine->has_callbacks() || moved;
  }
  if (!moved && deadline > now && !wanted.met()) {
    if (engines[0]->facts.simulated) {
      engines[0]->sleep_in_simulation(deadline, [&] { return dump(*engines[0]); });
    } else {
      const auto nanoseconds = (deadline - now).count();
      const timespec timeout{nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
      if (threads.block(watched.data(), count, deadline == never ? nullptr : &timeout) == awakening::by_thread)
        idle_since = never;
    }
  }
  for (core* engine : engines) moved = (!engine->closed && service(*engine, engine->now())) || moved;
  return moved;
}

// Lets another process have the CPU. If one takes it, the next waits do not spin.
template <class Threads>
void yield(core& engine, instant now, Threads& threads) {
  constexpr std::chrono::microseconds switched_away{20};
  threads.yield();
  if (engine.facts.sleeps && engine.now() - now > switched_away)
    engine.contended = std::min(2 * engine.contention + 1, 255);
  engine.contention = engine.contended;
}

template <class Threads>
[[gnu::always_inline]] inline bool poll_until(std::span<core* const> engines, condition& wanted, instant deadline,
                                              const operation* awaited, Threads& threads) {
  core& first = *engines[0];
  instant idle_since = never;
  for (bool moved = true;;) {
    if (threads.share(std::exchange(moved, false)) && wanted.met()) return true;
    for (core* engine : engines) {
      moved = (engines.size() == 1 ? engine->spin(awaited) : engine->poll()) || moved;
      moved = run_callbacks(*engine) || moved;
    }
    if (wanted.met()) return true;
    if (moved && deadline == never) {
      idle_since = never;
      continue;
    }
    const bool skips_spin = first.crowded || first.contended != 0 || first.facts.simulated;
    const bool sleeps_now = skips_spin && (first.facts.sleeps || first.facts.simulated) && deadline == never;
    for (core* engine : engines) moved = (!sleeps_now && tick(*engine)) || moved;
    const instant now = first.last_tick;
    if (wanted.met()) return true;
    if (now >= deadline) return false;
    idle_since = moved ? now : std::min(idle_since, now);
    const duration idle = now - idle_since;
    if (moved || (!skips_spin && idle < std::min<duration>(plain_spin, first.settings.spin_time))) continue;
    wanted.stalled();
    if (!first.facts.simulated && (!first.facts.sleeps || (!skips_spin && idle < first.settings.spin_time))) {
      yield(first, now, threads);
    } else {
      if (first.contended != 0) --first.contended;
      moved = sleep(engines, wanted, deadline, threads, idle_since);
    }
  }
}

// False if the deadline came first. `awaited`, if there is one, is the only thing that the condition depends on.
[[gnu::noinline]] inline bool wait_until(std::span<core* const> engines, condition& wanted, instant deadline = never,
                                         const operation* awaited = nullptr) {
  // Only the caller of a wait on one engine holds its lock.
  const siblings* const all = engines.size() == 1 ? engines[0]->family : nullptr;
  if (all != nullptr && all->closing) engines = all->engines;
  for (const core* engine : engines) {
    if (engine->facts.thread_safe) return engine->lock->wait(engines, wanted, deadline, awaited);
  }
  sole_thread alone;
  return poll_until(engines, wanted, deadline, awaited, alone);
}

inline bool wait_until(core& engine, condition& wanted, instant deadline = never, const operation* awaited = nullptr) {
  core* const only = &engine;
  return wait_until({&only, 1}, wanted, deadline, awaited);
}

// Whether a wait for a message from any rank can never end. It watches one live rank at a time, so that such a wait
// needs no connection to every rank.
[[nodiscard, gnu::cold, gnu::noinline]] inline bool nobody_left(core& engine, const group& ranks) {
  const bool only_first_context = engine.family != nullptr && !engine.family->in_use && !engine.facts.thread_safe;
  if (engine.open_ended && !only_first_context) return false;
  for (const member& each : ranks.members) {
    if (each.first_context == engine.self || rank_is_lost(*each.first_context)) continue;
    want_watched(engine, *each.first_context);
    return false;
  }
  return true;
}

inline constexpr const char* all_others_lost = "every other rank is lost";
inline constexpr const char* waits_for_itself = "only this rank could complete it, and this rank is waiting";

// Fails a receive from any rank once no rank is left. `forever` says that nothing else will end the wait.
[[gnu::cold, gnu::noinline]] inline void check_hope(operation& op, bool forever) {
  core& engine = *op.home;
  if (op.now != stage::posted) return;
  const bool from_any = op.key.source == any_source;
  if (from_any && op.owner->members.size() > 1) {
    if (nobody_left(engine, *op.owner)) end_posted(engine, op, errc::peer_lost, all_others_lost);
  } else if (forever && !engine.open_ended && (from_any || op.key.source == engine.self->rank)) {
    end_posted(engine, op, errc::invalid_state, waits_for_itself);
  }
}

}  // namespace sennit::detail
