// Searches for the options that suit this machine.
#pragma once

#include <ostream>

#include "driver/contest.hpp"

namespace bench {

// Tries one option at a time against the best so far, and prints those worth changing from `start`.
void tune(std::ostream& out, const std::string& stack, const sennit::options& start,
          const std::vector<test_case>& cases, const rules& how);

}  // namespace bench
