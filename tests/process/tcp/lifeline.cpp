// The liveness of transports that have no connection of their own.
#include <sennit/os/lifeline.hpp>

#include "station.hpp"
#include "support/ranks.hpp"

namespace sennit::test {
namespace {

struct watcher {
  explicit watcher(bool loopback_only = true) : line(std::in_place, options{.peer_timeout = 2s}, self, loopback_only) {}

  void watch(int peer, const watcher& other) {
    line->learn(peer, other.self, other.line->describe());
    line->watch(peer);
  }

  // Serves the lifeline only when its descriptor asks, as a sleeping rank would.
  void step() {
    if (!readable(line->fd())) return;
    line->service([&](int peer, std::string_view cause) { EXPECT(losses.emplace(peer, cause).second); });
  }

  identity self = fresh_identity();
  std::optional<detail::lifeline> line;
  std::map<int, std::string> losses;
};

}  // namespace

TEST_CASE("a lifeline reports a peer that closes, before the watch, before its welcome or after") {
  const int stage = GENERATE(0, 1, 2);
  watcher self;
  watcher peer;
  self.line->learn(5, peer.self, peer.line->describe());
  if (stage >= 1) self.line->watch(5);
  if (stage >= 2) run_for(10ms, self, peer);
  CHECK(self.losses.empty());
  peer.line.reset();
  self.line->watch(5);
  REQUIRE(run_until([&] { return !self.losses.empty(); }, self));
  CHECK(mentions(self.losses[5], "closed its communicator or died"));
  run_for(10ms, self);
  CHECK_FALSE(readable(self.line->fd()));
}

TEST_CASE("a forgotten peer is not reported, and gets its descriptor back") {
  watcher self;
  watcher peer;
  const int before = open_descriptors();
  self.watch(0, peer);
  run_for(10ms, self, peer);
  self.line->forget(0);
  CHECK(run_until([&] { return open_descriptors() == before; }, self, peer));
  peer.line.reset();
  run_for(10ms, self);
  CHECK(self.losses.empty());
}

TEST_CASE("a lifeline reports a killed process whose child still holds its sockets, and not a stopped one") {
  const shared_flag reported;
  run_ranks(2, {.killed = {1}}, [&](job& ranks) {
    watcher self;
    self.self.id = 1;
    self.line.emplace(options{}, self.self, true);
    if (ranks.rank() == 1 && ::fork() == 0) {
      happens_within(20s, [] {}, [&] { return reported.is_set(); });
      ::_exit(0);
    }
    const std::string address = ranks.all_gather(self.line->describe())[1];
    const pid_t process = std::stoi(ranks.all_gather(std::to_string(::getpid()))[1]);
    if (ranks.rank() == 1) ::pause();
    identity peer = self.self;
    peer.where.process = static_cast<std::uint32_t>(process);
    ::kill(process, SIGSTOP);
    self.line->learn(1, peer, address);
    self.line->watch(1);
    run_for(300ms, self);
    const bool early = !self.losses.empty();
    ::kill(process, SIGKILL);
    EXPECT(run_until([&] { return !self.losses.empty(); }, self));
    reported.set();
    EXPECT(!early);
    EXPECT_EQ(self.losses[1], std::string("its process has ended"));
  });
}

TEST_CASE("a lifeline reports a silent host, and not a peer that computes for longer than the deadline") {
  const hosts cluster(3);
  const auto start_on = [&](int host) {
    const hosts::visit there(cluster, host);
    return std::make_unique<watcher>(false);
  };
  const auto self = start_on(0);
  const auto welcoming = start_on(1);
  const auto unaware = start_on(1);
  const auto computing = start_on(2);
  const hosts::visit there(cluster, 0);
  self->watch(0, *welcoming);
  self->watch(1, *unaware);
  self->watch(2, *computing);
  run_for(50ms, *self, *welcoming);
  cluster.cut(1);
  REQUIRE(run_until([&] { return self->losses.size() >= 2; }, *self));
  run_for(500ms, *self);
  CHECK_FALSE(self->losses.contains(2));
  CHECK(mentions(self->losses[0], "has not answered for 2 s"));
}

}  // namespace sennit::test
