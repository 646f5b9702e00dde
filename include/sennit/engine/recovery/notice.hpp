// The control frames of recovery. They need no credit and no receive, so revocation does not touch them, and they reach
// each peer in the order in which they were sent.
//
//   value: the receiver's context id (32 bits), the round of agreement (16), the verb (8).  word: two numbers.
#pragma once

#include <sennit/match/key.hpp>
#include <sennit/wire/frame.hpp>

#include <cstdint>

namespace sennit::detail {

// Ranks are those of the communicator, and UINT32_MAX stands for none.
enum class verb : std::uint8_t {
  // The numbers, and then what it means.
  goodbye,    // The job's first failed rank; 1 if an exception unwinds. The sender closes its last communicator.
  revoked,    // The revoker; the first lost rank that it knew of.
  inquiry,    // The sender's context id. It asks for `left`, once that is true.
  left,       // The sender takes no more part in this communicator.
  abandons,   // The sender closes a window of this communicator early, having lost a member.
  ping,       // The sender's context id. It asks for `pong` at once.
  pong,       // All earlier notices have been heeded.
  turn,       // The sender's context id. It has lost a coordinator, and now waits for the receiver.
  missing,    // A lost rank, as part of the next `vote`.
  vote,       // The ballot's bits; the sender's ticket.
  run,        // A rank; the ticket of the ranks from that on, as part of the next `propose`.
  propose,    // The ballot's bits; its author.
  prepared,   // The answer to `propose`.
  commit,     // Every live rank holds the proposal.
  committed,  // The answer to `commit`.
  release,    // Every live rank has committed.
  decided,    // The author of the decision, or none if the sender no longer knows.
};

struct notice {
  static constexpr std::uint32_t none = UINT32_MAX;

  verb says;
  std::uint32_t first = 0;
  std::uint32_t second = 0;
  std::uint16_t round = 0;

  [[nodiscard]] static constexpr notice in(frame_header header) noexcept {
    return {static_cast<verb>(header.value() & 0xff), static_cast<std::uint32_t>(header.word),
            static_cast<std::uint32_t>(header.word >> 32), static_cast<std::uint16_t>(header.value() >> 8)};
  }
  [[nodiscard]] static constexpr label context_in(frame_header header) noexcept {
    return context_label(static_cast<std::uint32_t>(header.value() >> 24));
  }

  [[nodiscard]] constexpr frame_header frame_for(label context) const noexcept {
    return frame_header::make(
        notice_kind,
        std::uint64_t{context_of(context)} << 24 | std::uint64_t{round} << 8 | static_cast<std::uint64_t>(says),
        std::uint64_t{second} << 32 | first);
  }
};

}  // namespace sennit::detail
