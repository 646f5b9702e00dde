// Carries the payload in frames under a credit window, like the long messages of libfabric's EFA provider. Segments
// name their offsets and may come in any order. Bytes past a truncated receive are never asked for.
#pragma once

#include <sennit/protocol/mover.hpp>
#include <sennit/wire/little_endian.hpp>

#include <algorithm>
#include <string_view>

namespace sennit {

struct stream {
  static constexpr std::string_view name = "stream";
  static constexpr bool needs_rma = false;

  struct grant {
    little<std::uint64_t> limit;  // from the start of the message
  };
  using packets = type_list<grant>;

  static bool worth_a_key(auto& /*port*/, transfer& /*send*/) noexcept { return false; }
  static bool start(auto& /*port*/, transfer& /*receive*/) noexcept { return true; }

  static pulled pull(auto& port, transfer& receive) {
    if (receive.moved == receive.bytes()) return pulled::all;
    auto& state = receive.state<mover_state>();
    const std::size_t window = port.settings().window_segments * port.link().segment_bytes;
    // The next grant leaves while the sender still has half a window to work on.
    if (state.limit < receive.bytes() && state.limit <= receive.moved + window / 2) {
      const std::size_t limit = std::min(receive.bytes(), receive.moved + window);
      if (port.send(receive, grant{limit})) state.limit = limit;
    }
    return pulled::not_yet;
  }

  static bool on_packet(transfer& send, const grant& more) noexcept {
    auto& state = send.state<mover_state>();
    if (!send.sending || more.limit < state.limit || more.limit > send.bytes()) return false;
    state.limit = more.limit;
    return true;
  }

  static void push(auto& port, transfer& send) { port.send_segments(send, send.state<mover_state>().limit); }
};

}  // namespace sennit
