// How a function of the standard is defined. One definition gives the PMPI_ symbol, the weak MPI_ symbol that a
// profiler may replace, and with SENNIT_MPI_LARGE the same two of its large-count form. The compiler checks each
// against mpi.h.
#pragma once

#include "arguments.hpp"
#include "process.hpp"

namespace sennit_mpi {

template <class Body>
[[gnu::always_inline]] inline int guarded(const char* call, subject on, Body body) {
  const one_at_a_time inside(on);
  try {
    body();
    return MPI_SUCCESS;
  } catch (...) {
    return run_error_handler(call, on);
  }
}

// Only an error takes the library's lock.
template <class Body>
int guarded_at_any_time(const char* call, Body body) {
  try {
    const auto held = lock_timeless_state();
    body();
    return MPI_SUCCESS;
  } catch (...) {
    const one_at_a_time inside(no_object);
    return run_error_handler(call, no_object);
  }
}

// The types in which the two forms of a function differ.
namespace small_counts {
using Count = int;
using Displacement = int;
using Address = MPI_Aint;
inline constexpr bool large = false;
}  // namespace small_counts

namespace large_counts {
using Count = MPI_Count;
using Displacement = MPI_Aint;
using Address = MPI_Count;
inline constexpr bool large = true;
}  // namespace large_counts

}  // namespace sennit_mpi

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types, parameter lists and statements.

// Precedes a body, which must not throw.
#define SENNIT_MPI_EXPORT(Result, name, parameters)                                                   \
  extern "C" [[gnu::visibility("default"), gnu::weak, gnu::alias("P" #name)]] Result name parameters; \
  extern "C" [[gnu::visibility("default")]] Result P##name parameters

// The errors that the statement after `on` throws go to the error handler of `on`.
#define SENNIT_MPI(name, parameters, on, ...)                                         \
  SENNIT_MPI_EXPORT(int, name, parameters) {                                          \
    return guarded(#name, on, [&]() __attribute__((always_inline)) { __VA_ARGS__; }); \
  }                                                                                   \
  static_assert(true)

// For a function that any thread may call, whether or not MPI is running.
#define SENNIT_MPI_TIMELESS(name, parameters, ...)           \
  SENNIT_MPI_EXPORT(int, name, parameters) {                 \
    return guarded_at_any_time(#name, [&] { __VA_ARGS__; }); \
  }                                                          \
  static_assert(true)

#define SENNIT_MPI_LARGE(name, parameters, on, ...)  \
  namespace small_counts {                           \
  SENNIT_MPI(name, parameters, on, __VA_ARGS__);     \
  }                                                  \
  namespace large_counts {                           \
  SENNIT_MPI(name##_c, parameters, on, __VA_ARGS__); \
  }                                                  \
  static_assert(true)

// Takes the parentheses off a list of parameters, so that more can follow.
#define SENNIT_MPI_SPREAD(...) __VA_ARGS__

// NOLINTEND(bugprone-macro-parentheses)
