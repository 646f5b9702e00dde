// Probes, and the messages that a matching probe takes out of matching.
#pragma once

#include "../core/entry.hpp"
#include "envelope.hpp"

namespace sennit_mpi {
namespace {

struct matched_message final : with_handle<MPI_Message> {
  void shut() override { claim = {}; }

  ref<communicator> comm;
  sennit::claimed_message claim;
};

// Gives what `look` finds, or with `waits` what `wait` does.
template <class Look, class Wait>
auto search(const envelope& wanted, bool waits, Look look, Wait wait) {
  if (waits && !wanted.heeds_failures()) return decltype(look())(wait());
  auto found = look();
  while (!found && wanted.heeds_failures()) {
    require(!has_new_failure(wanted.comm), MPIX_ERR_PROC_FAILED, "a rank that might have sent has failed");
    if (!waits) break;
    const sennit::request arrival = wanted.comm.link->post_probe(wanted.from());
    wait_until([&] { return arrival.done() || has_new_failure(wanted.comm); });
    found = look();
  }
  if (!found) note_vain_poll();
  return found;
}

bool probe(const envelope& wanted, bool waits, MPI_Status* status) {
  if (wanted.with_nobody()) return report_nobody(status), true;
  sennit::any_communicator& link = *wanted.comm.link;
  const std::optional<sennit::status> found =
      search(wanted, waits, [&] { return link.iprobe(wanted.from()); }, [&] { return link.probe(wanted.from()); });
  if (found) report(status, *found, wanted.comm.first_peer);
  return found.has_value();
}

MPI_Message claim(const envelope& wanted, bool waits, MPI_Status* status) {
  if (wanted.with_nobody()) return report_nobody(status), MPI_MESSAGE_NO_PROC;
  sennit::any_communicator& link = *wanted.comm.link;
  std::optional<sennit::claimed_message> found =
      search(wanted, waits, [&] { return link.try_claim(wanted.from()); }, [&] { return link.claim(wanted.from()); });
  if (!found) return MPI_MESSAGE_NULL;
  report(status, {found->source(), found->tag(), found->bytes()}, wanted.comm.first_peer);
  const ref<matched_message> made = make<matched_message>();
  made->comm = wanted.comm;
  made->claim = std::move(*found);
  return made->publish();
}

MPI_Request receive_claimed(const buffer& data, MPI_Message& handle) {
  if (handle == MPI_MESSAGE_NO_PROC) {
    handle = MPI_MESSAGE_NULL;
    return make_request(source_of_last_resort(), request::kind::with_nobody, false, [](request& /*made*/) {});
  }
  matched_message* const message = find<matched_message>(handle);
  require(message != nullptr, MPI_ERR_REQUEST, "the message is null, or was received already");
  MPI_Request receiving = make_request(*message->comm, request::kind::receive, false, [&](request& made) {
    made.first_peer = message->comm->first_peer;
    made.once = message->claim.irecv(data.layout(made.list));
  });
  free_handle(*message, handle, MPI_MESSAGE_NULL, MPI_ERR_REQUEST);
  return receiving;
}

}  // namespace

SENNIT_MPI(MPI_Probe, (int from, int tag, MPI_Comm comm, MPI_Status* status), comm,
           probe(envelope_of(true, from, tag, comm), true, status));
SENNIT_MPI(MPI_Iprobe, (int from, int tag, MPI_Comm comm, int* flag, MPI_Status* status), comm,
           given(flag) = probe(envelope_of(true, from, tag, comm), false, status));
SENNIT_MPI(MPI_Mprobe, (int from, int tag, MPI_Comm comm, MPI_Message* message, MPI_Status* status), comm, {
  MPI_Message& found = given(message);
  found = claim(envelope_of(true, from, tag, comm), true, status);
});
SENNIT_MPI(MPI_Improbe, (int from, int tag, MPI_Comm comm, int* flag, MPI_Message* message, MPI_Status* status), comm, {
  MPI_Message& found = given(message);
  given(flag) = 0;
  found = claim(envelope_of(true, from, tag, comm), false, status);
  *flag = found != MPI_MESSAGE_NULL;
});

SENNIT_MPI_LARGE(MPI_Mrecv, (void* data, Count count, MPI_Datatype type, MPI_Message* message, MPI_Status* status),
                 no_object, {
                   MPI_Request receiving = receive_claimed(buffer_of(data, count, type), given(message));
                   complete(receiving, status);
                 });
SENNIT_MPI_LARGE(MPI_Imrecv, (void* data, Count count, MPI_Datatype type, MPI_Message* message, MPI_Request* request),
                 no_object, result_at(request).store(receive_claimed(buffer_of(data, count, type), given(message))));

}  // namespace sennit_mpi
