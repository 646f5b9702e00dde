// The waiting policy says what a wait does when nothing comes.
#pragma once

#include <concepts>

namespace sennit {

template <class Policy>
concept waiting_policy = requires {
  { Policy::sleeps } -> std::convertible_to<bool>;
};

// Polls for options::spin_time, or not at all where ranks outnumber CPUs, and then sleeps.
struct spin_then_sleep {
  static constexpr bool sleeps = true;
};

// Never sleeps, for ranks that own their CPUs. It still yields to other processes that want to run.
struct spin {
  static constexpr bool sleeps = false;
};

}  // namespace sennit
