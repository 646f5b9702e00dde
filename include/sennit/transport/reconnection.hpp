// What resilient<T> and striped ask of the transports under them, and what those offer to the engine.
#pragma once

#include <sennit/os/cipher.hpp>
#include <sennit/transport/concept.hpp>

#include <chrono>
#include <concepts>
#include <cstdint>
#include <memory>

namespace sennit::detail {

// From the worst to the best.
enum class link_state : std::uint8_t {
  silent,    // nothing answers
  answered,  // the peer's kernel has answered, and its process has yet to
  up,
};

// How long a host may be silent before a reconnecting transport calls its link broken.
inline constexpr std::chrono::seconds break_timeout{2};

// After enable_reconnect(), which comes before describe(), a transport makes broken connections again for as long as it
// takes. on_peer_error is left for a peer that is known to have ended, or to have cut this rank off. Frames may then be
// lost: either both ends hear on_break, or `drops_unnoticed` is true and neither does.
template <class T>
concept reconnecting_transport = transport<T> && requires(T& t, int peer) {
  t.enable_reconnect();
  typename std::bool_constant<T::drops_unnoticed>;
  { t.state_of(peer) } -> std::same_as<link_state>;
};

// on_break comes after on_done for the transfers on the broken link. The rest of a frame that was arriving in parts
// never comes.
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
