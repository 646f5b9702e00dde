// The pattern of recursive doubling and halving. Its members are a power of two: the ranks that are left once the first
// few even places have each taken in their odd neighbour, their helper. Near partners come first, so every sum is of
// consecutive ranks, and a host that has a power of two of them is done before any data leaves it.
#pragma once

#include <sennit/collective/scratch.hpp>

#include <algorithm>
#include <bit>

namespace sennit::detail::collective {

class butterfly {
 public:
  explicit butterfly(const team& ranks) noexcept
      : butterfly(ranks, static_cast<int>(std::bit_floor(static_cast<unsigned>(ranks.size)))) {}
  // `width` is the largest power of two that the team's size allows.
  [[gnu::always_inline]] butterfly(const team& ranks, int width) noexcept
      : ranks_(ranks),
        width_(width),
        pairs_(ranks.size - width_),
        member_(paired() ? ranks.place / 2 : ranks.place - pairs_) {}

  [[nodiscard]] int width() const noexcept { return width_; }
  // This rank's number among the members, or that of the member that it helps.
  [[nodiscard]] int member() const noexcept { return member_; }
  // A member answers for the places from this one up to that of the next member.
  [[nodiscard]] int first_place(int member) const noexcept { return member + std::min(member, pairs_); }

  [[nodiscard]] bool paired() const noexcept { return ranks_.place < 2 * pairs_; }
  [[nodiscard]] bool helps() const noexcept { return paired() && ranks_.place % 2 != 0; }
  // The other rank of a pair.
  [[nodiscard]] int mate() const noexcept { return ranks_.rank_at(ranks_.place ^ 1); }

  [[nodiscard, gnu::always_inline]] int partner(int bit) const noexcept {
    return ranks_.rank_at(first_place(member_ ^ bit));
  }
  [[nodiscard]] side side_of_partner(int bit) const noexcept { return (member_ & bit) == 0 ? side::right : side::left; }

 private:
  const team& ranks_;
  int width_;
  int pairs_;
  int member_;
};

// All that a helper does.
inline task help(call& current, int mate, bytes_view in, buffer out) {
  current.send(in, mate);
  co_await current.round();
  current.receive(out, mate);
  co_await current.round();
}

}  // namespace sennit::detail::collective
