// One end of one message, as its protocol sees it.
#pragma once

#include <sennit/base/complaint.hpp>
#include <sennit/iov/cursor.hpp>
#include <sennit/transport/limits.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <string_view>
#include <type_traits>

namespace sennit {

struct options;

inline constexpr std::size_t max_packet_bytes = 32;
inline constexpr std::size_t max_state_bytes = 48;

// An opening or a packet: a struct of little<> fields and bytes, or an empty one.
template <class Packet>
concept wire_packet =
    std::is_trivially_copyable_v<Packet> && alignof(Packet) == 1 && sizeof(Packet) <= max_packet_bytes;

namespace detail {
SENNIT_COMPLAINT(state_size, "this type is too large for transfer::state(), which holds 48 bytes (max_state_bytes).");
SENNIT_COMPLAINT(state_kind, "transfer::state() needs a trivially copyable type that is aligned to at most 8 bytes.");
}  // namespace detail

// What a guard may ask about a message that is ready to leave.
struct message_facts {
  std::size_t bytes;
  bool contiguous;
  bool synchronous;
  bool last_resort;                   // no later protocol could take it
  const limits& link;                 // with the options applied
  const options* settings = nullptr;  // the engine always gives them
};

// The engine keeps the fields. A protocol reads them, and writes only `data`'s position, `method` and its own state.
struct transfer {
  bool sending;
  cursor data;
  std::size_t message_bytes;
  std::size_t moved;        // payload that frames have carried so far
  std::uint32_t in_flight;  // gathers, gets and puts that the transport has not finished
  bool rma_failed;          // one of the gets or puts did not work
  std::string_view method;  // what an observer is told: the protocol's name, unless it says more
  std::array<std::byte, max_packet_bytes> opening_bytes;
  alignas(8) std::array<std::byte, max_state_bytes> state_bytes;

  // What there is to move: at the receiver, less than the message if it is truncated.
  [[nodiscard]] std::size_t bytes() const noexcept { return std::min(message_bytes, data.size()); }

  template <wire_packet Opening>
  [[nodiscard]] Opening opening() const noexcept {
    Opening packet{};
    std::memcpy(static_cast<void*>(&packet), opening_bytes.data(), sizeof packet);
    return packet;
  }

  // The protocol's own, all zero at the start.
  template <class State>
  [[nodiscard]] State& state() noexcept {
    if constexpr (sizeof(State) > max_state_bytes) {
      static_cast<void>(detail::state_size<State>);
    } else if constexpr (!std::is_trivially_copyable_v<State> || alignof(State) > 8) {
      static_cast<void>(detail::state_kind<State>);
    }
    return *std::launder(reinterpret_cast<State*>(state_bytes.data()));
  }
};

}  // namespace sennit
