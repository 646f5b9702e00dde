// Random programs on the simulated network, checked against a reference matcher. One seed gives the program, the
// network's conditions, the options and the faults.
#pragma once

#include <sennit/communicator.hpp>
#include <sennit/testing/history/episode.hpp>
#include <sennit/testing/history/summary.hpp>

#include <concepts>
#include <cstdint>
#include <memory>

namespace sennit::detail::history {

// `Communicator` may be a user's class that derives from a communicator.
template <class Communicator, class Stack>
[[nodiscard]] stack_traits traits_of(const basic_communicator<Stack>* /*base*/) noexcept {
  const auto open = [](job& ranks, const options& settings) -> std::unique_ptr<typed_calls> {
    return std::make_unique<typed_calls_of<basic_communicator<Stack>>>(Communicator(ranks, settings));
  };
  return {open, Stack::endpoint::contexts, Stack::locking::thread_safe};
}

// One that hides its stack runs through any_communicator alone, on one thread.
template <class Communicator>
[[nodiscard]] stack_traits traits_of(const any_communicator* /*base*/) noexcept {
  const auto open = [](job& ranks, const options& settings) -> std::unique_ptr<typed_calls> {
    return std::make_unique<typed_calls_of<any_communicator>>(Communicator(ranks, settings));
  };
  return {open, 1, false};
}

}  // namespace sennit::detail::history

namespace sennit::testing {

struct history_options {
  // From 2 to 16.
  int max_ranks = 16;
  // Whether ranks may be killed and links go silent.
  bool faults = true;
};

// Runs the history of one seed on a stack whose route is sim or unordered_sim and ends in a rendezvous. Throws
// sennit::error, starting with the seed, on wrong bytes, order or status, on a buffer touched after completion, on
// unexpected payload past its budget, on a transfer that does not advance, and on deadlock. The same seed fails in the
// same way.
template <std::derived_from<any_communicator> Communicator>
history_summary check_history(std::uint64_t seed, const history_options& limits = {}) {
  if (limits.max_ranks < 2 || limits.max_ranks > detail::history::max_ranks) {
    detail::fail(errc::invalid_argument,
                 {"check_history: max_ranks is ", limits.max_ranks, ", but must be from 2 to 16"});
  }
  const auto stack = detail::history::traits_of<Communicator>(static_cast<const Communicator*>(nullptr));
  return detail::history::episode(seed, limits.max_ranks, limits.faults, stack).run();
}

}  // namespace sennit::testing
