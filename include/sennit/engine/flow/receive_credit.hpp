// What one sender may put into this receiver's memory. A state machine with no I/O; flow_control.hpp drives it.
//
// granted = share + loan + overdraft, and once all frames have arrived it also equals what is held here, what is owed
// to the sender, and what the sender has left.
#pragma once

#include <sennit/engine/flow/allowance.hpp>

#include <utility>

namespace sennit::detail {

// The lendable part of one budget.
class credit_pool {
 public:
  credit_pool() = default;
  explicit credit_pool(const credit_terms& terms) noexcept : terms_(terms), left_(terms.lendable) {}

  [[nodiscard]] const credit_terms& terms() const noexcept { return terms_; }
  [[nodiscard]] allowance left() const noexcept { return left_; }

  // Gives what is `wished` but at most half of what is left, so that later borrowers find some, and in any case what is
  // `needed`. Gives nothing if it lacks that.
  [[nodiscard]] allowance lend(allowance needed, allowance wished) noexcept {
    if (!left_.covers(needed)) return {};
    const allowance loan = wished.at_most({left_.bytes / 2, left_.offers / 2}).at_least(needed);
    left_ -= loan;
    return loan;
  }
  void take_back(allowance loan) noexcept { left_ += loan; }

 private:
  credit_terms terms_;
  allowance left_;
};

class receive_credit {
 public:
  receive_credit() = default;
  explicit receive_credit(credit_pool& pool) noexcept : granted_(pool.terms().share), pool_(&pool) { restart_count(); }
  // For a rank's messages to itself, which borrow nothing.
  explicit receive_credit(allowance granted) noexcept : granted_(granted) { restart_count(); }

  [[nodiscard]] allowance granted() const noexcept { return granted_; }
  [[nodiscard]] allowance held() const noexcept { return held_; }
  [[nodiscard]] allowance owed() const noexcept { return {report_step_ - until_report_, offers_owed_}; }
  [[nodiscard]] allowance overdraft() const noexcept { return overdraft_; }
  [[nodiscard]] const credit_pool* pool() const noexcept { return pool_; }
  [[nodiscard]] bool starved() const noexcept { return starved_; }

  // Messages that wait for a receive. Each costs bytes or one offer.
  [[nodiscard, gnu::always_inline]] bool may_hold(allowance cost) const noexcept {
    return cost.offers == 0 ? held_.bytes + cost.bytes <= granted_.bytes : held_.offers < granted_.offers;
  }
  [[gnu::always_inline]] void hold(allowance cost) noexcept {
    cost.offers == 0 ? held_.bytes += cost.bytes : ++held_.offers;
  }
  [[gnu::always_inline]] void release(allowance cost) noexcept {
    cost.offers == 0 ? held_.bytes -= cost.bytes : --held_.offers;
  }

  // Messages that have met their receive. Both tell whether a report is due.
  [[nodiscard, gnu::always_inline]] bool consume_bytes(std::int64_t charge) noexcept {
    return (until_report_ -= charge) < 0;
  }
  [[nodiscard]] bool consume_offer() noexcept { return ++offers_owed_ > granted_.offers / 4 || starved_; }

  // owed() has been sent.
  void note_reported() noexcept {
    offers_owed_ = 0;
    starved_ = false;
    restart_count();
  }

  // The sender waits, so whatever is consumed next is reported at once.
  void note_starved() noexcept {
    starved_ = true;
    report_step_ -= std::exchange(until_report_, 0);
  }

  // What the sender lacks for a message of that cost once it has all that it is owed.
  [[nodiscard]] allowance shortfall(allowance cost) const noexcept {
    return (cost - (granted_ - held_)).at_least({}).at_most(cost);
  }

  // Doubles the budget that the sender has run out of, as far as the pool allows. Returns the loan, or nothing.
  // The loan is at least what is `needed`.
  [[nodiscard]] allowance lend(allowance cost, allowance needed) noexcept {
    const allowance doubling = cost.offers == 0 ? allowance{granted_.bytes, 0} : allowance{0, granted_.offers};
    const allowance loan = pool_->lend(needed, doubling);
    loan_ += loan;
    granted_ += loan;
    recalled_ = recalled_ && loan.empty();
    return loan;
  }

  void grant_overdraft(allowance cost) noexcept {
    overdraft_ += cost;
    granted_ += cost;
  }

  // True once for each run of loans: the caller then asks the sender to refund them.
  [[nodiscard]] bool recall() noexcept { return !loan_.empty() && !std::exchange(recalled_, true); }

  // Whether the sender has more than is left for all others, and has stopped using most of it.
  [[nodiscard]] bool hoards() const noexcept {
    const auto hoarded = [&](std::int64_t allowance::* budget) {
      return loan_.*budget > pool_->left().*budget && held_.*budget < granted_.*budget / 4;
    };
    return !loan_.empty() && (hoarded(&allowance::bytes) || hoarded(&allowance::offers));
  }

  // False if the sender refunds what it has not borrowed, or what is still in use.
  [[nodiscard]] bool take_refund(allowance refund) noexcept {
    if (!refundable().covers(refund)) return false;
    const allowance of_overdraft = refund.at_most(overdraft_);
    overdraft_ -= of_overdraft;
    loan_ -= refund - of_overdraft;
    granted_ -= refund;
    if (pool_ != nullptr) pool_->take_back(refund - of_overdraft);
    return true;
  }

  // For a sender that is lost, and so refunds nothing.
  void reclaim() noexcept { static_cast<void>(take_refund(refundable())); }

 private:
  [[nodiscard]] allowance refundable() const noexcept { return (loan_ + overdraft_).at_most(granted_ - held_); }

  // With a quarter held back at most, the sender has room to work while a report travels.
  void restart_count() noexcept { until_report_ = report_step_ = granted_.bytes / 4; }

  std::int64_t until_report_ = 0;
  allowance held_;
  allowance granted_;
  std::int64_t report_step_ = 0;
  std::int64_t offers_owed_ = 0;
  allowance loan_;
  allowance overdraft_;
  credit_pool* pool_ = nullptr;
  bool starved_ = false;
  bool recalled_ = false;
};

}  // namespace sennit::detail
