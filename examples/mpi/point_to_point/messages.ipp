// Sends and receives. Each checks its arguments in MPI's terms and makes one call of sennit.
#pragma once

#include <new>

#include "../core/entry.hpp"
#include "envelope.hpp"

namespace sennit_mpi {
namespace {

using sennit::send_mode;

[[gnu::always_inline]] inline void send(const transfer& out, send_mode mode) {
  if (out.with_nobody()) return;
  if (mode == send_mode::buffered) return send_buffered(out);
  piece_list list;
  out.data.as_data(list, [&](const auto& data) { out.comm.link->send(data, out.to(mode)); });
}

// Only an exception has the words of a failure, and only a status tells of a truncated message.
[[nodiscard]] inline bool needs_words(const communicator& comm) noexcept {
  return !comm.handler || comm.handler->handle() == MPI_ERRORS_ARE_FATAL;
}

[[gnu::always_inline]] inline void end_receive(const sennit::status& result, int first_peer, MPI_Status* status) {
  report(status, result, first_peer);
  if (result.error != sennit::errc::ok) [[unlikely]] {
    throw failure{class_of(result.error), std::string(sennit::to_string(result.error))};
  }
}

[[gnu::always_inline]] inline void receive(const transfer& in, MPI_Status* status) {
  if (in.rank < 0) {
    if (in.with_nobody()) return report_nobody(status);
    if (in.heeds_failures()) return receive_heeding_failures(transfer(in), status);
  }
  piece_list list;
  const sennit::status result = in.data.as_data(list, [&](const auto& data) {
    return needs_words(in.comm) ? in.comm.link->recv(data, in.from())
                                : in.comm.link->recv(data, in.from(), std::nothrow);
  });
  end_receive(result, in.comm.first_peer, status);
}

// `begin` gives the request its operation.
template <class Begin>
[[gnu::always_inline]] inline MPI_Request message_request(const envelope& ends, request::kind way, bool persistent,
                                                          Begin begin) {
  return make_request(ends.comm, ends.with_nobody() ? request::kind::with_nobody : way, persistent, [&](request& made) {
    made.first_peer = ends.comm.first_peer;
    if (!ends.with_nobody()) begin(made);
  });
}

[[gnu::always_inline]] inline MPI_Request start_send(const transfer& out, send_mode mode) {
  if (mode == send_mode::buffered) return send(out, mode), request_for(out.comm, task());
  return message_request(out, request::kind::send, false, [&](request& made) {
    made.once = out.data.as_data(made.list, [&](const auto& data) { return out.comm.link->isend(data, out.to(mode)); });
  });
}

[[gnu::always_inline]] inline MPI_Request start_receive(const transfer& in) {
  if (in.heeds_failures()) [[unlikely]] {
    return receive_heeding_failures(transfer(in), false);
  }
  return message_request(in, request::kind::receive, false, [&](request& made) {
    made.once = in.data.as_data(made.list, [&](const auto& data) { return in.comm.link->irecv(data, in.from()); });
  });
}

MPI_Request prepare_send(const transfer& out, send_mode mode) {
  if (mode == send_mode::buffered) {
    return persistent_request_for(out.comm, [out, kept = kept_buffer(out.data)] {
      send(out, send_mode::buffered);
      return task();
    });
  }
  return message_request(out, request::kind::send, true, [&](request& made) {
    made.repeated = out.comm.link->send_init(out.data.layout(made.list), out.to(mode));
  });
}

MPI_Request prepare_receive(const transfer& in) {
  if (in.heeds_failures()) return receive_heeding_failures(in, true);
  return message_request(in, request::kind::receive, true, [&](request& made) {
    made.repeated = in.comm.link->recv_init(in.data.layout(made.list), in.from());
  });
}

// The two halves of an exchange, as one request with the receive's status.
class exchange_activity final : public activity {
 public:
  // With `replaces`, it sends from a copy.
  exchange_activity(const transfer& out, const transfer& in, bool replaces)
      : copy_(replaces && !out.with_nobody() ? packed_copy(out.data) : scratch()),
        first_peer_(in.comm.first_peer),
        from_nobody_(in.with_nobody()) {
    const buffer sent = replaces ? buffer_of(copy_.bytes()) : out.data;
    if (!in.with_nobody()) receiving_ = in.comm.link->irecv(in.data.layout(in_list_), in.from());
    if (!out.with_nobody()) sending_ = out.comm.link->isend(sent.layout(out_list_), out.to());
  }

  [[nodiscard]] bool done() override { return sending_.done() && receiving_.done(); }
  [[nodiscard]] bool must_finish() const noexcept override { return true; }
  void cancel() override { receiving_.cancel(); }

  // It waits. The peer's receive is not at fault if this one fails, so the send still ends well.
  void report_outcome(MPI_Status* status) override {
    sending_.wait();
    if (from_nobody_) return report_nobody(status);
    const sennit::status result = receiving_.wait(std::nothrow);
    report(status, result, first_peer_);
    if (result.error != sennit::errc::cancelled) receiving_.wait();
  }

 private:
  scratch copy_;
  piece_list out_list_;
  piece_list in_list_;
  sennit::request receiving_;
  sennit::request sending_;
  int first_peer_;
  bool from_nobody_;
};

void exchange_messages(const transfer& out, const transfer& in, MPI_Status* status) {
  if (out.with_nobody()) return receive(in, status);
  if (in.with_nobody() || in.heeds_failures()) {
    piece_list list;
    sennit::request sending = out.comm.link->isend(out.data.layout(list), out.to());
    receive(in, status);
    return static_cast<void>(sending.wait());
  }
  if (!out.data.type->dense || !in.data.type->dense) return exchange_activity(out, in, false).report_outcome(status);
  sennit::any_communicator& link = *in.comm.link;
  end_receive(needs_words(in.comm) ? link.sendrecv(out.data.run(), out.to(), in.data.run(), in.from())
                                   : link.sendrecv(out.data.run(), out.to(), in.data.run(), in.from(), std::nothrow),
              in.comm.first_peer, status);
}

MPI_Request start_exchange(const transfer& out, const transfer& in, bool replaces) {
  return request_for(in.comm, std::make_unique<exchange_activity>(out, in, replaces));
}

}  // namespace

#define SENNIT_MPI_SENDS(blocking, nonblocking, mode)                                                                  \
  SENNIT_MPI_LARGE(blocking, (const void* data, Count count, MPI_Datatype type, int to, int tag, MPI_Comm comm), comm, \
                   send(outgoing(data, count, type, to, tag, comm), mode));                                            \
  SENNIT_MPI_LARGE(                                                                                                    \
      nonblocking,                                                                                                     \
      (const void* data, Count count, MPI_Datatype type, int to, int tag, MPI_Comm comm, MPI_Request* request), comm,  \
      result_at(request).store(start_send(outgoing(data, count, type, to, tag, comm), mode)));                         \
  SENNIT_MPI_LARGE(                                                                                                    \
      blocking##_init,                                                                                                 \
      (const void* data, Count count, MPI_Datatype type, int to, int tag, MPI_Comm comm, MPI_Request* request), comm,  \
      result_at(request).store(prepare_send(outgoing(data, count, type, to, tag, comm), mode)))

SENNIT_MPI_SENDS(MPI_Send, MPI_Isend, send_mode::standard);
SENNIT_MPI_SENDS(MPI_Ssend, MPI_Issend, send_mode::synchronous);
SENNIT_MPI_SENDS(MPI_Bsend, MPI_Ibsend, send_mode::buffered);
SENNIT_MPI_SENDS(MPI_Rsend, MPI_Irsend, send_mode::standard);

SENNIT_MPI_LARGE(MPI_Recv,
                 (void* data, Count count, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Status* status),
                 comm, receive(incoming(data, count, type, from, tag, comm), status));
SENNIT_MPI_LARGE(MPI_Irecv,
                 (void* data, Count count, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Request* request),
                 comm, result_at(request).store(start_receive(incoming(data, count, type, from, tag, comm))));
SENNIT_MPI_LARGE(MPI_Recv_init,
                 (void* data, Count count, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Request* request),
                 comm, result_at(request).store(prepare_receive(incoming(data, count, type, from, tag, comm))));

SENNIT_MPI_LARGE(MPI_Sendrecv,
                 (const void* out, Count out_count, MPI_Datatype out_type, int to, int out_tag, void* in,
                  Count in_count, MPI_Datatype in_type, int from, int in_tag, MPI_Comm comm, MPI_Status* status),
                 comm,
                 exchange_messages(outgoing(out, out_count, out_type, to, out_tag, comm),
                                   incoming(in, in_count, in_type, from, in_tag, comm), status));
SENNIT_MPI_LARGE(MPI_Isendrecv,
                 (const void* out, Count out_count, MPI_Datatype out_type, int to, int out_tag, void* in,
                  Count in_count, MPI_Datatype in_type, int from, int in_tag, MPI_Comm comm, MPI_Request* request),
                 comm,
                 result_at(request).store(start_exchange(outgoing(out, out_count, out_type, to, out_tag, comm),
                                                         incoming(in, in_count, in_type, from, in_tag, comm), false)));
SENNIT_MPI_LARGE(MPI_Sendrecv_replace,
                 (void* data, Count count, MPI_Datatype type, int to, int out_tag, int from, int in_tag, MPI_Comm comm,
                  MPI_Status* status),
                 comm, {
                   transfer out = outgoing(data, count, type, to, out_tag, comm);
                   const scratch copy = packed_copy(out.data);
                   out.data = buffer_of(copy.bytes());
                   exchange_messages(out, incoming(data, count, type, from, in_tag, comm), status);
                 });
SENNIT_MPI_LARGE(MPI_Isendrecv_replace,
                 (void* data, Count count, MPI_Datatype type, int to, int out_tag, int from, int in_tag, MPI_Comm comm,
                  MPI_Request* request),
                 comm,
                 result_at(request).store(start_exchange(outgoing(data, count, type, to, out_tag, comm),
                                                         incoming(data, count, type, from, in_tag, comm), true)));

}  // namespace sennit_mpi
