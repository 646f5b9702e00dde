// Says whether a call that could finish at once may do so without a thought for the rest of the engine.
//
// The gate is open for a limited number of calls, and only while nothing else is pending. Whatever begins to wait for
// progress closes it. A call that finds it closed runs keep_pace(), which is the only thing that opens it.
#pragma once

#include <algorithm>
#include <cstdint>

namespace sennit::detail {

class fast_gate {
 public:
  // In units of cycle_count(): about 10 and 100 microseconds, and a millisecond.
  static constexpr std::uint64_t busy_period = 1 << 15;
  static constexpr std::uint64_t quiet_period = 1 << 18;
  static constexpr std::uint64_t rapid_span = 1 << 21;

  [[nodiscard, gnu::always_inline]] bool pass() noexcept { return --calls_ >= 0; }
  void close() noexcept { calls_ = 0; }
  // Also keeps the next receive from spinning on one link, since a transfer or another thread needs the time.
  void close_to_spinning() noexcept {
    close();
    link_spins_ = 1;
  }

  // How often a blocking receive may look at its peer's link alone.
  [[nodiscard]] std::uint32_t link_spins() const noexcept { return link_spins_; }

  // Whether a nonblocking receive should look at its link before it is posted. A look in vain holds up the caller's
  // next send for a cache miss, so the receives after one do not try.
  [[nodiscard]] bool take_look() noexcept { return skipped_looks_ == 0 || --skipped_looks_ == 0; }
  void note_vain_look() noexcept { skipped_looks_ = 64; }

  // For a call that did not pass. Tells whether a step of progress is due. While calls come rapidly and nothing is
  // `pending`, up to 63 more pass; rare calls never do.
  [[nodiscard, gnu::always_inline]] bool renew(std::uint64_t now, bool pending, std::uint32_t link_spins) noexcept {
    link_spins_ = link_spins;
    calls_ = 0;
    if (!pending) {
      calls_ = stride_ = now - last_renewal_ < rapid_span ? std::min(2 * stride_ + 1, 63) : 0;
      last_renewal_ = now;
    }
    return take_turn(now, pending ? busy_period : quiet_period);
  }

  // Tells whether `period` has passed since the last step, and if so counts one.
  [[nodiscard, gnu::always_inline]] bool take_turn(std::uint64_t now, std::uint64_t period) noexcept {
    if (now - last_step_ < period) return false;
    last_step_ = now;
    return true;
  }

 private:
  int calls_ = 0;
  std::uint32_t link_spins_ = 1;
  int skipped_looks_ = 0;
  int stride_ = 0;
  std::uint64_t last_renewal_ = 0;
  std::uint64_t last_step_ = 0;
};

}  // namespace sennit::detail
