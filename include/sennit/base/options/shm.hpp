// The numbers of the shared-memory transport.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/base/option_list.hpp>

#include <cstddef>

namespace sennit {

struct shm_options {
  // The most that one ring holds, from 4 KiB to 1 GiB. It is rounded down to a power of two. A ring uses at most 256
  // KiB until its traffic needs more. One that outgrows the reader's own cache is quicker, since the writer finds its
  // lines free. A much larger one crowds long messages out of the shared cache.
  std::size_t ring_bytes = detail::mib;
  // What the rings of one host may hold together if every pair speaks. Rings shrink to fit it, but not below 16 KiB.
  std::size_t ring_budget = 256 * detail::mib;
  // Whether a rank may read another's private memory with process_vm_readv.
  bool cross_process_read = true;
  // Whether it may also write there. Such a write cannot be revoked, so a cancelled receive must wait for its sender.
  bool cross_process_write = false;

  [[gnu::cold]] void describe(option_list& list) {
    list.add("ring_bytes", ring_bytes, {.least = 4096, .most = 1 << 30});
    list.add("ring_budget", ring_budget, {.least = 4096, .most = std::int64_t{1} << 48});
    list.add("cross_process_read", cross_process_read);
    list.add("cross_process_write", cross_process_write);
  }
};

}  // namespace sennit
