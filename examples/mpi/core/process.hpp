// What a process has between MPI_Init and MPI_Finalize, and how its threads take turns and wait.
#pragma once

#include <sennit/any_communicator.hpp>
#include <sennit/bootstrap/job.hpp>
#include <sennit/messaging/mutex.hpp>

#include <pthread.h>

#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "failure.hpp"

namespace sennit_mpi {

struct process {
  sennit::job job;
  sennit::any_communicator world;  // every other communicator shares its transports
  std::optional<sennit::communicator_mutex> mutex{};
  int thread_level = MPI_THREAD_SINGLE;
  pthread_t main_thread = pthread_self();
  std::map<void*, sennit::allocation<std::byte>> allocations{};
};

// Plain pointers, since a program that exits without MPI_Finalize must not wait for its peers in a destructor.
inline process* running = nullptr;
inline sennit::communicator_mutex* library_mutex = nullptr;  // only under MPI_THREAD_MULTIPLE

// Whether deaths have the error classes and the rules of ULFM.
inline bool tolerates_faults = false;

[[nodiscard]] inline process& this_process() {
  require(running != nullptr, MPI_ERR_OTHER, "it is called before MPI_Init or after MPI_Finalize");
  return *running;
}

// The library's lock is sennit's own. So a wait lets go of it, and the library's handlers run under it. Another thread
// may free the call's subject during a wait, so that is held as well.
class one_at_a_time {
 public:
  [[gnu::always_inline]] explicit one_at_a_time(subject on) noexcept {
    if (library_mutex != nullptr) [[unlikely]] {
      held_ = &enter(on);
    }
  }
  one_at_a_time(const one_at_a_time&) = delete;
  one_at_a_time& operator=(const one_at_a_time&) = delete;
  [[gnu::always_inline]] ~one_at_a_time() {
    if (held_ != nullptr) [[unlikely]] {
      leave(*held_);
    }
  }

 private:
  [[nodiscard]] static object& enter(subject on) noexcept;
  static void leave(object& held) noexcept;

  object* held_ = nullptr;
};

// For info objects and added error codes, which any thread may use at any time: before the library has its lock, or
// while MPI_Finalize deletes it. Whoever holds this one neither waits nor takes that one.
[[nodiscard]] std::unique_lock<std::recursive_mutex> lock_timeless_state();

[[nodiscard]] sennit::any_communicator open_stack(sennit::job& job);

// From the hint mpi_minimum_memory_alignment, or 1.
[[nodiscard]] std::size_t alignment_asked_in(MPI_Info info);
// Memory that the ranks of a host can map.
[[nodiscard]] void* allocate_memory(MPI_Aint bytes, MPI_Info info);
void free_memory(void* base);

// Spins and then sleeps. `ready` must turn true through a request, a handler or another thread's call.
void wait_until(const std::function<bool()>& ready);

// For a call that a program may make in a loop. Now and then it offers its CPU to the rank that the loop waits for.
void note_vain_poll() noexcept;

// One step of progress, for such a call.
inline void poll() {
  if (!this_process().world.progress()) note_vain_poll();
}

}  // namespace sennit_mpi
