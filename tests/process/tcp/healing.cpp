// Links that heal, one fault at a time: what is resent, what is kept, when a peer is given up, and rails.
#include <sennit/transport/resilient.hpp>
#include <sennit/transport/striped.hpp>

#include "station.hpp"
#include "support/resets.hpp"

#include <malloc.h>

namespace sennit::test {
namespace {

using resilient_station = basic_station<resilient<tcp>>;
using two_rails = basic_station<striped<rail<tcp, 3>, tcp>>;

// Two stations on hosts of their own, which have spoken.
template <class Station>
struct far_pair {
  explicit far_pair(const options& settings = {}, int networks = 1)
      : cluster(2, {.networks = networks}), one({&cluster, 0}, settings), other({&cluster, 1}, settings) {
    introduce(one, other);
    shake_hands(one, other);
  }

  bool until(const std::function<bool()>& reached) { return run_until(reached, one, other); }
  [[nodiscard]] bool intact() const { return one.losses.empty() && other.losses.empty(); }

  hosts cluster;
  Station one;
  Station other;
};

std::string numbered_text(std::size_t bytes) {
  std::string words;
  for (int number = 0; words.size() < bytes; ++number) detail::append(words, {number, " "});
  return words.substr(0, bytes);
}

}  // namespace

TEST_CASE("a long frame that a reset cuts short goes on where it stopped, from a copy if its send has completed") {
  far_pair<resilient_station> pair({.tcp = {.send_buffer_bytes = 100'000}});
  const std::string original = numbered_text(3'000'000);
  std::string frame = original;
  REQUIRE(pair.one.offer_in_place(0, frame) == post::pending);
  for (const std::size_t arrived : {1'000U, 1'000'000U, 2'000'000U}) {
    REQUIRE(pair.until([&] { return !pair.other.frames[0].empty() && pair.other.frames[0][0].size() > arrived; }));
    REQUIRE(reset_connections() > 0);
  }
  REQUIRE(pair.until([&] { return !pair.one.outcomes.empty(); }));
  std::ranges::fill(frame, '?');
  reset_connections();
  REQUIRE(pair.until([&] { return pair.one.offer(0, "next") == post::done; }));
  REQUIRE(pair.until([&] { return pair.other.frames[0].size() == 2; }));
  CHECK((pair.other.frames[0] == std::vector<std::string>{original, "next"}));
  CHECK((pair.one.outcomes == std::vector{true} && pair.intact()));
}

TEST_CASE("a send completes while its peer computes, and survives a reset that wipes the peer's socket") {
  far_pair<resilient_station> pair;
  std::string frame(40'000, 'a');
  REQUIRE(pair.one.offer_in_place(0, frame) == post::pending);
  REQUIRE(run_until([&] { return !pair.one.outcomes.empty(); }, pair.one));
  frame.assign(frame.size(), '?');
  reset_connections();
  CHECK_FALSE(happens_within(300ms, [&] { pair.one.step(); }, [&] { return pair.one.wire->flushed(); }));
  REQUIRE(pair.until([&] { return pair.one.wire->flushed(); }));
  CHECK((pair.other.frames[0] == std::vector{std::string(40'000, 'a')} && pair.intact()));
}

TEST_CASE("a rank can close while its peer computes") {
  far_pair<resilient_station> pair;
  pair.one.send(0, "last words");
  pair.one.close();
  REQUIRE(run_until([&] { return !pair.other.losses.empty(); }, pair.other));
  CHECK(pair.other.frames[0] == std::vector<std::string>{"last words"});
  CHECK(mentions(pair.other.losses[0], "closed its communicator or died"));
}

TEST_CASE("no more than resend_bytes is kept for a peer, and its acks make room") {
  far_pair<resilient_station> pair({.resilient = {.resend_bytes = 256 * detail::kib}});
  const auto [bytes, fit] = GENERATE(std::pair{1U, 256U}, std::pair{4000U, 64U});
  const std::string frame(bytes, 'x');
  CHECK(pair.one.fill(0, frame) == fit);
  std::size_t sent = fit;
  CHECK(pair.until([&] {
    while (sent < 2000 && pair.one.offer(0, frame) == post::done) ++sent;
    return pair.other.frames[0].size() == 2000;
  }));
  EXPECT_ERROR(errc::invalid_argument, "resend_bytes is 1000",
               resilient_station({}, {.resilient = {.resend_bytes = 1000}}));
}

TEST_CASE("short gathered frames take no more memory than they are charged, and are resent") {
  far_pair<resilient_station> pair({.resilient = {.resend_bytes = 256 * detail::kib}});
  const auto heap_bytes = [] { return ::mallinfo2().uordblks + ::mallinfo2().hblkhd; };
  const std::size_t before = heap_bytes();
  std::vector<std::string> sent;
  for (std::string frame = "0"; pair.one.offer_in_place(0, frame) != post::again; frame = std::to_string(sent.size())) {
    sent.push_back(frame);
    run_for(10us, pair.one);
  }
  CHECK(sent.size() == 192);  // the rest of the 256 KiB is too little for the longest frame
  CHECK(heap_bytes() < before + 2 * detail::mib);
  reset_connections();
  REQUIRE(pair.until([&] { return pair.one.wire->flushed(); }));
  CHECK(pair.other.frames[0] == sent);
}

TEST_CASE("an end that has seen nothing wrong gives way to a new connection") {
  far_pair<resilient_station> pair({.peer_timeout = 1h});
  pair.cluster.cut(1);
  pair.other.send(0, "into the void");
  reset_connection(connections_between_hosts().at(GENERATE(0U, 1U)));
  run_for(20ms, pair.one, pair.other);
  pair.cluster.restore(1);
  REQUIRE(pair.until([&] { return !pair.one.frames[0].empty(); }));
  CHECK((pair.one.frames[0] == std::vector<std::string>{"into the void"} && pair.intact()));
}

TEST_CASE("a peer that lies about frames is lost, and no other") {
  using kind = detail::resend_header::kind;
  detail::frame_serial later;
  later.advance();
  std::string lie(9, '\0');
  const auto [header, size, words] =
      GENERATE_COPY(Catch::Generators::table<detail::resend_header, std::size_t, std::string>({
          {{kind::frame, {}, later}, 9, "confirmed a frame that was never sent"},
          {{kind::frame, later, {}}, 9, "a frame out of turn"},
          {{kind::frame, {}, {}}, 7, "a frame with no header"},
      }));
  resilient_station self;
  resilient_station peer;
  station liar;
  introduce(self, peer);
  self.wire->connect(1, {liar.self, self.address.substr(0, 8) + liar.address});
  liar.wire->connect(0, {self.self, self.address.substr(8)});
  header.write(reinterpret_cast<std::byte*>(lie.data()));
  liar.send(0, lie.substr(0, size));
  REQUIRE(run_until([&] { return !self.losses.empty(); }, self, liar));
  CHECK((mentions(self.losses[1], words) && self.frames.empty()));
  shake_hands(peer, self);
}

// The waits for silence share one run.
TEST_CASE(
    "rails take their shares, carry on without one and take it back; a silent host is lost, a computing one not") {
  const options patient{.peer_timeout = 1h, .tcp = {.interfaces = "net0 | net1"}};
  const options impatient{.peer_timeout = 2s, .tcp = patient.tcp};
  far_pair<two_rails> rails(patient, 2);
  far_pair<resilient_station> computing(impatient, 2);
  reset_connections();
  far_pair<two_rails> silent_rails(impatient, 2);
  far_pair<resilient_station> silent(impatient, 2);
  const auto until = [&](const std::function<bool()>& reached) {
    return run_until(reached, rails.one, rails.other, computing.one, silent.one, silent_rails.one);
  };
  std::string frame(49'992, 'x');
  std::size_t sent = 0;
  const auto send_frames = [&](std::size_t count) {
    for (; count != 0; --count, ++sent)
      REQUIRE(until([&] { return rails.one.offer_in_place(0, frame) != post::again; }));
    REQUIRE(until([&] { return rails.other.frames[0].size() == sent; }));
  };
  const auto report = [&] { return rails.one.wire->report(0); };
  const auto all_up = [&] { return !mentions(report(), "down") && mentions(report(), " 0 frames unconfirmed"); };
  rails.one.watch(0);
  run_for(20ms, rails.one, rails.other);
  REQUIRE(until([&] { return rails.one.wire->flushed() && all_up(); }));
  send_frames(40);
  CHECK_THAT(report(), Catch::Matchers::Matches(R"(rail 0 \(tcp, weight 3, 1500000 bytes.* 10\.77\.0\.2:.*)"
                                                R"(rail 1 \(tcp, weight 1, 500000 bytes.* 10\.77\.1\.2:.*)"));

  rails.cluster.cut(1, 0);
  silent.cluster.cut(1, 0);
  silent.one.send(0, "into the void");
  for (const int network : {0, 1}) silent_rails.cluster.cut(1, network);
  silent_rails.one.watch(0);
  send_frames(40);
  rails.other.frames.clear();
  sent = 0;
  shake_hands(rails.other, rails.one);
  CHECK_THAT(report(), Catch::Matchers::Matches(R"(rail 0 [^;]*, down\).*)"));

  rails.cluster.restore(1, 0);
  REQUIRE(until([&] { return rails.one.wire->flushed() && all_up(); }));
  const auto first_rail = [&] { return report().substr(0, report().find(')')); };
  const std::string before = first_rail();
  send_frames(8);
  CHECK((first_rail() != before && rails.intact()));

  REQUIRE(until([&] { return !silent.one.losses.empty() && !silent_rails.one.losses.empty(); }));
  CHECK(mentions(silent.one.losses[0], "its host has not answered for 2 s"));
  CHECK(mentions(silent_rails.one.losses[0], "its host has not answered for 2 s"));
  shake_hands(computing.other, computing.one);
  CHECK(computing.intact());
}

TEST_CASE("a peer whose second rail has a malformed address is unknown on the first too") {
  two_rails server;
  two_rails client;
  detail::record_reader outer(client.address);
  const auto window = outer.number<std::uint32_t>();
  const std::string rails =
      detail::record_writer().string(detail::record_reader(outer.string()).string()).string("short").bytes();
  const std::string damaged = detail::record_writer().number(window).string(rails).bytes();
  EXPECT_ERROR(errc::mismatch, "malformed address", server.wire->connect(0, {client.self, damaged}));
  client.learn(0, server);
  static_cast<void>(client.offer(0, "unwelcome"));
  CHECK_FALSE(happens_within(100ms, [&] { client.step(), server.step(); }, [&] { return !server.frames.empty(); }));
}

}  // namespace sennit::test
