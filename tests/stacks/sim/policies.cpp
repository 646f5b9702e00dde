// What a user's protocol and observer are told, and what is said of their mistakes.
#include <sennit/testing.hpp>

#include "stacks.hpp"
#include "support/catch.hpp"
#include "support/expect.hpp"

#include <algorithm>
#include <vector>

namespace sennit::test {
namespace {

// Each protocol takes messages of one length. The receivers of the first three never finish.
template <std::size_t Bytes>
struct carrier {
  static constexpr std::string_view name = "carrier";
  static constexpr bool carries_payload = true;
  struct opening {};

  static bool accepts(const message_facts& message) { return message.bytes == Bytes; }
  static opening open(auto& /*port*/, transfer& /*send*/) { return {}; }
  static void advance(auto& port, transfer& end) {
    if (end.sending || Bytes == 4) port.finish(end, end.data.position() == Bytes ? errc::ok : errc::corrupted);
  }
};

template <std::size_t Bytes>
struct fetcher : carrier<Bytes> {
  static constexpr std::string_view name = "fetcher";
  static constexpr bool carries_payload = false;
  struct fetch {};
  using packets = type_list<fetch>;

  static bool on_packet(transfer& send, const fetch& /*packet*/) { return send.state<bool>() = true; }
  static void advance(auto& port, transfer& end) {
    bool& asked = end.state<bool>();
    if (!end.sending) {
      asked = asked || port.send(end, fetch{});
    } else if (asked && port.send_segments(end, Bytes) && Bytes == 2) {
      port.finish(end);
    }
  }
};

struct event_log {
  void record(const event& completed) noexcept { events.push_back(completed); }
  std::vector<event> events;
};

using policy_stack = communicator<
    route<testing::sim, first_of<carrier<1>, fetcher<2>, fetcher<3>, carrier<4>, eager, rendezvous<stream>>>,
    event_log>;

void pass_bytes(std::size_t bytes, std::uint64_t seed) {
  testing::network net({.seed = seed});
  net.run(2, [&](job& ranks) {
    policy_stack comm{ranks};
    std::vector<char> data(bytes);
    if (comm.rank() == 0) return static_cast<void>(comm.send(data, {.to = 1}));
    request posted = comm.irecv(data, {.from = 0});
    if (seed % 2 == 0) net.compute(std::chrono::milliseconds(1));
    // The mistake is caught even if the program looks away.
    const errc outcome = posted.wait(std::nothrow).error;
    EXPECT(bytes != 4 || outcome == errc::ok);
  });
}

TEST_CASE("a receiver that never calls finish is named, whether its sender leaves or waits") {
  for (const std::size_t bytes : {1U, 2U, 3U}) {
    INFO(bytes);
    EXPECT_ERROR(bytes == 3 ? errc::timed_out : errc::invalid_state, "port.finish()", pass_bytes(bytes, 1));
    EXPECT_ERROR(bytes == 3 ? errc::timed_out : errc::invalid_state, bytes == 1 ? "carrier" : "fetcher",
                 pass_bytes(bytes, 3));
  }
}

TEST_CASE("a carried payload leaves the cursor behind it, and is received even if its sender has just closed") {
  for (std::uint64_t seed = 0; seed < 20; ++seed) REQUIRE_NOTHROW(pass_bytes(4, seed));
}

void check_events(any_communicator& comm, std::vector<event>& events) {
  // Rank 0 stays in one communicator more, so the two ranks' ids for the next differ.
  const auto extra = comm.split(comm.rank() == 0 ? std::optional(0) : std::nullopt);
  if (extra) static_cast<void>(any_communicator(*extra).dup());
  any_communicator second = comm.dup();
  EXPECT(comm.id() == 0 && second.id() != 0);
  const auto expect_all = [&](int id, bool collective) {
    EXPECT(events.size() >= 2);
    for (const event& each : std::exchange(events, {}))
      EXPECT_EQ(std::pair(each.communicator, each.collective), std::pair(id, collective));
  };
  events.clear();
  for (any_communicator* each : {&comm, &second}) {
    for (const std::size_t count : {5U, 50'000U}) {
      std::vector<int> data(count);
      each->sendrecv_replace(data, {.to = 1 - comm.rank()});
      expect_all(each->id(), false);
      each->sendrecv_replace(data, {.to = 1 - comm.rank(), .mode = send_mode::buffered});
      while (events.size() < 2) each->progress();
      expect_all(each->id(), false);
      allreduce(*each, data, std::plus<>{});
      expect_all(each->id(), true);
    }
  }
}

TEST_CASE("an event tells its communicator, and whether it is part of a collective") {
  testing::network net;
  REQUIRE_NOTHROW(net.run(2, [](job& ranks) {
    policy_stack comm{ranks};
    check_events(comm, comm.observer().events);
  }));
}

}  // namespace
}  // namespace sennit::test
