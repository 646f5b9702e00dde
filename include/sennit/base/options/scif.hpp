// The numbers of the scif transport.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/base/option_list.hpp>

#include <cstddef>
#include <cstdint>

namespace sennit {

struct scif_options {
  // The pinned ring that each peer writes into, from 4 KiB to 64 MiB. It is rounded up to whole pages.
  std::size_t ring_bytes = 256 * detail::kib;
  // The size from which a message moves by get or put.
  std::size_t rma_from = 64 * detail::kib;
  // Whether the CPU copies gets and puts, in place of the DMA engine.
  bool cpu_copy = false;
  // Whether a get or put finishes inside its call. Otherwise it runs on, and a fence signals its end.
  bool synchronous = false;

  // Fragments hold frames that are sent before their connection is up. The pool starts with `initial_fragments` and
  // grows by `fragment_growth` up to `max_fragments`. A frame that gets none waits in its sender's buffer.
  std::size_t fragment_bytes = detail::kib;
  std::size_t initial_fragments = 8;
  std::size_t fragment_growth = 64;
  std::size_t max_fragments = 1024;

  // Ranks that give the same number are on one SCIF network. With 0, host names decide: `box` goes with `box-mic0`.
  std::uint64_t network = 0;

  [[gnu::cold]] void describe(option_list& list) {
    list.add("ring_bytes", ring_bytes, {.least = 4096, .most = 64 << 20});
    list.add("rma_from", rma_from);
    list.add("cpu_copy", cpu_copy);
    list.add("synchronous", synchronous);
    list.add("fragment_bytes", fragment_bytes, {.least = 128, .most = 64 << 10});
    list.add("initial_fragments", initial_fragments);
    list.add("fragment_growth", fragment_growth);
    list.add("max_fragments", max_fragments, {.least = 0, .most = 64 << 10});
    list.add("network", network);
  }
};

}  // namespace sennit
