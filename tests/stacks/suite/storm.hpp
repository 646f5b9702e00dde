// Checked traffic between two test hosts, whose connections are reset and whose links flap meanwhile.
#pragma once

#include "stacks/suite/stack.hpp"

namespace sennit::test {

struct fault_plan {
  int faults = 60;
  int flap_every = 15;  // the other faults are resets
  int networks = 1;
  unsigned seed = 1;
};

// Every message must arrive once, whole and in order, and some frames must have needed resending.
void run_under_faults(const stack_under_test& stack, const fault_plan& how);

// After a reset has healed, one rank is killed. The other must hear of it, and not by a timeout.
void lose_a_process_after_healing(const stack_under_test& stack, int networks = 1);

// Each of two networks goes silent in turn and comes back, while the traffic goes on. `first` is the first to do so.
void outlive_rails(const stack_under_test& stack, int first = 0);

// The only network is silent for several seconds and heals. Then it stays silent, and both ranks give up in time.
void outlive_an_outage(const stack_under_test& stack);

}  // namespace sennit::test
