// The numbers of resilient<T> and striped.
#pragma once

#include <sennit/base/bytes.hpp>

#include <cstddef>

namespace sennit {

struct resilient_options {
  // What one peer may have been sent and not have confirmed, from 256 KiB to 1 GiB. Past it, sends wait for the peer.
  std::size_t resend_bytes = 16 * detail::mib;
};

}  // namespace sennit
