// SENNIT_SEEDS chooses other seeds: "12345" replays one, and "0-1000000" runs up to, but not, the second.
#include <sennit/base/settings.hpp>
#include <sennit/testing/history.hpp>

#include "stacks.hpp"
#include "support/expect.hpp"

#include <cstdint>
#include <string_view>
#include <utility>

namespace {

using namespace sennit;

testing::history_summary history_of(std::uint64_t seed) {
  if (seed % 5 == 4) return testing::check_history<test::putting_stack>(seed);
  return seed % 5 < 2 ? testing::check_history<test::ordered_stack>(seed)
                      : testing::check_history<test::unordered_stack>(seed);
}

std::pair<std::uint64_t, std::uint64_t> chosen_seeds() {
  const std::string_view typed = detail::setting("SENNIT_SEEDS");
  if (typed.empty()) return {0, 2000};
  const auto number = [](std::string_view digits) {
    return static_cast<std::uint64_t>(detail::parse_integer("SENNIT_SEEDS", digits, 0, INT64_MAX));
  };
  const std::size_t dash = typed.find('-');
  const std::uint64_t first = number(typed.substr(0, dash));
  return {first, dash == std::string_view::npos ? first + 1 : number(typed.substr(dash + 1))};
}

}  // namespace

TEST_CASE("random programs agree with the reference matcher", "[histories]") {
  const auto [first, end] = chosen_seeds();
  REQUIRE(first < end);
  testing::history_summary all;
  for (std::uint64_t seed = first; seed < end; ++seed) {
    INFO("SENNIT_SEEDS=" << seed << " replays it");
    REQUIRE_NOTHROW(all += history_of(seed));
  }
  if (end - first < 1000) return;
  for (const std::uint64_t count : {all.truncated, all.cancelled, all.lost, all.gets, all.puts, all.kills}) {
    CHECK(count > (end - first) / 20);
  }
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
