// The virtual topology of a communicator. It never changes, so duplicates share it. Ranks are never reordered.
#pragma once

#include <vector>

namespace sennit_mpi {

struct topology {
  int kind = 0;  // MPI_CART, MPI_GRAPH or MPI_DIST_GRAPH

  // This rank's neighbors, in the order of a neighbor collective's blocks. A grid's edge is MPI_PROC_NULL.
  std::vector<int> sources;
  std::vector<int> destinations;

  // Of a grid.
  std::vector<int> sizes;
  std::vector<int> periodic;

  // Of a graph, as the program gave them.
  std::vector<int> ends;
  std::vector<int> edges;

  // Of a distributed graph.
  bool weighted = false;
  std::vector<int> source_weights;
  std::vector<int> destination_weights;
};

struct communicator;

// Fails unless the communicator has one of that kind.
[[nodiscard]] const topology& topology_of(const communicator& comm, int kind);

}  // namespace sennit_mpi
