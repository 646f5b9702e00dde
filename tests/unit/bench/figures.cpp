#include "driver/likeness.hpp"
#include "harness/payload.hpp"
#include "support/catch.hpp"

namespace {

bench::sample timed_round(double ns, double before, double after) {
  bench::sample round;
  round.value = ns;
  round.line_ns = {before, after};
  return round;
}

}  // namespace

TEST_CASE("rounds are compared at the distance that every contestant met") {
  const bench::rounds mostly_near{timed_round(100, 80, 80), timed_round(101, 81, 80), timed_round(102, 80, 82),
                                  timed_round(400, 320, 330)};
  const bench::rounds only_far{timed_round(500, 310, 325), timed_round(700, 315, 320)};
  const std::vector<bench::rounds> kept = bench::like_rounds({mostly_near, only_far, {}});
  REQUIRE(kept[0].size() == 1);
  CHECK(bench::median(kept[0], &bench::sample::value) == 400);
  CHECK(bench::median(kept[1], &bench::sample::value) == 600);
  CHECK(kept[2].empty());
}

TEST_CASE("a round during which the cores moved is never used") {
  CHECK(bench::like_rounds({{timed_round(100, 80, 320)}})[0].empty());
}

TEST_CASE("figures without stamps are all alike") {
  CHECK(bench::like_rounds({{timed_round(1, 0, 0), timed_round(9, 0, 0)}, {timed_round(5, 0, 0)}})[0].size() == 2);
}

TEST_CASE("a payload shows another writer, one wrong byte, and a piece that landed elsewhere") {
  const bench::payload data(1 << 21, 1);
  CHECK(data.came_from(1));
  CHECK_FALSE(data.came_from(0, 77, 1));

  const std::size_t distance = GENERATE(1U, 256U, 4096U, 65536U, 1U << 20);
  data.all()[distance] = data.all()[0];
  CHECK_FALSE(data.came_from(1));
}
