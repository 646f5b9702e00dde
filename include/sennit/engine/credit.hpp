// Flow control. A receiver gives each peer a share of its two budgets, one for carried payload and one for offers, and
// returns what it has consumed in batches. A sender short of payload credit offers instead; one short of both waits,
// and says so, after which the receiver returns whatever it frees at once.
#pragma once

#include <sennit/engine/core.hpp>

namespace sennit::detail {

[[gnu::noinline]] inline void plan_report(core& engine, peer& to) noexcept {
  if (to.route == no_route || to.lost) {
    to.until_report = to.report_step();
    return;
  }
  to.report_due = true;
  engine.activate(to);
}

[[gnu::always_inline]] inline void repay(core& engine, peer& to, std::int64_t charge) noexcept {
  to.until_report -= charge;
  if (to.until_report < 0 || to.starved) [[unlikely]] {
    plan_report(engine, to);
  }
}

inline void repay(core& engine, peer& to, const envelope& head) noexcept {
  if (head.carries) return repay(engine, to, charge_for(head.bytes));
  if (++to.offers_owed > to.granted.offers / 4 || to.starved) plan_report(engine, to);
}

// False if the peer returns more than it was lent.
[[nodiscard]] inline bool take_credit(core& engine, peer& from, std::uint64_t bytes, std::uint64_t offers) noexcept {
  if (bytes > static_cast<std::uint64_t>(from.share.bytes - from.credit.bytes) ||
      offers > static_cast<std::uint64_t>(from.share.offers - from.credit.offers)) {
    return false;
  }
  from.credit.bytes += static_cast<std::int64_t>(bytes);
  from.credit.offers += static_cast<std::int64_t>(offers);
  from.starving = from.starving_told = false;
  if (!from.openings.empty()) engine.activate(from);
  return true;
}

inline void note_starved(core& engine, peer& from) noexcept {
  from.starved = true;
  if (from.bytes_owed() != 0 || from.offers_owed != 0) plan_report(engine, from);
}

}  // namespace sennit::detail
