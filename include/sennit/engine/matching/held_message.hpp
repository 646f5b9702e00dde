// A message that came before its receive: the opening, and behind it in the same block any payload that it carries.
#pragma once

#include <sennit/engine/flow/allowance.hpp>
#include <sennit/match/unexpected.hpp>
#include <sennit/protocol/transfer.hpp>

#include <array>
#include <cstddef>
#include <cstdint>

namespace sennit::detail {

// An opening as it came off the wire, checked.
struct envelope {
  std::uint64_t bytes;
  std::uint64_t partner;  // the sender's operation, or 0 if it expects no answer
  std::array<std::byte, max_packet_bytes> opening;
  int from;  // a peer's index
  std::uint8_t protocol;
  bool carries;
  bool plain;
  bool broken;  // its sender was lost before all of the payload came

  [[nodiscard]] allowance cost() const noexcept { return cost_of(carries, bytes); }
};

struct held_message : unexpected_node {
  envelope head;

  [[nodiscard]] static std::size_t block_bytes(const envelope& head) noexcept {
    return sizeof(held_message) + (head.carries ? head.bytes : 0);
  }
  [[nodiscard]] std::byte* payload() noexcept { return reinterpret_cast<std::byte*>(this + 1); }
};

static_assert(sizeof(held_message) <= message_charge - 16, "the charge covers the header and the allocator's own");

}  // namespace sennit::detail
