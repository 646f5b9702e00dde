// The receiver exposes its buffer and the sender writes the payload there, then says whether that worked.
#pragma once

#include <sennit/protocol/mover.hpp>
#include <sennit/wire/little_endian.hpp>

#include <string_view>

namespace sennit {

struct rdma_put {
  static constexpr std::string_view name = "rdma_put";
  static constexpr bool needs_rma = true;

  struct ready {
    remote_key key;
    little<std::uint64_t> bytes;
  };
  struct written {
    std::uint8_t ok;
  };
  using packets = type_list<ready, written>;

  static bool worth_a_key(auto& /*port*/, transfer& /*send*/) noexcept { return false; }

  static bool start(auto& port, transfer& receive) {
    auto& state = receive.state<mover_state>();
    const remote_key* key =
        receive.opening<offer>().contiguous != 0 ? port.expose(receive, access_rights::write) : nullptr;
    if (key == nullptr) return false;
    state.far = *key;
    state.limit = receive.bytes();
    return true;
  }

  static pulled pull(auto& port, transfer& receive) {
    auto& state = receive.state<mover_state>();
    state.spoke = state.spoke || port.send(receive, ready{state.far, state.limit});
    port.await_remote_writes(receive, state.spoke && !state.heard);
    if (!state.heard) return pulled::not_yet;
    return state.far_failed ? pulled::failed : pulled::all;
  }

  static bool on_packet(transfer& send, const ready& target) noexcept {
    if (!send.sending || send.in_flight != 0 || target.bytes > send.bytes()) return false;
    auto& state = send.state<mover_state>();
    state = {target.key, target.bytes, 0, state.mover, false, false, false};
    send.rma_failed = false;
    return true;
  }

  static void push(auto& port, transfer& send) {
    auto& state = send.state<mover_state>();
    if (state.spoke) return;
    if (state.issued == 0 && port.expose(send, access_rights::local) == nullptr) send.rma_failed = true;
    if (!detail::issue_rma(port, send, state.far, state.limit)) return;
    state.spoke = port.send(send, written{send.rma_failed ? std::uint8_t{0} : std::uint8_t{1}});
  }

  static bool on_packet(transfer& receive, const written& report) noexcept {
    auto& state = receive.state<mover_state>();
    if (receive.sending || !state.spoke || state.heard) return false;
    state.heard = true;
    state.far_failed = report.ok == 0;
    return true;
  }
};

}  // namespace sennit
