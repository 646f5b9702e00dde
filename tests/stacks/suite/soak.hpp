// A mixed job with checked contents, whose ranks are killed, stopped and replaced for as long as it runs.
#pragma once

#include "stacks/suite/stack.hpp"

namespace sennit::test {

enum class soak_links : bool { one_host, reset_between_hosts };

// It runs for SENNIT_TEST_SOAK_TIME, or else until it has had a few faults of each kind. No byte may be wrong, no step
// may hang, and a rank that lives throughout must not grow.
void soak(const stack_under_test& stack, soak_links links);

}  // namespace sennit::test
