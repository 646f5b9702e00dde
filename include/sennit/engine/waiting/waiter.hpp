// Decides how long a wait spins, from how earlier waits went, and when slow work is due. It makes no system call.
//
// Spinning pays while nothing else wants the CPU and messages tend to come before the spin ends. So the limit grows
// when waits keep ending soon after it, and shrinks when they last far longer. A yield shows whether another thread
// wants the CPU. Threads that are waiting too soon hand it back, and taking turns with them costs less than sleeping.
// If the turns are long or bring nothing, the next waits sleep at once, and twice as many each time.
#pragma once

#include <sennit/base/clock.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace sennit::detail {

class waiter {
 public:
  // The spin limit stays within this factor of options::spin_time.
  static constexpr int spin_range = 8;
  static constexpr std::chrono::microseconds service_period{100};
  // This many turns cost about as much as a sleep and its wake-up.
  static constexpr int most_turns = 8;

  explicit waiter(duration spin_time) noexcept : spin_time_(spin_time), limit_(spin_time) {}

  // With more ranks than CPUs, the first waits sleep at once, since finding out by a yield can cost a time slice.
  // They are few, which suits two busy ranks among idle ones. If the first yield is a long one, many more follow.
  void expect_contention(int ranks_per_cpu) noexcept {
    brief_turn_ = std::chrono::microseconds(250) * std::clamp(ranks_per_cpu, 4, 10);
    contention_ = 8;
    skips_ = 64;
  }
  // Under a CPU quota, a spin uses up time that a working rank needs. It is kept to about the cost of a sleep.
  void set_under_quota(bool under_quota) noexcept { under_quota_ = under_quota; }
  // A simulation must replay on any host.
  void never_spin() noexcept { skips_ = -1; }

  [[nodiscard]] bool under_quota() const noexcept { return under_quota_; }
  [[nodiscard]] bool skips_spin() const noexcept { return skips_ != 0; }
  // Whether a wait should yield or sleep after a single look, since the CPU has lately been wanted.
  [[nodiscard]] bool looks_once() const noexcept { return (skips_ | contention_) != 0; }
  [[nodiscard]] std::uint32_t link_spins() const noexcept { return looks_once() ? 1 : 256; }
  [[nodiscard]] duration spin_limit() const noexcept {
    return under_quota_ ? std::min<duration>(spin_time_, std::chrono::microseconds(20)) : limit_;
  }
  [[nodiscard]] duration brief_turn() const noexcept { return brief_turn_; }
  // How long a spin goes on before its first yield.
  [[nodiscard]] duration yield_period() const noexcept {
    return contention_ != 0 ? duration::zero() : std::chrono::microseconds(50);
  }

  // Whether the next yield, if it is slow, may be taken for a switch of threads unchecked.
  [[nodiscard]] bool trusts_slow_yield() noexcept { return unchecked_yields_ != 0 && unchecked_yields_-- != 0; }
  void note_checked_yield(bool switched) noexcept {
    checked_switches_ = switched ? std::min(checked_switches_ + 1, 6) : 0;
    unchecked_yields_ = (1 << checked_switches_) / 2;
  }

  // A yield gave the CPU to other threads, and got it back within brief_turn().
  void note_turn() noexcept {
    fruitful_looks_ = 0;
    contention_ = std::max(contention_, 1);
  }
  // Something came while others had their turn.
  void note_fruitful_turn() noexcept { contention_ = std::max(contention_ - 1, 1); }
  // A yield lost the CPU for longer, or turns brought nothing. Once may be due to a daemon, so it stops no spin.
  void note_contention() noexcept {
    fruitful_looks_ = 0;
    contention_ = std::min(contention_ + 1, 10);
    if (contention_ > 1) skips_ = 1 << contention_;
  }
  // A yield found that no other thread wanted the CPU.
  void note_free_cpu() noexcept {
    if (contention_ != 0 && ++free_yields_ % 16 == 0) --contention_;
  }
  void note_skipped_spin() noexcept {
    fruitful_looks_ = 0;
    if (skips_ > 0) --skips_;
  }
  // A single look found something. Many in a row show that the peer has a CPU of its own, with no yield to tell.
  void note_fruitful_look() noexcept {
    if (skips_ < 0 || ++fruitful_looks_ < 64) return;
    fruitful_looks_ = skips_ = 0;
    contention_ /= 2;
  }

  // A wait spun to the limit and slept, and something came after `idle` in all.
  void note_late_arrival(duration idle) noexcept {
    const duration ceiling = spin_time_ * spin_range;
    const bool near_miss = idle < ceiling;
    if (!near_miss) limit_ = std::clamp(limit_ / 2, spin_time_ / spin_range, spin_time_);
    if (near_miss && missed_) limit_ = std::clamp(idle + idle / 2, limit_, ceiling);
    missed_ = near_miss;
  }

  [[nodiscard]] bool service_due(instant now) const noexcept { return now - last_service_ >= service_period; }
  void note_service(instant now) noexcept { last_service_ = now; }

  // Tells whether a rank with nothing pending should poll, and if so counts that as done.
  [[nodiscard]] bool take_idle_poll_turn(instant now) noexcept {
    if (now - last_idle_poll_ < 10 * service_period) return false;
    last_idle_poll_ = now;
    return true;
  }

 private:
  int skips_ = 0;       // waits that still sleep at once; negative for all
  int contention_ = 0;  // how often the CPU has lately been wanted
  unsigned free_yields_ = 0;
  int checked_switches_ = 0;  // in a row
  int unchecked_yields_ = 0;
  int fruitful_looks_ = 0;
  bool missed_ = false;  // the last sleep was a short one
  bool under_quota_ = false;
  duration spin_time_;
  duration limit_;
  // Less than the time slice of a thread that computes, and enough for every rank of this CPU to take a step.
  duration brief_turn_ = std::chrono::milliseconds(1);
  instant last_service_{};
  instant last_idle_poll_{};
};

}  // namespace sennit::detail
