// What a sender may still put into one receiver's memory. A state machine with no I/O; flow_control.hpp drives it.
#pragma once

#include <sennit/engine/flow/allowance.hpp>

namespace sennit::detail {

class send_credit {
 public:
  send_credit() = default;
  explicit send_credit(const credit_terms& terms) noexcept
      : available_(terms.share), limit_(terms.share), terms_(terms) {}

  [[nodiscard]] allowance available() const noexcept { return available_; }
  // The share and all loans.
  [[nodiscard]] allowance limit() const noexcept { return limit_; }
  // Whether the receiver could ever hold that much of this sender's.
  [[nodiscard]] bool could_cover(allowance cost) const noexcept {
    return (terms_.share + terms_.lendable).covers(cost);
  }

  [[nodiscard, gnu::always_inline]] bool has_bytes(std::int64_t charge) const noexcept {
    return charge <= available_.bytes;
  }
  [[gnu::always_inline]] void spend_bytes(std::int64_t charge) noexcept { available_.bytes -= charge; }
  void spend(allowance cost) noexcept { available_ -= cost; }
  // For credit that was spent on a message which never left, and for a loan.
  void deposit(allowance amount) noexcept { available_ += amount; }

  // False if the receiver returns more than was spent.
  [[nodiscard]] bool take_report(allowance consumed) noexcept {
    if (!(limit_ - available_).covers(consumed)) return false;
    available_ += consumed;
    return true;
  }

  // Raises the limit; the caller deposits the amount. An overdraft is to be refunded as soon as credit comes back.
  // False if the amount is absurd.
  [[nodiscard]] bool take_loan(allowance amount, bool overdraft) noexcept {
    constexpr std::int64_t most = std::int64_t{1} << 55;
    if (!(allowance{most, most} - limit_).covers(amount)) return false;
    limit_ += amount;
    if (overdraft) debt_ += amount;
    return true;
  }

  // The receiver wants all loans back.
  void take_recall() noexcept { debt_ = limit_ - terms_.share; }

  [[nodiscard]] bool in_debt() const noexcept { return !debt_.empty(); }

  // The part of the debt that can be paid now. The caller tells the receiver.
  [[nodiscard]] allowance make_refund() noexcept {
    const allowance refund = debt_.at_most(available_);
    debt_ -= refund;
    available_ -= refund;
    limit_ -= refund;
    return refund;
  }

 private:
  allowance available_;
  allowance limit_;
  allowance debt_;
  credit_terms terms_;
};

}  // namespace sennit::detail
