// Graphs, of which every rank knows all, and distributed graphs, of which each knows its own edges.
#pragma once

#include <sennit/collective/alltoall.hpp>

#include <algorithm>
#include <numeric>

#include "../communicators/communicator.hpp"
#include "../core/entry.hpp"

namespace sennit_mpi {
namespace {

std::vector<int> checked_ranks(std::span<const int> ranks, int size) {
  for (const int rank : ranks) require(rank >= 0 && rank < size, MPI_ERR_RANK, "an edge names no rank of the graph");
  return {ranks.begin(), ranks.end()};
}

std::span<const int> neighbors_in(const topology& graph, int rank) {
  require(rank >= 0 && rank < length_of(graph.ends), MPI_ERR_RANK, "the rank is not one of the graph's");
  return std::span(graph.edges).first(graph.ends[rank]).subspan(rank == 0 ? 0 : graph.ends[rank - 1]);
}

bool is_node(const communicator& parent, int nodes) {
  require(nodes >= 0 && nodes <= parent.size(), MPI_ERR_ARG, "the graph is larger than the communicator");
  return parent.rank() < nodes;
}

MPI_Comm create_graph(communicator& parent, std::span<const int> ends, const int* edges) {
  const bool inside = is_node(parent, length_of(ends));
  require(ends.empty() || (ends[0] >= 0 && std::ranges::is_sorted(ends)), MPI_ERR_ARG, "the index does not ascend");
  const auto graph = std::make_shared<topology>();
  graph->kind = MPI_GRAPH;
  graph->ends.assign(ends.begin(), ends.end());
  graph->edges = checked_ranks(array_of(edges, ends.empty() ? 0 : ends.back()), length_of(ends));
  const ref<communicator> made = split(parent, inside ? 0 : MPI_UNDEFINED, 0);
  if (!made) return MPI_COMM_NULL;
  const std::span<const int> own = neighbors_in(*graph, made->rank());
  graph->sources = graph->destinations = std::vector(own.begin(), own.end());
  made->layout = graph;
  return made->publish();
}

// All 1 in a graph without weights.
std::vector<int> weights_of(const int* weights, int count) {
  std::vector<int> found(count, 1);
  if (weights == MPI_UNWEIGHTED || count == 0) return found;
  require(weights != MPI_WEIGHTS_EMPTY, MPI_ERR_ARG, "there are edges but no weights");
  std::ranges::copy(array_of(weights, count), found.begin());
  require(std::ranges::min(found) >= 0, MPI_ERR_ARG, "a weight is negative");
  return found;
}

MPI_Comm with_distributed_graph(communicator& parent, MPI_Info info, topology graph) {
  graph.kind = MPI_DIST_GRAPH;
  const ref<communicator> made = clone(parent);
  made->advice.update(info);
  made->layout = std::make_shared<topology>(std::move(graph));
  return made->publish();
}

// An edge, as one of its two ranks hears of it.
struct edge_end {
  int at;
  int other;
  int weight;
  int leaves;
};

// Any rank may name any edge, so each is sent to both its ranks.
topology distribute_edges(communicator& parent, std::span<const int> sources, std::span<const int> degrees,
                          const int* destinations, const int* weights) {
  std::vector<int> origins;
  for (std::size_t at = 0; const int source : checked_ranks(sources, parent.size())) {
    require(degrees[at] >= 0, MPI_ERR_ARG, "a degree is negative");
    origins.insert(origins.end(), degrees[at++], source);
  }
  const std::vector<int> targets = checked_ranks(array_of(destinations, length_of(origins)), parent.size());
  const std::vector<int> costs = weights_of(weights, length_of(origins));
  std::vector<edge_end> told;
  for (std::size_t at = 0; at < origins.size(); ++at) {
    told.push_back({origins[at], targets[at], costs[at], true});
    told.push_back({targets[at], origins[at], costs[at], false});
  }
  std::ranges::stable_sort(told, {}, &edge_end::at);

  std::vector<std::size_t> told_counts(parent.size());
  std::vector<std::size_t> heard_counts(parent.size());
  for (const edge_end& each : told) ++told_counts[each.at];
  sennit::alltoall(*parent.link, told_counts, heard_counts);
  std::vector<edge_end> heard(std::accumulate(heard_counts.begin(), heard_counts.end(), std::size_t{0}));
  sennit::alltoall(*parent.link, sennit::parts(told, told_counts), sennit::parts(heard, heard_counts));

  topology graph;
  graph.weighted = weights != MPI_UNWEIGHTED;
  for (const edge_end& each : heard) {
    (each.leaves != 0 ? graph.destinations : graph.sources).push_back(each.other);
    (each.leaves != 0 ? graph.destination_weights : graph.source_weights).push_back(each.weight);
  }
  return graph;
}

const topology& graph_of(MPI_Comm comm) { return topology_of(communicator_of(comm), MPI_GRAPH); }
const topology& distributed_graph_of(MPI_Comm comm) { return topology_of(communicator_of(comm), MPI_DIST_GRAPH); }

}  // namespace

const topology& topology_of(const communicator& comm, int kind) {
  require(comm.layout && comm.layout->kind == kind, MPI_ERR_TOPOLOGY, "the communicator has no topology of that kind");
  return *comm.layout;
}

SENNIT_MPI(MPI_Topo_test, (MPI_Comm comm, int* kind), comm, {
  const communicator& found = communicator_of(comm);
  given(kind) = found.layout ? found.layout->kind : MPI_UNDEFINED;
});

SENNIT_MPI(MPI_Graph_create,
           (MPI_Comm comm, int nodes, const int ends[], const int edges[], int /*reorder*/, MPI_Comm* made), comm,
           result_at(made).store(create_graph(intracommunicator_of(comm), array_of(ends, nodes), edges)));
SENNIT_MPI(MPI_Graph_map, (MPI_Comm comm, int nodes, const int* /*ends*/, const int* /*edges*/, int* rank), comm, {
  const communicator& parent = intracommunicator_of(comm);
  given(rank) = is_node(parent, nodes) ? parent.rank() : MPI_UNDEFINED;
});
SENNIT_MPI(MPI_Graphdims_get, (MPI_Comm comm, int* nodes, int* edges), comm, {
  given(nodes) = length_of(graph_of(comm).ends);
  given(edges) = length_of(graph_of(comm).edges);
});
SENNIT_MPI(MPI_Graph_get, (MPI_Comm comm, int node_room, int edge_room, int ends[], int edges[]), comm, {
  store_list(graph_of(comm).ends, ends, node_room);
  store_list(graph_of(comm).edges, edges, edge_room);
});
SENNIT_MPI(MPI_Graph_neighbors_count, (MPI_Comm comm, int rank, int* count), comm,
           given(count) = length_of(neighbors_in(graph_of(comm), rank)));
SENNIT_MPI(MPI_Graph_neighbors, (MPI_Comm comm, int rank, int room, int neighbors[]), comm,
           store_list(neighbors_in(graph_of(comm), rank), neighbors, room));

SENNIT_MPI(MPI_Dist_graph_create_adjacent,
           (MPI_Comm comm, int in_degree, const int sources[], const int* source_weights, int out_degree,
            const int destinations[], const int* destination_weights, MPI_Info info, int /*reorder*/, MPI_Comm* made),
           comm, {
             communicator& parent = intracommunicator_of(comm);
             topology graph;
             graph.sources = checked_ranks(array_of(sources, in_degree), parent.size());
             graph.destinations = checked_ranks(array_of(destinations, out_degree), parent.size());
             graph.weighted = source_weights != MPI_UNWEIGHTED && destination_weights != MPI_UNWEIGHTED;
             graph.source_weights = weights_of(source_weights, in_degree);
             graph.destination_weights = weights_of(destination_weights, out_degree);
             result_at(made).store(with_distributed_graph(parent, info, std::move(graph)));
           });
SENNIT_MPI(MPI_Dist_graph_create,
           (MPI_Comm comm, int count, const int sources[], const int degrees[], const int destinations[],
            const int* weights, MPI_Info info, int /*reorder*/, MPI_Comm* made),
           comm, {
             communicator& parent = intracommunicator_of(comm);
             result_at(made).store(with_distributed_graph(
                 parent, info,
                 distribute_edges(parent, array_of(sources, count), array_of(degrees, count), destinations, weights)));
           });
SENNIT_MPI(MPI_Dist_graph_neighbors_count, (MPI_Comm comm, int* in_degree, int* out_degree, int* weighted), comm, {
  const topology& graph = distributed_graph_of(comm);
  given(in_degree) = length_of(graph.sources);
  given(out_degree) = length_of(graph.destinations);
  given(weighted) = graph.weighted;
});
SENNIT_MPI(MPI_Dist_graph_neighbors,
           (MPI_Comm comm, int in_room, int sources[], int* source_weights, int out_room, int destinations[],
            int* destination_weights),
           comm, {
             const topology& graph = distributed_graph_of(comm);
             store_list(graph.sources, sources, in_room);
             store_list(graph.destinations, destinations, out_room);
             const auto wanted = [&](const int* list) {
               return graph.weighted && list != MPI_UNWEIGHTED && list != MPI_WEIGHTS_EMPTY;
             };
             if (wanted(source_weights)) store_list(graph.source_weights, source_weights, in_room);
             if (wanted(destination_weights)) store_list(graph.destination_weights, destination_weights, out_room);
           });

}  // namespace sennit_mpi
