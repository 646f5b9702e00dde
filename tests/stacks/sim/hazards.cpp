// Faults that have struck other libraries, each as a small program on the simulated network.
#include <sennit/rma/window.hpp>

#include "stacks.hpp"
#include "support/expect.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <set>
#include <string>
#include <vector>

namespace {

using namespace sennit;
using namespace std::chrono_literals;
using octets = std::vector<unsigned char>;
using rank_program = std::function<void(any_communicator&, testing::network&)>;

struct scene {
  int ranks = 2;
  testing::conditions rules{};
  options settings{};
  std::uint64_t seeds = 5;
  std::function<void(testing::network&)> faults = [](testing::network&) {};
};

// On an ordered and an unordered transport, for each seed. Returns the traffic of each rank, summed.
std::vector<testing::traffic> stage(const scene& given, const rank_program& program) {
  std::vector<testing::traffic> all(static_cast<std::size_t>(given.ranks));
  for (std::uint64_t run = 0; run < 2 * given.seeds; ++run) {
    testing::conditions rules = given.rules;
    rules.seed = run;
    testing::network net(rules);
    given.faults(net);
    REQUIRE_NOTHROW(net.run(given.ranks, [&](job& ranks) {
      any_communicator comm = run % 2 == 0 ? any_communicator(test::ordered_stack(ranks, given.settings))
                                           : any_communicator(test::unordered_stack(ranks, given.settings));
      ranks.all_gather("");  // so that no first frame has to wait for its receiver to connect
      program(comm, net);
    }));
    for (std::size_t rank = 0; rank < all.size(); ++rank) {
      const testing::traffic own = net.traffic(static_cast<int>(rank));
      all[rank].gets += own.gets;
      all[rank].puts += own.puts;
      all[rank].refusals += own.refusals;
    }
  }
  return all;
}

octets numbered(std::size_t number, std::size_t size) {
  octets bytes(size);
  for (std::size_t at = 0; at < size; ++at) bytes[at] = static_cast<unsigned char>(number * 29 + at + at / 251);
  return bytes;
}

void expect_next(any_communicator& comm, selector which, const octets& expected) {
  octets bytes(expected.size());
  EXPECT_EQ(comm.recv(bytes, which).bytes, expected.size());
  EXPECT(bytes == expected);
}

void poll_for(any_communicator& comm, testing::network& net, std::chrono::nanoseconds time) {
  for (const auto end = net.now() + time; net.now() < end;) comm.progress();
}

// Under the default conditions, each takes one way of moving a message from rank 0 to rank 1.
struct way {
  std::string name;
  std::size_t size;
  scene setting;
};

std::vector<way> every_way() {
  scene no_rma;
  no_rma.rules.limits.rma_bytes = 0;
  no_rma.settings.window_segments = 1;
  scene no_key;
  no_key.faults = [](testing::network& net) { net.fail_registration(0, 1); };
  return {{"one frame", 100, {}},
          {"several frames", 1500, {.settings = {.segment_bytes = 400}}},
          {"get", 20'000, {}},
          {"put", 20'000, no_key},
          {"stream", 40'000, no_rma}};
}

void flood_is_held_back(std::uint64_t count) {
  const options small{.unexpected_bytes = 48'000, .unmatched_offers = 30};
  std::array<std::uint64_t, 4> sent{};
  stage({.ranks = 4, .settings = small, .seeds = 1}, [&](any_communicator& comm, testing::network& net) {
    std::uint64_t& number = sent[static_cast<std::size_t>(comm.rank())];
    for (number = 0; comm.rank() != 0 && number < count; ++number) comm.send(number, {.to = 0});
    if (comm.rank() != 0) return;
    poll_for(comm, net, 20ms);
    EXPECT((sent[1] + sent[2] + sent[3]) * sizeof(detail::held_message) <= small.unexpected_bytes);
    std::array<std::uint64_t, 4> next{};
    for (std::uint64_t value = 0, left = 3 * count; left != 0; --left) {
      const auto source = static_cast<std::size_t>(comm.recv(value).source);
      EXPECT_EQ(value, next[source]++);
    }
  });
}

}  // namespace

TEST_CASE("messages keep their order across the wrap of every counter") {
  const auto size_of = [](std::size_t number) { return std::size_t{number % 3 == 1 ? 9000U : 8U}; };
  for (const std::uint32_t below : {0U, 1U, 5U}) {
    const scene wrap{.rules = {.stragglers = 0.3}, .settings = {.counter_origin = UINT32_MAX - below}};
    stage(wrap, [&](any_communicator& comm, testing::network&) {
      std::vector<octets> messages;
      std::vector<request> sends(20);
      for (std::size_t number = 0; number < sends.size(); ++number) {
        sends[number] = comm.isend(messages.emplace_back(numbered(number, size_of(number))), {.to = 1 - comm.rank()});
      }
      for (const octets& expected : messages) expect_next(comm, {}, expected);
      wait_all(sends);
    });
  }
}

TEST_CASE("senders that flood a rank which posts nothing are held back, and lose nothing") { flood_is_held_back(2000); }
TEST_CASE("three floods of a million messages are held back", "[.long]") { flood_is_held_back(1'000'000); }

TEST_CASE("offers past their budget wait at the sender, and both dumps name the limit") {
  const scene tight{.settings = {.unexpected_bytes = 0, .unmatched_offers = 10}};
  stage(tight, [](any_communicator& comm, testing::network& net) {
    std::vector<int> values(200);
    std::iota(values.begin(), values.end(), 0);
    std::vector<request> sends;
    for (std::size_t at = 0; comm.rank() == 0 && at < values.size(); ++at) sends.push_back(comm.isend(values[at], {1}));
    poll_for(comm, net, 1ms);
    EXPECT(comm.dump().find("options::unmatched_offers") != std::string::npos);
    EXPECT(net.traffic(1).frames_received <= 11);
    poll_for(comm, net, 1ms);
    for (int value = 0, next = 0; comm.rank() == 1 && next < 200; ++next) EXPECT((comm.recv(value), value == next));
    wait_all(sends);
  });
}

TEST_CASE("a reply that found no room leaves on progress calls alone") {
  for (way each : every_way()) {
    INFO(each.name);
    each.setting.rules.link_frames = 4;
    const octets payload = numbered(1, each.size);
    stage(each.setting, [&](any_communicator& comm, testing::network& net) {
      if (comm.rank() == 0) {
        request send = comm.isend(payload, {.to = 1, .mode = send_mode::synchronous});
        net.compute(10ms);
        send.wait();
        return;
      }
      comm.probe();
      for (int filler = 0; filler < 4; ++filler) comm.send(filler, {.to = 0});
      octets bytes(each.size);
      request receive = comm.irecv(bytes);
      poll_for(comm, net, 1ms);
      EXPECT(net.traffic(1).refusals > 0 && net.traffic(1).frames_sent == 4);
      poll_for(comm, net, 20ms);
      EXPECT(bytes == payload && receive.test());
    });
  }
}

// The network itself objects to a region that is left exposed.
TEST_CASE("a long message arrives whichever registrations fail, on either side") {
  const octets payload = numbered(4, 30'000);
  std::set<std::pair<bool, bool>> movers;
  for (unsigned failing = 0; failing < 16; ++failing) {
    scene faulty{.seeds = 2};
    faulty.rules.limits.rma_bytes = 8000;
    faulty.faults = [&](testing::network& net) {
      for (unsigned bit = 0; bit < 4; ++bit) {
        if ((failing >> bit & 1) != 0) net.fail_registration(static_cast<int>(bit % 2), bit / 2 + 1);
      }
    };
    const auto traffic = stage(faulty, [&](any_communicator& comm, testing::network&) {
      comm.rank() == 0 ? void(comm.send(payload, {.to = 1})) : expect_next(comm, {}, payload);
    });
    movers.emplace(traffic[1].gets != 0, traffic[0].puts != 0);
  }
  CHECK(movers == std::set<std::pair<bool, bool>>{{true, false}, {false, true}, {false, false}});
}

TEST_CASE("a long message arrives although gets and puts fail half-way") {
  const octets payload = numbered(5, 30'000);
  scene faulty{.rules = {.rma_failures = 0.15}, .seeds = 20};
  faulty.rules.limits.rma_bytes = 4000;
  const auto traffic = stage(faulty, [&](any_communicator& comm, testing::network&) {
    comm.rank() == 0 ? void(comm.send(payload, {.to = 1})) : expect_next(comm, {}, payload);
  });
  CHECK(traffic[0].puts > 0);
}

TEST_CASE("a truncated receive keeps its guards and leaves the next message whole, by every protocol") {
  for (const way& each : every_way()) {
    for (const std::size_t room : {each.size - 1, each.size / 2, std::size_t{0}}) {
      INFO(each.name << " into " << room);
      const auto traffic = stage(each.setting, [&](any_communicator& comm, testing::network& net) {
        if (comm.rank() == 0) {
          comm.send(numbered(1, each.size), {.to = 1});
          comm.send(numbered(2, each.size), {.to = 1});
          return;
        }
        if (net.traffic(0).steps % 2 == 0) comm.probe();
        octets bytes(each.size + 8, 0xEE);
        const status result = comm.recv(std::span(bytes).first(room), {}, std::nothrow);
        octets expected = numbered(1, room);
        expected.resize(bytes.size(), 0xEE);
        EXPECT(result.error == errc::truncated && result.bytes == room && bytes == expected);
        expect_next(comm, {}, numbered(2, each.size));
      });
      CHECK((traffic[0].puts != 0) == (each.name == "put" && room != 0));
    }
  }
}

TEST_CASE("a receive that is cancelled at any step has either all of the message or none") {
  for (way each : every_way()) {
    INFO(each.name);
    each.setting.seeds = 1;
    const octets payload = numbered(6, each.size);
    std::set<errc> outcomes;
    for (int steps = 0; steps < 30; ++steps) {
      stage(each.setting, [&](any_communicator& comm, testing::network&) {
        if (comm.rank() == 0) return void(comm.send(payload, {.to = 1}));
        octets bytes(each.size, 0xEE);
        request receive = comm.irecv(bytes);
        for (int step = 0; step < steps; ++step) comm.progress();
        receive.cancel();
        const errc outcome = receive.wait(std::nothrow).error;
        outcomes.insert(outcome);
        if (outcome == errc::cancelled) expect_next(comm, {}, payload);
        EXPECT(bytes == (outcome == errc::ok ? payload : octets(each.size, 0xEE)));
      });
    }
    CHECK(outcomes == std::set{errc::ok, errc::cancelled});
  }
}

TEST_CASE("a multi-receive buffer is released once, after its slowest message") {
  scene slow{.ranks = 3};
  slow.rules.limits.rma_bytes = 0;
  const octets longest = numbered(7, 16'000);
  stage(slow, [&](any_communicator& comm, testing::network& net) {
    if (comm.rank() == 1) {
      request send = comm.isend(longest, {.to = 0});
      net.compute(10ms);
      send.wait();
    } else if (comm.rank() == 2) {
      net.compute(1ms);
      for (std::size_t number = 0; number < 5; ++number) comm.send(numbered(number, 64), {.to = 0});
    } else {
      octets buffer(longest.size() + 4 * 64);
      std::vector<octets> seen;
      request whole = comm.irecv_many(buffer, {}, [&](const status& result, mutable_bytes slice) {
        const auto* start = reinterpret_cast<const unsigned char*>(slice.data());
        if (result.error == errc::ok) seen.emplace_back(start, start + slice.size());
      });
      EXPECT_EQ(whole.wait().bytes, buffer.size());
      std::fill(buffer.begin(), buffer.end(), 0);
      expect_next(comm, {}, numbered(4, 64));
      poll_for(comm, net, 1ms);
      EXPECT(seen == std::vector{numbered(0, 64), numbered(1, 64), numbered(2, 64), numbered(3, 64), longest});
      EXPECT(buffer == octets(buffer.size()));
    }
  });
}

TEST_CASE("a message left in a closed communicator never matches in a later one") {
  stage({.rules = {.stragglers = 0.3}}, [](any_communicator& comm, testing::network& net) {
    for (int round = 0; round < 6; ++round) {
      any_communicator inner = comm.dup();
      int value = round;
      if (comm.rank() == 0) {
        inner.send(value, {.to = 1});
        if (round % 2 == 0) net.compute(1ms);
        inner.send(-1, {.to = 1});
      } else {
        inner.recv(value);
        EXPECT_EQ(value, round);
      }
    }
    poll_for(comm, net, 5ms);
    EXPECT(!comm.iprobe() && !comm.dup().iprobe());
  });
}

TEST_CASE("a message sent before its receiver has finished making the communicator is kept") {
  stage({.ranks = 4, .rules = {.stragglers = 0.4}, .seeds = 10}, [](any_communicator& comm, testing::network&) {
    any_communicator inner = comm.dup();
    for (int other = 0; other < 4; ++other) inner.send(comm.rank(), {.to = other});
    for (int other = 0, value = -1; other < 4; ++other) EXPECT((inner.recv(value, {.from = other}), value == other));
  });
}

TEST_CASE("a peer that is killed at any step fails what names it, and other pairs carry on") {
  for (const way& each : every_way()) {
    INFO(each.name);
    const octets payload = numbered(8, each.size);
    for (std::uint64_t step = 0; step < 30; ++step) {
      const int victim = static_cast<int>(step % 2);
      scene fatal = each.setting;
      fatal.ranks = 3;
      fatal.seeds = 1;
      fatal.faults = [&](testing::network& net) {
        each.setting.faults(net);
        net.kill(victim, {.at_step = 4 + step / 2});
      };
      stage(fatal, [&](any_communicator& comm, testing::network& net) {
        if (comm.rank() == 2) return expect_next(comm, {.from = 1 - victim}, payload);
        const auto start = net.now();
        const int other = 1 - comm.rank();
        octets bytes(each.size);
        errc outcome = errc::ok;
        while (outcome == errc::ok) {
          outcome =
              (other == 1 ? comm.send(payload, {.to = 1}, std::nothrow) : comm.recv(bytes, {0}, std::nothrow)).error;
          EXPECT(outcome != errc::ok || other == 1 || bytes == payload);
        }
        EXPECT(outcome == errc::peer_lost && net.now() - start < 1s);
        EXPECT_ERROR(errc::peer_lost, "is lost", comm.send(payload, {.to = other}));
        comm.send(payload, {.to = 2});
      });
    }
  }
}

TEST_CASE("a link that goes silent is an error by the deadline") {
  stage({.settings = {.peer_timeout = 3s}}, [](any_communicator& comm, testing::network& net) {
    net.silence(0, 1);
    const auto start = net.now();
    octets bytes(20'000);
    if (comm.rank() == 0) EXPECT_ERROR(errc::peer_lost, "silent", comm.send(bytes, {.to = 1}));
    if (comm.rank() == 1) EXPECT_ERROR(errc::peer_lost, "silent", comm.recv(bytes, {.from = 0}));
    EXPECT(net.now() - start >= 3s && net.now() - start < 3100ms);
  });
}

TEST_CASE("a peer that computes for longer than every deadline is not taken for dead") {
  const octets payload = numbered(9, 20'000);
  stage({.rules = {.link_frames = 1}, .settings = {.peer_timeout = 1s}},
        [&](any_communicator& comm, testing::network& net) {
          for (const int slow : {0, 1}) {
            if (comm.rank() == slow) net.compute(10min);
            comm.rank() == 0 ? void(comm.send(payload, {.to = 1})) : expect_next(comm, {.from = 0}, payload);
          }
        });
}

TEST_CASE("long messages cross under a window of one and the smallest budgets, and all credit returns") {
  scene tiny{.rules = {.link_frames = 1},
             .settings = {.unexpected_bytes = 0, .unmatched_offers = 1, .window_segments = 1}};
  tiny.rules.limits = {};
  stage(tiny, [](any_communicator& comm, testing::network& net) {
    std::vector<octets> in(12, octets(1000));
    std::vector<octets> out;
    std::vector<request> all;
    all.reserve(2 * in.size());
    for (std::size_t number = 0; number < in.size(); ++number) {
      all.push_back(comm.isend(out.emplace_back(numbered(number, 1000)), {.to = 1 - comm.rank()}));
    }
    for (octets& bytes : in) all.push_back(comm.irecv(bytes));
    wait_all(all);
    poll_for(comm, net, 1ms);
    EXPECT(in == out && comm.dump().find("and 1 of 1 offers") != std::string::npos);
    poll_for(comm, net, 1ms);
  });
}

TEST_CASE("a window of zero is refused") {
  testing::network().run(2, [](job& ranks) {
    EXPECT_ERROR(errc::invalid_argument, "window_segments", test::ordered_stack(ranks, {.window_segments = 0}));
  });
  SUCCEED();
}

TEST_CASE("a message of many pieces is exact although most of its packets are refused at first") {
  for (way each : every_way()) {
    INFO(each.name);
    each.setting.rules.refusals = 0.8;
    each.setting.rules.limits.gather_from = 0;
    const auto traffic = stage(each.setting, [&](any_communicator& comm, testing::network&) {
      octets bytes = comm.rank() == 0 ? numbered(3, each.size) : octets(each.size);
      std::vector<iovec> list;
      for (std::size_t at = 0; at < bytes.size(); at += list.back().iov_len) {
        list.push_back({&bytes[at], std::min(bytes.size() - at, comm.rank() == 0 ? 1 + at % 300 : 77)});
      }
      comm.rank() == 0 ? comm.send(pieces(list), {.to = 1}) : comm.recv(pieces(list));
      EXPECT(bytes == numbered(3, each.size));
    });
    CHECK(traffic[0].refusals > 0);
  }
}

TEST_CASE("a window that opens on only some ranks can still be closed") {
  stage({.ranks = 3}, [](any_communicator& comm, testing::network& net) {
    net.silence(0, 2);
    octets memory(8);
    int value = 0;
    if (comm.rank() == 1) {
      static_cast<void>(window(comm, memory));
      for (const int other : {0, 2}) comm.send(value, {.to = other});
    } else {
      EXPECT_ERROR(errc::peer_lost, "no key came", window(comm, memory));
      comm.recv(value, {.from = 1});
    }
  });
}

// Two offers are too few to report unasked.
TEST_CASE("a sender out of offers gets back those that were consumed, though nothing more is") {
  stage({.settings = {.unexpected_bytes = 0, .unmatched_offers = 8}}, [](any_communicator& comm, testing::network&) {
    int value = 0;
    std::vector<request> sends;
    for (int tag = 0; comm.rank() == 0 && tag < 9; ++tag) {
      sends.push_back(comm.isend(value, {.to = 1, .tag = tag}));
      if (tag < 2) sends.back().wait();
    }
    for (const int tag : {0, 1, 8, 2, 3, 4, 5, 6, 7}) {
      if (comm.rank() == 1) EXPECT_EQ(comm.recv(value, {.tag = tag}).tag, tag);
    }
    wait_all(sends);
  });
}

TEST_CASE("a blocking receive does not pass a message that a progress call took in") {
  stage({}, [](any_communicator& comm, testing::network& net) {
    int value = 0;
    for (int round = 0; round < 20; ++round) {
      if (comm.rank() == 0) comm.send(round, {.to = 1});
      comm.recv(value, {.from = 1 - comm.rank()});
      if (comm.rank() == 1) comm.send(round, {.to = 0});
    }
    for (const int next : {1, 2}) {
      if (comm.rank() == 0) comm.send(next, {.to = 1});
      comm.rank() == 1 && next == 1 ? poll_for(comm, net, 50us) : net.compute(100us);
    }
    for (const int next : {1, 2}) EXPECT(comm.rank() == 0 || (comm.recv(value, {.from = 0}), value == next));
  });
}

TEST_CASE("a receive destroyed in the middle of a message frees its buffer, and the next message is whole") {
  const scene slow{.rules = {.link_frames = 1}, .settings = {.segment_bytes = 100}};
  stage(slow, [](any_communicator& comm, testing::network& net) {
    octets bytes = numbered(1, 1000);
    if (comm.rank() == 0) {
      request send = comm.isend(bytes, {.to = 1});
      net.compute(5s);
      comm.send(numbered(2, 1000), {.to = 1});
      return;
    }
    comm.probe();
    static_cast<void>(comm.irecv(bytes));
    std::fill(bytes.begin(), bytes.end(), 0);
    expect_next(comm, {}, numbered(2, 1000));
    EXPECT(bytes == octets(1000));
  });
}

TEST_CASE("a suspend ends although its peer dies at any step, even with a message half moved") {
  for (std::uint64_t step = 4; step < 60; ++step) {
    scene fatal{.settings = {.window_segments = 1}, .seeds = 1};
    fatal.rules.limits = {};
    fatal.faults = [&](testing::network& net) { net.kill(0, {.at_step = step}); };
    stage(fatal, [](any_communicator& comm, testing::network& net) {
      octets bytes(1000);
      request own = comm.rank() == 0 ? comm.isend(bytes, {.to = 1, .mode = send_mode::synchronous}) : request();
      if (comm.rank() == 1) {
        own = comm.irecv(bytes, {.from = 0});
        // Its marker then leaves ahead of its answer to the offer.
        net.compute(1ms);
      }
      comm.suspend();
      EXPECT(comm.rank() == 0 || own.test());
    });
  }
}
