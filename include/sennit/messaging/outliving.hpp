// Closes the communicators that are still open when their process is about to end without running destructors.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/messaging/state.hpp>

#include <memory>
#include <span>
#include <vector>

namespace sennit::detail {

// `first` has just been made from `ranks`.
[[gnu::cold]] void tie_to_job(const std::shared_ptr<communicator_state>& first, job& ranks);

}  // namespace sennit::detail

#if SENNIT_DEFINITIONS
SENNIT_COLD_BEGIN
namespace sennit::detail {

// In turns, since a peer may want the messages of separate engines in any order.
[[gnu::cold]] inline void deliver_in_turns(std::span<core* const> engines) {
  for (bool waits = true; waits;) {
    waits = false;
    for (core* each : engines) {
      const guard held(*each);
      if (each->life.suspended()) continue;
      condition_of delivered([&] { return has_delivered(*each); });
      each->poll();
      if (!wait_until(*each, delivered, after(each->now(), std::chrono::milliseconds(1)))) waits = true;
    }
  }
}

[[gnu::cold, gnu::noinline]] inline void close_outliving(std::span<const std::shared_ptr<void>> all) noexcept {
  std::vector<core*> engines;
  try {
    for (auto each = all.rbegin(); each != all.rend(); ++each) {
      auto& first = *static_cast<communicator_state*>(each->get());
      for (int index = 0; index < first.endpoints(); ++index) engines.push_back(first.endpoint(index).users().home);
    }
    for (core* each : engines) each->closers.close_all();
    for (core* each : engines) begin_closing(*each);
    for (core* each : engines) {
      const guard held(*each);
      end_operations(*each, 0, false);
    }
    if (engines.size() > 1) deliver_in_turns(engines);
  } catch (...) {  // NOLINT(bugprone-empty-catch): out of memory, or a callback threw; the peers see this rank lost
    return;
  }
  for (core* each : engines) wind_down(*each, false);
  for (core* each : engines) {
    if (each->lock() != nullptr) each->lock()->enter();  // for good: a thread that still runs must not find it shut
    shut(*each);
  }
}

[[gnu::noinline]] SENNIT_DECL void tie_to_job(const std::shared_ptr<communicator_state>& first, job& ranks) {
  const std::shared_ptr<job_lifetime>& lifetime = lifetime_of(ranks);
  if (lifetime) first->job_hold().take(lifetime, first, close_outliving);
}

}  // namespace sennit::detail
SENNIT_COLD_END
#endif
