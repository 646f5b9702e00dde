// The harness must fail when a rank does, or every test that stands on it would be worthless.
#include "support/ranks.hpp"

using Catch::Matchers::ContainsSubstring;
using namespace sennit;
using namespace std::chrono_literals;

TEST_CASE("the harness brings a rank's failed expectation to the test") {
  CHECK_THAT(test::try_ranks(2, {}, [](job& job) { EXPECT_EQ(job.rank(), 0U); }),
             ContainsSubstring("rank 1") && ContainsSubstring("harness.cpp") && ContainsSubstring("got 1, expected 0"));
  CHECK_THAT(test::try_ranks(1, {}, [](job& job) { EXPECT(job.size() == 2); }), ContainsSubstring("job.size() == 2"));
}

TEST_CASE("an expected error must come, with its code and its words") {
  const auto refuse = [] { detail::fail(errc::truncated, {"too long"}); };
  EXPECT_ERROR(errc::truncated, "long", refuse());
  CHECK_THROWS_AS([&] { EXPECT_ERROR(errc::truncated, "short", refuse()); }(), test::expectation_failed);
  CHECK_THROWS_AS([&] { EXPECT_ERROR(errc::cancelled, "long", refuse()); }(), test::expectation_failed);
  CHECK_THROWS_AS([&] { EXPECT_ERROR(errc::truncated, "", 0); }(), test::expectation_failed);
}

TEST_CASE("the harness reports a crash, an early exit, a hang and a rank that failed to die") {
  CHECK_THAT(test::try_ranks(1, {}, [](job&) { test::die(); }), ContainsSubstring("signal 9"));
  CHECK_THAT(test::try_ranks(1, {}, [](job&) { ::_exit(0); }), ContainsSubstring("without returning"));
  CHECK_THAT(test::try_ranks(1, {.deadline = 50ms}, [](job&) { ::pause(); }), ContainsSubstring("still running"));
  CHECK_THAT(test::try_ranks(1, {.killed = {0}}, [](job&) {}), ContainsSubstring("should have been killed"));
  CHECK_THAT(test::try_ranks(1, {.killed = {0}, .deadline = 50ms}, [](job&) { ::pause(); }),
             ContainsSubstring("still running"));
}
