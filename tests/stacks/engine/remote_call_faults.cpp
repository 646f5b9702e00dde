// Remote calls under timeouts, floods and deaths.
#include "procedures.hpp"

#include <algorithm>
#include <optional>
#include <random>

namespace sennit::test {
namespace {

using namespace std::chrono_literals;

TEST_CASE("a caller that timed out leaves no long reply on offer, though it makes no more progress") {
  static constexpr procedure<std::string()> slow{"slow"};
  simulate({}, [](any_communicator& comm, testing::network& net) {
    test_service own(comm);
    const auto value = std::make_shared<const std::string>(letters(100'000));
    own.calls.define(slow, [&] { return net.compute(20ms), value; });
    if (comm.rank() == 0) {
      const auto start = net.now();
      EXPECT_ERROR(errc::timed_out, "\"slow\" to rank 1", own.calls.call(slow, {.to = 1, .timeout = 10ms}));
      EXPECT(net.now() - start >= 10ms && net.now() - start < 15ms);
      progress_for(comm, net, 2ms);
      net.compute(100ms);
      EXPECT_EQ(own.calls.call(slow, {.to = 1}), *value);
    } else {
      own.calls.serve_for(50ms);
      EXPECT_EQ(value.use_count(), 1);
      expect_nothing_left(comm);
      own.calls.serve_for(150ms);
    }
    progress_for(comm, net, 1ms);
    expect_nothing_left(comm);
  });
}

TEST_CASE("a call that has timed out before its turn does not run") {
  simulate({}, [](any_communicator& comm, testing::network& net) {
    if (comm.rank() == 1) progress_for(comm, net, 20ms);
    test_service own(comm);
    if (comm.rank() == 1) {
      own.serve();
      EXPECT(own.additions == 0 && own.records.empty());
      return;
    }
    EXPECT_EQ(own.calls.call(add, {.to = 1, .timeout = 2ms}, 1, 2, std::nothrow).error, errc::timed_out);
    EXPECT_EQ(own.calls.notify(record, {.to = 1, .timeout = 2ms}, letters(20'000), std::nothrow).error,
              errc::timed_out);
    own.calls.call(stop, {.to = 1});
  });
}

TEST_CASE("a call that is cut short at any moment runs at most once, and leaves nothing at either end") {
  for (const options& numbers : {options{}, options{.unexpected_bytes = 0}}) {
    simulate({.numbers = numbers, .seeds = 4}, [](any_communicator& comm, testing::network& net) {
      test_service own(comm, {.max_open_calls = 2});
      std::mt19937 dice(static_cast<unsigned>(net.now().time_since_epoch().count()));
      std::vector<request> pending(6);
      std::vector<std::string> results(pending.size());
      const auto text_for = [](std::size_t turn) { return std::to_string(turn) + letters(turn % 3 * 6000); };
      for (std::size_t turn = 0; turn < 60 && comm.rank() == 0; ++turn) {
        const std::size_t at = turn % pending.size();
        const call_destination where{.to = 1, .timeout = std::chrono::microseconds(1 << dice() % 14)};
        pending[at] = {};
        pending[at] = turn % 2 == 0 ? own.calls.icall(record, where, text_for(turn))
                                    : own.calls.icall(repeat, where, into(results[at]), text_for(turn), 2);
        progress_for(comm, net, std::chrono::microseconds(1 << dice() % 8));
        if (dice() % 4 == 0) pending[at].cancel();
        if (dice() % 2 == 0) continue;
        const errc outcome = pending[at].wait(std::nothrow).error;
        EXPECT(outcome == errc::ok || outcome == errc::timed_out || outcome == errc::cancelled);
        EXPECT(outcome != errc::ok || turn % 2 == 0 || results[at] == text_for(turn) + text_for(turn));
      }
      pending.clear();
      comm.rank() == 0 ? own.calls.call(stop, {.to = 1}) : own.serve();
      std::optional<std::size_t> last;
      for (const std::string& each : own.records) {
        EXPECT(std::stoul(each) > last && each == text_for(std::stoul(each)));
        last = std::stoul(each);
      }
      progress_for(comm, net, 20ms);
      expect_nothing_left(comm);
    });
  }
}

TEST_CASE("a flood waits at its sender, and holds up neither other callers nor its own messages") {
  const options small{.unexpected_bytes = 8000, .unmatched_offers = 16};
  simulate({.ranks = 3, .numbers = small, .seeds = 1}, [](any_communicator& comm, testing::network& net) {
    constexpr int flood = 500;
    test_service own(comm, {.max_open_calls = 4});
    int word = 0;
    if (comm.rank() == 1) {
      std::vector<request> pending;
      pending.reserve(flood);
      for (int turn = 0; turn < flood; ++turn) pending.push_back(own.calls.icall(later, {.to = 0}, turn));
      progress_for(comm, net, 10ms);
      comm.send(word, {.to = 0});
      wait_all(pending);
    } else if (comm.rank() == 2) {
      net.compute(5ms);
      EXPECT_EQ(own.calls.call(add, {.to = 0, .timeout = 3ms}, 1, 2), 3);
    } else {
      comm.recv(word, {.from = 1});
      EXPECT_EQ(own.owed.size(), 4);
      EXPECT(detail::communicator_access::ranks(comm).home->unexpected.size() < 50);
      for (std::size_t sent = 0; sent < flood; own.owed[sent++].send(0))
        own.calls.serve_until([&] { return own.owed.size() > sent; });
    }
    barrier(comm);
  });
}

TEST_CASE("callers take turns at a server that is behind, and its waits still end on time") {
  static constexpr procedure<void(int)> toil{"toil"};
  simulate({.ranks = 4, .seeds = 2}, [](any_communicator& comm, testing::network& net) {
    constexpr int flood = 200;
    test_service own(comm);
    std::array<int, 3> done{};
    own.calls.define(toil, [&](int turn) {
      EXPECT_EQ(turn, done.at(static_cast<std::size_t>(own.calls.caller()))++);
      net.compute(1ms);
    });
    if (comm.rank() == 0) {
      net.compute(5ms);
      const auto start = net.now();
      own.calls.serve_for(10ms);
      EXPECT(net.now() - start < 30ms);
      own.calls.serve_until([&] { return done[1] == flood && done[2] == flood; });
    } else if (comm.rank() == 3) {
      net.compute(4ms);
      for (int turn = 0; turn < 5; ++turn) own.calls.call(add, {.to = 0, .timeout = 20ms}, 1, 2);
    } else {
      for (int turn = 0; turn < flood; ++turn) own.calls.notify(toil, {.to = 0}, turn);
    }
    barrier(comm);
  });
}

TEST_CASE("a caller that stops with its arguments half sent or its replies unread delays no other, and is forgotten") {
  simulate({.ranks = 3}, [](any_communicator& comm, testing::network& net) {
    test_service own(comm, {.max_unsent_bytes = 50'000});
    if (comm.rank() == 1) {
      std::vector<request> pending;
      pending.push_back(own.calls.icall(later, {.to = 0}, 0));
      for (int turn = 0; turn < 10; ++turn) pending.push_back(own.calls.icall(repeat, {.to = 0}, "ab", 20'000));
      pending.push_back(own.calls.icall(record, {.to = 0}, letters(200'000)));
      net.compute(1s);
    } else if (comm.rank() == 2) {
      net.compute(5ms);
      EXPECT_EQ(own.calls.call(repeat, {.to = 0, .timeout = 20ms}, letters(9000), 2).size(), 18'000);
      own.calls.call(stop, {.to = 0});
    } else {
      own.serve();
      net.kill(1);
      own.calls.serve_for(2s);
      EXPECT(std::ranges::none_of(own.owed, &reply<int>::awaited));
      own.owed.clear();
      expect_nothing_left(comm);
    }
  });
}

TEST_CASE("what a rank sent before it closed still counts, and calls that it has not answered fail") {
  simulate({.ranks = 3}, [](any_communicator& comm, testing::network& net) {
    std::optional<test_service> own(comm);
    if (comm.rank() == 1) return static_cast<void>(own->calls.notify(stop, {.to = 2}));
    if (comm.rank() == 2) {
      net.compute(5ms);
      own->calls.serve_until([&] { return own->stops == 1 && own->additions == 1; });
      return;
    }
    std::string text;
    request long_one = own->calls.icall(repeat, {.to = 2}, into(text), "ab", 20'000);
    request short_one = own->calls.icall(add, {.to = 2}, 1, 2);
    progress_for(comm, net, 1ms);
    net.compute(20ms);
    short_one.wait();
    long_one.wait();
    EXPECT_EQ(text.size(), 40'000);
    EXPECT_ERROR(errc::peer_lost, "rank 2", own->calls.call(add, {.to = 2}, 1, 2));
    EXPECT_ERROR(errc::peer_lost, "rank 1", own->calls.call(record, {.to = 1}, text));
    request dropped = own->calls.icall(later, {.to = 0}, 0);
    own.reset();
    EXPECT_EQ(dropped.wait(std::nothrow).error, errc::cancelled);
  });
}

TEST_CASE("revoking a communicator ends its calls at both ends") {
  simulate({}, [](any_communicator& comm, testing::network& net) {
    test_service own(comm);
    if (comm.rank() == 0) {
      EXPECT_ERROR(errc::revoked, "rank 1 revoked", own.calls.call(later, {.to = 1}, 0));
      EXPECT_EQ(own.calls.notify(stop, {.to = 1}, std::nothrow).error, errc::revoked);
    } else {
      own.calls.serve_until([&] { return !own.owed.empty(); });
      comm.revoke();
      EXPECT(!own.owed[0].awaited());
    }
    progress_for(comm, net, 2ms);
    expect_nothing_left(comm);
  });
}

TEST_CASE("the table of pending calls finds each by its number, and gives them up in the order of their deadlines") {
  detail::call_table table((std::uint64_t{1} << detail::call_number_bits) - 100);
  std::vector<detail::call_entry> calls(300);
  std::mt19937 dice(1);
  for (int step = 0; step < 5000; ++step) {
    detail::call_entry& one = calls[dice() % calls.size()];
    if (one.id == 0) {
      one.id = table.next_id();
      table.insert(one);
    }
    REQUIRE(table.find(detail::call_number(detail::with_tag(0, call_tag(one.id, detail::call_part::call)))) == &one);
    table.set_deadline(one, detail::instant(std::chrono::seconds(dice() % 1000)));
    REQUIRE(table.earliest()->deadline == std::ranges::min(calls, {}, &detail::call_entry::deadline).deadline);
    if (dice() % 3 != 0) continue;
    table.erase(one);
    one = {};
  }
}

}  // namespace
}  // namespace sennit::test
