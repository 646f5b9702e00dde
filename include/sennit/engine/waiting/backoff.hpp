// One wait's way from polling through yielding to sleeping, under a waiter's limits. An event loop takes it too.
#pragma once

#include <sennit/engine/waiting/waiter.hpp>

#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <utility>

namespace sennit::detail {

class backoff {
 public:
  enum class step : std::uint8_t { poll, yield, sleep };

  explicit backoff(waiter& policy) noexcept : policy_(policy) {}

  // Nothing has moved since the last call.
  [[nodiscard]] step next(instant now) noexcept {
    if (idle_since_ == never) idle_since_ = last_yield_ = now;
    if (policy_.skips_spin()) return policy_.note_skipped_spin(), step::sleep;
    const bool at_limit = now - idle_since_ >= policy_.spin_limit();
    if (turns_ >= (at_limit ? 1 : waiter::most_turns)) return turns_ = 0, policy_.note_contention(), step::sleep;
    if (at_limit) return spun_out_ = true, step::sleep;
    // Each yield that finds the CPU free makes the next one less urgent.
    const duration period = policy_.yield_period();
    return now - last_yield_ >= std::min(period + (last_yield_ - idle_since_), 8 * period) ? step::yield : step::poll;
  }

  // Something has moved.
  void restart() noexcept {
    if (std::exchange(spun_out_, false)) policy_.note_late_arrival(clock::now() - idle_since_);
    if (std::exchange(turns_, 0) != 0) policy_.note_fruitful_turn();
    idle_since_ = never;
  }

  // A yield began at `start`. An interrupt makes one slow too, so the kernel's count of switches decides.
  // Reading that costs as much as the yield, so it is left out ever more often while it keeps saying the same.
  template <class Yield>
  void yield(instant start, Yield give_way) noexcept {
    const bool trusted = policy_.trusts_slow_yield();
    if (trusted) switches_ = -1;
    if (!trusted && switches_ < 0) switches_ = involuntary_switches();
    give_way();
    last_yield_ = clock::now();
    const duration away = last_yield_ - start;
    const bool slow = away > std::chrono::nanoseconds(1500);
    const bool switched = slow && (trusted || count_has_grown());
    if (!trusted || !slow) policy_.note_checked_yield(switched);
    switched ? note_others_ran(away) : policy_.note_free_cpu();
  }

  // A yield gave the CPU to other threads for that long.
  void note_others_ran(duration away) noexcept {
    if (away > policy_.brief_turn()) return turns_ = 0, policy_.note_contention();
    ++turns_;
    policy_.note_turn();
  }

 private:
  static long involuntary_switches() noexcept {
    rusage used{};
    ::getrusage(RUSAGE_THREAD, &used);
    return used.ru_nivcsw;
  }

  bool count_has_grown() noexcept {
    const long before = std::exchange(switches_, involuntary_switches());
    return switches_ != before;
  }

  waiter& policy_;
  instant idle_since_ = never;
  instant last_yield_{};
  long switches_ = -1;
  int turns_ = 0;  // since anything moved
  bool spun_out_ = false;
};

}  // namespace sennit::detail
