// Amounts of a receiver's two budgets, and how a budget is divided among senders.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace sennit::detail {

// What a carried message costs beyond its length, so that empty messages are bounded too.
inline constexpr std::size_t message_charge = 160;

[[nodiscard]] constexpr std::int64_t charge_for(std::size_t bytes) noexcept {
  return static_cast<std::int64_t>(bytes + message_charge);
}

struct allowance {
  std::int64_t bytes = 0;   // of carried payload, with the charge for each message
  std::int64_t offers = 0;  // messages that are announced without their payload

  friend bool operator==(const allowance&, const allowance&) = default;
  friend constexpr allowance operator+(allowance a, allowance b) noexcept {
    return {a.bytes + b.bytes, a.offers + b.offers};
  }
  friend constexpr allowance operator-(allowance a, allowance b) noexcept {
    return {a.bytes - b.bytes, a.offers - b.offers};
  }
  constexpr allowance& operator+=(allowance more) noexcept { return *this = *this + more; }
  constexpr allowance& operator-=(allowance less) noexcept { return *this = *this - less; }

  [[nodiscard]] constexpr bool empty() const noexcept { return bytes == 0 && offers == 0; }
  [[nodiscard]] constexpr bool covers(allowance part) const noexcept {
    return part.bytes <= bytes && part.offers <= offers;
  }
  [[nodiscard]] constexpr allowance at_most(allowance limit) const noexcept {
    return {std::min(bytes, limit.bytes), std::min(offers, limit.offers)};
  }
  [[nodiscard]] constexpr allowance at_least(allowance floor) const noexcept {
    return {std::max(bytes, floor.bytes), std::max(offers, floor.offers)};
  }
};

[[nodiscard]] constexpr allowance cost_of(bool carries, std::size_t bytes) noexcept {
  return carries ? allowance{charge_for(bytes), 0} : allowance{0, 1};
}

struct credit_terms {
  allowance share;     // what each sender has from the start
  allowance lendable;  // what the senders may borrow together
};

// Up to three senders divide the whole budget, since each of them has plenty. Each further one adds a share for itself
// and a share for lending, so about half of the budget of a large job goes where it is used.
[[nodiscard]] constexpr credit_terms divide_budget(allowance budget, std::int64_t senders) noexcept {
  const std::int64_t spare = std::max<std::int64_t>(senders - 3, 0);
  const allowance share{budget.bytes / (senders + spare), budget.offers / (senders + spare)};
  return {share.at_least({0, 1}), {share.bytes * spare, share.offers * spare}};
}

}  // namespace sennit::detail
