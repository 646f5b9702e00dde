// The semantic suite is written against suite_communicator. It is compiled once with that as any_communicator, and a
// transport's folder links it and names the stacks to run it on:
//
//   const test::enlist_stack plain{test::stack_of<communicator<tcp>>("tcp")};
//
// tests/stacks/typed compiles it again, with SENNIT_SUITE_POLICIES as the policies of one communicator<...>.
#pragma once

#include <sennit/any_communicator.hpp>
#include <sennit/bootstrap/job.hpp>
#ifdef SENNIT_SUITE_POLICIES
#include <sennit/sennit.hpp>
#endif

#include "support/catch.hpp"
#include "support/ranks.hpp"

#include <chrono>
#include <cstddef>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace sennit::test {

#ifdef SENNIT_SUITE_POLICIES
using suite_communicator = communicator<SENNIT_SUITE_POLICIES>;
#else
using suite_communicator = any_communicator;
#endif

struct stack_under_test {
  std::string name;
  // Runs in each rank, so it may set variables or install a double first.
  std::function<suite_communicator(job&, const options&)> open;
  options settings{};
  // Only the tests of moving payload, for a stack that differs from another in its protocols or aggregation alone.
  bool payloads_only = false;
  // Threads may share it, so no wait is ever hopeless: another thread could still send.
  bool shared = false;
  // A rank that is killed inside a call can hang its peers, through no fault of sennit's.
  bool fragile = false;
  // The library under it keeps something of every peer that it has met.
  bool hoards_peers = false;
  // Its transport gives back a buffer that it is sending only with the link.
  bool keeps_buffers = false;
};

template <class Communicator>
stack_under_test stack_of(std::string name, const options& settings = {}, bool payloads_only = false) {
  const auto open = [](job& ranks, const options& chosen) -> suite_communicator { return Communicator(ranks, chosen); };
  return {std::move(name), open, settings, payloads_only};
}

inline std::vector<stack_under_test>& stacks() {
  static std::vector<stack_under_test> all;
  return all;
}

struct enlist_stack {
  explicit enlist_stack(stack_under_test stack) { stacks().push_back(std::move(stack)); }
};

// How messages are made to travel, whatever the transport would choose.
enum class forced { nothing, eager, rendezvous };

struct scenario {
  int ranks = 2;
  std::vector<forced> protocols{forced::nothing};
  bool moves_payload = false;  // also runs on the stacks with payloads_only
  std::function<void(options&)> adjust{};
  rank_options processes{};
  bool one_context = false;     // for what a rank with several contexts cannot do
  bool kills_in_calls = false;  // leaves out the fragile stacks
  bool many_peers = false;      // leaves out those that hoard peers
  bool takes_back = false;      // leaves out those that keep buffers
};

// One rank's part in one run.
struct rank_run {
  job& ranks;
  const stack_under_test& stack;
  options settings;
  forced protocol;
  const shared_counter& steps;  // from 0, for ordering ranks without the library
  watched_thread& sleeper;      // for the one rank whose sleep another waits for

  [[nodiscard]] suite_communicator open() const { return stack.open(ranks, settings); }
  [[nodiscard]] suite_communicator open_alone() const {
    job own = job::alone();
    return stack.open(own, settings);
  }
};

inline void on_every_stack(const scenario& how, const std::function<void(const rank_run&)>& body) {
  REQUIRE(!stacks().empty());
  bool ran = false;
  for (const stack_under_test& stack : stacks()) {
    if ((stack.payloads_only && !how.moves_payload) || (stack.fragile && how.kills_in_calls)) continue;
    if ((stack.hoards_peers && how.many_peers) || (stack.keeps_buffers && how.takes_back)) continue;
    for (const forced protocol : how.protocols) {
      INFO(stack.name << (protocol == forced::nothing ? "" : protocol == forced::eager ? ", eager" : ", rendezvous"));
      options settings = stack.settings;
      if (protocol == forced::eager) settings.eager_bytes = settings.unexpected_bytes = std::size_t{1} << 30;
      if (protocol == forced::rendezvous) settings.unexpected_bytes = 0;
      if (how.one_context) settings.contexts = 1;
      if (how.adjust) how.adjust(settings);
      const shared_counter steps;
      const shared_value<watched_thread> sleeper;
      run_ranks(how.ranks, how.processes,
                [&](job& ranks) { body({ranks, stack, settings, protocol, steps, *sleeper}); });
      ran = true;
    }
  }
  if (!ran) SKIP("no stack of this program suits the case");
}

inline void on_every_stack(const scenario& how, const std::function<void(suite_communicator&)>& body) {
  on_every_stack(how, [&](const rank_run& run) {
    suite_communicator comm = run.open();
    body(comm);
  });
}

inline const std::vector<forced> both_protocols{forced::eager, forced::rendezvous};

// Past every transport's eager limit.
inline constexpr std::size_t long_bytes = (std::size_t{5} << 20) + 3;

// Bytes that depend on their offset and on `salt`.
[[nodiscard]] std::vector<unsigned char> marked(std::size_t bytes, std::size_t salt = 0);

// Keeps the communicator moving until `done`.
void progress_until(any_communicator& comm, const std::function<bool()>& done);

// An empty message in each direction of a pair, under a tag of its own.
void meet(any_communicator& comm, int other);

}  // namespace sennit::test
