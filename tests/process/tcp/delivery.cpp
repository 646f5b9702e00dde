// What an accepted frame can rely on when one end computes, closes or sleeps.
#include "station.hpp"

namespace sennit::test {

TEST_CASE("a first frame needs no earlier call by its receiver and no later one by its sender") {
  station sender;
  station receiver;
  introduce(sender, receiver);
  std::string long_frame(64 * 1024, 'x');
  sender.send(0, "first");
  REQUIRE(sender.offer_in_place(0, long_frame) == post::done);
  if (GENERATE(false, true)) sender.close();
  const std::vector<std::string> sent{"first", std::string(64 * 1024, 'x')};
  CHECK(run_until([&] { return receiver.frames[0] == sent; }, receiver));
}

TEST_CASE("every frame that a full connection accepted arrives with no further call by its sender") {
  const std::size_t size = GENERATE(std::size_t{40}, std::size_t{3000}, detail::tcp_framing::whole_bytes);
  station sender({}, {.tcp = {.send_buffer_bytes = GENERATE(std::size_t{0}, std::size_t{100'000})}});
  station receiver;
  introduce(sender, receiver);
  shake_hands(sender, receiver);
  const std::size_t accepted = sender.fill(0, std::string(size, 'x'));
  CHECK(mentions(sender.wire->report(0), "waiting for the peer to read"));
  CHECK_FALSE(sender.wire->flushed());
  CHECK(run_until([&] { return receiver.frames[0].size() == accepted; }, receiver));
}

TEST_CASE("closing with unread input loses none of what was sent") {
  station closer;
  station other;
  introduce(closer, other);
  shake_hands(closer, other);
  const std::vector<std::string> sent(20, std::string(2000, 'x'));
  for (const std::string& frame : sent) closer.send(0, frame);
  REQUIRE(happens_within(10s, [] {}, [&] { return closer.wire->flushed(); }));
  other.send(0, "never read");
  closer.wire.reset();
  // Writing to the reset connection must not cut the reading short either.
  CHECK(happens_within(10s, [&] { other.wire->flush(); }, [&] { return other.offer(0, "too late") == post::failed; }));
  REQUIRE(run_until([&] { return !other.losses.empty(); }, other));
  CHECK((other.frames[0] == sent));
  CHECK(other.losses[0] == "it has closed its communicator or died");
}

TEST_CASE("a gather that is pending when its peer goes ends in failure, before the loss is reported") {
  station sender;
  station receiver;
  introduce(sender, receiver);
  shake_hands(sender, receiver);
  std::string frame(1 << 20, 'x');
  while (sender.offer_in_place(0, frame) == post::done) continue;
  receiver.wire.reset();
  REQUIRE(run_until([&] { return !sender.outcomes.empty() || !sender.losses.empty(); }, sender));
  CHECK(sender.outcomes == std::vector<bool>{false});
  CHECK(run_until([&] { return !sender.losses.empty(); }, sender));
}

TEST_CASE("a connection with nothing to do lets its rank sleep, even while the peer does not read") {
  station one;
  station other;
  introduce(one, other);
  one.send(0, "both");
  other.send(0, "at once");
  run_for(20ms, one, other);
  if (GENERATE(false, true)) one.fill(0, std::string(10'000, 'x'));
  run_for(20ms, one);
  CHECK(one.wire->arm() > 100ms);
  CHECK_FALSE(one.wire->poll(one));
  CHECK_FALSE(readable(one.wire->wait_fd()));
  other.send(0, "wake up");
  CHECK(happens_within(10s, [] {}, [&] { return readable(one.wire->wait_fd()); }));
}

TEST_CASE("a rank's close is seen although a child that it forked still holds its sockets") {
  station closer;
  station other;
  introduce(closer, other);
  if (GENERATE(false, true)) shake_hands(closer, other);
  const pid_t child = ::fork();
  if (child == 0) ::_exit(static_cast<int>(::sleep(30)));
  other.watch(0);
  closer.wire.reset();
  CHECK(run_until([&] { return !other.losses.empty(); }, other));
  ::kill(child, SIGKILL);
  ::waitpid(child, nullptr, 0);
}

}  // namespace sennit::test
