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

// Any thread may call it at any time. Each request still belongs to one thread at a time.
struct locked {
  static constexpr bool thread_safe = true;
};

// Locked, with a thread of its own that keeps transfers moving while the program makes no call.
struct progress_thread : locked {
  static constexpr bool progresses = true;
};

}  // namespace sennit
