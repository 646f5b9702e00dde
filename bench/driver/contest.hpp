// Runs cases on contestants in turn, and boils their rounds down to figures that may be compared.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "driver/contestant.hpp"

namespace bench {

struct rules {
  int passes = 3;
  int extra_passes = 10;
  int rounds = 7;
  unsigned timeout_s = 120;
  std::vector<int> cpus;
  bool quiet = false;
  bool launched = false;  // a launcher started the ranks, and each runs the whole contest
};

struct figure {
  double value = 0;  // the median
  std::size_t rounds = 0;
  bool failed = false;
};

struct row {
  test_case subject;
  std::string metric{}, unit{};
  double bytes = 0;                              // in one timed operation
  double line_ns = 0;                            // the stamp that these figures share; 0 without stamps
  bool unlike = false;                           // no stamp was common to all, so these are medians of all rounds
  std::vector<std::optional<figure>> figures{};  // one a contestant; empty where it did not enter
};

struct standings {
  std::vector<contestant> contestants;
  std::vector<row> rows;
};

standings hold_contest(std::vector<contestant> contestants, const std::vector<test_case>& cases, const rules& how);

}  // namespace bench
