// The receiver reads the payload out of the sender's buffer. The sender has nothing to do until it is told of the end.
#pragma once

#include <sennit/protocol/mover.hpp>

#include <string_view>

namespace sennit {

struct rdma_get {
  static constexpr std::string_view name = "rdma_get";
  static constexpr bool needs_rma = true;

  static bool worth_a_key(auto& /*port*/, transfer& /*send*/) noexcept { return true; }

  static bool start(auto& port, transfer& receive) {
    return receive.opening<offer>().has_key != 0 && port.expose(receive, access_rights::local) != nullptr;
  }

  static pulled pull(auto& port, transfer& receive) {
    if (!detail::issue_rma(port, receive, receive.opening<offer>().key, receive.bytes())) return pulled::not_yet;
    return receive.rma_failed ? pulled::failed : pulled::all;
  }

  static void push(auto& /*port*/, transfer& /*send*/) noexcept {}
};

}  // namespace sennit
