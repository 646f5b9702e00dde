// The observer policy is told of each send and receive as it completes. It may not call the communicator.
#pragma once

#include <sennit/base/status.hpp>

#include <chrono>
#include <concepts>
#include <cstdint>
#include <string_view>

namespace sennit {

enum class operation_kind : std::uint8_t { send, receive };

struct event {
  operation_kind operation;
  // The protocol, or a rendezvous's mover where this end knows it; "self"; or "none" if it ended unmatched.
  std::string_view protocol;
  status result;
  std::chrono::steady_clock::time_point start;
  std::chrono::steady_clock::time_point end;
  // The id() of the communicator, or no_communicator for the messages of one-sided access.
  int communicator = 0;
  // The message is part of a collective call, so its tag is the library's.
  bool collective = false;

  static constexpr int no_communicator = -1;
};

template <class Policy>
concept observer_policy = std::default_initializable<Policy> && requires(Policy& observer, const event& completed) {
  { observer.record(completed) } noexcept;
};

// Costs nothing: no clock is read and no event is made.
struct no_observer {
  static void record(const event& /*completed*/) noexcept {}
};

}  // namespace sennit
