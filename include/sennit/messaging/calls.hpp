// The four calls that every program makes. Each tries the engine's direct path and otherwise starts an operation.
// Those here take a `core`, and make one indirect call; typed_calls.hpp overloads them for a known stack.
// A null `call` means that errors are returned, not thrown.
#pragma once

#include <sennit/engine/operation/receive.hpp>
#include <sennit/engine/operation/send.hpp>
#include <sennit/iov/data.hpp>
#include <sennit/request.hpp>

#include <concepts>

namespace sennit::detail {

// A complete operation that stands for no message.
[[nodiscard]] inline operation& make_complete(core& engine, const status& result) {
  operation& op = engine.operations.acquire();
  op.now = stage::done;
  op.flags = 0;
  op.owner = nullptr;
  op.result = by_fields(result);
  return op;
}

// A direct send that may sit in a bundle gets an operation, through which waiting for it can flush. Else null.
[[nodiscard, gnu::noinline]] inline operation* operation_if_bundled(core& engine, const status& sent) {
  const guard held(engine);
  return engine.work.unflushed() ? &make_complete(engine, sent) : nullptr;
}

// Where sends are bundled, a receive that has completed at once gets an operation too, for the same reason.
[[nodiscard, gnu::noinline]] inline operation& operation_for_taken(core& engine, const status& taken) {
  const guard held(engine);
  return make_complete(engine, taken);
}

[[nodiscard]] inline request launch_send(const group& ranks, const cursor& data, destination where) {
  operation& op = make_send(ranks, data, where);
  request handle = request_access::pending(op);
  start_send(*ranks.home, op);
  ranks.home->push();
  return handle;
}

[[nodiscard]] inline request launch_receive(const group& ranks, const cursor& data, selector which,
                                            std::uint16_t flags = 0) {
  operation& op = make_receive(ranks, data, which);
  op.flags |= flags;
  request handle = request_access::pending(op);
  start_receive(*ranks.home, op);
  if (ranks.home->work.has_work()) ranks.home->push();
  return handle;
}

status send_by_operation(const group& ranks, const cursor& data, destination where, const char* call);

[[nodiscard]] operation& isend_by_operation(const group& ranks, const cursor& data, destination where);

status receive_by_operation(const group& ranks, const cursor& data, selector which, const char* call);

[[nodiscard]] operation& irecv_by_operation(const group& ranks, const cursor& data, selector which);

// Posts a receive for which may_just_post() holds.
[[nodiscard, gnu::always_inline]] inline operation& post_flat(core& engine, const group& ranks, mutable_bytes buffer,
                                                              selector which) {
  operation& op = make_receive(engine, ranks, which.from, ranks.direct_key_for(which));
  op.data.reset(buffer.data(), buffer.size());
  post_receive(engine, op);
  return op;
}

[[nodiscard]] operation& irecv_flat(const group& ranks, mutable_bytes buffer, selector which);

[[nodiscard, gnu::always_inline]] inline request request_for(operation* op, const status& result) noexcept {
  return op != nullptr ? request_access::pending(*op) : request_access::done(result);
}

[[gnu::always_inline]] inline status send_bytes(core& engine, const group& ranks, mutable_bytes data, destination where,
                                                const char* call) {
  if (engine.try_send(ranks, data, where, call_kind::blocking)) return {where.to, where.tag, data.size(), errc::ok};
  return send_by_operation(ranks, {data.data(), data.size()}, where, call);
}

[[gnu::always_inline]] inline request isend_bytes(core& engine, const group& ranks, mutable_bytes data,
                                                  destination where) {
  if (!engine.try_send(ranks, data, where, call_kind::nonblocking)) {
    return request_access::pending(isend_by_operation(ranks, {data.data(), data.size()}, where));
  }
  const status sent{where.to, where.tag, data.size(), errc::ok};
  return request_for(engine.facts.bundles ? operation_if_bundled(engine, sent) : nullptr, sent);
}

[[gnu::always_inline]] inline status receive_bytes(core& engine, const group& ranks, mutable_bytes buffer,
                                                   selector which, const char* call) {
  if (status result{.source = which.from}; engine.try_receive(ranks, buffer, which, result)) return by_fields(result);
  return receive_by_operation(ranks, {buffer.data(), buffer.size()}, which, call);
}

// Behind other posted receives, it does not look for its message first. The caller holds the lock, if there is one.
[[gnu::always_inline]] inline request irecv_inside(core& engine, const group& ranks, mutable_bytes buffer,
                                                   selector which) {
  status result{.source = which.from};
  const bool taken = engine.posted.empty() && engine.try_take(ranks, buffer, which, result);
  if (!taken) return request_access::pending(irecv_flat(ranks, buffer, which));
  return request_for(engine.facts.bundles ? &operation_for_taken(engine, result) : nullptr, result);
}

[[gnu::noinline]] inline request irecv_under_lock(const group& ranks, mutable_bytes buffer, selector which) {
  const guard held(*ranks.home);
  return irecv_inside(*ranks.home, ranks, buffer, which);
}

[[gnu::always_inline]] inline request irecv_bytes(core& engine, const group& ranks, mutable_bytes buffer,
                                                  selector which) {
  if (engine.lock() != nullptr) [[unlikely]] {
    return irecv_under_lock(ranks, buffer, which);
  }
  return irecv_inside(engine, ranks, buffer, which);
}

// Data that makes or reads its own bytes, as serialized() gives.
template <class Data>
concept encoded = requires { typename std::remove_cvref_t<Data>::encoded_message; };

// These sort data by kind. Wrong data gets its sentence and nothing else.

template <class Data, std::derived_from<core> Engine>
[[gnu::always_inline]] inline status send(Engine& engine, const group& ranks, Data& data, destination where,
                                          const char* call) {
  if constexpr (encoded<Data>) {
    return data.send(ranks, where, call);
  } else if constexpr (!check_sendable<Data>()) {
    return {};
  } else if constexpr (flat<Data>) {
    return send_bytes(engine, ranks, bytes_of(data), where, call);
  } else {
    return send_by_operation(ranks, cursor_of(data), where, call);
  }
}

template <class Data, std::derived_from<core> Engine>
[[gnu::always_inline]] inline request isend(Engine& engine, const group& ranks, Data& data, destination where) {
  if constexpr (encoded<Data>) {
    return data.isend(ranks, where);
  } else if constexpr (!check_sendable<Data>() || !check_borrowed<Data>()) {
    return {};
  } else if constexpr (flat<Data>) {
    return isend_bytes(engine, ranks, bytes_of(data), where);
  } else {
    return request_access::pending(isend_by_operation(ranks, cursor_of(data), where));
  }
}

template <class Data, std::derived_from<core> Engine>
[[gnu::always_inline]] inline status receive(Engine& engine, const group& ranks, Data& data, selector which,
                                             const char* call) {
  if constexpr (encoded<Data>) {
    return data.receive(ranks, which, call);
  } else if constexpr (!check_receivable<Data>()) {
    return {};
  } else if constexpr (flat<Data>) {
    return receive_bytes(engine, ranks, bytes_of(data), which, call);
  } else {
    return receive_by_operation(ranks, cursor_of(data), which, call);
  }
}

template <class Data, std::derived_from<core> Engine>
[[gnu::always_inline]] inline request irecv(Engine& engine, const group& ranks, Data& data, selector which) {
  if constexpr (encoded<Data>) {
    return data.irecv(ranks, which);
  } else if constexpr (!check_receivable<Data>()) {
    return {};
  } else if constexpr (flat<Data>) {
    return irecv_bytes(engine, ranks, bytes_of(data), which);
  } else {
    return request_access::pending(irecv_by_operation(ranks, cursor_of(data), which));
  }
}

#if SENNIT_DEFINITIONS

[[gnu::noinline]] SENNIT_DECL status send_by_operation(const group& ranks, const cursor& data, destination where,
                                                       const char* call) {
  const guard held(*ranks.home);
  if (const refusal no = check_send(ranks, where, data.size())) return refused(no, call);
  request handle = launch_send(ranks, data, where);
  return request_access::wait(handle, call);
}

[[gnu::noinline]] SENNIT_DECL operation& isend_by_operation(const group& ranks, const cursor& data, destination where) {
  const guard held(*ranks.home);
  if (const refusal no = check_send(ranks, where, data.size())) no.raise("isend");
  request handle = launch_send(ranks, data, where);
  // A full pool is the caller's to hear of now, like a bad argument.
  if (where.mode == send_mode::buffered && request_access::operation_of(handle)->result.error == errc::limit_exceeded) {
    request_access::wait(handle, "isend");
  }
  return request_access::take(handle);
}

[[gnu::noinline]] SENNIT_DECL status receive_by_operation(const group& ranks, const cursor& data, selector which,
                                                          const char* call) {
  core& engine = *ranks.home;
  const guard held(engine);
  if (const refusal no = check_receive(ranks, which)) return refused(no, call);
  request handle = launch_receive(ranks, data, which);
  if (request_access::operation_of(handle)->now == stage::done) pass_gate(engine, call_kind::blocking);
  return request_access::wait(handle, call);
}

[[gnu::noinline]] SENNIT_DECL operation& irecv_by_operation(const group& ranks, const cursor& data, selector which) {
  core& engine = *ranks.home;
  const guard held(engine);
  if (const refusal no = check_receive(ranks, which)) no.raise("irecv");
  const bool transfers_wait = engine.operations.transfers() != 0;
  request handle = launch_receive(ranks, data, which);
  if (transfers_wait || request_access::operation_of(handle)->now == stage::done) {
    pass_gate(engine, call_kind::nonblocking);
  }
  return request_access::take(handle);
}

[[gnu::noinline]] SENNIT_DECL operation& irecv_flat(const group& ranks, mutable_bytes buffer, selector which) {
  core& engine = *ranks.home;
  if (!engine.facts.observed && may_just_post(engine, ranks, which)) return post_flat(engine, ranks, buffer, which);
  return irecv_by_operation(ranks, {buffer.data(), buffer.size()}, which);
}

#endif

}  // namespace sennit::detail
