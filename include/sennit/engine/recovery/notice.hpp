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
  //            first                      second
  goodbye,    // first failed rank, of job  1 if an exception unwinds   The sender closes its last communicator.
  revoked,    // revoker                    first lost rank
  inquiry,    // sender's context id                                    Asks for `left` once that is true.
  left,       //                                                        The sender takes no more part.
  ping,       // sender's context id                                    Asks for `pong` at once.
  pong,       //
  missing,    // a lost rank                                            Part of the next `vote`.
  vote,       // ballot bits                ticket
  lead,       //                                                        The sender has become coordinator.
  run,        // first rank of a run        ticket                      Part of the next `propose`.
  propose,    // ballot bits                the proposal's author
  prepared,   //
  commit,     //
  committed,  //
  release,    //
  decided,    // the proposal's author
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
