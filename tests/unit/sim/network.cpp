// The simulated network by itself, with no engine.
#include <sennit/testing/network.hpp>

#include "support/expect.hpp"

#include <algorithm>
#include <array>
#include <exception>
#include <string>
#include <vector>

namespace {

using namespace sennit;
using namespace std::chrono_literals;

// One rank's transport, connected to all the others, and a record of what it heard.
template <class Transport = testing::unordered_sim>
struct bare_rank {
  options settings{};
  identity self{};
  detail::chunk_table heap{};
  Transport wire;
  std::vector<int> heard{};
  std::vector<bool> outcomes{};
  std::string loss{};

  explicit bare_rank(job& ranks)
      : wire({.settings = settings, .self = self, .heap = heap, .environment = ranks.environment()}) {
    const auto addresses = ranks.all_gather(wire.describe());
    for (int peer = 0; peer < ranks.size(); ++peer) {
      if (peer != ranks.rank()) wire.connect(peer, {self, addresses[static_cast<std::size_t>(peer)]});
    }
    ranks.all_gather("");
  }

  void on_frame(int /*peer*/, bytes_view frame) { heard.push_back(static_cast<int>(frame[0])); }
  void on_peer_error(int /*peer*/, std::string_view cause) { loss = cause; }
  void on_done(transfer_token /*token*/, bool ok) { outcomes.push_back(ok); }
  static bool sated() { return false; }

  template <class Condition>
  void until(Condition reached) {
    while (!reached()) {
      if (!wire.poll(*this)) wire.sleep_until(detail::never, [] { return std::string("waits for a sign"); });
    }
  }

  void send(int peer, int value) {
    until([&] { return wire.try_send(peer, 1, [&](std::byte* frame) { *frame = std::byte(value); }) != post::again; });
  }

  bool get(mutable_bytes near, const remote_key& far, std::uint64_t offset) {
    region own{};
    EXPECT(wire.expose(0, near, access_rights::local, own));
    const post answer = wire.get(0, near, own, far, offset, {});
    outcomes.clear();
    until([&] { return answer != post::pending || !outcomes.empty(); });
    wire.conceal(0, own, false);
    return answer == post::done || outcomes == std::vector{true};
  }
};

std::vector<int> arrival_order(std::uint64_t seed) {
  std::vector<int> order;
  testing::network({.seed = seed, .refusals = 0.3}).run(2, [&](job& ranks) {
    bare_rank me(ranks);
    for (int value = 0; ranks.rank() == 0 && value < 50; ++value) me.send(1, value);
    me.until([&] { return ranks.rank() == 0 ? me.wire.flushed() : me.heard.size() == 50; });
    if (ranks.rank() == 1) order = me.heard;
  });
  return order;
}

}  // namespace

TEST_CASE("a seed replays a run, and another seed reorders it differently") {
  const std::vector<int> order = arrival_order(1);
  CHECK(order == arrival_order(1));
  CHECK(order != arrival_order(2));
  CHECK_FALSE(std::is_sorted(order.begin(), order.end()));
}

TEST_CASE("a deadlock is reported with the seed and each waiting rank's words") {
  const auto wait_for_ever = [](job& ranks) {
    bare_rank me(ranks);
    if (ranks.rank() == 1) me.until([] { return false; });
    if (ranks.rank() == 2) me.until([] { return false; });
  };
  EXPECT_ERROR(errc::timed_out,
               "seed 9: deadlock: nothing can wake 2 of 3 ranks\n--- rank 1\nwaits for a sign\n--- rank 2\nwaits for",
               testing::network({.seed = 9}).run(3, wait_for_ever));
  SUCCEED();
}

TEST_CASE("a rank that only polls lets the others run, and is reported if it would poll for ever") {
  const auto spin = [](bool spoken_to) {
    testing::network net({.max_idle_steps = 5000});
    net.run(2, [&](job& ranks) {
      bare_rank me(ranks);
      if (ranks.rank() == 0) net.compute(1ms);
      if (ranks.rank() == 0 && spoken_to) me.send(1, 7);
      while (ranks.rank() == 0 ? !me.wire.flushed() : me.heard.empty()) me.wire.poll(me);
    });
  };
  CHECK_NOTHROW(spin(true));
  EXPECT_ERROR(errc::timed_out, "livelock", spin(false));
}

TEST_CASE("a rank's exception reaches the caller, and ends the others' all_gather") {
  int told = 0;
  const auto body = [&](job& ranks) {
    if (ranks.rank() == 1) throw error(errc::truncated, "too long");
    EXPECT_ERROR(errc::peer_lost, "has gone", ranks.all_gather(""));
    ++told;
  };
  EXPECT_ERROR(errc::truncated, "seed 1: rank 1 threw: too long", testing::network().run(3, body));
  CHECK(told == 2);
}

TEST_CASE("each rank has its own exceptions in flight") {
  testing::network net;
  struct slow_to_unwind {
    testing::network& net;
    int& seen;
    ~slow_to_unwind() {
      net.compute(1ms);
      seen = std::uncaught_exceptions();
    }
  };
  std::array<int, 3> in_flight{};
  std::array<int, 3> rethrown{};
  net.run(3, [&](job& ranks) {
    const auto rank = static_cast<std::size_t>(ranks.rank());
    try {
      try {
        const slow_to_unwind guard{net, in_flight[rank]};
        throw ranks.rank();
      } catch (...) {
        net.compute(1ms);
        throw;
      }
    } catch (int value) {
      rethrown[rank] = value;
    }
  });
  CHECK(in_flight == std::array{1, 1, 1});
  CHECK(rethrown == std::array{0, 1, 2});
}

TEST_CASE("a killed rank stops at its step, and its peer hears why") {
  testing::network net;
  net.kill(0, {.at_step = 10});
  std::string cause;
  net.run(2, [&](job& ranks) {
    bare_rank me(ranks);
    for (int value = 0; ranks.rank() == 0 && !net.over(); ++value) me.send(1, value);
    if (ranks.rank() == 0) return;
    me.until([&] { return !me.loss.empty(); });
    EXPECT_EQ(net.traffic(0).steps, 10);
    EXPECT_EQ(net.traffic(0).frames_sent, 7);
    cause = me.loss;
  });
  CHECK(net.killed(0));
  CHECK(cause == "it was killed");
}

TEST_CASE("a silent link is lost at both ends after peer_timeout") {
  testing::network net;
  int losses = 0;
  net.run(2, [&](job& ranks) {
    bare_rank me(ranks);
    net.silence(0, 1);
    const auto start = net.now();
    me.send(1 - ranks.rank(), 1);
    me.until([&] { return !me.loss.empty(); });
    EXPECT(me.heard.empty() && net.now() - start >= 15s && net.now() - start < 16s);
    ++losses;
    net.compute(1s);
  });
  CHECK(losses == 2);
}

TEST_CASE("a get checks its key, its bounds and its right, and reads the pages that were pinned") {
  testing::network net;
  net.fail_registration(0, 1);
  std::array<std::byte, 8> memory{std::byte{1}};
  region readable{};
  region writable{};
  net.run(2, [&](job& ranks) {
    bare_rank me(ranks);
    std::array<std::byte, 8> copy{};
    const auto then = [&](int rank, auto act) {
      if (ranks.rank() == rank) act();
      ranks.all_gather("");
    };
    then(0, [&] {
      EXPECT(!me.wire.expose(1, memory, access_rights::read, readable));
      EXPECT(me.wire.expose(1, memory, access_rights::read, readable) &&
             me.wire.expose(1, memory, access_rights::write, writable));
    });
    then(1, [&] {
      EXPECT(!me.get(copy, readable.key, 1) && !me.get(copy, writable.key, 0));
      net.remap(memory);
      memory[0] = std::byte{2};
      EXPECT(me.get(copy, readable.key, 0) && copy[0] == std::byte{1});
    });
    then(0, [&] {
      me.wire.conceal(1, readable, false);
      me.wire.conceal(1, writable, false);
    });
    then(1, [&] { EXPECT(!me.get(copy, readable.key, 0)); });
  });
  CHECK(net.traffic(1).gets == 4);
}

TEST_CASE("a call that the transport contract forbids fails the run") {
  std::array<std::byte, 8> memory{};
  const auto with = [](auto act) {
    testing::network().run(2, [&](job& ranks) {
      bare_rank me(ranks);
      if (ranks.rank() == 0) act(me);
    });
  };
  region own{};
  EXPECT_ERROR(errc::invalid_state, "still exposed",
               with([&](auto& me) { me.wire.expose(1, memory, access_rights::read, own); }));
  EXPECT_ERROR(errc::invalid_state, "not exposed", with([&](auto& me) { me.wire.conceal(1, own, false); }));
  EXPECT_ERROR(errc::invalid_state, "not connected", with([&](auto& me) { me.send(5, 0); }));
  EXPECT_ERROR(errc::invalid_state, "after abort()", with([&](auto& me) {
                 me.wire.abort(1);
                 me.send(1, 0);
               }));
  SUCCEED();
}

TEST_CASE("a network refuses impossible conditions, ranks and jobs") {
  const auto nothing = [](job&) {};
  EXPECT_ERROR(errc::invalid_argument, "link_frames", testing::network({.link_frames = 0}));
  EXPECT_ERROR(errc::invalid_argument, "0 ranks", testing::network().run(0, nothing));
  testing::network net;
  net.kill(4, {.at_step = 1});
  EXPECT_ERROR(errc::invalid_argument, "names rank 4", net.run(2, nothing));
  net.run(5, nothing);
  EXPECT_ERROR(errc::invalid_state, "runs once", net.run(5, nothing));
  job alone = job::alone();
  EXPECT_ERROR(errc::unsupported, "not a simulated one", bare_rank(alone));
  SUCCEED();
}

TEST_CASE("a rank's threads run side by side, and end before it goes on") {
  testing::network net;
  std::vector<int> order;
  net.run(1, [&](job&) {
    const auto start = net.now();
    net.run_threads(3, [&](int index) {
      net.compute(3s - index * 1s);
      order.push_back(index);
    });
    EXPECT(net.now() - start == 3s);
  });
  CHECK(order == std::vector{2, 1, 0});
  EXPECT_ERROR(errc::invalid_state, "only a rank", net.run_threads(1, [](int) {}));
}

TEST_CASE("a kill stops every thread of its rank, and a thread's exception fails the run") {
  testing::network net;
  net.kill(0, {.at_step = 5});
  int steps = 0;
  net.run(1, [&](job&) {
    net.run_threads(2, [&](int) {
      for (int round = 0; round < 100 && !net.over(); ++round) ++steps, net.compute(1ms);
    });
  });
  CHECK(steps == 5);
  testing::network other;
  const auto throws = [](int) { throw error(errc::corrupted, "from a thread"); };
  EXPECT_ERROR(errc::corrupted, "rank 1 threw: from a thread",
               other.run(2, [&](job& ranks) { other.run_threads(ranks.rank(), throws); }));
}

TEST_CASE("a thousand ranks pass a frame round a ring") {
  constexpr int count = 1024;
  testing::network net;
  net.run(count, [&](job& ranks) {
    bare_rank me(ranks);
    me.send((ranks.rank() + 1) % count, 1);
    me.until([&] { return me.wire.flushed() && !me.heard.empty(); });
  });
  CHECK(net.traffic(count - 1).frames_sent == 1);
  CHECK(net.traffic(count - 1).frames_received == 1);
}
