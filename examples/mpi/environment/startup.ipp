// Starting and ending.
#pragma once

#include <sennit/bootstrap/join.hpp>
#include <sennit/collective/barrier.hpp>
#include <sennit/recovery/agree.hpp>

#include <strings.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>

#include "../collectives/operation.hpp"
#include "../communicators/communicator.hpp"
#include "../core/entry.hpp"
#include "../datatypes/datatype.hpp"
#include "../point_to_point/request.hpp"

namespace sennit_mpi {
namespace {

// Any thread may ask at any time.
std::atomic<bool> initialized{false};
std::atomic<bool> finalized{false};

// It takes what sennit's own switches take: any letter case, and stray spaces.
bool is_switched_on(const char* variable) {
  constexpr const char* spaces = " \t\n\v\f\r";
  const char* const value = std::getenv(variable);
  const std::string typed = value != nullptr ? value : "";
  std::string word = typed.substr(0, typed.find_last_not_of(spaces) + 1);
  word.erase(0, word.find_first_not_of(spaces));
  const auto is_word = [&](const char* each) { return strcasecmp(word.c_str(), each) == 0; };
  if (std::ranges::any_of(std::array{"1", "on", "y", "yes", "true"}, is_word)) return true;
  if (std::ranges::any_of(std::array{"", "0", "off", "n", "no", "false"}, is_word)) return false;
  throw failure{MPI_ERR_ARG,
                std::string(variable) + " is \"" + typed + "\", but must be on or off (or yes, no, true, false, 1, 0)"};
}

int initialize(int required) {
  require(!initialized, MPI_ERR_OTHER, "MPI has been initialized before");
  tolerates_faults = is_switched_on("SENNIT_MPI_ULFM");
  sennit::job job = sennit::job::join();
  sennit::any_communicator world = open_stack(job);
  running = new process{std::move(job), std::move(world)};
  running->thread_level = MPI_THREAD_MULTIPLE;
  for (const int level : {MPI_THREAD_SERIALIZED, MPI_THREAD_FUNNELED, MPI_THREAD_SINGLE}) {
    if (required <= level) running->thread_level = level;
  }
  define_error_handlers();
  define_environment_info();
  define_datatypes();
  define_operations();
  define_communicators();
  if (running->thread_level == MPI_THREAD_MULTIPLE) library_mutex = &running->mutex.emplace(running->world);
  initialized = true;
  return running->thread_level;
}

// Windows and files close collectively, so every rank must take them in the order in which they were made.
void shut_what_is_left() {
  std::vector<ref<object>> shared = all_with<MPI_Win>();
  for (const ref<object>& each : all_with<MPI_File>()) shared.push_back(each);
  std::ranges::sort(shared, {}, [](const ref<object>& each) { return static_cast<error_source&>(*each).serial; });
  for (const auto& kind : {shared, all_with<MPI_Request>(), all_with<MPI_Message>(), all_with<MPI_Comm>()}) {
    for (const ref<object>& each : kind) each->shut();
  }
}

void finish_communication() {
  sennit::any_communicator& world = this_process().world;
  communicator_of(MPI_COMM_SELF).cached.clear(MPI_COMM_SELF);
  communicator_of(MPI_COMM_WORLD).cached.clear(MPI_COMM_WORLD);
  finish_freed_sends();
  finish_buffered_sends();
  if (tolerates_faults || world.revoked()) {
    static_cast<void>(sennit::agree(world, true));
  } else {
    sennit::barrier(world);
  }
  // A receive that was freed may have its message waiting.
  while (world.progress()) {
  }
  shut_what_is_left();
}

}  // namespace

SENNIT_MPI(MPI_Init, (int* /*argc*/, char*** /*argv*/), no_object, initialize(MPI_THREAD_SINGLE));
SENNIT_MPI(MPI_Init_thread, (int* /*argc*/, char*** /*argv*/, int required, int* provided), no_object, {
  int& level = given(provided);
  level = initialize(required);
});

// The lock goes with the process, so that is deleted outside it.
SENNIT_MPI_EXPORT(int, MPI_Finalize, (void)) {
  const int code = guarded("MPI_Finalize", MPI_COMM_WORLD, finish_communication);
  if (code != MPI_SUCCESS) return code;
  library_mutex = nullptr;
  delete std::exchange(running, nullptr);
  finalized = true;
  return MPI_SUCCESS;
}

SENNIT_MPI_TIMELESS(MPI_Initialized, (int* flag), given(flag) = initialized);
SENNIT_MPI_TIMELESS(MPI_Finalized, (int* flag), given(flag) = finalized);
SENNIT_MPI(MPI_Query_thread, (int* provided), no_object, given(provided) = this_process().thread_level);
SENNIT_MPI(MPI_Is_thread_main, (int* flag), no_object,
           given(flag) = pthread_equal(this_process().main_thread, pthread_self()) != 0);

}  // namespace sennit_mpi
