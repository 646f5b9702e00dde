// sennit inside an MPI program. MPI keeps the launcher, and lends sennit its all-gather to start from.
//
//   mpiexec -n 4 ./inside_mpi
#include <sennit/sennit.hpp>

#include <mpi.h>

#include <cstdio>
#include <numeric>
#include <string>
#include <vector>

namespace {

std::vector<std::string> all_gather(MPI_Comm ranks, std::string_view mine) {
  int size = 0;
  MPI_Comm_size(ranks, &size);
  const int length = static_cast<int>(mine.size());
  std::vector<int> lengths(static_cast<std::size_t>(size));
  MPI_Allgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, ranks);

  std::vector<int> starts(lengths.size());
  std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0);
  std::string joined(static_cast<std::size_t>(starts.back() + lengths.back()), '\0');
  MPI_Allgatherv(mine.data(), length, MPI_BYTE, joined.data(), lengths.data(), starts.data(), MPI_BYTE, ranks);

  std::vector<std::string> all(lengths.size());
  for (std::size_t rank = 0; rank < all.size(); ++rank) {
    all[rank].assign(joined.data() + starts[rank], static_cast<std::size_t>(lengths[rank]));
  }
  return all;
}

// Any MPI communicator will do.
sennit::job job_of(MPI_Comm ranks) {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(ranks, &rank);
  MPI_Comm_size(ranks, &size);
  return {rank, size, [ranks](std::string_view mine) { return all_gather(ranks, mine); }};
}

// Passes each rank's number to the next with sennit, and adds up what arrived with MPI.
bool ring_agrees(MPI_Comm ranks) {
  sennit::job job = job_of(ranks);
  sennit::communicator<sennit::shm> comm{job};
  const int mine = comm.rank();
  int received = 0;
  sennit::request receive = comm.irecv(received);
  comm.send(mine, {.to = (mine + 1) % comm.size()});
  receive.wait();

  int sum = 0;
  MPI_Allreduce(&received, &sum, 1, MPI_INT, MPI_SUM, ranks);
  if (mine == 0) std::printf("the numbers of %d ranks add up to %d\n", comm.size(), sum);
  return sum == comm.size() * (comm.size() - 1) / 2;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  // shm joins the ranks of one host. With sennit::tcp in the communicator too, MPI_COMM_WORLD would do.
  MPI_Comm host = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  const bool agrees = ring_agrees(host);
  MPI_Comm_free(&host);
  MPI_Finalize();
  return agrees ? 0 : 1;
}
