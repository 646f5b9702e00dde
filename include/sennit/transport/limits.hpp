// What a transport can do with one peer now. A concept says that the code exists; these say that it works.
#pragma once

#include <sennit/base/bytes.hpp>

#include <cstddef>

namespace sennit {

// Every transport carries frames of this size, and every packet's header fits in it.
inline constexpr std::size_t min_frame_bytes = 128;

struct limits {
  // The largest frame for try_send. At least min_frame_bytes.
  std::size_t frame_bytes = min_frame_bytes;
  // The largest frame for try_gather; 0 if it cannot be used.
  std::size_t gather_bytes = 0;
  // The size from which try_gather beats copying through try_send.
  std::size_t gather_from = 0;
  // The largest message that is quicker without a handshake. options::eager_bytes overrides it.
  std::size_t eager_bytes = 64 * detail::kib;
  // The best payload for one frame of a long message; 0 for the most that fits. options::segment_bytes overrides it.
  std::size_t segment_bytes = 0;
  // Where the receiver copies one frame while the sender fills the next, a longer message than this is cut into two
  // to four frames, or more if the segment demands it. 0 if that gains nothing.
  std::size_t overlap_bytes = 0;
  // The most that one get or put moves; 0 if they cannot be used.
  std::size_t rma_bytes = 0;
  // The size from which a get or put beats sending frames.
  std::size_t rma_from = 0;
};

}  // namespace sennit
