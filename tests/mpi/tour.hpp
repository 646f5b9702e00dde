// A program that calls the common functions for messages and collectives, and prints what the standard defines of each
// outcome. It is built on sennit and on Open MPI, and the two must print the same.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <string>
#include <vector>

namespace tour {

inline int rank = 0;
inline int size = 0;
inline std::string transcript;

using ints = std::vector<int>;

// Past every eager limit.
inline constexpr int long_count = 3 << 20;

template <class... Numbers>
void say(const char* what, Numbers... numbers) {
  transcript += std::to_string(rank) + ' ' + what + ':';
  ((transcript += ' ' + std::to_string(numbers)), ...);
  transcript += '\n';
}

// Short data in full, and long data as a hash.
void show(const char* what, const ints& data);
void show(const char* what, const MPI_Status& status, MPI_Datatype type = MPI_INT);
void show_error(const char* what, int code);
// first, first + 1, ...
ints counting(int count, int first);
// Has values that no call would store.
MPI_Status stale_status();

void point_to_point();
void collectives();

}  // namespace tour
