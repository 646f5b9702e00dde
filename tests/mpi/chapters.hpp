// A program that checks its own results in each chapter of the standard, on four ranks. But for `faults` and `refusals`
// it is portable, so one binary also runs on any other library with the standard ABI.
#pragma once

#include <mpi.h>

#include <array>
#include <cstdio>
#include <string>
#include <vector>

namespace chapters {

inline int rank = 0;
inline constexpr int size = 4;

using ints = std::vector<int>;

inline void expect(bool holds, int line = __builtin_LINE(), const char* file = __builtin_FILE()) {
  if (holds) return;
  std::fprintf(stderr, "rank %d: the check at %s:%d has failed\n", rank, file, line);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

inline int class_of(int code) {
  MPI_Error_class(code, &code);
  return code;
}

// The first letters of its name.
inline std::string library() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> words{};
  int length = 0;
  MPI_Get_library_version(words.data(), &length);
  return {words.data(), 6};
}

inline int above() { return (rank + 1) % size; }
inline int below() { return (rank + size - 1) % size; }

inline MPI_Datatype committed(MPI_Datatype& type) {
  MPI_Type_commit(&type);
  return type;
}

// Every other int, `count` times.
inline MPI_Datatype alternate(int count) {
  MPI_Datatype made = MPI_DATATYPE_NULL;
  MPI_Type_vector(count, 1, 2, MPI_INT, &made);
  return committed(made);
}

void datatypes();
void communicators();
void collectives();
void windows();
void files(const char* path);
// Only WITH_CORNERS, since they need the library's source.
void corners();
void deaths();

}  // namespace chapters
