#include <sennit/bootstrap/job.hpp>

#include "support/expect.hpp"

using namespace sennit;
using strings = std::vector<std::string>;

TEST_CASE("a job of one rank gathers its own bytes") {
  job alone = job::alone();
  const std::string bytes("a\0b", 3);
  CHECK(alone.rank() == 0);
  CHECK(alone.size() == 1);
  CHECK(alone.all_gather(bytes) == strings{bytes});
}

TEST_CASE("a job keeps a user's move-only function and environment through a move") {
  int environment = 0;
  auto gather = [other = std::make_unique<std::string>("zero")](std::string_view mine) {
    return strings{*other, std::string(mine)};
  };
  job first(1, 2, std::move(gather), &environment);
  job second = std::move(first);
  CHECK(second.environment() == &environment);
  CHECK(second.all_gather("one") == strings{"zero", "one"});
  EXPECT_ERROR(errc::invalid_state, "moved", first.all_gather(""));  // NOLINT(bugprone-use-after-move)
}

TEST_CASE("a job refuses a rank outside its size") {
  const auto gather = [](std::string_view) { return strings{}; };
  EXPECT_ERROR(errc::invalid_argument, "no rank 2 in a job of 2", job(2, 2, gather));
  EXPECT_ERROR(errc::invalid_argument, "no rank -1", job(-1, 2, gather));
  EXPECT_ERROR(errc::invalid_argument, "job of 0", job(0, 0, gather));
}

TEST_CASE("a job checks what a user's all-gather returns") {
  job too_few(0, 3, [](std::string_view mine) { return strings{std::string(mine)}; });
  EXPECT_ERROR(errc::invalid_argument, "1 entries for 3 ranks", too_few.all_gather("x"));
  job misordered(0, 2, [](std::string_view mine) { return strings{"other", std::string(mine)}; });
  EXPECT_ERROR(errc::invalid_argument, "rank order", misordered.all_gather("x"));
  job as_text(0, 1, [](std::string_view mine) { return strings{std::string(mine.substr(0, mine.find('\0')))}; });
  EXPECT_ERROR(errc::invalid_argument, "binary", as_text.all_gather({"a\0b", 3}));
}
