// When a call may pass the gate, how long a wait spins, and which rings a poll reads, with made-up times.
#include <sennit/engine/progress/fast_gate.hpp>
#include <sennit/engine/waiting/backoff.hpp>
#include <sennit/transport/shm/poll_set.hpp>

#include "support/catch.hpp"

#include <algorithm>
#include <random>
#include <set>

namespace {

using namespace sennit::detail;
using namespace std::chrono_literals;

int passes(fast_gate& gate) {
  int count = 0;
  while (gate.pass()) ++count;
  return count;
}

TEST_CASE("the gate opens only for rapid calls with nothing pending") {
  fast_gate gate;
  std::uint64_t now = 10 * fast_gate::rapid_span;
  CHECK((gate.renew(now, false, 1) && passes(gate) == 0));
  for (const int expected : {1, 3, 7, 15, 31, 63, 63})
    CHECK((!gate.renew(++now, false, 1) && passes(gate) == expected));
  CHECK((!gate.renew(++now, true, 1) && passes(gate) == 0));
  CHECK((gate.renew(now += fast_gate::busy_period, true, 1) && passes(gate) == 0));
  CHECK(!gate.renew(++now, false, 1));
  gate.close();
  CHECK(passes(gate) == 0);
  CHECK((gate.renew(now + fast_gate::rapid_span, false, 1) && passes(gate) == 0));
}

TEST_CASE("the spin grows after two near misses, shrinks after long waits, and stays in its range") {
  waiter waits(500us);
  waits.note_late_arrival(2ms);
  CHECK(waits.spin_limit() == 500us);
  waits.note_late_arrival(2ms);
  CHECK(waits.spin_limit() == 3ms);
  waits.note_late_arrival(3900us);
  CHECK(waits.spin_limit() == 4ms);
  waits.note_late_arrival(1s);
  CHECK(waits.spin_limit() == 500us);
  for (int count = 0; count < 9; ++count) waits.note_late_arrival(10ms);
  CHECK(waits.spin_limit() == duration(500us) / 8);

  waiter never_spins(0us);
  for (int count = 0; count < 9; ++count) never_spins.note_late_arrival(10us);
  CHECK(never_spins.spin_limit() == 0us);
}

TEST_CASE("under a quota the spin stays short, whatever the waits show") {
  waiter waits(500us);
  waits.set_under_quota(true);
  for (int count = 0; count < 9; ++count) waits.note_late_arrival(2ms);
  CHECK(waits.spin_limit() == 20us);
}

TEST_CASE("waits stop spinning while the CPU is wanted, and many ranks alone do not stop them") {
  waiter waits(500us);
  waits.note_contention();
  const instant start{1s};
  CHECK(backoff(waits).next(start) == backoff::step::yield);
  for (const int expected : {4, 8, 16}) {
    waits.note_contention();
    int sleeps = 0;
    while (backoff(waits).next(start) == backoff::step::sleep) ++sleeps;
    CHECK(sleeps == expected);
  }
  for (int count = 0; count < 64; ++count) waits.note_free_cpu();
  backoff idle(waits);
  CHECK(idle.next(start) == backoff::step::poll);
  CHECK(idle.next(start + 60us) == backoff::step::yield);
  CHECK(idle.next(start + 500us) == backoff::step::sleep);

  waits.expect_contention(2);
  for (int count = 0; count < 64; ++count) CHECK(backoff(waits).next(start) == backoff::step::sleep);
  CHECK(backoff(waits).next(start) == backoff::step::yield);
  for (int count = 0; count < 4 * 64; ++count) waits.note_fruitful_look();
  CHECK(!waits.looks_once());
}

TEST_CASE("waits take turns on a shared CPU while the turns are brief and bring something") {
  const instant start{1s};
  waiter waits(500us);
  const auto take_turns = [&](backoff& idle, int turns) {
    for (int count = 0; count < turns; ++count) {
      CHECK(idle.next(start) != backoff::step::sleep);
      idle.note_others_ran(20us);
    }
  };
  for (int wait = 0; wait < 100; ++wait) {
    backoff idle(waits);
    take_turns(idle, waiter::most_turns);
    idle.restart();
  }
  CHECK(backoff(waits).next(start) == backoff::step::yield);

  backoff idle(waits);
  SECTION("turns that bring nothing end in sleep") {
    take_turns(idle, waiter::most_turns);
    CHECK(idle.next(start) == backoff::step::sleep);
  }
  SECTION("so do turns that outlast the spin") {
    take_turns(idle, 1);
    CHECK(idle.next(start + 500us) == backoff::step::sleep);
  }
  SECTION("so does a time slice that is lost") { idle.note_others_ran(3ms); }
  CHECK(backoff(waits).next(start) == backoff::step::sleep);
}

TEST_CASE("each ring is active or dormant, and the dormant ones all get their turn") {
  std::mt19937 dice(3);
  poll_set rings;
  rings.reserve(12);
  std::set<int> active;
  std::set<int> dormant;
  for (int step = 0; step < 2000; ++step) {
    const auto peer = static_cast<int>(dice() % 12);
    if (dice() % 5 == 0) {
      rings.remove(peer), active.erase(peer), dormant.erase(peer);
    } else if (active.erase(peer) != 0) {
      rings.deactivate(peer), dormant.insert(peer);
    } else {
      dormant.erase(peer) != 0 ? rings.activate(peer) : rings.add(peer);
      active.insert(peer);
    }
    REQUIRE(std::ranges::is_permutation(rings.active(), active));
    REQUIRE(rings.has_dormant() == !dormant.empty());
    std::set<int> seen;
    for (std::size_t turn = 0; turn < dormant.size(); ++turn) seen.insert(rings.next_dormant());
    REQUIRE(seen == dormant);
  }
}

}  // namespace
