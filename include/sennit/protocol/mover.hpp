// What a mover is: one way to carry the payload after a rendezvous. The receiver picks it and drives it.
//
//   worth_a_key(port, send)   whether the sender should expose its buffer for this mover
//   start(port, receive)      whether this mover can take the message
//   pull(port, receive)       the receiver's step
//   push(port, send)          the sender's step, once one of `packets` has come
#pragma once

#include <sennit/protocol/concept.hpp>
#include <sennit/transport/region.hpp>

#include <algorithm>
#include <concepts>
#include <cstdint>

namespace sennit {

// Opens a rendezvous. All zeros is an offer that only `stream` can take.
struct offer {
  remote_key key;
  std::uint8_t has_key;
  std::uint8_t contiguous;
};

enum class pulled : std::uint8_t {
  not_yet,
  all,
  failed,  // nothing of this mover is in flight any more, so the next may start
};

// Zeroed for each mover that is tried.
struct mover_state {
  remote_key far;
  std::uint64_t limit;   // how far the other end has allowed or asked for
  std::uint64_t issued;  // how far this end has asked the transport
  std::uint8_t mover;    // its position in the rendezvous, from 1
  bool spoke;            // this end's packet has left
  bool heard;            // the other end's has come
  bool far_failed;
};

template <class M>
concept mover = requires(detail::port_archetype& port, transfer& end) {
  { M::name } -> std::convertible_to<std::string_view>;
  typename std::bool_constant<M::needs_rma>;
  { M::worth_a_key(port, end) } -> std::same_as<bool>;
  { M::start(port, end) } -> std::same_as<bool>;
  { M::pull(port, end) } -> std::same_as<pulled>;
  M::push(port, end);
  requires detail::handles<M>(detail::packets_of<M>{});
};

// Uses a get or put only from the size at which the transport says that it beats frames.
template <class Mover>
struct where_faster : Mover {
  static bool worth_a_key(auto& port, transfer& send) {
    return send.bytes() >= port.link().rma_from && Mover::worth_a_key(port, send);
  }
  static bool start(auto& port, transfer& receive) {
    return receive.bytes() >= port.link().rma_from && Mover::start(port, receive);
  }
};

namespace detail {

// Issues gets (at the receiver) or puts (at the sender) up to `limit`. True once all that were issued have ended.
bool issue_rma(auto& port, transfer& end, const remote_key& far, std::size_t limit) {
  auto& state = end.state<mover_state>();
  while (state.issued < limit && !end.rma_failed) {
    const std::size_t bytes = std::min<std::size_t>(limit - state.issued, port.link().rma_bytes);
    const post outcome =
        end.sending ? port.put(end, far, state.issued, bytes) : port.get(end, far, state.issued, bytes);
    if (outcome == post::again) return false;
    state.issued += bytes;
  }
  return end.in_flight == 0;
}

}  // namespace detail
}  // namespace sennit
