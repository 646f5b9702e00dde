// The frames of flow control. docs/architecture.md gives the scheme.
//
// A sender that lacks credit for a message asks, naming the communicator. The receiver answers with the first of these
// that works: a loan from the pool, the credit that it owes, an overdraft if that communicator has little held here,
// or a refusal. Any credit frame makes the sender try again, and ask again if it must.
#pragma once

#include <sennit/engine/core.hpp>
#include <sennit/engine/flow/control.hpp>

namespace sennit::detail {

void plan_report(core& engine, peer& to) noexcept;

void report_now(core& engine, peer& to);

// For a message that has met its receive, or never will.
[[gnu::always_inline]] inline void repay(core& engine, peer& to, allowance cost) noexcept {
  if (cost.offers == 0 ? to.budget.consume_bytes(cost.bytes) : to.budget.consume_offer()) [[unlikely]] {
    plan_report(engine, to);
  }
}

[[nodiscard]] constexpr frame_header amount_frame(frame_kind kind, allowance amount, label context = 0) noexcept {
  return frame_header::make(kind, static_cast<std::uint64_t>(amount.bytes),
                            context | static_cast<std::uint64_t>(amount.offers));
}

// The pool has grown, so senders that wait for it ask again.
[[gnu::cold]] void wake_starved(core& engine) noexcept;

// Comes before any send can spend the credit, or one communicator would use up the overdrafts of all. It pays nothing
// during a suspend, when a refund could come after this rank's last marker.
void pay_debt(core& engine, peer& to) noexcept;

// False if the frame breaks the rules.
[[nodiscard]] bool on_flow_frame(core& engine, peer& from, frame_header header);

#if SENNIT_DEFINITIONS

[[gnu::noinline]] SENNIT_DECL void plan_report(core& engine, peer& to) noexcept {
  if (to.route() == no_route || to.lost()) return to.note_reported();
  to.plan_report();
  // A large loan comes back as its backlog ends, since a later borrower cannot wait for it.
  if (to.budget.hoards() && !engine.life.suspended() && to.budget.recall()) {
    send_control(engine, to, frame_header::make(recall_kind, 0, 0));
  }
  engine.work.activate(to);
}

[[gnu::noinline]] SENNIT_DECL void report_now(core& engine, peer& to) {
  plan_report(engine, to);
  engine.push();
  engine.flush_if_due();
}

SENNIT_COLD_BEGIN

[[gnu::noinline]] SENNIT_DECL void wake_starved(core& engine) noexcept {
  if (engine.life.suspended()) return;
  for (const auto& each : engine.peers) {
    if (each->budget.starved()) plan_report(engine, *each);
  }
}

// No borrower is asked twice for the same loans.
[[gnu::cold]] inline void recall_loans(core& engine, const peer& asker) noexcept {
  if (asker.budget.pool()->terms().lendable.empty() || engine.life.suspended()) return;
  for (const auto& each : engine.peers) {
    if (each.get() == &asker || each->budget.pool() != asker.budget.pool()) continue;
    if (each->cut()) each->budget.reclaim();
    if (each->budget.recall()) send_control(engine, *each, frame_header::make(recall_kind, 0, 0));
  }
}

// Whether so little of this sender and communicator is held here that others must have used up the credit. A sender
// that can still offer its message gets an eighth of its share of payload, and one that cannot gets all of it.
[[nodiscard, gnu::cold]] inline bool merits_overdraft(core& engine, const peer& from, label context, allowance cost,
                                                      bool waits) {
  constexpr int most_messages = 1024;
  const allowance share = from.budget.pool()->terms().share;
  const allowance most{waits ? share.bytes : share.bytes / 8, std::min<std::int64_t>(share.offers, most_messages)};
  const allowance overdraft = from.budget.overdraft() + cost;
  // An added peer has the first communicator, and one-sided access.
  const auto contexts = from.added() ? 2 : static_cast<std::int64_t>(engine.contexts.live_count());
  if (!engine.contexts.was_opened(context)) return false;
  if (!share.covers({overdraft.bytes / contexts, overdraft.offers / contexts})) return false;
  allowance total = cost;
  int messages = 0;
  const auto fits = [&] {
    return messages < most_messages &&
           most.covers(cost.offers == 0 ? allowance{total.bytes, 0} : allowance{0, total.offers});
  };
  const auto count = [&](const unexpected_node& each) {
    total += static_cast<const held_message&>(each).head.cost();
    ++messages;
    return fits();
  };
  engine.unexpected.visit_covered({with_tag(context, any_tag), from.rank}, count);
  if ((context & call_bit) != 0)
    engine.unexpected.visit_covered({with_tag(parked_context(context), any_tag), from.rank}, count);
  return fits();
}

// A sender that `waits` has no other way to send its message, and needs no refusal.
[[gnu::cold]] inline void answer_request(core& engine, peer& from, label context, allowance cost, bool waits) {
  receive_credit& budget = from.budget;
  // A loan covers the whole message, since a recall may take the sender's other credit before the loan comes. Only a
  // message that has no other way to go is lent less.
  const bool short_of_credit = !budget.shortfall(cost).empty();
  const bool pool_covers = budget.pool()->left().covers(cost);
  if (short_of_credit && !pool_covers) recall_loans(engine, from);
  const allowance needed = !pool_covers && short_of_credit && waits ? budget.shortfall(cost) : cost;
  if (const allowance loan = budget.lend(cost, needed); !loan.empty()) {
    send_control(engine, from, amount_frame(loan_kind, loan, context));
    // A smaller loan counts on what the sender is owed.
    if (!loan.covers(cost)) plan_report(engine, from);
  } else if (!short_of_credit) {
    plan_report(engine, from);
  } else if (merits_overdraft(engine, from, context, cost, waits)) {
    budget.grant_overdraft(cost);
    send_control(engine, from, amount_frame(overdraft_kind, cost, context));
  } else if (waits) {
    budget.note_starved();
  } else {
    send_control(engine, from, amount_frame(loan_kind, {}, context));
  }
}

SENNIT_COLD_END

[[gnu::noinline]] SENNIT_DECL void pay_debt(core& engine, peer& to) noexcept {
  if (engine.life.suspended()) return;
  const allowance refund = to.credit.make_refund();
  if (!refund.empty()) send_control(engine, to, amount_frame(refund_kind, refund));
}

[[gnu::noinline]] SENNIT_DECL bool on_flow_frame(core& engine, peer& from, frame_header header) {
  const allowance amount{static_cast<std::int64_t>(header.value()), static_cast<std::uint32_t>(header.word)};
  const label context = without_tag(header.word);
  switch (header.kind()) {
    case starved_kind:
    case borrow_kind:
      if (amount.bytes > charge_for(max_message_bytes)) return false;
      answer_request(engine, from, context, {amount.bytes, amount.bytes == 0 ? 1 : 0}, header.kind() == starved_kind);
      return true;
    case refund_kind:
      if (!from.budget.take_refund(amount)) return false;
      wake_starved(engine);
      return true;
    case loan_kind:
    case overdraft_kind:
      if (!from.credit.take_loan(amount, header.kind() == overdraft_kind)) return false;
      from.backlogs.take_loan(context, amount, from.credit);
      pay_debt(engine, from);
      break;
    case recall_kind:
      from.credit.take_recall();
      pay_debt(engine, from);
      break;
    case credit_kind:
      if (context != 0 || !from.credit.take_report(amount)) return false;
      pay_debt(engine, from);
      from.backlogs.retry();
      break;
    default: return false;
  }
  if (!from.backlogs.empty()) engine.work.activate(from);
  return true;
}

#endif

}  // namespace sennit::detail
