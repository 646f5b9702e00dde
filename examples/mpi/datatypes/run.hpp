// Bytes that follow one another, in memory or in a file.
#pragma once

#include "../mpi.h"

namespace sennit_mpi {

struct run {
  MPI_Aint offset;
  MPI_Count bytes;
};

}  // namespace sennit_mpi
