// The same in MPI: the halo with derived datatypes and persistent requests.
#include <mpi.h>

#include "workloads.hpp"

namespace bench {
namespace {

void sum_in_mpi(std::span<double> data) {
  MPI_Allreduce(MPI_IN_PLACE, data.data(), static_cast<int>(data.size()), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

void allreduce_in_mpi(trial& run) { time_allreduce(run, run.size(), sum_in_mpi); }

void team_in_mpi(trial& run) {
  const auto exchange = [&](std::span<double> out, std::span<double> in) {
    const int each = static_cast<int>(out.size()) / run.ranks();
    MPI_Alltoall(out.data(), each, MPI_DOUBLE, in.data(), each, MPI_DOUBLE, MPI_COMM_WORLD);
  };
  time_team(run, [] { MPI_Barrier(MPI_COMM_WORLD); }, sum_in_mpi, exchange);
}

void halo_in_mpi(trial& run) {
  two_cubes cubes(run);
  const heat::triple& size = cubes.box.size;
  const heat::triple padded{size[0] + 2, size[1] + 2, size[2] + 2};
  const heat::triple corner{};
  heat::triple layer = size;
  layer[cubes.axis] = 1;
  MPI_Datatype face = MPI_DATATYPE_NULL;
  MPI_Type_create_subarray(3, padded.data(), layer.data(), corner.data(), MPI_ORDER_FORTRAN, MPI_DOUBLE, &face);
  MPI_Type_commit(&face);
  std::array<MPI_Request, 2> requests{};
  cubes.box.for_each_face([&](std::size_t /*axis*/, int neighbour, std::size_t own, std::size_t ghost) {
    MPI_Recv_init(&cubes.values[ghost], 1, face, neighbour, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Send_init(&cubes.values[own], 1, face, neighbour, 0, MPI_COMM_WORLD, &requests[1]);
  });
  std::array<MPI_Status, 2> statuses{};
  cubes.time_exchange(run, [&] {
    MPI_Startall(2, requests.data());
    MPI_Waitall(2, requests.data(), statuses.data());
  });
  for (MPI_Request& each : requests) MPI_Request_free(&each);
  MPI_Type_free(&face);
}

[[maybe_unused]] const bool team_cases_enlisted = [] {
  for (const team_case& each : team_cases) entries().push_back({.workload = each.name, .run = team_in_mpi});
  return true;
}();

const enlist collectives_in_mpi({entry{.workload = "allreduce", .run = allreduce_in_mpi},
                                 entry{.workload = "halo-x", .run = halo_in_mpi},
                                 entry{.workload = "halo-y", .run = halo_in_mpi},
                                 entry{.workload = "halo-z", .run = halo_in_mpi}});

}  // namespace
}  // namespace bench
