#include <sennit/testing/contract.hpp>
#include <sennit/testing/network.hpp>

#include "support/catch.hpp"
#include "support/expect.hpp"

#include <string>
#include <vector>

namespace {

using namespace sennit;
using names = std::vector<std::string>;

static_assert(simulated_transport<testing::sim> && peeking_transport<testing::sim> && rma_transport<testing::sim>);
static_assert(gathering_transport<testing::unordered_sim> && watching_transport<testing::unordered_sim>);

template <class Transport>
names skipped_under(const testing::conditions& rules, int ranks) {
  names skipped;
  testing::network(rules).run(ranks,
                              [&](job& own) { skipped = testing::check_transport<Transport>(own).not_applicable; });
  return skipped;
}

}  // namespace

TEST_CASE("both simulated transports keep the transport contract") {
  CHECK(skipped_under<testing::sim>({}, 3) == names{"bundles", "mapping"});
  CHECK(skipped_under<testing::unordered_sim>({}, 3) == names{"bundles", "peeking", "mapping"});
}

TEST_CASE("the simulated transports keep the contract under harsh conditions") {
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    testing::conditions rules = testing::conditions::harsh(seed);
    rules.rma_failures = 0;
    const int ranks = 2 + static_cast<int>(seed % 3);
    CHECK_NOTHROW(seed % 2 == 0 ? skipped_under<testing::sim>(rules, ranks)
                                : skipped_under<testing::unordered_sim>(rules, ranks));
  }
}

TEST_CASE("the contract checks refuse a job of one rank and an unknown check") {
  job alone = job::alone();
  EXPECT_ERROR(errc::invalid_argument, "at least 2 ranks", testing::check_transport<testing::sim>(alone));
  testing::network().run(2, [](job& ranks) {
    EXPECT_ERROR(errc::invalid_argument, "They are: sizes, streams",
                 testing::check_transport<testing::sim>(ranks, {.only = "size"}));
  });
  SUCCEED();
}
