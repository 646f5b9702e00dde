// Random programs on the simulated network. SENNIT_SEEDS chooses others.
#include <sennit/testing/history.hpp>

#include "stacks.hpp"
#include "support/expect.hpp"
#include "support/seeds.hpp"

#include <chrono>
#include <cstdint>
#include <utility>
#include <vector>

namespace {

using namespace sennit;

testing::history_summary history_of(std::uint64_t seed) {
  switch (seed % 5) {
    case 0: return testing::check_history<test::ordered_stack>(seed);
    case 1: return testing::check_history<test::ordered_contexts_stack>(seed);
    case 2: return testing::check_history<test::unordered_stack>(seed);
    case 3: return testing::check_history<test::unordered_contexts_stack>(seed);
    default: return testing::check_history<test::putting_stack>(seed);
  }
}

}  // namespace

TEST_CASE("random programs agree with the reference matcher", "[histories]") {
  const auto [first, end] = test::chosen_seeds(1000);
  REQUIRE(first < end);
  testing::history_summary all;
  for (std::uint64_t seed = first; seed < end; ++seed) {
    INFO("SENNIT_SEEDS=" << seed << " replays it");
    REQUIRE_NOTHROW(all += history_of(seed));
  }
  if (end - first < 1000) return;
  int position = 0;
  for (const std::uint64_t count :
       {all.truncated, all.cancelled, all.lost, all.gets, all.puts, all.kills, all.direct_sends, all.direct_receives,
        all.loans, all.overdrafts, all.recalls, all.refunds, all.messages_on_dups, all.messages_on_contexts,
        all.messages_of_sharing_threads, all.messages_with_added_peers, all.pacing_calls}) {
    INFO("count number " << position++);
    CHECK(count > (end - first) / 20);
  }
}

TEST_CASE("short sends leave room on a full link for a transfer with the same peer") {
  testing::conditions narrow{.link_frames = 1};
  narrow.limits.rma_bytes = 0;
  testing::network net{narrow};
  bool received = false;
  net.run(2, [&](job& ranks) {
    test::ordered_stack comm{ranks};
    std::vector<char> payload(100'000);
    int more = 1;
    if (comm.rank() == 1) {
      request transfer = comm.irecv(payload, {.from = 0, .tag = 1});
      for (; more != 0; received = transfer.done()) comm.recv(more, {.from = 0, .tag = 0});
      return;
    }
    request transfer = comm.isend(payload, {.to = 1, .tag = 1});
    for (int calls = 0; calls < 200 && !received; ++calls) {
      net.compute(std::chrono::milliseconds(1));
      comm.send(more, {.to = 1});
    }
    EXPECT(received);
    transfer.wait();
    comm.send(0, {.to = 1});
  });
  CHECK(received);
}

// Each shows a fault that about one seed in 10,000 does: a message put back twice, a transfer behind a run of short
// sends, an overdraft that another communicator spends, and loans that are recalled unused. A change to how histories
// are drawn needs them found again.
TEST_CASE("the rare histories agree with the reference matcher", "[histories]") {
  for (const std::uint64_t seed : {21'246U, 39'787U, 17'114U, 10'810U, 33'247U, 21'350U, 18'926U, 20'790U}) {
    INFO("SENNIT_SEEDS=" << seed << " replays it");
    CHECK_NOTHROW(history_of(seed));
  }
}

TEST_CASE("a history runs on a communicator that hides its stack") {
  struct hidden : any_communicator {
    hidden(job& ranks, const options& settings) : any_communicator(test::ordered_stack(ranks, settings)) {}
  };
  for (std::uint64_t seed = 0; seed < 20; ++seed)
    CHECK(testing::check_history<hidden>(seed, {.faults = false}).frames > 0);
}

TEST_CASE("a seed gives the same history every time") {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const testing::history_summary once = history_of(seed);
    const testing::history_summary again = history_of(seed);
    CHECK(once.frames == again.frames);
    CHECK(once.cancelled == again.cancelled);
  }
}

TEST_CASE("a history needs from 2 to 16 ranks") {
  EXPECT_ERROR(errc::invalid_argument, "from 2 to 16",
               testing::check_history<test::ordered_stack>(0, {.max_ranks = 17}));
  CHECK(testing::check_history<test::ordered_stack>(0, {.max_ranks = 2, .faults = false}).kills == 0);
}
