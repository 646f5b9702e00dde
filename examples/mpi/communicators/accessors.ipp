// What a program can ask and set of a communicator, and its end.
#pragma once

#include <numeric>

#include <sennit/collective/barrier.hpp>

#include "../core/entry.hpp"
#include "communicator.hpp"

namespace sennit_mpi {
namespace {

communicator& intercommunicator_of(MPI_Comm handle) {
  communicator& found = communicator_of(handle);
  require(found.is_inter(), MPI_ERR_COMM, "it needs an intercommunicator");
  return found;
}

int compare(const communicator& left, const communicator& right) {
  if (&left == &right) return MPI_IDENT;
  if (left.is_inter() != right.is_inter()) return MPI_UNEQUAL;
  const int worst = std::max(compare(*left.own, *right.own), compare(left.peer_group(), right.peer_group()));
  return worst == MPI_IDENT ? MPI_CONGRUENT : worst;
}

void free_communicator(MPI_Comm& handle) {
  communicator& comm = communicator_of(handle);
  require(!comm.predefined(), MPI_ERR_COMM, "the communicator is predefined");
  comm.cached.clear(handle);
  detach_send_buffer(comm);
  free_handle(comm, handle, MPI_COMM_NULL, MPI_ERR_COMM);
}

}  // namespace

void communicator::shut() {
  attached.reset();
  link.reset();
  side.reset();
  local.reset();
}

void define_communicators() {
  sennit::any_communicator& all = this_process().world;
  predefine<group>(std::vector<int>(), MPI_GROUP_EMPTY);

  communicator& world = predefine<communicator>(MPI_COMM_WORLD);
  std::vector<int> everyone(all.size());
  std::iota(everyone.begin(), everyone.end(), 0);
  world.own = make<group>(std::move(everyone));
  world.peers = all.size();
  world.link = all;
  world.side = all.dup();
  world.name = "MPI_COMM_WORLD";

  communicator& self = predefine<communicator>(MPI_COMM_SELF);
  founder alone(false);
  const founder::tickets own = alone.own_tickets();
  alone.open(self, {&own, 1});
  self.name = "MPI_COMM_SELF";
}

SENNIT_MPI(MPI_Comm_rank, (MPI_Comm comm, int* rank), comm, given(rank) = communicator_of(comm).rank());
SENNIT_MPI(MPI_Comm_size, (MPI_Comm comm, int* size), comm, given(size) = communicator_of(comm).size());
SENNIT_MPI(MPI_Comm_group, (MPI_Comm comm, MPI_Group* made), comm,
           result_at(made).store(communicator_of(comm).own->publish()));
SENNIT_MPI(MPI_Comm_compare, (MPI_Comm left, MPI_Comm right, int* result), left,
           given(result) = compare(communicator_of(left), communicator_of(right)));

SENNIT_MPI(MPI_Comm_test_inter, (MPI_Comm comm, int* flag), comm, given(flag) = communicator_of(comm).is_inter());
SENNIT_MPI(MPI_Comm_remote_size, (MPI_Comm comm, int* size), comm, given(size) = intercommunicator_of(comm).peers);
SENNIT_MPI(MPI_Comm_remote_group, (MPI_Comm comm, MPI_Group* made), comm,
           result_at(made).store(intercommunicator_of(comm).remote->publish()));
// No process is spawned.
SENNIT_MPI(MPI_Comm_get_parent, (MPI_Comm* parent), no_object, given(parent) = MPI_COMM_NULL);

SENNIT_MPI(MPI_Comm_set_name, (MPI_Comm comm, const char* name), comm, communicator_of(comm).name = object_name(name));
SENNIT_MPI(MPI_Comm_get_name, (MPI_Comm comm, char* name, int* length), comm, {
  const std::string found = comm == MPI_COMM_NULL ? "MPI_COMM_NULL" : communicator_of(comm).name;
  given(length) = store_text(found, name, MPI_MAX_OBJECT_NAME);
});
SENNIT_MPI(MPI_Comm_set_info, (MPI_Comm comm, MPI_Info info), comm, communicator_of(comm).advice.update(info));
SENNIT_MPI(MPI_Comm_get_info, (MPI_Comm comm, MPI_Info* made), comm,
           result_at(made).store(communicator_of(comm).advice.publish()));

SENNIT_MPI(MPI_Comm_free, (MPI_Comm* comm), comm, free_communicator(given(comm)));
SENNIT_MPI(MPI_Comm_disconnect, (MPI_Comm* comm), comm, {
  sennit::barrier(*communicator_of(given(comm)).link);
  free_communicator(*comm);
});

}  // namespace sennit_mpi
