// Waiting and polling, for the whole library.
#pragma once

#include <sched.h>

#include "process.hpp"

namespace sennit_mpi {

void wait_until(const std::function<bool()>& ready) { this_process().world.progress_until(std::cref(ready)); }

// With a CPU for each rank, a yield returns at once and costs about as much as the polls between two of them.
void note_vain_poll() noexcept {
  static unsigned polls = 0;
  if (++polls % 32 == 0) sched_yield();
}

}  // namespace sennit_mpi
