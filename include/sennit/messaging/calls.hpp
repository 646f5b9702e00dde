// The four calls that every program makes, each a quick path and a general one. `Engine` is a stack's own engine, whose
// calls are direct, or `core`, whose calls are indirect. A null `call` means that errors are returned, not thrown.
#pragma once

#include <sennit/engine/open_route.hpp>
#include <sennit/engine/receive.hpp>
#include <sennit/engine/send.hpp>
#include <sennit/iov/data.hpp>
#include <sennit/request.hpp>

#include <concepts>

namespace sennit::detail {

[[nodiscard, gnu::always_inline]] inline bool is_plain(const group& ranks, const destination& where) noexcept {
  return ranks.has(where.to) && where.tag >= 0 && where.mode == send_mode::standard && where.context == 0;
}

// Where threads share the engine, even its list of ranks may be read only under the lock.
template <std::derived_from<core> Engine>
[[nodiscard, gnu::always_inline]] inline bool is_unshared(const Engine& engine) noexcept {
  if constexpr (std::same_as<Engine, core>) {
    return !engine.facts.thread_safe;
  } else {
    return !Engine::type_facts.thread_safe;
  }
}

// With `Inline`, only as much of the quick path as belongs in every call; the general path then tries the rest.
template <bool Inline, std::derived_from<core> Engine>
[[nodiscard, gnu::always_inline]] inline bool send_quickly(Engine& engine, const group& ranks, bytes_view data,
                                                           const destination& where, bool blocking) {
  if (!is_unshared(engine)) return false;
  const auto send_to = [&](const member& to) __attribute__((always_inline)) {
    if constexpr (std::same_as<Engine, core>) {
      return Inline && engine.quick_send(to, where.tag, data, blocking);
    } else if constexpr (Inline) {
      return engine.template send_within<reach::short_frames>(to, where.tag, data, blocking);
    } else {
      return engine.quick_send(to, where.tag, data, blocking);
    }
  };
  if constexpr (requires { requires Engine::most_contexts > 1; }) {
    if (!is_plain(ranks, {where.to, where.tag, where.mode}) || (where.context != 0 && ranks.context != 0)) return false;
    const member to{context_at(ranks.at(where.to), where.context), ranks.at(where.to).context};
    return to.first_context != nullptr && send_to(to);
  } else {
    return is_plain(ranks, where) && send_to(ranks.at(where.to));
  }
}

[[nodiscard, gnu::cold, gnu::noinline]] inline status refused(const refusal& no, const char* call) {
  if (call != nullptr) no.raise(call);
  return {.error = no.code};
}

template <std::derived_from<core> Engine>
[[nodiscard, gnu::always_inline]] inline request launch_send(Engine& engine, const group& ranks, const cursor& data,
                                                             destination where) {
  operation& op = make_send(ranks, data, where);
  request handle = request_access::pending(op);
  start_send(engine, op);
  engine.push();
  return handle;
}

template <std::derived_from<core> Engine>
[[nodiscard, gnu::always_inline]] inline request launch_receive(Engine& engine, const group& ranks, const cursor& data,
                                                                selector which) {
  operation& op = make_receive(ranks, data, which);
  request handle = request_access::pending(op);
  start_receive(engine, op);
  if (engine.has_work()) engine.push();
  return handle;
}

template <bool Inline, std::derived_from<core> Engine>
[[nodiscard, gnu::always_inline]] inline bool receive_quickly(Engine& engine, const group& ranks, mutable_bytes buffer,
                                                              const selector& which, status& result) {
  if (!is_unshared(engine) || !ranks.has(which.from)) return false;
  peer& from = *ranks.at(which.from).first_context;
  const label wanted = with_tag(ranks.context, which.tag);
  if constexpr (std::same_as<Engine, core>) {
    return Inline && engine.quick_receive(from, wanted, buffer, result);
  } else if constexpr (Inline) {
    return engine.template receive_within<reach::short_frames>(from, wanted, buffer, result);
  } else {
    return engine.quick_receive(from, wanted, buffer, result);
  }
}

// A send that may sit in a bundle keeps a slot, through which waiting for it can flush.
[[nodiscard, gnu::noinline]] inline operation& bundled(core& engine, int to, int tag, std::size_t bytes) {
  operation& op = engine.operations.acquire();
  op.now = stage::done;
  op.duties = 0;
  op.owner = nullptr;
  op.result = {to, tag, bytes, errc::ok};
  return op;
}

// The general paths take contiguous data, or a cursor for the rest, and return operations, not requests. The quick
// paths beside them then keep everything in registers. A send that has finished has no operation.

template <std::derived_from<core> Engine>
[[gnu::noinline]] status send_slowly(Engine& engine, const group& ranks, mutable_bytes flat, const cursor* shaped,
                                     destination where, const char* call) {
  if (shaped == nullptr && send_quickly<false>(engine, ranks, flat, where, true))
    return {where.to, where.tag, flat.size(), errc::ok};
  const cursor data = shaped != nullptr ? *shaped : cursor(flat.data(), flat.size());
  const guard held(engine);
  if (const refusal no = check_send(ranks, where, data.size())) return refused(no, call);
  request handle = launch_send(engine, ranks, data, where);
  return request_access::wait(handle, call);
}

template <std::derived_from<core> Engine>
[[gnu::noinline]] operation* isend_slowly(Engine& engine, const group& ranks, mutable_bytes flat, const cursor* shaped,
                                          destination where) {
  if (shaped == nullptr && send_quickly<false>(engine, ranks, flat, where, false)) {
    return engine.may_hold_bundles() ? &bundled(engine, where.to, where.tag, flat.size()) : nullptr;
  }
  const cursor data = shaped != nullptr ? *shaped : cursor(flat.data(), flat.size());
  const guard held(engine);
  if (const refusal no = check_send(ranks, where, data.size())) no.raise("isend");
  request handle = launch_send(engine, ranks, data, where);
  // A full pool is the caller's to hear of now, like a bad argument.
  if (where.mode == send_mode::buffered && request_access::operation_of(handle)->result.error == errc::limit_exceeded) {
    request_access::wait(handle, "isend");
  }
  return &request_access::take(handle);
}

template <std::derived_from<core> Engine>
[[gnu::noinline]] status receive_slowly(Engine& engine, const group& ranks, mutable_bytes flat, const cursor* shaped,
                                        selector which, const char* call) {
  if (status found{.source = which.from};
      shaped == nullptr && receive_quickly<false>(engine, ranks, flat, which, found))
    return by_fields(found);
  const guard held(engine);
  if (const refusal no = check_receive(ranks, which)) return refused(no, call);
  request handle = launch_receive(engine, ranks, shaped != nullptr ? *shaped : cursor(flat.data(), flat.size()), which);
  const status result = request_access::wait(handle, call);
  allow_quick_receives(engine);
  return result;
}

template <std::derived_from<core> Engine>
[[gnu::noinline]] operation& irecv_slowly(Engine& engine, const group& ranks, mutable_bytes flat, const cursor* shaped,
                                          selector which) {
  const guard held(engine);
  if (const refusal no = check_receive(ranks, which)) no.raise("irecv");
  request handle = launch_receive(engine, ranks, shaped != nullptr ? *shaped : cursor(flat.data(), flat.size()), which);
  return request_access::take(handle);
}

template <std::derived_from<core> Engine>
[[gnu::always_inline]] inline status send_bytes(Engine& engine, const group& ranks, mutable_bytes data,
                                                destination where, const char* call) {
  if (send_quickly<true>(engine, ranks, data, where, true)) [[likely]] {
    return {where.to, where.tag, data.size(), errc::ok};
  }
  return send_slowly(engine, ranks, data, nullptr, by_fields(where), call);
}

template <std::derived_from<core> Engine>
[[gnu::always_inline]] inline request isend_bytes(Engine& engine, const group& ranks, mutable_bytes data,
                                                  destination where) {
  operation* op = nullptr;
  if (!send_quickly<true>(engine, ranks, data, where, false)) [[unlikely]] {
    op = isend_slowly(engine, ranks, data, nullptr, by_fields(where));
  } else if (engine.may_hold_bundles()) {
    op = &bundled(engine, where.to, where.tag, data.size());
  }
  return op != nullptr ? request_access::pending(*op)
                       : request_access::done({where.to, where.tag, data.size(), errc::ok});
}

template <std::derived_from<core> Engine>
[[gnu::always_inline]] inline status receive_bytes(Engine& engine, const group& ranks, mutable_bytes buffer,
                                                   selector which, const char* call) {
  status result{.source = which.from};
  if (receive_quickly<true>(engine, ranks, buffer, which, result)) [[likely]] {
    return result;
  }
  return receive_slowly(engine, ranks, buffer, nullptr, by_fields(which), call);
}

template <std::derived_from<core> Engine>
[[gnu::always_inline]] inline request irecv_bytes(Engine& engine, const group& ranks, mutable_bytes buffer,
                                                  selector which) {
  if (operation* op = quick_post(engine, ranks, buffer, which)) [[likely]] {
    return request_access::pending(*op);
  }
  return request_access::pending(irecv_slowly(engine, ranks, buffer, nullptr, by_fields(which)));
}

// These sort data by kind. Wrong data gets its sentence and nothing else.

template <class Data, std::derived_from<core> Engine>
[[gnu::always_inline]] inline status send(Engine& engine, const group& ranks, Data& data, destination where,
                                          const char* call) {
  if constexpr (!check_sendable<Data>()) {
    return {};
  } else if constexpr (flat<Data>) {
    return send_bytes(engine, ranks, bytes_of(data), where, call);
  } else {
    const cursor shaped = cursor_of(data);
    return send_slowly(engine, ranks, {}, &shaped, where, call);
  }
}

template <class Data, std::derived_from<core> Engine>
[[gnu::always_inline]] inline request isend(Engine& engine, const group& ranks, Data& data, destination where) {
  if constexpr (!check_sendable<Data>() || !check_borrowed<Data>()) {
    return {};
  } else if constexpr (flat<Data>) {
    return isend_bytes(engine, ranks, bytes_of(data), where);
  } else {
    const cursor shaped = cursor_of(data);
    return request_access::pending(*isend_slowly(engine, ranks, {}, &shaped, where));
  }
}

template <class Data, std::derived_from<core> Engine>
[[gnu::always_inline]] inline status receive(Engine& engine, const group& ranks, Data& data, selector which,
                                             const char* call) {
  if constexpr (!check_receivable<Data>()) {
    return {};
  } else if constexpr (flat<Data>) {
    return receive_bytes(engine, ranks, bytes_of(data), which, call);
  } else {
    const cursor shaped = cursor_of(data);
    return receive_slowly(engine, ranks, {}, &shaped, which, call);
  }
}

template <class Data, std::derived_from<core> Engine>
[[gnu::always_inline]] inline request irecv(Engine& engine, const group& ranks, Data& data, selector which) {
  if constexpr (!check_receivable<Data>()) {
    return {};
  } else if constexpr (flat<Data>) {
    return irecv_bytes(engine, ranks, bytes_of(data), which);
  } else {
    const cursor shaped = cursor_of(data);
    return request_access::pending(irecv_slowly(engine, ranks, {}, &shaped, which));
  }
}

}  // namespace sennit::detail
