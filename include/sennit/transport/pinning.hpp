// Lets a transport whose reads end later than its calls land the body of a long frame in the user's buffer.
#pragma once

#include <sennit/transport/concept.hpp>

#include <concepts>
#include <cstddef>
#include <optional>

namespace sennit::detail {

// Memory for all the rest of a frame. It is the transport's until on_pinned(), on_done(token, false) or abort().
struct pinned_place {
  std::byte* place = nullptr;  // null if the rest must go through on_frame_part
  transfer_token token{};
};

// on_long_frame() is on_frame_head() for an unordered transport. It gives nothing if the frame must come whole.
// Otherwise the rest follows before any other frame from that peer.
template <class Sink>
concept pinning_sink = requires(Sink& sink, int peer, bytes_view head, std::size_t bytes, transfer_token token) {
  { sink.on_long_frame(peer, head, bytes) } -> std::same_as<std::optional<pinned_place>>;
  sink.on_pinned(peer, token, bytes);
  sink.on_frame_part(peer, head);
};

}  // namespace sennit::detail
