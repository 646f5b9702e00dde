// Optional members of a transport, by which a peer that has stopped reading holds up nothing but its own messages.
#pragma once

#include <sennit/transport/concept.hpp>

namespace sennit::detail {

// Has the transport copy what is left of its pending gathers to `peer`, and tell the sink at once that they are done.
// False if it has freed none. The caller is outside poll() and service().
template <transport Transport, class Sink>
bool reclaim_gathers([[maybe_unused]] Transport& wire, [[maybe_unused]] int peer, [[maybe_unused]] Sink& sink) {
  if constexpr (requires { wire.reclaim_gathers(peer, sink); }) return wire.reclaim_gathers(peer, sink);
  return false;
}

// flushed(), for the frames to one peer if the transport can tell them apart.
template <transport Transport>
[[nodiscard]] bool flushed_to(Transport& wire, [[maybe_unused]] int peer) {
  if constexpr (requires { wire.flushed_to(peer); }) {
    return wire.flushed_to(peer);
  } else {
    return wire.flushed();
  }
}

}  // namespace sennit::detail
