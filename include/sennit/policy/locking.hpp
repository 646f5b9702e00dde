// The locking policy says whether threads may share a communicator.
#pragma once

#include <concepts>

namespace sennit {

template <class Policy>
concept locking_policy = requires {
  { Policy::thread_safe } -> std::convertible_to<bool>;
};

// One thread at a time uses the communicator, its requests and whatever was split from it.
struct unlocked {
  static constexpr bool thread_safe = false;
};

}  // namespace sennit
