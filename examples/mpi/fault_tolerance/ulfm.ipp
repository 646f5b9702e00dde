// User-level failure mitigation: revoking, and the failures that the program has acknowledged.
#pragma once

#include <algorithm>
#include <climits>
#include <new>

#include "../core/entry.hpp"
#include "../point_to_point/envelope.hpp"

namespace sennit_mpi {
namespace {

// Brings `comm.failed` up to date. After a revocation, sennit also calls a rank lost that has only freed a younger
// communicator. Nobody frees the world, so that tells the two apart.
const std::vector<int>& known_failures(communicator& comm) {
  const std::vector<int> absent = comm.link->lost_ranks();
  const std::vector<int> dead = absent.empty() ? absent : this_process().world.lost_ranks();
  for (const int place : absent) {
    if (std::ranges::binary_search(dead, comm.process_at(place))) comm.note_failure(place);
  }
  return comm.failed;
}

MPI_Group group_of_failures(communicator& comm, int count) {
  std::vector<int> processes(comm.failed.begin(), comm.failed.begin() + count);
  for (int& each : processes) each = comm.process_at(each);
  return publish_group(std::move(processes));
}

int acknowledge(communicator& comm, int count) {
  require(count >= 0, MPI_ERR_ARG, "the number to acknowledge is negative");
  return comm.acknowledged = std::max(comm.acknowledged, std::min(count, length_of(known_failures(comm))));
}

// While a failure is unacknowledged it is interrupted, with an error that leaves it pending.
class wildcard_receive final : public activity {
 public:
  explicit wildcard_receive(const transfer& in)
      : comm_(in.comm), operation_(in.comm.link->recv_init(in.data.layout(list_), in.from())) {}

  void start() override { operation_.start(); }
  void cancel() override { operation_.cancel(); }
  [[nodiscard]] bool done() override { return operation_.done(); }
  [[nodiscard]] bool interrupted() override { return has_new_failure(comm_); }

  void report_outcome(MPI_Status* status) override {
    if (!operation_.done()) {
      poll();  // a program may wait again and again, and make no other call
      fail(MPIX_ERR_PROC_FAILED_PENDING, "a rank that might have sent has failed");
    }
    const sennit::status result = operation_.wait(std::nothrow);
    report(status, result, comm_.first_peer);
    if (result.error != sennit::errc::cancelled) operation_.wait();
  }

  // For a blocking call, which cannot stay pending. A message that has matched meanwhile is still received.
  void give_up() {
    operation_.cancel();
    require(operation_.wait(std::nothrow).error != sennit::errc::cancelled, MPIX_ERR_PROC_FAILED,
            "a rank that might have sent has failed");
  }

 private:
  communicator& comm_;
  piece_list list_;
  sennit::persistent_request operation_;
};

}  // namespace

bool has_new_failure(communicator& comm) {
  // sennit notices the death of a rank that it does not deal with only after a receive has asked it to.
  if (!std::exchange(comm.watches_all, true)) static_cast<void>(comm.side->post_probe({sennit::any_source_or_loss}));
  return std::ranges::any_of(std::span(known_failures(comm)).subspan(comm.acknowledged),
                             [&](int place) { return comm.is_peer(place); });
}

MPI_Request receive_heeding_failures(const transfer& in, bool persistent) {
  auto work = std::make_unique<wildcard_receive>(in);
  if (!persistent) work->start();
  return request_for(in.comm, std::move(work), persistent);
}

void receive_heeding_failures(const transfer& in, MPI_Status* status) {
  wildcard_receive work(in);
  work.start();
  wait_until([&] { return work.has_outcome(); });
  work.give_up();
  work.report_outcome(status);
}

SENNIT_MPI(MPIX_Comm_revoke, (MPI_Comm comm), comm, {
  communicator& found = communicator_of(comm);
  found.link->revoke();
  found.side->revoke();
  if (found.local) found.local->revoke();
});
SENNIT_MPI(MPIX_Comm_is_revoked, (MPI_Comm comm, int* flag), comm, {
  poll();
  given(flag) = communicator_of(comm).link->revoked();
});

SENNIT_MPI(MPIX_Comm_get_failed, (MPI_Comm comm, MPI_Group* made), comm, {
  communicator& found = communicator_of(comm);
  static_cast<void>(has_new_failure(found));
  poll();
  result_at(made).store(group_of_failures(found, length_of(known_failures(found))));
});
SENNIT_MPI(MPIX_Comm_ack_failed, (MPI_Comm comm, int count, int* acknowledged), comm,
           result_at(acknowledged).store(acknowledge(communicator_of(comm), count)));
SENNIT_MPI(MPIX_Comm_failure_ack, (MPI_Comm comm), comm, acknowledge(communicator_of(comm), INT_MAX));
SENNIT_MPI(MPIX_Comm_failure_get_acked, (MPI_Comm comm, MPI_Group* made), comm,
           result_at(made).store(group_of_failures(communicator_of(comm), communicator_of(comm).acknowledged)));

}  // namespace sennit_mpi
