// A send and a receive at once, so that a ring of them cannot deadlock. If the send fails, the message stays
// receivable, unless it was truncated. The two may overlap: a send that does not complete at once then works from a
// copy.
#pragma once

#include <sennit/iov/overlap.hpp>
#include <sennit/messaging/calls.hpp>

#include <concepts>

namespace sennit::detail {

status sendrecv_by_operations(const group& ranks, const cursor& out, destination where, const cursor& in,
                              selector which, const char* call);

[[nodiscard, gnu::always_inline]] inline bool send_inline(core& engine, const group& ranks, bytes_view data,
                                                          const destination& where, call_kind kind) {
  return engine.try_send(ranks, data, where, kind);
}

// A send that completes at once needs no receive posted before it.
template <class Out, class In, std::derived_from<core> Engine>
[[gnu::always_inline]] inline status sendrecv(Engine& engine, const group& ranks, Out& out, destination where, In& in,
                                              selector which, const char* call) {
  if constexpr (!check_sendable<Out>() || !check_receivable<In>()) {
    return {};
  } else {
    if constexpr (flat<Out>) {
      const bool valid = (which.from == any_source || ranks.is_direct(which.from)) && which.tag >= any_tag;
      const bytes_view data = bytes_of(out);
      if (valid && (send_inline(engine, ranks, data, where, call_kind::nonblocking) ||
                    (!std::same_as<Engine, core> && engine.try_send(ranks, data, where, call_kind::nonblocking)))) {
        return receive<In>(engine, ranks, in, which, call);
      }
    }
    return sendrecv_by_operations(ranks, cursor_of(out), where, cursor_of(in), which, call);
  }
}

#if SENNIT_DEFINITIONS

// Takes back the receive of a sendrecv whose send has failed. A message that it has matched becomes receivable again,
// unless it was truncated and so is not all here.
[[gnu::cold, gnu::noinline]] inline void undo_receive(request& receive) {
  receive.cancel();
  operation& op = *request_access::operation_of(receive);
  if (op.now != stage::done) wait_for_completion(op);
  if (op.result.error == errc::ok && !op.owner->revoked) put_back(*op.home, op);
}

[[gnu::noinline]] inline status sendrecv_from_copy(const group& ranks, cursor out, destination where, const cursor& in,
                                                   selector which, const char* call) {
  const pool_block stage(ranks.home->pool, out.size());
  if (!stage) {
    return refused(
        refuse(errc::limit_exceeded,
               {"its input and output overlap, and this rank has no memory for a copy of ", out.size(), " bytes"}),
        call);
  }
  out.read(stage.data(), out.size());
  if (out.failed()) return refused(refuse(errc::io_error, {device_copy_failed}), call);
  return sendrecv_by_operations(ranks, stage.start(), where, in, which, call);
}

[[gnu::noinline]] SENNIT_DECL status sendrecv_by_operations(const group& ranks, const cursor& out, destination where,
                                                            const cursor& in, selector which, const char* call) {
  const guard held(*ranks.home);
  // Nothing starts unless both halves can.
  if (const refusal no = check_send(ranks, where, out.size())) return refused(no, call);
  if (const refusal no = check_receive(ranks, which)) return refused(no, call);
  if (may_overlap(out, in)) return sendrecv_from_copy(ranks, out, where, in, which, call);
  const bool doomed = endpoint_at(ranks.at(where.to), where.context)->lost();
  request receive = doomed ? request() : launch_receive(ranks, in, which, restorable);
  request send = launch_send(ranks, out, where);
  if (request_access::wait(send, nullptr).error == errc::ok) return request_access::wait(receive, call);
  if (!doomed) undo_receive(receive);
  return request_access::wait(send, call);
}

#endif

}  // namespace sennit::detail
