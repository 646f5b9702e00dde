// Picks the rounds that may be compared: those timed while the two cores were about equally far apart.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "harness/board.hpp"

namespace bench {

using rounds = std::vector<sample>;

inline double stamp_of(const sample& round) noexcept { return (round.line_ns[0] + round.line_ns[1]) / 2; }

template <class Part>
double median(const rounds& some, Part part) {
  std::vector<double> values(some.size());
  std::ranges::transform(some, values.begin(), part);
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

// The fewest rounds that are left to a contestant that had any.
inline std::size_t thinnest(const std::vector<rounds>& kept, const std::vector<rounds>& all) {
  std::size_t fewest = ~std::size_t{0};
  for (std::size_t nth = 0; nth < all.size(); ++nth) {
    if (!all[nth].empty()) fewest = std::min(fewest, kept[nth].size());
  }
  return fewest;
}

// Of each contestant's rounds, those in the band of stamps that leaves the most to whoever has the fewest. The choice
// looks at stamps alone, never at times.
inline std::vector<rounds> like_rounds(const std::vector<rounds>& all) {
  constexpr double band = 1.3;
  std::vector<rounds> best(all.size());
  for (const rounds& some : all) {
    for (const sample& anchor : some) {
      const double low = std::ranges::min(anchor.line_ns);
      std::vector<rounds> kept = all;
      for (rounds& theirs : kept) {
        std::erase_if(theirs, [&](const sample& round) {
          return std::ranges::min(round.line_ns) < low || std::ranges::max(round.line_ns) > low * band;
        });
      }
      if (thinnest(kept, all) > thinnest(best, all)) best = std::move(kept);
    }
  }
  return best;
}

}  // namespace bench
