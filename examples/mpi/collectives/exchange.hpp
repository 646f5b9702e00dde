// One round of plain messages, for the collectives that sennit does not have: those between two groups, among
// neighbors, or with a datatype for each block. Every block travels as a layout, with no packed copy.
#pragma once

#include <exception>
#include <new>
#include <vector>

#include "blocks.hpp"
#include "form.hpp"

namespace sennit_mpi {

struct round_of_messages {
  struct parcel {
    int rank;  // of the communicator's `side`
    kept_buffer data;
  };

  // These take the ranks of an envelope.
  void send(const communicator& comm, int to, const buffer& data) {
    if (to != MPI_PROC_NULL) sends.push_back({comm.first_peer + to, data});
  }
  void receive(const communicator& comm, int from, const buffer& data) {
    if (from != MPI_PROC_NULL) receives.push_back({comm.first_peer + from, data});
  }
  void send_to_each(const communicator& comm, const blocks& all) {
    for (int to = 0; to < all.size(); ++to) send(comm, to, all[to]);
  }
  void send_to_all(const communicator& comm, const buffer& data) {
    for (int to = 0; to < comm.peers; ++to) send(comm, to, data);
  }
  void receive_from_each(const communicator& comm, const blocks& all) {
    for (int from = 0; from < all.size(); ++from) receive(comm, from, all[from]);
  }

  std::vector<parcel> sends;
  std::vector<parcel> receives;
  bool in_place = false;  // the receives overwrite what is sent
};

// A failure ends it only once all its other messages have ended, so that no live rank waits for this one.
inline task exchange_with_tag(turn now, round_of_messages round, int tag) {
  std::vector<scratch> copies;
  std::vector<piece_list> lists(round.sends.size() + round.receives.size());
  std::vector<sennit::request> pending;
  pending.reserve(lists.size());
  if (round.in_place) {
    for (auto& each : round.sends) each.data = buffer_of(copies.emplace_back(packed_copy(each.data)).bytes());
  }
  for (const auto& each : round.receives) {
    pending.push_back(now.comm.side->irecv(each.data.layout(lists[pending.size()]), {each.rank, tag}));
  }
  for (const auto& each : round.sends) {
    pending.push_back(now.comm.side->isend(each.data.layout(lists[pending.size()]), {each.rank, tag}));
  }
  if (!now.blocks) {
    for (sennit::request& each : pending) co_await ended{each};
  }
  sennit::wait_all(pending);
}

inline task exchange(turn now, round_of_messages round) {
  return exchange_with_tag(now, std::move(round), now.comm.next_tag());
}

}  // namespace sennit_mpi
