// A test double of libscif that works between the processes forked from one that has loaded it. It is as unforgiving
// as SCIF's manual allows: a transfer does not start until a fence covers it, and then transfers and their bytes land
// in random order.
//
// An endpoint is a Unix socket, and a transfer is the kernel's cross-process copy. Two limits follow. scif_mmap maps
// only a window over a shared file that was open when it was registered. A private window keeps its old pages when
// munmap() takes them all, but not when free() does.
#pragma once

#include <atomic>
#include <cstdint>

namespace scif_double {

// Of this process.
struct state {
  std::atomic<std::uint64_t> connections{0};  // made or accepted
  std::atomic<std::uint64_t> windows{0};      // registered now
  std::atomic<std::uint64_t> read_bytes{0};
  std::atomic<std::uint64_t> written_bytes{0};
  std::atomic<std::uint64_t> cpu_transfers{0};
  std::atomic<std::uint64_t> unfinished_transfers{0};  // those that returned before they had finished

  // For tests to set.
  std::atomic<std::uint16_t> node{0};  // 0 and 1 are online
  std::atomic<bool> has_driver{true};
  std::atomic<bool> refuse_registration{false};
  std::atomic<bool> refuse_mapping{false};
  // As in the driver, finishing a non-blocking connect waits until every one on the node has been accepted. The double
  // does not time one out, so this is for tests in which no rank stops or dies.
  std::atomic<bool> one_connect_queue{false};
};

state& shared_state() noexcept;

}  // namespace scif_double
