// Memory opened to gets and puts.
#pragma once

#include <sennit/wire/little_endian.hpp>

#include <cstdint>

namespace sennit {

enum class access_rights : std::uint8_t {
  local,       // the near side of this rank's own gets and puts
  read,        // the peer may get
  write,       // the peer may put
  read_write,  // both
};

// What the peer needs to reach a region. Only the transport reads it.
struct remote_key {
  little<std::uint64_t> address;
  little<std::uint64_t> key;
  little<std::uint64_t> extra;
};

struct region {
  std::uintptr_t handle;  // the transport's own
  remote_key key;
};

}  // namespace sennit
