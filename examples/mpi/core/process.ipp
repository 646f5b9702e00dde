// Locking, waiting and polling, for the whole library.
#pragma once

#include <sched.h>

#include "process.hpp"

namespace sennit_mpi {

// MPI_COMM_WORLD stands in for a subject that does not exist.
[[gnu::noinline]] object& one_at_a_time::enter(subject on) noexcept {
  library_mutex->lock();
  object* const found = find_source(on);
  object& held = found != nullptr ? *found : *find_source(MPI_COMM_WORLD);
  held.hold();
  return held;
}

[[gnu::noinline]] void one_at_a_time::leave(object& held) noexcept {
  held.release();
  library_mutex->unlock();
}

std::unique_lock<std::recursive_mutex> lock_timeless_state() {
  static immortal<std::recursive_mutex> mutex;
  return std::unique_lock(mutex.value);
}

void wait_until(const std::function<bool()>& ready) { this_process().world.progress_until(std::cref(ready)); }

// With a CPU for each rank, a yield returns at once and costs about as much as the polls between two of them.
void note_vain_poll() noexcept {
  static unsigned polls = 0;
  if (++polls % 32 == 0) sched_yield();
}

}  // namespace sennit_mpi
