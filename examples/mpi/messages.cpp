// Sends, receives and probes: each checks its arguments in MPI's terms and makes one call of the library.
#include <new>
#include <utility>

#include "session.hpp"

using namespace sennit_mpi;
using sennit::send_mode;

namespace {

using kind = request::kind;

// The checked arguments of a send or a receive.
struct transfer {
  communicator& comm;
  typed_buffer buffer;
  int rank;
  int tag;

  [[nodiscard]] bool with_nobody() const noexcept { return rank == MPI_PROC_NULL; }
};

[[gnu::always_inline]] inline void check_envelope(const communicator& comm, int rank, int tag, bool wildcards) {
  const int least = wildcards ? -1 : 0;
  require((rank >= least && rank < comm.link->size()) || rank == MPI_PROC_NULL, MPI_ERR_RANK,
          "the rank is not one of the communicator's");
  require(tag >= least, MPI_ERR_TAG, "the tag is negative");
}

[[gnu::always_inline]] inline transfer transfer_of(kind way, const void* buffer, int count, MPI_Datatype type, int rank,
                                                   int tag, MPI_Comm handle) {
  communicator& comm = communicator_of(handle);
  check_envelope(comm, rank, tag, way == kind::receive);
  return {comm, buffer_of(buffer, count, type), rank, tag};
}

[[gnu::always_inline]] inline void send(const transfer& out, send_mode mode) {
  if (out.with_nobody()) return;
  std::vector<iovec> list;
  if (mode == send_mode::buffered) return send_buffered(out.comm, out.buffer.layout(list), {out.rank, out.tag});
  out.buffer.as_data(list, [&](const auto& data) { out.comm.link->send(data, {out.rank, out.tag, mode}); });
}

[[gnu::always_inline]] inline void receive(const transfer& in, MPI_Status* status) {
  if (in.with_nobody()) return report(from_nobody, status);
  std::vector<iovec> list;
  // A fatal error needs the exception's words, and one that returns needs the status.
  const sennit::status result = in.buffer.as_data(list, [&](const auto& data) {
    if (in.comm.handler == MPI_ERRORS_ARE_FATAL) return in.comm.link->recv(data, {in.rank, in.tag});
    return in.comm.link->recv(data, {in.rank, in.tag}, std::nothrow);
  });
  report(result, status);
  if (result.error != sennit::errc::ok) fail(code_of(result.error), "");
}

// `begin` gives the request its operation.
template <class Begin>
[[gnu::always_inline]] inline void make_request(communicator& comm, kind what, bool persistent, MPI_Request& handle,
                                                Begin begin) {
  request& made = current_session->requests.next();
  if (what != kind::with_nobody) {
    begin(made);
  } else {
    made.once = {};
  }
  current_session->requests.make();
  made.comm = &use(comm);
  made.what = what;
  made.persistent = persistent;
  made.active = !persistent;
  handle = made.handle;
}

[[gnu::always_inline]] inline void isend(const transfer& out, send_mode mode, MPI_Request& handle) {
  make_request(out.comm, out.with_nobody() ? kind::with_nobody : kind::send, false, handle, [&](request& made) {
    if (mode == send_mode::buffered) {
      made.once = {};
      return send(out, mode);
    }
    made.once = out.buffer.as_data(
        made.list, [&](const auto& data) { return out.comm.link->isend(data, {out.rank, out.tag, mode}); });
  });
}

[[gnu::always_inline]] inline void irecv(const transfer& in, MPI_Request& handle) {
  make_request(in.comm, in.with_nobody() ? kind::with_nobody : kind::receive, false, handle, [&](request& made) {
    made.once =
        in.buffer.as_data(made.list, [&](const auto& data) { return in.comm.link->irecv(data, {in.rank, in.tag}); });
  });
}

void send_init(const transfer& out, send_mode mode, MPI_Request& handle) {
  const kind what = out.with_nobody()             ? kind::with_nobody
                    : mode == send_mode::buffered ? kind::buffered_send
                                                  : kind::send;
  make_request(out.comm, what, true, handle, [&](request& made) {
    made.data = out.buffer.layout(made.list);
    made.where = {out.rank, out.tag};
    if (what == kind::send) made.repeated = out.comm.link->send_init(made.data, {out.rank, out.tag, mode});
  });
}

template <class Data>
void sendrecv(const transfer& out, const Data& data, const transfer& in, MPI_Status* status) {
  sennit::request sending = out.with_nobody() ? sennit::request{} : out.comm.link->isend(data, {out.rank, out.tag});
  try {
    receive(in, status);
  } catch (const failure&) {
    sending.wait(std::nothrow);  // the peer's receive is not at fault
    throw;
  }
  sending.wait();
}

bool probe(bool wait, int from, int tag, MPI_Comm handle, MPI_Status* status) {
  communicator& comm = communicator_of(handle);
  check_envelope(comm, from, tag, true);
  std::optional<sennit::status> found = from_nobody;
  if (from != MPI_PROC_NULL) found = wait ? comm.link->probe({from, tag}) : comm.link->iprobe({from, tag});
  if (found) report(*found, status);
  return found.has_value();
}

bool claim(bool wait, int from, int tag, MPI_Comm handle, MPI_Message& claimed, MPI_Status* status) {
  communicator& comm = communicator_of(handle);
  check_envelope(comm, from, tag, true);
  if (from == MPI_PROC_NULL) {
    report(from_nobody, status);
    claimed = MPI_MESSAGE_NO_PROC;
    return true;
  }
  std::optional<sennit::claimed_message> found =
      wait ? comm.link->claim({from, tag}) : comm.link->try_claim({from, tag});
  claimed = MPI_MESSAGE_NULL;
  if (!found) return false;
  report({found->source(), found->tag(), found->bytes()}, status);
  message& made = state().messages.make();
  made.claim = std::move(*found);
  made.comm = &use(comm);
  claimed = made.handle;
  return true;
}

void irecv_claimed(const typed_buffer& buffer, MPI_Message& claimed, MPI_Request& handle) {
  if (claimed == MPI_MESSAGE_NO_PROC) {
    irecv({communicator_of(MPI_COMM_WORLD), buffer, MPI_PROC_NULL, 0}, handle);
  } else {
    message* found = state().messages.find(claimed);
    require(found != nullptr, MPI_ERR_REQUEST, "the message is null, or was received already");
    make_request(*found->comm, kind::receive, false, handle,
                 [&](request& made) { made.once = found->claim.irecv(buffer.layout(made.list)); });
    found->claim = {};
    release(*found->comm);
    state().messages.recycle(*found);
  }
  claimed = MPI_MESSAGE_NULL;
}

}  // namespace

[[gnu::flatten]] int MPI_Send(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm) {
  return guarded(__func__, comm,
                 [&] { send(transfer_of(kind::send, buffer, count, type, to, tag, comm), send_mode::standard); });
}

int MPI_Ssend(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm) {
  return guarded(__func__, comm,
                 [&] { send(transfer_of(kind::send, buffer, count, type, to, tag, comm), send_mode::synchronous); });
}

int MPI_Bsend(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm) {
  return guarded(__func__, comm,
                 [&] { send(transfer_of(kind::send, buffer, count, type, to, tag, comm), send_mode::buffered); });
}

int MPI_Rsend(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm) {
  return guarded(__func__, comm,
                 [&] { send(transfer_of(kind::send, buffer, count, type, to, tag, comm), send_mode::standard); });
}

[[gnu::flatten]] int MPI_Isend(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                               MPI_Request* request) {
  return guarded(__func__, comm, [&] {
    isend(transfer_of(kind::send, buffer, count, type, to, tag, comm), send_mode::standard, given(request));
  });
}

int MPI_Issend(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm, MPI_Request* request) {
  return guarded(__func__, comm, [&] {
    isend(transfer_of(kind::send, buffer, count, type, to, tag, comm), send_mode::synchronous, given(request));
  });
}

int MPI_Ibsend(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm, MPI_Request* request) {
  return guarded(__func__, comm, [&] {
    isend(transfer_of(kind::send, buffer, count, type, to, tag, comm), send_mode::buffered, given(request));
  });
}

int MPI_Send_init(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                  MPI_Request* request) {
  return guarded(__func__, comm, [&] {
    send_init(transfer_of(kind::send, buffer, count, type, to, tag, comm), send_mode::standard, given(request));
  });
}

int MPI_Ssend_init(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                   MPI_Request* request) {
  return guarded(__func__, comm, [&] {
    send_init(transfer_of(kind::send, buffer, count, type, to, tag, comm), send_mode::synchronous, given(request));
  });
}

int MPI_Bsend_init(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                   MPI_Request* request) {
  return guarded(__func__, comm, [&] {
    send_init(transfer_of(kind::send, buffer, count, type, to, tag, comm), send_mode::buffered, given(request));
  });
}

[[gnu::flatten]] int MPI_Recv(void* buffer, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
                              MPI_Status* status) {
  return guarded(__func__, comm,
                 [&] { receive(transfer_of(kind::receive, buffer, count, type, from, tag, comm), status); });
}

[[gnu::flatten]] int MPI_Irecv(void* buffer, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
                               MPI_Request* request) {
  return guarded(__func__, comm,
                 [&] { irecv(transfer_of(kind::receive, buffer, count, type, from, tag, comm), given(request)); });
}

int MPI_Recv_init(void* buffer, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Request* request) {
  return guarded(__func__, comm, [&] {
    const transfer in = transfer_of(kind::receive, buffer, count, type, from, tag, comm);
    make_request(in.comm, in.with_nobody() ? kind::with_nobody : kind::receive, true, given(request), [&](auto& made) {
      made.repeated = in.comm.link->recv_init(in.buffer.layout(made.list), {from, tag});
    });
  });
}

int MPI_Sendrecv(const void* out, int out_count, MPI_Datatype out_type, int to, int out_tag, void* in, int in_count,
                 MPI_Datatype in_type, int from, int in_tag, MPI_Comm comm, MPI_Status* status) {
  return guarded(__func__, comm, [&] {
    const transfer sent = transfer_of(kind::send, out, out_count, out_type, to, out_tag, comm);
    const transfer received = transfer_of(kind::receive, in, in_count, in_type, from, in_tag, comm);
    std::vector<iovec> list;
    sent.buffer.as_data(list, [&](const auto& data) { sendrecv(sent, data, received, status); });
  });
}

int MPI_Sendrecv_replace(void* buffer, int count, MPI_Datatype type, int to, int out_tag, int from, int in_tag,
                         MPI_Comm comm, MPI_Status* status) {
  return guarded(__func__, comm, [&] {
    const transfer sent = transfer_of(kind::send, buffer, count, type, to, out_tag, comm);
    const transfer received = transfer_of(kind::receive, buffer, count, type, from, in_tag, comm);
    const auto copy = std::make_unique_for_overwrite<std::byte[]>(sent.buffer.bytes());
    sent.buffer.pack(copy.get());
    sendrecv(sent, std::span(copy.get(), sent.buffer.bytes()), received, status);
  });
}

int MPI_Probe(int from, int tag, MPI_Comm comm, MPI_Status* status) {
  return guarded(__func__, comm, [&] { probe(true, from, tag, comm, status); });
}

int MPI_Iprobe(int from, int tag, MPI_Comm comm, int* flag, MPI_Status* status) {
  return guarded(__func__, comm, [&] { given(flag) = probe(false, from, tag, comm, status) ? 1 : 0; });
}

int MPI_Mprobe(int from, int tag, MPI_Comm comm, MPI_Message* message, MPI_Status* status) {
  return guarded(__func__, comm, [&] { claim(true, from, tag, comm, given(message), status); });
}

int MPI_Improbe(int from, int tag, MPI_Comm comm, int* flag, MPI_Message* message, MPI_Status* status) {
  return guarded(__func__, comm, [&] {
    int& found = given(flag);
    found = claim(false, from, tag, comm, given(message), status) ? 1 : 0;
  });
}

int MPI_Mrecv(void* buffer, int count, MPI_Datatype type, MPI_Message* message, MPI_Status* status) {
  return guarded(__func__, [&] {
    MPI_Request receiving = MPI_REQUEST_NULL;
    irecv_claimed(buffer_of(buffer, count, type), given(message), receiving);
    sennit_mpi::wait(receiving, status);
  });
}

int MPI_Imrecv(void* buffer, int count, MPI_Datatype type, MPI_Message* message, MPI_Request* request) {
  return guarded(__func__, [&] { irecv_claimed(buffer_of(buffer, count, type), given(message), given(request)); });
}
