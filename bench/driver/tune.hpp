// Searches for the options that suit this machine.
#pragma once

#include <ostream>

#include "driver/contest.hpp"

namespace bench {

// Tries one option at a time against the best so far, and writes the outcome to the options file at `path`.
// `start` has the `changes` already.
void tune(std::ostream& out, const std::string& stack, const sennit::options& start, std::vector<option_value> changes,
          const std::vector<test_case>& cases, const rules& how, const std::string& path);

}  // namespace bench
