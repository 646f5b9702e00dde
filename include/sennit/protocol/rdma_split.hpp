// Where each rank can map the other's buffer, the sender puts the first half while the receiver gets the second: one
// copy, on two CPUs.
#pragma once

#include <sennit/protocol/mover.hpp>
#include <sennit/protocol/rdma_put.hpp>

#include <string_view>

namespace sennit {

struct rdma_split : rdma_put {
  static constexpr std::string_view name = "rdma_split";

  static bool worth_a_key(auto& port, transfer& send) { return port.mappable(send); }

  static bool start(auto& port, transfer& receive) {
    const auto sender = receive.opening<offer>();
    if (sender.has_key == 0 || !port.mappable(receive) || !port.mappable(sender.key, receive.bytes()) ||
        !rdma_put::start(port, receive)) {
      return false;
    }
    auto& state = receive.state<mover_state>();
    state.limit = state.issued = receive.bytes() / 2 / detail::cache_line * detail::cache_line;
    return true;
  }

  static pulled pull(auto& port, transfer& receive) {
    const pulled first_half = rdma_put::pull(port, receive);
    if (!receive.state<mover_state>().spoke) return pulled::not_yet;
    if (!detail::issue_rma(port, receive, receive.opening<offer>().key, receive.bytes())) return pulled::not_yet;
    return first_half == pulled::all && receive.rma_failed ? pulled::failed : first_half;
  }
};

}  // namespace sennit
