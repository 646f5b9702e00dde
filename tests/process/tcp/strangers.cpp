// Junk on a station's own loopback listener, and the descriptor limit.
#include "station.hpp"
#include "support/ranks.hpp"

#include <sys/resource.h>

#include <deque>

namespace sennit::test {
namespace {

std::string greeting_from(const identity& caller, const identity& callee) {
  const auto hello = detail::greeting::to({callee.id, callee.secret}, caller.id);
  return {reinterpret_cast<const char*>(&hello), sizeof hello};
}

// Leaves this process exactly `count` descriptors to open.
std::vector<detail::descriptor> leave_descriptors(std::size_t count) {
  const rlimit limit{64, 64};
  EXPECT(::setrlimit(RLIMIT_NOFILE, &limit) == 0);
  std::vector<detail::descriptor> ballast;
  while (ballast.emplace_back(::open("/dev/null", O_RDONLY))) continue;
  ballast.resize(ballast.size() - 1 - count);
  return ballast;
}

const std::string forged_frame("\6\0\0\0forged", 10);

}  // namespace

TEST_CASE("junk, a wrong secret or an unknown caller costs only its own connection") {
  station self;
  station peer;
  introduce(self, peer);
  if (GENERATE(false, true)) shake_hands(peer, self);
  identity other_job = self.self;
  other_job.secret[1] ^= 1;
  for (const std::string& words :
       {std::string(5000, '\xff'), std::string("GET / HTTP/1.1\r\nHost: localhost\r\nAccept: */*\r\n\r\n"),
        greeting_from(peer.self, other_job) + forged_frame, greeting_from(peer.self, fresh_identity()) + forged_frame,
        greeting_from(fresh_identity(), self.self) + forged_frame}) {
    call_on(self);
    call_on(self, words.substr(0, 7));
    const detail::descriptor stranger = call_on(self, words);
    CHECK(run_until([&] { return hung_up(stranger); }, self));
  }
  CHECK(self.frames.empty());
  shake_hands(peer, self);
  CHECK(self.losses.empty());
  CHECK_FALSE(self.wire->service(self));
}

TEST_CASE("a second connection in a connected peer's name is turned away") {
  station self;
  station peer;
  introduce(self, peer);
  if (GENERATE(false, true)) {
    shake_hands(peer, self);
  } else {
    shake_hands(self, peer);
  }
  const detail::descriptor replay = call_on(self, greeting_from(peer.self, self.self) + forged_frame);
  CHECK(run_until([&] { return hung_up(replay); }, self));
  CHECK(self.frames.empty());
  shake_hands(peer, self);
}

TEST_CASE("silent callers hold a bounded number of descriptors, and keep no rank out") {
  station self;
  station peer;
  introduce(self, peer);
  const int before = open_descriptors();
  std::vector<detail::descriptor> silent(100);
  for (detail::descriptor& socket : silent) socket = call_on(self);
  run_for(20ms, self);
  CHECK(open_descriptors() - before - 100 == int{detail::listener::max_strangers});
  CHECK_FALSE(readable(self.wire->wait_fd()));
  shake_hands(peer, self);
}

TEST_CASE("a greeting may come a byte at a time, and a frame that is too long then loses only its sender") {
  station self;
  station peer;
  introduce(self, peer);
  const identity broken = fresh_identity();
  self.wire->connect(1, {broken, peer.address});
  const detail::descriptor socket = call_on(self);
  for (const char byte : greeting_from(broken, self.self) + std::string("\2\0\0\0ok\xff\xff\xff\x7f", 10)) {
    REQUIRE(::send(socket.get(), &byte, 1, MSG_NOSIGNAL) == 1);
    self.step();
  }
  REQUIRE(run_until([&] { return !self.losses.empty(); }, self));
  CHECK(self.frames[1] == std::vector<std::string>{"ok"});
  CHECK(mentions(self.losses[1], "longer than tcp allows"));
  shake_hands(peer, self);
}

TEST_CASE("a caller whose connection is dropped before its welcome calls again with the same frames") {
  // The test stands in for the listener, and closes the first connection as a crowded one would.
  station caller;
  const identity callee = fresh_identity();
  detail::epoll_set events;
  detail::listener door(events, 0, {callee.id, callee.secret}, detail::keepalive(15s), true);
  caller.wire->connect(0, {callee, door.address()});
  caller.send(0, "again");
  for (int call = 0; call < 2; ++call) {
    detail::visitor guest;
    REQUIRE(run_until([&] { return static_cast<bool>((guest = door.next()).socket); }, caller));
    std::string bytes(9, '\0');
    REQUIRE(::recv(guest.socket.get(), bytes.data(), bytes.size(), 0) == 9);
    CHECK(bytes.substr(4) == "again");
  }
}

TEST_CASE("at the descriptor limit both ends name it, the listener does not spin, and other peers carry on") {
  const shared_flag limited;
  const shared_flag refused;
  run_ranks(2, {.check_leaks = false}, [&](job& ranks) {
    std::deque<station> mine(ranks.rank() == 0 ? 1 : 3);
    std::string cards;
    for (const station& each : mine)
      cards += std::string(reinterpret_cast<const char*>(&each.self.id), 8) + each.address;
    const std::string theirs = ranks.all_gather(cards)[ranks.rank() == 0 ? 1 : 0];
    for (std::size_t at = 0, size = cards.size() / mine.size(); at < theirs.size(); at += size) {
      identity who = fresh_identity();
      std::memcpy(&who.id, &theirs[at], 8);
      for (station& each : mine)
        each.wire->connect(static_cast<int>(at / size), {who, theirs.substr(at + 8, size - 8)});
    }
    station& self = mine[0];
    if (ranks.rank() == 1) {
      limited.wait();
      // The refusal may come before the frame is taken.
      EXPECT(run_until([&] { return mine[1].offer(0, "no room") != post::again; }, mine[1]));
      mine[1].wire->flush();
      EXPECT(run_until([&] { return !mine[1].losses.empty(); }, mine[1]));
      EXPECT(mentions(mine[1].losses[0], "descriptor limit"));
      refused.set();
      EXPECT(run_until([&] { return self.frames[0].size() == 2; }, self));
      return;
    }
    const auto ballast = leave_descriptors(1);
    self.send(0, "takes the last descriptor");
    EXPECT(self.offer(2, "no room") == post::failed);
    limited.set();
    EXPECT(run_until([&] { return refused.is_set() && self.losses.size() == 2; }, self));
    EXPECT(mentions(self.losses[1], "the descriptor limit is 64"));
    EXPECT(mentions(self.losses[2], "the descriptor limit is 64"));
    EXPECT(run_until([&] { return !readable(self.wire->wait_fd()); }, self));
    self.send(0, "still works");
    self.close();
  });
}

}  // namespace sennit::test
