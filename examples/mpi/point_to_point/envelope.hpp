// The checked arguments of a send, a receive or a probe, in sennit's terms.
#pragma once

#include <optional>

#include "../communicators/communicator.hpp"
#include "../datatypes/buffer.hpp"
#include "request.hpp"

namespace sennit_mpi {

struct envelope {
  [[nodiscard]] bool with_nobody() const noexcept { return rank == MPI_PROC_NULL; }
  // Under ULFM, a wait for any rank ends when one fails.
  [[nodiscard]] bool heeds_failures() const noexcept { return rank == sennit::any_source && tolerates_faults; }

  [[nodiscard]] sennit::destination to(sennit::send_mode mode = sennit::send_mode::standard) const noexcept {
    return {rank, tag, mode};
  }
  [[nodiscard]] sennit::selector from() const noexcept { return {rank, tag}; }

  communicator& comm;
  int rank;  // of the communicator's `link`
  int tag;
};

[[nodiscard, gnu::always_inline]] inline envelope envelope_of(bool wildcards, int rank, int tag, MPI_Comm handle) {
  static_assert(MPI_ANY_SOURCE == sennit::any_source);
  communicator& comm = communicator_of(handle);
  if (static_cast<unsigned>(rank) < static_cast<unsigned>(comm.peers)) [[likely]] {
    rank += comm.first_peer;
  } else {
    require(rank == MPI_PROC_NULL || (wildcards && rank == MPI_ANY_SOURCE), MPI_ERR_RANK,
            "the rank is not one of the communicator's");
  }
  if (tag < 0) {
    require(wildcards && tag == MPI_ANY_TAG, MPI_ERR_TAG, "the tag is negative");
    tag = sennit::any_tag;
  }
  return {comm, rank, tag};
}

struct transfer : envelope {
  buffer data;
};

[[nodiscard, gnu::always_inline]] inline transfer outgoing(const void* data, MPI_Count count, MPI_Datatype type, int to,
                                                           int tag, MPI_Comm comm) {
  return {envelope_of(false, to, tag, comm), buffer_of(data, count, type)};
}

[[nodiscard, gnu::always_inline]] inline transfer incoming(void* data, MPI_Count count, MPI_Datatype type, int from,
                                                           int tag, MPI_Comm comm) {
  return {envelope_of(true, from, tag, comm), buffer_of(data, count, type)};
}

void send_buffered(const transfer& out);

// For an envelope that heeds_failures().
[[nodiscard]] MPI_Request receive_heeding_failures(const transfer& in, bool persistent);
void receive_heeding_failures(const transfer& in, MPI_Status* status);

}  // namespace sennit_mpi
