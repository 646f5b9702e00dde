// The causes of failure. A plain enum, because an inline std::error_category compares unequal across libraries that
// hide their symbols.
#pragma once

#include <sennit/version.hpp>

#include <cstdint>
#include <string_view>

namespace sennit {

enum class errc : std::uint8_t {
  ok,
  truncated,         // the message was longer than the receive buffer
  peer_lost,         // the peer died, closed, was removed or broke the protocol
  cancelled,         // the operation was withdrawn
  timed_out,         // a deadline passed
  invalid_argument,  // a bad rank, tag, option or setting
  invalid_state,     // a call that is wrong at this moment, such as starting an active request
  limit_exceeded,    // a stated limit, a pool, memory or descriptors ran out
  unreachable,       // no transport of the stack leads to the peer
  mismatch,          // the peer has another stack, wire version or byte order
  unsupported,       // the stack or the host cannot do this
  access_denied,     // a one-sided access out of bounds, without the right or with a revoked key
  corrupted,         // a protocol found the payload damaged
  io_error,          // the operating system or a library below refused
  revoked,           // a rank has revoked the communicator
  remote_error,      // the handler of a remote call failed
};

[[nodiscard]] constexpr std::string_view to_string(errc code) noexcept {
  switch (code) {
    case errc::ok: return "ok";
    case errc::truncated: return "truncated";
    case errc::peer_lost: return "peer_lost";
    case errc::cancelled: return "cancelled";
    case errc::timed_out: return "timed_out";
    case errc::invalid_argument: return "invalid_argument";
    case errc::invalid_state: return "invalid_state";
    case errc::limit_exceeded: return "limit_exceeded";
    case errc::unreachable: return "unreachable";
    case errc::mismatch: return "mismatch";
    case errc::unsupported: return "unsupported";
    case errc::access_denied: return "access_denied";
    case errc::corrupted: return "corrupted";
    case errc::io_error: return "io_error";
    case errc::revoked: return "revoked";
    case errc::remote_error: return "remote_error";
  }
  return "unknown";
}

}  // namespace sennit
