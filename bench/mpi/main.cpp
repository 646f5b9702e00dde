// The peer program: runs the cases on the board that sennit-bench names, over whichever MPI it was linked with.
#include <fcntl.h>
#include <mpi.h>
#include <sys/mman.h>

#include <cstdio>
#include <exception>

#include "harness/registry.hpp"

namespace {

void run_all(bench::board& board) {
  int rank = 0, ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  for (std::size_t index = 0; index < board.assignment_count; ++index) {
    bench::trial run(board, index, rank, ranks, nullptr, nullptr);
    run.progress = [] {
      int found = 0;
      MPI_Iprobe(MPI_ANY_SOURCE, 31000, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    };
    for (const bench::entry& entry : bench::entries()) {
      if (entry.workload == run.workload()) entry.run(run);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) ++board.finished;
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 2 && std::string_view(argv[1]) == "--list") {
    for (const bench::entry& entry : bench::entries()) std::puts(entry.workload.c_str());
    return 0;
  }
  const int descriptor = argc == 2 ? open(argv[1], O_RDWR | O_CLOEXEC) : -1;
  void* const memory = mmap(nullptr, sizeof(bench::board), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (memory == MAP_FAILED) {
    std::fputs("This program is started by `sennit-bench --peers`.\n", stderr);
    return 2;
  }
  int level = 0;
  auto& board = *static_cast<bench::board*>(memory);
  MPI_Init_thread(&argc, &argv, board.assignments[0].threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
  try {
    run_all(board);
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "%s\n", failure.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
