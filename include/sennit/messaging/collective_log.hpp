// What a communicator remembers of its collectives from one call to the next. The engine's lock guards it.
#pragma once

#include <sennit/base/errc.hpp>
#include <sennit/base/list.hpp>
#include <sennit/engine/peer/group.hpp>
#include <sennit/engine/progress/extension.hpp>

#include <cstdint>
#include <vector>

namespace sennit::detail {

// Which ranks share a host. Hosts are numbered in the order of their lowest ranks.
struct placement {
  std::vector<int> ranks;    // host by host; empty until a collective needs it
  std::vector<int> starts;   // where each host begins in `ranks`, and then where the last one ends
  std::vector<int> host_of;  // by rank
  std::uint32_t digest = 0;  // of `host_of`
};

// Its link is for the list of the engine's collective watchdog.
struct collective_log : link {
  collective_log() noexcept : link{this, this} {}

  const group* ranks = nullptr;
  extension* watchdog = nullptr;   // null before the first collective
  std::uint64_t begun = 0;         // the number of the next collective
  std::uint64_t failed_below = 0;  // one more than the highest number that has failed on this rank
  errc last_fault = errc::ok;      // of that one
  int last_culprit = 0;
  int stray_from = -1;  // a rank that sent a message for a collective that had ended well without it
  placement hosts;
};

}  // namespace sennit::detail
