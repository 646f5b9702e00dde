// What the tests of threads share: their stacks, and threads whose failures reach the test.
#pragma once

#include <sennit/any_communicator.hpp>
#include <sennit/bootstrap/job.hpp>

#include "support/ranks.hpp"

#include <functional>
#include <future>
#include <vector>

namespace sennit::test {

using opener = any_communicator (*)(job&, const options&);

struct named_stack {
  const char* name;
  opener open;
};

// Each on shm and on tcp.
[[nodiscard]] std::vector<named_stack> plain_stacks();
[[nodiscard]] std::vector<named_stack> scalable_stacks();  // scalable<8>
[[nodiscard]] std::vector<named_stack> locked_stacks();    // with scalable<2>, of which one is open unless asked
[[nodiscard]] std::vector<named_stack> progressing_stacks();

inline void on_stacks(const std::vector<named_stack>& stacks, int ranks, const options& settings,
                      const std::function<void(any_communicator&)>& body, const rank_options& processes = {}) {
  for (const named_stack& stack : stacks) {
    INFO(stack.name);
    run_ranks(ranks, processes, [&](job& joined) {
      any_communicator comm = stack.open(joined, settings);
      body(comm);
    });
  }
}

inline void in_threads(int count, const std::function<void(int)>& body) {
  std::vector<std::future<void>> all;
  all.reserve(static_cast<std::size_t>(count));
  for (int index = 0; index < count; ++index) all.push_back(std::async(std::launch::async, body, index));
  for (std::future<void>& each : all) each.get();
}

[[nodiscard]] inline std::vector<int> counting(std::size_t count, int first) {
  std::vector<int> made(count);
  for (int& each : made) each = first++;
  return made;
}

// Past every transport's eager limit.
inline constexpr std::size_t many_ints = 300'000;

// How often the threads of this process have gone to sleep.
[[nodiscard]] inline long sleeps_so_far() {
  rusage used{};
  ::getrusage(RUSAGE_SELF, &used);
  return used.ru_nvcsw;
}

}  // namespace sennit::test
