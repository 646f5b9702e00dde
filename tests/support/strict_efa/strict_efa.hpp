// A test double of EFA: a libfabric plug-in that takes the provider name "efa", and works between processes of one
// host. It is as unforgiving as the device's documentation allows. A caller that breaks a rule is told which, and
// aborted.
//
//   fabric        modes                                     largest send  inject  entries
//   efa-direct    FI_CONTEXT2, local and provider keys      8928 bytes    32      2
//   efa           provider keys; local ones if offered      any           1024    4
//   bound-memory  FI_CONTEXT, FI_MR_ENDPOINT, offsets       any           0       1
//   cxi           FI_MR_ENDPOINT, provider keys, offsets    any           192     1
//
// The last two are not EFA's. One has the memory modes that EFA lacks. The other is listed as the provider "cxi", and
// like it keeps a closed region's key alive unless its domain is told not to. On all, messages and transfers finish in
// random order, buffers are read as late as possible, posts are refused at random, nothing is buffered for a receiver
// that is not ready, and a send to a dead peer never completes.
#pragma once

#include <rdma/providers/fi_prov.h>

#include <atomic>
#include <cstdint>

namespace strict_efa {

// Of this process.
struct state {
  std::atomic<std::uint64_t> sends{0};
  std::atomic<std::uint64_t> gathered_bytes{0};  // in a send's entries after the first
  std::atomic<std::uint64_t> read_bytes{0};
  std::atomic<std::uint64_t> written_bytes{0};
  std::atomic<std::uint64_t> registrations{0};
  std::atomic<std::uint64_t> device_registrations{0};
  std::atomic<std::uint64_t> refusals{0};     // -FI_EAGAIN
  std::atomic<std::uint64_t> overtakings{0};  // messages delivered ahead of an earlier one

  // For tests to set.
  std::atomic<bool> refuse_registration{false};
  std::atomic<bool> has_rma{true};
  std::atomic<bool> emulates_reads{false};  // as the fabric efa reports it
  std::atomic<bool> emulates_writes{false};
  std::atomic<unsigned> devices{1};
  std::atomic<unsigned> broken_devices{0};  // a bit for each
  std::atomic<int> next_event{0};           // an error of no operation, for the next endpoint that makes progress
  // From an address on the emulated device to its bytes. With 0 there is no device, and no FI_HMEM.
  std::atomic<std::uint64_t> device_distance{0};
};

[[gnu::visibility("default")]] state& shared_state() noexcept;

[[gnu::visibility("default")]] fi_provider* as_cxi();

// Makes libfabric load this plug-in. Call it before the process first uses libfabric.
[[gnu::visibility("default")]] void install();

}  // namespace strict_efa
