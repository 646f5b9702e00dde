// The ranks among which an algorithm runs: all of a communicator's, those of one host, or one from each host.
#pragma once

#include <cstdint>

namespace sennit::detail::collective {

inline constexpr int nobody = -1;

// The ranks that one exchanges with in a round, where it has data for all.
inline constexpr int ranks_at_once = 8;

// Its members have the places from 0 to `size`.
struct team {
  int size;
  int place;                     // this rank's, or nobody
  int first = 0;                 // the member at place 0 is this, or this entry of `listed`
  const int* listed = nullptr;   // null if the members are consecutive ranks
  const int* entries = nullptr;  // if the members are not consecutive in `listed`: each one's entry there
  int stand_in = nobody;         // a rank that takes the place `replaced`
  int replaced = nobody;

  [[nodiscard, gnu::always_inline]] int rank_at(int where) const noexcept {
    if (listed == nullptr) return first + where;
    return where == replaced ? stand_in : listed[entries != nullptr ? entries[where] : first + where];
  }
  // The place `distance` on from this rank's, round the ring. The distance is from -size to size.
  [[nodiscard, gnu::always_inline]] int around(int distance) const noexcept {
    const std::int64_t where = std::int64_t{place} + distance;
    return static_cast<int>(where < 0 ? where + size : where < size ? where : where - size);
  }
  [[nodiscard, gnu::always_inline]] int neighbour(int distance) const noexcept { return rank_at(around(distance)); }
};

}  // namespace sennit::detail::collective
