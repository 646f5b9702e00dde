// Hands out this rank's context ids, in pairs, and knows which of them still take messages. The first pair is the job's
// first communicator.
#pragma once

#include <sennit/match/key.hpp>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace sennit::detail {

inline constexpr const char* too_many_communicators = "this rank has made 2^29 communicators";

class context_ids {
 public:
  [[nodiscard]] bool exhausted() const noexcept { return pairs_ == context_of(parked_bit) / 2; }
  [[nodiscard]] std::size_t live_count() const noexcept { return 2 * live_pairs_; }

  [[nodiscard, gnu::always_inline]] bool is_live(label what) const noexcept {
    if (context_of(what) / 2 == 0) return first_live_;
    const std::size_t pair = pair_of(what);
    return pair == 0 ? first_live_ : pair < pairs_ && (live_[pair / 32] >> pair % 32 & 1) != 0;
  }

  [[nodiscard]] bool was_opened(label context) const noexcept { return pair_of(context) < pairs_; }

  // Returns the even id of a new pair.
  [[nodiscard]] label open() {
    if (live_.size() <= pairs_ / 32) live_.push_back(0);
    live_[pairs_ / 32] |= 1U << pairs_ % 32;
    ++live_pairs_;
    return context_label(static_cast<std::uint32_t>(2 * pairs_++));
  }

  void close(label context) noexcept {
    const std::size_t pair = context_of(context) / 2;
    if (pair == 0) first_live_ = false;
    if (!is_live(context)) return;
    live_[pair / 32] &= ~(1U << pair % 32);
    --live_pairs_;
  }

 private:
  [[nodiscard]] static constexpr std::size_t pair_of(label what) noexcept { return context_of(what & ~call_bit) / 2; }

  bool first_live_ = true;
  std::size_t pairs_ = 1;
  std::size_t live_pairs_ = 1;
  std::vector<std::uint32_t> live_;  // a bit for each pair
};

}  // namespace sennit::detail
