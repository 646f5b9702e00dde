// Opens a rank's engines, as the stack's endpoint and locking policies say. They close together, when the last
// handle on any of them goes: closing waits for peers, who may in turn be waiting for any endpoint of this rank.
#pragma once

#include <sennit/engine/engine.hpp>
#include <sennit/engine/lifecycle/configure.hpp>
#include <sennit/engine/waiting/thread_monitor.hpp>
#include <sennit/messaging/outliving.hpp>
#include <sennit/messaging/state.hpp>

#include <algorithm>
#include <array>
#include <exception>
#include <memory>
#include <optional>

namespace sennit::detail {

template <class Stack>
using monitor_of = thread_monitor<std::conditional_t<Stack::locking::thread_safe, core, void>>;

template <class Stack>
[[nodiscard, gnu::cold]] core* make_engine(const options& settings, const configuration& configured) {
  std::unique_ptr<core> made(new engine<Stack>(settings));
  made->configured = configured;
  if constexpr (Stack::locking::thread_safe) made->adopt_lock(new monitor_of<Stack>(*made));
  return made.release();
}

template <class Stack>
class endpoint_set {
 public:
  endpoint_set() = default;
  endpoint_set(const endpoint_set&) = delete;
  endpoint_set& operator=(const endpoint_set&) = delete;

  [[gnu::cold]] ~endpoint_set() {
    if (!family_.engines.empty() && is_forked_copy(*engines_[0])) return;
    const bool unwinding =
        std::uncaught_exceptions() > exceptions_ || (states_[0] && states_[0]->job_hold().job_has_failed());
    for (core* each : family_.engines) begin_closing(*each);
    // Only this thread's waits may serve all endpoints. Another thread's would take their locks in another order.
    siblings together{family_.engines, family_.in_use.load(), true};
    for (core* each : family_.engines) {
      const guard held(*each);
      each->set_family(&together);
      wind_down(*each, unwinding);
      each->set_family(&family_);
    }
    for (core* each : family_.engines) shut(*each);
  }

  // Collective. Returns the first endpoint.
  [[gnu::cold]] communicator_state& open(job& ranks, const options& settings, const configuration& configured,
                                         std::size_t count) {
    for (std::size_t index = 0; index < count; ++index) {
      engines_[index] = make_engine<Stack>(settings, configured);
      engines_[index]->set_family(&family_);
      family_.engines = {engines_.data(), index + 1};
    }
    connect(family_.engines, ranks);
    for (std::size_t index = 0; index < count; ++index) {
      handles_[index] = &states_[index].emplace(engines_[index], handles_.data(), static_cast<int>(count));
      handles_[index]->take_job();
    }
    return *handles_[0];
  }

 private:
  static constexpr auto most = static_cast<std::size_t>(Stack::endpoint::contexts);

  std::array<core*, most> engines_{};
  std::array<std::optional<communicator_state>, most> states_;
  std::array<communicator_state*, most> handles_{};
  siblings family_;
  int exceptions_ = std::uncaught_exceptions();
};

// Collective.
template <class Stack>
[[nodiscard, gnu::cold]] std::shared_ptr<communicator_state> open_endpoints(job& ranks, options settings) {
  constexpr auto most = static_cast<std::size_t>(Stack::endpoint::contexts);
  static_assert(most >= 1 && most <= max_engines_in_wait, "sennit: a rank may have from 1 to 64 contexts.");
  const configuration configured = configure<typename Stack::observer>(settings, typename Stack::routes{});
  std::shared_ptr<communicator_state> first;
  if constexpr (most > 1) {
    if (settings.contexts != 1) {
      const auto all = std::make_shared<endpoint_set<Stack>>();
      first = {all, &all->open(ranks, settings, configured,
                               settings.contexts == 0 ? most : std::min(settings.contexts, most))};
    }
  }
  if (!first) first = open_communicator(make_engine<Stack>(settings, configured), ranks);
  if constexpr (requires { requires Stack::locking::progresses; }) {
    static_assert(!engine<Stack>::type_facts.simulated,
                  "sennit: a simulated transport runs on one thread, so it cannot have a progress thread.");
    for (int index = 0; index < first->endpoints(); ++index) {
      static_cast<monitor_of<Stack>&>(*first->endpoint(index).users().home->lock()).start_thread();
    }
  }
  tie_to_job(first, ranks);
  return first;
}

}  // namespace sennit::detail
