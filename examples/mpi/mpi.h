/* MPI 5.0 with the standard ABI, for C89 and later and for C++. A program that is compiled with it runs on any library
   that has that ABI. The ULFM calls, whose names start with MPIX_, are not part of it. */
#ifndef SENNIT_MPI_H
#define SENNIT_MPI_H

#include <stdint.h>

#define MPI_VERSION 5
#define MPI_SUBVERSION 0
#define MPI_ABI_VERSION 1
#define MPI_ABI_SUBVERSION 0

#ifdef __cplusplus
extern "C" {
#endif

typedef intptr_t MPI_Aint;
typedef int64_t MPI_Offset;
typedef int64_t MPI_Count;

typedef struct {
  int MPI_SOURCE;
  int MPI_TAG;
  int MPI_ERROR;
  int MPI_internal[5];
} MPI_Status;

#include "sennit_mpi/constants.h"
#include "sennit_mpi/handles.h"

#include "sennit_mpi/callbacks.h"

/* A function, and the same with a P before its name for a profiler to call. */
#define SENNIT_MPI_DECLARE(Result, name, parameters) Result name parameters, P##name parameters

#include "sennit_mpi/collectives.h"
#include "sennit_mpi/communicators.h"
#include "sennit_mpi/datatypes.h"
#include "sennit_mpi/environment.h"
#include "sennit_mpi/io.h"
#include "sennit_mpi/one_sided.h"
#include "sennit_mpi/point_to_point.h"
#include "sennit_mpi/unimplemented.h"

#undef SENNIT_MPI_DECLARE

#ifdef __cplusplus
}
#endif

#endif
