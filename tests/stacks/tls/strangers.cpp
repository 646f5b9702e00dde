// Strangers on a tls station's own loopback listener, a crowd of true callers, and a record that is not the peer's.
#include "stacks.hpp"
#include "support/resets.hpp"

#include <malloc.h>

#include <deque>
#include <fstream>

namespace sennit::test {
namespace {

// The start of a handshake record of 16,000 bytes.
const std::string half_a_hello = std::string("\x16\3\1\x3e\x80\1\0\x3e\x7c", 9) + std::string(8000, 'x');

TEST_CASE("junk on a tls listener costs only its own connection") {
  tls_station self;
  tls_station peer;
  introduce(self, peer);
  const auto plain_greeting = detail::greeting::to({self.self.id, self.self.secret}, peer.self.id);
  for (const std::string& words :
       {std::string(5000, '\xff'), std::string("GET / HTTP/1.1\r\n\r\n"), half_a_hello + std::string(8000, 'x'),
        std::string("\x16\3\1\0\4\1\xff\xff\xff", 9), std::string(detail::bytes_of_message(plain_greeting))}) {
    const detail::descriptor stranger = call_on(self, words);
    CHECK(run_until([&] { return hung_up(stranger); }, self));
  }
  CHECK(ERR_peek_error() == 0);
  shake_hands(peer, self);
  CHECK(self.losses.empty());
}

TEST_CASE("unfinished handshakes hold bounded memory for a bounded time, and keep no rank out") {
  constexpr std::size_t places = detail::listener::max_strangers + 4;
  const bool expire = GENERATE(false, true);
  tls_station self({}, {.connect_timeout = expire ? 50ms : 1h, .max_added_peers = 4});
  tls_station peer;
  introduce(self, peer);
  const auto heap_bytes = [] { return ::mallinfo2().uordblks + ::mallinfo2().hblkhd; };
  const int descriptors = open_descriptors();
  const std::size_t heap = heap_bytes();
  std::vector<detail::descriptor> strangers(200);
  for (std::size_t nth = 0; nth < strangers.size(); ++nth)
    strangers[nth] = call_on(self, nth % 2 == 0 ? "" : half_a_hello);
  const std::size_t kept = expire ? 0 : places;
  const auto dropped = [&] { return static_cast<std::size_t>(std::ranges::count_if(strangers, hung_up)); };
  REQUIRE(run_until([&] { return dropped() == strangers.size() - kept; }, self));
  CHECK(static_cast<std::size_t>(open_descriptors() - descriptors) == strangers.size() + kept);
  CHECK(heap_bytes() < heap + (kept + 1) * 400 * detail::kib);
  CHECK_FALSE(readable(self.wire->wait_fd()));
  if (!expire) shake_hands(peer, self);
}

TEST_CASE("callers that all shake hands at once do not displace each other") {
  tls_station hub;
  std::deque<tls_station> callers(40);
  for (int peer = 0; tls_station & caller : callers) {
    hub.learn(peer++, caller);
    caller.learn(0, hub);
    caller.watch(0);
  }
  const auto all_connected = [&] {
    for (tls_station& caller : callers) caller.step();
    return std::ranges::all_of(callers, [](tls_station& caller) { return mentions(caller.wire->report(0), "dialed"); });
  };
  CHECK(run_until(all_connected, hub));
}

TEST_CASE("a caller that computes past the handshake's deadline, time and again, is not lost") {
  const options hasty{.connect_timeout = 20ms};
  tls_station caller({}, hasty);
  tls_station callee({}, hasty);
  introduce(caller, callee);
  caller.watch(0);
  for (int turn = 0; turn < 10; ++turn) {
    run_for(30ms, callee);
    caller.wire->poll(caller);
  }
  CHECK(caller.losses.empty());
}

TEST_CASE("a caller that calls again with more early bytes than its socket takes is welcomed") {
  const hosts cluster(2);
  tls_station caller({&cluster, 0});
  tls_station callee({&cluster, 1});
  introduce(caller, callee);
  caller.watch(0);
  run_for(5ms, caller);
  run_for(5ms, callee);
  std::string frame(120'000, 'x');
  REQUIRE(run_until([&] { return caller.offer_in_place(0, frame) != post::again; }, caller));
  run_for(20ms, caller);
  {
    const hosts::visit there(cluster, 0);
    std::ofstream("/proc/sys/net/ipv4/tcp_wmem") << "8192 8192 8192";  // the test host's own
  }
  reset_connections();
  REQUIRE(run_until([&] { return callee.frames[0] == std::vector{frame} || !caller.losses.empty(); }, caller, callee));
  run_for(5ms, caller);
  CHECK(caller.losses.empty());
}

TEST_CASE("a record that the peer did not make ends the connection, and is never delivered") {
  const hosts cluster(2);
  tls_station one({&cluster, 0});
  tls_station other({&cluster, 1});
  introduce(one, other);
  shake_hands(one, other);
  const std::string forged = std::string("\x17\3\3\0\x40", 5) + std::string(64, 'x');
  for (const detail::descriptor& socket : connections_between_hosts())
    ::send(socket.get(), forged.data(), forged.size(), MSG_NOSIGNAL);
  REQUIRE(run_until([&] { return !one.losses.empty(); }, one));
  CHECK(mentions(one.losses[0], "TLS: a record from it was changed on the way"));
  CHECK(one.frames.empty());
}

}  // namespace
}  // namespace sennit::test
