// The numbers of the shared-memory transport.
#pragma once

#include <sennit/base/bytes.hpp>

#include <cstddef>

namespace sennit {

struct shm_options {
  // The most that one ring holds, from 4 KiB to 1 GiB. It is rounded down to a power of two.
  std::size_t ring_bytes = 2 * detail::mib;
  // What all the rings into one rank may hold together. Rings shrink to fit it, but not below 16 KiB.
  std::size_t ring_budget = 4 * detail::mib;
  // Whether a rank may read another's private memory with process_vm_readv.
  bool cross_process_read = true;
  // Whether it may also write there. Such a write cannot be revoked, so a cancelled receive must wait for its sender.
  bool cross_process_write = false;
};

}  // namespace sennit
