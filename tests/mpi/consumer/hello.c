#include <mpi.h>
#include <stdio.h>

int main(int argc, char** argv) {
  char library[MPI_MAX_LIBRARY_VERSION_STRING];
  int ranks = 1;
  int length = 0;
  MPI_Init(&argc, &argv);
  MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Get_library_version(library, &length);
  printf("%d ranks on %.6s\n", ranks, library);
  return MPI_Finalize();
}
