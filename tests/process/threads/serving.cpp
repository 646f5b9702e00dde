// What a server needs of async_communicator: deadlines, errors that explain, messages of any size, and accepting.
#include <sennit/membership.hpp>

#include "loop.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <array>
#include <string>

namespace sennit::test {
namespace {

using namespace std::chrono_literals;

// Remembers what an explained() operation was told.
struct account {
  errc code = errc::ok;
  std::string words = "not called";

  auto handler() {
    return [this](const std::exception_ptr& failure, status /*result*/) {
      words.clear();
      try {
        rethrow(failure);
      } catch (const error& thrown) {
        code = thrown.code(), words = thrown.what();
      }
    };
  }
  [[nodiscard]] bool is(errc expected, std::string_view part) const {
    return code == expected && words.find(part) != std::string::npos;
  }
};

TEST_CASE("operations time out in the order of their deadlines, and one that ends in time is left alone") {
  in_a_loop(1, {}, [](asio::io_context& io, async_communicator& async, any_communicator& comm) {
    std::vector<int> order;
    std::array<int, 4> values{};
    const auto note = [&](int which) {
      return [&order, which](error_code code, status /*result*/) {
        order.push_back(code == errc::timed_out ? which : -which);
      };
    };
    async.async_recv(values[0], {.tag = 3}, within(60ms, note(3)));
    async.async_probe({.tag = 2}, within(30ms, note(2)));
    async.async_recv(values[1], {.tag = 1}, within(1h, note(1)));
    comm.send(7, {.to = 0, .tag = 1});
    io.run();
    std::erase(order, -1);
    EXPECT(order == std::vector{2, 3} && values[1] == 7);
    comm.send(8, {.to = 0, .tag = 3});
    EXPECT(comm.iprobe({.tag = 3}).has_value());
  });
}

// With a cancel_timeout of an hour, a rank that waited for the stalled one would meet the test's deadline instead.
TEST_CASE("a long send to a peer that makes no calls ends at its deadline, and tells what it waited for") {
  const shared_counter steps;
  on_stacks(plain_stacks(), 2, {.cancel_timeout = 1h}, [&](any_communicator& comm) {
    const int before = steps.value();
    barrier(comm);
    if (comm.rank() == 0) {
      steps.wait_for(before + 1);
      asio::io_context io;
      async_communicator async{io, comm};
      const std::vector<int> data(8 * many_ints);
      account sent;
      async.async_send(data, {.to = 1, .tag = 5}, explained(within(5ms, sent.handler())));
      io.run();
      EXPECT(sent.is(errc::timed_out, "async_send: timed out") && sent.is(errc::timed_out, "rank 1"));
    }
    steps.add();
    steps.wait_for(before + 2);
    barrier(comm);
  });
}

asio::awaitable<void> await_killed(async_communicator& async) {
  const auto briefly = within(1h, explained(asio::use_awaitable));
  const selector which{.from = 1};
  int value = 0;
  account lost;
  try {
    co_await async.async_recv(value, which, briefly);
  } catch (const error& thrown) {
    lost = {thrown.code(), thrown.what()};
  }
  EXPECT(lost.is(errc::peer_lost, "async_recv") && lost.is(errc::peer_lost, "rank 1"));
}

TEST_CASE("under a deadline a killed peer is still reported as lost, by rank, and a bad argument by its cause") {
  const auto body = [](asio::io_context& io, async_communicator& async, any_communicator& comm) {
    if (comm.rank() == 1) die();
    std::array<account, 2> ends;
    const int value = 1;
    async.async_send(value, {.to = 9}, explained(ends[0].handler()));
    async.async_send(value, {.to = 0}, explained(ends[1].handler()));
    asio::co_spawn(io, await_killed(async), rethrow);
    io.run();
    EXPECT(ends[0].is(errc::invalid_argument, "no rank 9") && ends[1].words.empty());
  };
  in_a_loop(2, {}, body, {.killed = {1}});
}

TEST_CASE("a message of unknown size is received or claimed asynchronously") {
  in_a_loop(2, {}, [](asio::io_context& io, async_communicator& async, any_communicator& comm) {
    const std::vector<int> sent = counting(many_ints, 3);
    if (comm.rank() == 1) {
      for (const int tag : {0, 1}) comm.send(sent, {.to = 0, .tag = tag});
      return;
    }
    std::array<outcome, 3> ends;
    std::vector<int> got;
    claimed_message claimed;
    async.async_recv_sized(got, {.tag = 0}, 100, ends[0].handler());
    async.async_recv_sized(got, {.tag = 0}, sizeof(int) * many_ints, ends[1].handler());
    async.async_claim(claimed, {.tag = 1}, ends[2].handler());
    io.run();
    EXPECT(ends[0].is(errc::limit_exceeded) && !ends[1].code && got == sent && !ends[2].code);
    std::ranges::fill(got, 0);
    EXPECT(claimed.recv(got).source == 1 && got == sent);
  });
}

TEST_CASE("async_serve keeps a server accepting with no receive posted, until it is cancelled") {
  for (const named_stack& stack : plain_stacks()) {
    run_ranks(2, [&](job& ranks) {
      job own = job::alone();
      any_communicator comm = stack.open(own, {});
      membership peers{comm};
      const std::string address = ranks.all_gather(peers.address())[0];
      int value = 0;
      if (ranks.rank() == 1) {
        comm.recv(value, {.from = peers.add(address)});
        return EXPECT_EQ(value, 42);
      }
      asio::io_context io;
      async_communicator async{io, comm};
      outcome served;
      value = 42;
      peers.on_added([&](int rank) {
        async.async_send(value, {.to = rank}, [&](error_code /*code*/, status /*result*/) { async.cancel(); });
      });
      async.async_serve(served.handler());
      io.run();
      EXPECT(served.calls == 1 && served.code == asio::error::operation_aborted);
    });
  }
}

}  // namespace
}  // namespace sennit::test
