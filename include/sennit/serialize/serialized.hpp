// Any value that cereal knows, as the data of send, isend, recv or irecv.
#pragma once

#include <sennit/messaging/calls.hpp>
#include <sennit/serialize/serializer.hpp>
#include <sennit/serialize/sized_receive.hpp>

#include <cstring>
#include <string>
#include <type_traits>

namespace sennit {
namespace detail {

// The request owns a copy of the bytes.
[[nodiscard, gnu::noinline]] inline request isend_copy(const group& ranks, mutable_bytes bytes, destination where) {
  core& engine = *ranks.home;
  const guard held(engine);
  if (where.mode == send_mode::buffered) return isend_bytes(engine, ranks, bytes, where);
  if (const refusal no = check_send(ranks, where, bytes.size())) no.raise("isend");
  pass_gate(engine, call_kind::nonblocking);
  operation& send = make_send(ranks, {bytes.data(), bytes.size()}, where);
  request handle = request_access::pending(send);
  std::byte* const copy = take_block(engine, bytes.size());
  send.data.read(copy, bytes.size());
  send.data.reset(copy, bytes.size());
  send.flags |= owns_copy;
  enqueue(engine, send);
  engine.push();
  return handle;
}

// `Value` is a reference if the value is a variable.
template <class Value>
class serialized_data {
  using bare = std::remove_cvref_t<Value>;

 public:
  using encoded_message = void;

  serialized_data(Value& value, const decode_limits& limits) noexcept : value_(value), limits_(limits) {}
  serialized_data(const serialized_data&) = delete;
  serialized_data& operator=(const serialized_data&) = delete;
  // NOLINTNEXTLINE(modernize-use-equals-default): so that no call takes it for plain data
  ~serialized_data() {}

  status send(const group& ranks, destination where, const char* call) const {
    std::string bytes = serializer<bare>::save(value_);
    return send_bytes(*ranks.home, ranks, bytes_of(bytes), where, call);
  }

  request isend(const group& ranks, destination where) const {
    std::string bytes = serializer<bare>::save(value_);
    return isend_copy(ranks, bytes_of(bytes), where);
  }

  status receive(const group& ranks, selector which, const char* call) const {
    const guard held(*ranks.home);
    if (const refusal no = check_receive(ranks, which)) return refused(no, call);
    request handle = irecv(ranks, which);
    return request_access::wait(handle, call);
  }

  request irecv(const group& ranks, selector which) const {
    static_assert(std::is_same_v<Value, bare&>, "sennit: serialized() can receive only into a variable, not const.");
    const guard held(*ranks.home);
    if (const refusal no = check_receive(ranks, which)) no.raise("irecv");
    const auto decode = [](bytes_view bytes, void* target, const decode_limits& limits) {
      serializer<bare>::load(bytes, *static_cast<bare*>(target), limits.max_bytes, limits.max_depth);
    };
    return sized_receive::start(ranks, which, const_cast<bare*>(__builtin_addressof(value_)), decode, limits_);
  }

 private:
  Value& value_;
  decode_limits limits_;
};

}  // namespace detail

// A send encodes the value at once, so the value need not stay. A receive needs to know no size, and applies `limits`.
template <class Value>
[[nodiscard]] detail::serialized_data<Value> serialized(Value&& value, const decode_limits& limits = {}) noexcept {
  return {value, limits};
}

}  // namespace sennit
