// The state of a link that is made again when it breaks.
#pragma once

#include <chrono>
#include <cstdint>

namespace sennit::detail {

// From the worst to the best.
enum class link_state : std::uint8_t {
  silent,    // nothing answers
  answered,  // the peer's kernel has answered, and its process has yet to
  up,
};

// How long a host may be silent before such a link counts as broken.
inline constexpr std::chrono::seconds break_timeout{2};

}  // namespace sennit::detail
