// The calls of calls.hpp for a known stack. The short form of each direct path is inlined into the caller, and the rest
// of the stack's code is behind the members of compiled<>.
#pragma once

#include <sennit/engine/engine.hpp>
#include <sennit/messaging/calls.hpp>
#include <sennit/messaging/endpoints.hpp>

#include <memory>

namespace sennit {

template <class Stack>
class basic_communicator;

// A stack's code. To compile it once, declare `extern template struct sennit::compiled<my_communicator>;` wherever the
// stack is used, and the same without `extern` in one file. Its members are for the library alone.
template <class Communicator>
struct compiled;

template <class Stack>
struct compiled<basic_communicator<Stack>> {
  using engine_type = detail::engine<Stack>;

  [[gnu::cold]] static std::shared_ptr<detail::communicator_state> open(job& ranks, const options& settings);
  [[gnu::noinline]] static status send(const detail::group& ranks, mutable_bytes data, destination where,
                                       const char* call);
  [[gnu::noinline]] static status receive(const detail::group& ranks, mutable_bytes buffer, selector which,
                                          const char* call);
  [[gnu::noinline]] static status receive_from_any(const detail::group& ranks, mutable_bytes buffer, int tag,
                                                   const char* call);
  // These two return null if the call has completed with no operation.
  [[gnu::noinline]] static detail::operation* isend(const detail::group& ranks, mutable_bytes data, destination where);
  [[gnu::noinline]] static detail::operation* irecv(const detail::group& ranks, mutable_bytes buffer, selector which,
                                                    status& result);
};

namespace detail {

template <class Stack>
using code_of = compiled<basic_communicator<Stack>>;

template <class Stack>
[[nodiscard, gnu::always_inline]] inline operation* operation_if_bundled(engine<Stack>& own, const status& sent) {
  constexpr stack_facts type = engine<Stack>::type_facts;
  if (!type.bundles) return nullptr;
  if (own.lock() != nullptr) return operation_if_bundled(static_cast<core&>(own), by_fields(sent));
  return own.work.unflushed() ? &make_complete(own, sent) : nullptr;
}

template <class Stack>
[[nodiscard, gnu::always_inline]] inline bool send_inline(engine<Stack>& own, const group& ranks, bytes_view data,
                                                          const destination& where, call_kind kind) {
  return own.template send_within<reach::short_frames>(ranks, data, where, kind);
}

template <class Stack>
[[gnu::always_inline]] inline status send_bytes(engine<Stack>& own, const group& ranks, mutable_bytes data,
                                                destination where, const char* call) {
  if (send_inline(own, ranks, data, where, call_kind::blocking)) [[likely]] {
    return {where.to, where.tag, data.size(), errc::ok};
  }
  return code_of<Stack>::send(ranks, data, by_fields(where), call);
}

template <class Stack>
[[gnu::always_inline]] inline request isend_bytes(engine<Stack>& own, const group& ranks, mutable_bytes data,
                                                  destination where) {
  const status sent{where.to, where.tag, data.size(), errc::ok};
  if (send_inline(own, ranks, data, where, call_kind::nonblocking)) [[likely]] {
    return request_for(operation_if_bundled(own, sent), sent);
  }
  return request_for(code_of<Stack>::isend(ranks, data, by_fields(where)), sent);
}

template <class Stack>
[[gnu::always_inline]] inline status receive_bytes(engine<Stack>& own, const group& ranks, mutable_bytes buffer,
                                                   selector which, const char* call) {
  status result{.source = which.from};
  if (own.template receive_within<reach::short_frames>(ranks, buffer, which, call_kind::blocking, result)) [[likely]] {
    return result;
  }
  if (which.from == any_source) return code_of<Stack>::receive_from_any(ranks, buffer, which.tag, call);
  return code_of<Stack>::receive(ranks, buffer, by_fields(which), call);
}

template <class Stack>
[[gnu::always_inline]] inline request irecv_bytes(engine<Stack>& own, const group& ranks, mutable_bytes buffer,
                                                  selector which) {
  constexpr stack_facts type = engine<Stack>::type_facts;
  if (!type.observed && own.lock() == nullptr && !own.posted.empty() && may_just_post(own, ranks, which)) {
    return request_access::pending(post_flat(own, ranks, buffer, which));
  }
  status result{.source = which.from};
  return request_for(code_of<Stack>::irecv(ranks, buffer, by_fields(which), result), result);
}

}  // namespace detail

template <class Stack>
std::shared_ptr<detail::communicator_state> compiled<basic_communicator<Stack>>::open(job& ranks,
                                                                                      const options& settings) {
  return detail::open_endpoints<Stack>(ranks, settings);
}

template <class Stack>
status compiled<basic_communicator<Stack>>::send(const detail::group& ranks, mutable_bytes data, destination where,
                                                 const char* call) {
  if (static_cast<engine_type*>(ranks.home)->send_any_frame(ranks, data, where, detail::call_kind::blocking)) {
    return {where.to, where.tag, data.size(), errc::ok};
  }
  return detail::send_by_operation(ranks, {data.data(), data.size()}, where, call);
}

template <class Stack>
status compiled<basic_communicator<Stack>>::receive(const detail::group& ranks, mutable_bytes buffer, selector which,
                                                    const char* call) {
  auto& own = *static_cast<engine_type*>(ranks.home);
  if (status result{.source = which.from};
      own.receive_any_frame(ranks, buffer, which, detail::call_kind::blocking, result)) {
    return result;
  }
  return detail::receive_by_operation(ranks, {buffer.data(), buffer.size()}, which, call);
}

template <class Stack>
status compiled<basic_communicator<Stack>>::receive_from_any(const detail::group& ranks, mutable_bytes buffer, int tag,
                                                             const char* call) {
  auto& own = *static_cast<engine_type*>(ranks.home);
  if (status result; own.template receive_within<detail::reach::short_frames, true>(
          ranks, buffer, {any_source, tag}, detail::call_kind::blocking, result)) {
    return result;
  }
  return receive(ranks, buffer, {any_source, tag}, call);
}

template <class Stack>
detail::operation* compiled<basic_communicator<Stack>>::isend(const detail::group& ranks, mutable_bytes data,
                                                              destination where) {
  auto& own = *static_cast<engine_type*>(ranks.home);
  if (own.send_any_frame(ranks, data, where, detail::call_kind::nonblocking)) {
    return detail::operation_if_bundled(own, {where.to, where.tag, data.size(), errc::ok});
  }
  return &detail::isend_by_operation(ranks, {data.data(), data.size()}, where);
}

template <class Stack>
detail::operation* compiled<basic_communicator<Stack>>::irecv(const detail::group& ranks, mutable_bytes buffer,
                                                              selector which, status& result) {
  auto& own = *static_cast<engine_type*>(ranks.home);
  if (own.take_arrived(ranks, buffer, which, result)) {
    return engine_type::type_facts.bundles ? &detail::operation_for_taken(own, result) : nullptr;
  }
  if (!engine_type::type_facts.observed && detail::may_just_post(own, ranks, which)) {
    return &detail::post_flat(own, ranks, buffer, which);
  }
  return &detail::irecv_by_operation(ranks, {buffer.data(), buffer.size()}, which);
}

}  // namespace sennit
