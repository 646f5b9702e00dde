// Several hosts: finding an address that works, and links that are cut.
#include "station.hpp"

#include <deque>
#include <fstream>

namespace sennit::test {
namespace {

const options impatient{.peer_timeout = 2s, .connect_timeout = 1s};

// The listener of `callee`, as if it offered these addresses.
std::string offering(const station& callee, std::initializer_list<std::string> addresses) {
  std::string bytes = callee.address.substr(0, 2);
  for (const std::string& words : addresses) {
    detail::ip_address address;
    EXPECT(address.parse(words));
    bytes.append(reinterpret_cast<const char*>(&address), sizeof address);
  }
  return bytes;
}

// Makes the next listener on `host` take the port of `model`.
void copy_port(const hosts& cluster, int host, const station& model) {
  const hosts::visit there(cluster, host);
  const int port = std::uint8_t(model.address[0]) << 8 | std::uint8_t(model.address[1]);
  std::ofstream range("/proc/sys/net/ipv4/ip_local_port_range");
  if (!(range << detail::text({port, " ", port}) << std::flush)) SKIP("a test host's port range cannot be set");
}

}  // namespace

TEST_CASE("hosts reach each other over IPv4 and over IPv6") {
  const bool ipv6 = GENERATE(false, true);
  const hosts cluster(2, {.ipv6 = ipv6});
  station one({&cluster, 0});
  station other({&cluster, 1});
  introduce(one, other);
  shake_hands(one, other);
  CHECK(mentions(one.wire->report(0), ipv6 ? "dialed [fd77::2]:" : "dialed 10.77.0.2:"));
}

TEST_CASE("a silent address and one that leads to another rank give way to the good one") {
  const hosts cluster(4);
  station caller({&cluster, 0}, impatient);
  station callee({&cluster, 1});
  copy_port(cluster, 2, callee);
  station wrong({&cluster, 2});
  cluster.cut(3);
  callee.learn(0, caller);
  wrong.learn(0, caller);

  SECTION("while both of those ranks compute and the sender closes") {
    caller.wire->connect(0,
                         {callee.self, offering(callee, {cluster.address(3), cluster.address(2), cluster.address(1)})});
    caller.send(0, "found you");
    caller.close();
    REQUIRE(run_until([&] { return !callee.losses.empty(); }, callee, wrong));
    CHECK(callee.frames[0] == std::vector<std::string>{"found you"});
  }
  SECTION("while they answer") {
    caller.wire->connect(0,
                         {callee.self, offering(callee, {cluster.address(3), cluster.address(2), cluster.address(1)})});
    caller.send(0, "found you");
    REQUIRE(run_until([&] { return mentions(caller.wire->report(0), "dialed 10.77.0.2:"); }, caller, callee, wrong));
    CHECK(run_until([&] { return callee.frames[0] == std::vector<std::string>{"found you"}; }, callee));
  }
  SECTION("and without a good one, the error lists what was tried") {
    caller.wire->connect(0, {callee.self, offering(callee, {cluster.address(3), cluster.address(2), "10.78.0.1"})});
    caller.watch(0);
    REQUIRE(run_until([&] { return !caller.losses.empty(); }, caller, wrong));
    CHECK_THAT(caller.losses[0], Catch::Matchers::Matches(R"(.*10\.77\.0\.4:\d+: no answer; 10\.77\.0\.3:\d+: another )"
                                                          R"(rank or job .*; 10\.78\.0\.1:\d+: .*SENNIT_INTERFACE.*)"));
  }
  CHECK(wrong.frames.empty());
}

TEST_CASE("a computing rank that is reached at two addresses gets each frame once, on the first") {
  const hosts cluster(2, {.networks = 2});
  // A new link may drop its first packets, and the second address would then rightly win.
  for (const char* network : {"net0", "net1"}) {
    station one({&cluster, 0}, {.tcp = {.interfaces = network}});
    station other({&cluster, 1}, {.tcp = {.interfaces = network}});
    introduce(one, other);
    shake_hands(one, other);
  }
  station caller({&cluster, 0});
  station callee({&cluster, 1}, {.tcp = {.interfaces = "net1, net0"}});
  introduce(caller, callee);
  caller.send(0, "one");
  REQUIRE(run_until([&] { return caller.wire->flushed(); }, caller));
  caller.send(0, "two");
  REQUIRE(run_until([&] { return mentions(caller.wire->report(0), "dialed "); }, caller, callee));
  INFO(caller.wire->report(0));
  CHECK(mentions(caller.wire->report(0), "dialed 10.77.1.2:"));
  run_for(20ms, caller, callee);
  CHECK(callee.frames[0] == std::vector<std::string>{"one", "two"});
  CHECK((caller.losses.empty() && callee.losses.empty()));
}

TEST_CASE("a rank that cannot be called is reached over the connection that it makes") {
  const hosts cluster(3);
  station open({&cluster, 0});
  station hidden({&cluster, 1});
  cluster.cut(2);
  open.wire->connect(0, {hidden.self, offering(hidden, {cluster.address(2)})});
  hidden.learn(0, open);
  CHECK(open.offer(0, "hello") == post::again);
  shake_hands(hidden, open);
}

TEST_CASE("a silent host is lost by the deadline whatever was under way, and a computing peer never is") {
  const hosts cluster(3);
  enum state : int { untouched, unwelcomed, idle, sending, full, states };
  station self({&cluster, 0}, impatient);
  // Peer `s` is in state s on the host that goes silent, and peer `states + s` on one that only computes.
  std::deque<station> peers;
  for (int peer = 0; peer < 2 * states; ++peer) {
    station& other = peers.emplace_back(place{&cluster, peer < states ? 1 : 2}, impatient);
    self.learn(peer, other);
    other.learn(0, self);
    if (peer % states >= unwelcomed) self.send(peer, "hello");
    if (peer % states >= idle) run_for(5ms, other, self);
    if (peer % states == full) self.fill(peer, std::string(16'000, 'x'));
  }
  cluster.cut(1);
  for (const int first : {0, int{states}}) {
    self.watch(first + untouched);
    self.send(first + sending, "into the void");
  }
  // Without TCP_RTO_MAX_MS the kernel probes a closed window ever more slowly, so that case takes longer.
  const auto all_but_full = [&] { return self.losses.size() - self.losses.count(full) == states - 1; };
  REQUIRE(happens_within(5s, [&] { self.step(); }, all_but_full));
  REQUIRE(happens_within(30s, [&] { self.step(); }, [&] { return self.losses.contains(full); }));
  run_for(1s, self);
  CHECK(self.losses.size() == states);
  for (const int peer : {idle, sending, full}) CHECK(mentions(self.losses[peer], "has not answered for 2 s"));
  for (int peer = states; peer < 2 * states; ++peer) {
    station& other = peers[static_cast<std::size_t>(peer)];
    other.send(0, "done computing");
    CHECK(run_until([&] { return !self.frames[peer].empty(); }, self, other));
  }
}

TEST_CASE("a link that is restored before the deadline loses nothing") {
  const hosts cluster(2);
  station one({&cluster, 0});
  station other({&cluster, 1});
  introduce(one, other);
  shake_hands(one, other);
  cluster.cut(1);
  other.send(0, "the other way");
  const std::size_t accepted = one.fill(0, std::string(5000, 'x'));
  run_for(300ms, one, other);
  CHECK(other.frames.empty());
  cluster.restore(1);
  CHECK(run_until([&] { return other.frames[0].size() == accepted && one.frames[0].size() == 1; }, one, other));
  CHECK((one.losses.empty() && other.losses.empty()));
}

}  // namespace sennit::test
