// The collectives among the neighbors of a topology.
#pragma once

#include "exchange.hpp"

namespace sennit_mpi {
namespace {

// With `same_to_all`, `out` is one block.
void exchange_with_neighbors(const form& how, const argument& out, const argument& in, bool same_to_all) {
  communicator& comm = how.comm;
  require(comm.layout != nullptr, MPI_ERR_TOPOLOGY, "the communicator has no topology");
  const std::vector<int>& sources = comm.layout->sources;
  const std::vector<int>& destinations = comm.layout->destinations;
  const blocks received = in.split(length_of(sources));
  const blocks sent = out.split(length_of(destinations));
  round_of_messages round;
  for (int at = 0; at < received.size(); ++at) round.receive(comm, sources[at], received[at]);
  for (int at = 0; at < sent.size(); ++at) {
    // Along an axis both neighbors may be one rank, whose first receive is of what was sent upwards.
    const int next = comm.layout->kind == MPI_CART ? at ^ 1 : at;
    round.send(comm, destinations[next], sent[same_to_all ? 0 : next]);
  }
  how.run(exchange, std::move(round));
}

}  // namespace

SENNIT_MPI_COLLECTIVE(MPI_Neighbor_allgather, MPI_Ineighbor_allgather,
                      (const void* out, Count out_count, MPI_Datatype out_type, void* in, Count in_count,
                       MPI_Datatype in_type),
                      exchange_with_neighbors(how, {out, out_count, out_type}, {in, in_count, in_type}, true));
SENNIT_MPI_COLLECTIVE(MPI_Neighbor_allgatherv, MPI_Ineighbor_allgatherv,
                      (const void* out, Count out_count, MPI_Datatype out_type, void* in, const Count in_counts[],
                       const Displacement in_offsets[], MPI_Datatype in_type),
                      exchange_with_neighbors(how, {out, out_count, out_type}, {in, in_counts, in_offsets, in_type},
                                              true));
SENNIT_MPI_COLLECTIVE(MPI_Neighbor_alltoall, MPI_Ineighbor_alltoall,
                      (const void* out, Count out_count, MPI_Datatype out_type, void* in, Count in_count,
                       MPI_Datatype in_type),
                      exchange_with_neighbors(how, {out, out_count, out_type}, {in, in_count, in_type}, false));
SENNIT_MPI_COLLECTIVE(MPI_Neighbor_alltoallv, MPI_Ineighbor_alltoallv,
                      (const void* out, const Count out_counts[], const Displacement out_offsets[],
                       MPI_Datatype out_type, void* in, const Count in_counts[], const Displacement in_offsets[],
                       MPI_Datatype in_type),
                      exchange_with_neighbors(how, {out, out_counts, out_offsets, out_type},
                                              {in, in_counts, in_offsets, in_type}, false));
SENNIT_MPI_COLLECTIVE(MPI_Neighbor_alltoallw, MPI_Ineighbor_alltoallw,
                      (const void* out, const Count out_counts[], const MPI_Aint out_offsets[],
                       const MPI_Datatype out_types[], void* in, const Count in_counts[], const MPI_Aint in_offsets[],
                       const MPI_Datatype in_types[]),
                      exchange_with_neighbors(how, {out, out_counts, out_offsets, out_types},
                                              {in, in_counts, in_offsets, in_types}, false));

}  // namespace sennit_mpi
