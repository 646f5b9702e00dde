// Every context of two ranks writes to every other and to itself, each on a thread of its own.
#pragma once

#include <sennit/any_communicator.hpp>
#include <sennit/bootstrap/job.hpp>

#include "support/ranks.hpp"

#include <array>
#include <functional>
#include <future>
#include <set>
#include <vector>

namespace sennit::test {

inline void exchange_among_contexts(any_communicator own, int index) {
  using letter = std::array<int, 4>;  // the sender's rank and context, then the target's
  std::vector<letter> letters;
  for (const int rank : {0, 1}) {
    for (int context = 0; context < own.contexts(rank); ++context)
      letters.push_back({own.rank(), index, rank, context});
  }
  std::vector<request> sends;
  sends.reserve(letters.size());
  for (const letter& each : letters) {
    const send_mode mode = each[3] % 2 == 0 ? send_mode::standard : send_mode::synchronous;
    sends.push_back(own.isend(each, {.to = each[2], .mode = mode, .context = each[3]}));
  }
  std::set<letter> heard;
  for (std::size_t count = 0; count < letters.size(); ++count) {
    letter got{};
    const int source = own.recv(got).source;
    EXPECT_EQ(got, letter{source, got[1], own.rank(), index});
    EXPECT(got[1] < own.contexts(source) && heard.insert(got).second);
  }
  wait_all(sends);
  EXPECT(!own.iprobe());
}

// `check` sees each communicator after its exchange. The exchange goes both ways, so each pair is run in one order.
inline void exchange_for_all_counts(const std::function<any_communicator(job&, const options&)>& open, options settings,
                                    const std::function<void(any_communicator&)>& check = {}) {
  run_ranks(2, {.deadline = std::chrono::seconds(150)}, [&](job& ranks) {
    for (const int larger : {1, 2, 3, 5, 8}) {
      for (const int smaller : {1, 2, 3, 5, 8}) {
        if (smaller > larger) continue;
        const std::array counts =
            (larger + smaller) % 2 == 0 ? std::array{larger, smaller} : std::array{smaller, larger};
        settings.contexts = static_cast<std::size_t>(counts.at(static_cast<std::size_t>(ranks.rank())));
        any_communicator comm = open(ranks, settings);
        EXPECT_EQ(comm.contexts(), settings.contexts);
        EXPECT_EQ(counts, std::array{comm.contexts(0), comm.contexts(1)});
        std::vector<std::future<void>> threads;
        threads.reserve(settings.contexts);
        for (int index = 0; index < comm.contexts(); ++index) {
          threads.push_back(std::async(std::launch::async, exchange_among_contexts, comm.context(index), index));
        }
        for (std::future<void>& each : threads) each.get();
        EXPECT_ERROR(errc::invalid_argument, "has no context", comm.send(0, {.to = 0, .context = counts[0]}));
        if (check) check(comm);
      }
    }
  });
}

}  // namespace sennit::test
