// What resilient<T> and striped ask of the transports under them, and what those offer to the engine.
#pragma once

#include <sennit/os/cipher.hpp>
#include <sennit/os/link_state.hpp>
#include <sennit/transport/concept.hpp>

#include <concepts>
#include <memory>

namespace sennit::detail {

// After enable_reconnect(), which comes before describe(), a transport makes broken connections again for as long as it
// takes. on_peer_error is left for a peer that is known to have ended, or to have cut this rank off. Frames may then be
// lost: both ends then hear on_break, unless `drops_unnoticed` is true.
template <class T>
concept reconnecting_transport = transport<T> && requires(T& t, int peer) {
  t.enable_reconnect();
  typename std::bool_constant<T::drops_unnoticed>;
  { t.state_of(peer) } -> std::same_as<link_state>;
};

// After on_break, the rest of a frame that was arriving in parts never comes.
template <class Sink>
concept reconnecting_sink = requires(Sink& sink, int peer) { sink.on_break(peer); };

template <class T>
concept dropping_transport = reconnecting_transport<T> && T::drops_unnoticed;

// The rank's other connections use the same keys.
template <class T>
concept encrypting_transport = transport<T> && requires(T& t) {
  { t.keys() } -> std::convertible_to<std::shared_ptr<const keyring>>;
};

}  // namespace sennit::detail
