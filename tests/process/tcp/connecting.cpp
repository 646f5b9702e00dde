// How two ranks come to share one connection.
#include "station.hpp"

#include <random>

namespace sennit::test {

TEST_CASE("ranks that dial each other lose nothing, keep order and end with one connection, in any ordering") {
  for (unsigned seed = 0; seed < 200; ++seed) {
    INFO("seed " << seed);
    std::mt19937 random(seed);
    std::array<station, 2> ends;
    introduce(ends[0], ends[1]);
    const int unconnected = open_descriptors();
    std::array<std::vector<std::string>, 2> sent;
    for (int turn = 0; turn < 24; ++turn) {
      const std::size_t side = random() % 2;
      const std::string frame = std::to_string(turn) + std::string(random() % 3 * 8000, '.');
      switch (random() % 6) {
        case 0: ends[side].step(); break;
        case 1: ends[side].wire->poll(ends[side]); break;
        case 2: ends[side].watch(0); break;
        default:
          if (ends[side].offer(0, frame) == post::done) sent[side].push_back(frame);
      }
    }
    // In half of the runs one end closes before the connections have been sorted out.
    const bool closes = seed % 2 == 0;
    if (closes) {
      REQUIRE(run_until([&] { return ends[0].wire->flushed(); }, ends[0], ends[1]));
      ends[0].wire.reset();
      ends[1].watch(0);
      REQUIRE(run_until([&] { return !ends[1].losses.empty(); }, ends[1]));
      REQUIRE((ends[1].frames[0] == sent[0]));
      continue;
    }
    const auto settled = [&] {
      return ends[0].frames[0] == sent[1] && ends[1].frames[0] == sent[0] && open_descriptors() == unconnected + 2;
    };
    REQUIRE(run_until(settled, ends[0], ends[1]));
    ends[0].frames.clear();
    ends[1].frames.clear();
    shake_hands(ends[0], ends[1]);
    REQUIRE((ends[0].losses.empty() && ends[1].losses.empty()));
  }
}

TEST_CASE("a rank holds six descriptors, and one more for each peer that it has spoken to") {
  std::array<station, 5> others;
  const int before = open_descriptors();
  station self;
  for (int peer = 0; station & other : others) {
    self.learn(peer++, other);
    other.learn(0, self);
  }
  CHECK(open_descriptors() == before + 6);
  self.send(1, "one");
  self.send(3, "three");
  CHECK(open_descriptors() == before + 8);
  self.wire->abort(1);
  CHECK(open_descriptors() == before + 7);
}

TEST_CASE("a rank that restarts at the same address is refused by name, and hears nothing meant for its earlier life") {
  station caller;
  station restarted;
  const identity earlier = fresh_identity();
  caller.wire->connect(0, {earlier, restarted.address});
  restarted.learn(0, caller);
  caller.send(0, "for the earlier life");
  REQUIRE(run_until([&] { return !caller.losses.empty(); }, caller, restarted));
  CHECK(mentions(caller.losses[0], "another rank or job listens there"));
  CHECK(restarted.frames.empty());

  caller.learn(1, restarted);
  caller.send(1, "for the new life");
  REQUIRE(run_until([&] { return !restarted.frames.empty(); }, caller, restarted));
  CHECK(restarted.frames[0] == std::vector<std::string>{"for the new life"});
}

TEST_CASE("a malformed address and options that cannot work are refused with their names") {
  station self;
  EXPECT_ERROR(errc::mismatch, "malformed address", self.wire->connect(0, {self.self, "short"}));
  EXPECT_ERROR(errc::invalid_argument, "options.tcp.interfaces is \"no-such-card\"",
               station({}, {.tcp = {.interfaces = "no-such-card"}}));
  EXPECT_ERROR(errc::invalid_argument, "options.tcp.congestion_control",
               station({}, {.tcp = {.congestion_control = "no-such"}}));
  EXPECT_ERROR(errc::invalid_argument, "options.tcp.bundle_bytes", station({}, {.tcp = {.bundle_bytes = 1 << 20}}));
}

TEST_CASE("a job on one host listens on loopback alone") {
  const station self;
  REQUIRE(self.address.size() == 2 + sizeof(detail::ip_address));
  detail::ip_address offered;
  std::memcpy(offered.bytes.data(), &self.address[2], sizeof offered);
  CHECK(offered.is_loopback());
}

}  // namespace sennit::test
