// The numbers of resilient<T> and striped.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/base/option_list.hpp>

#include <cstddef>

namespace sennit {

struct resilient_options {
  // What one peer may have been sent and not have confirmed, from 256 KiB to 1 GiB. Past it, sends wait for the peer.
  std::size_t resend_bytes = 16 * detail::mib;

  [[gnu::cold]] void describe(option_list& list) {
    list.add("resend_bytes", resend_bytes, {.least = 256 << 10, .most = 1 << 30});
  }
};

}  // namespace sennit
