// Who a message is for or from, and what became of it.
#pragma once

#include <sennit/base/errc.hpp>

#include <climits>
#include <cstddef>
#include <cstdint>

namespace sennit {

inline constexpr int any_source = -1;
// As any_source, but a receive that no message has matched fails as soon as any member of the communicator is lost.
inline constexpr int any_source_or_loss = INT_MIN + 1;
inline constexpr int any_tag = -1;

enum class send_mode : std::uint8_t {
  standard,     // completes when the buffer is free
  synchronous,  // completes only after a receive has matched it
  buffered,     // completes at once, from a copy in a bounded pool
};

struct destination {
  int to = INT_MIN;  // has no valid default
  int tag = 0;
  send_mode mode = send_mode::standard;
  int context = 0;  // which of the peer's contexts, under scalable<N>
};

struct selector {
  int from = any_source;
  int tag = any_tag;
};

struct status {
  int source = any_source;  // for a send, the rank that it went to
  int tag = any_tag;
  std::size_t bytes = 0;  // those stored, if truncated
  errc error = errc::ok;
};

namespace detail {

// A copy made field by field. A wide load of fields that were just stored one by one waits until those stores, and any
// before them into a peer's ring, have reached the cache.
[[nodiscard, gnu::always_inline]] inline status by_fields(const status& from) noexcept {
  return {from.source, from.tag, from.bytes, from.error};
}

// These keep a direct path from packing its arguments for a call that it seldom makes.
[[nodiscard, gnu::always_inline]] inline destination by_fields(const destination& from) noexcept {
  return {from.to, from.tag, from.mode, from.context};
}
[[nodiscard, gnu::always_inline]] inline selector by_fields(const selector& from) noexcept {
  return {from.from, from.tag};
}

}  // namespace detail

}  // namespace sennit
