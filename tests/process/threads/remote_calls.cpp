// Remote calls on an Asio loop, and among threads.
#include <sennit/rpc.hpp>

#include "loop.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace sennit::test {
namespace {

using namespace std::chrono_literals;

constexpr procedure<std::vector<int>(std::vector<int>, int)> delayed_echo{"delayed echo"};

asio::awaitable<void> call_in_each_way(rpc& calls) {
  const call_destination server{.to = 1};
  const call_destination hasty{.to = 1, .timeout = 5ms};
  const std::vector<int> many = counting(many_ints, 1);
  const std::vector<int> echoed = co_await calls.async_call(delayed_echo, server, many, 1, asio::use_awaitable);
  EXPECT(echoed == many);
  std::vector<int> room(3);
  const status stored =
      co_await calls.async_call(delayed_echo, server, into(std::span(room)), counting(2, 7), 0, asio::use_awaitable);
  EXPECT(stored.bytes == 2 * sizeof(int) && room[1] == 8);
  for (const int delay : {-1, 3'600'000}) {
    std::exception_ptr failure;
    try {
      co_await calls.async_call(delayed_echo, delay < 0 ? server : hasty, room, delay, explained(asio::use_awaitable));
    } catch (const error&) {
      failure = std::current_exception();
    }
    EXPECT(failure != nullptr);
    EXPECT_ERROR(delay < 0 ? errc::remote_error : errc::timed_out, delay < 0 ? "no such delay" : "\"delayed echo\"",
                 std::rethrow_exception(failure));
  }
}

TEST_CASE("coroutines call and serve, and one that waits holds up no other") {
  in_a_loop(2, {}, [](asio::io_context& io, async_communicator& async, any_communicator& comm) {
    int word = 0;
    const auto echo = [&io](const std::vector<int>& numbers, int delay) -> asio::awaitable<std::vector<int>> {
      asio::steady_timer timer(io, std::chrono::milliseconds(delay));
      co_await timer.async_wait(asio::use_awaitable);
      if (delay < 0) throw std::range_error("no such delay");
      co_return numbers;
    };
    if (comm.rank() == 1) {
      rpc calls{async};
      calls.define(delayed_echo, echo);
      barrier(comm);  // a progress thread would refuse a call that came before its definition
      async.async_recv(word, [&](boost::system::error_code, status) { io.stop(); });
      io.run();
      return;
    }
    rpc calls{comm};
    EXPECT_ERROR(errc::invalid_state, "async_communicator", calls.define(delayed_echo, echo));
    barrier(comm);
    asio::cancellation_signal signal;
    boost::system::error_code waiting;
    const auto note = [&](boost::system::error_code code, const std::vector<int>&) { waiting = code; };
    EXPECT_ERROR(errc::invalid_state, "no executor",
                 calls.async_call(delayed_echo, {.to = 1}, counting(1, 0), 0, note));
    calls.async_call(delayed_echo, {.to = 1}, counting(1, 0), 3'600'000,
                     asio::bind_cancellation_slot(signal.slot(), asio::bind_executor(io, note)));
    asio::co_spawn(io, call_in_each_way(calls), [&](const std::exception_ptr& failure) {
      rethrow(failure);
      signal.emit(asio::cancellation_type::total);
    });
    io.run();
    EXPECT(waiting == asio::error::operation_aborted);
    comm.send(word, {.to = 1});
  });
}

TEST_CASE("threads share one rpc, and may reply from outside the handler") {
  on_stacks(locked_stacks(), 2, {}, [](any_communicator& comm) {
    rpc calls{comm};
    std::vector<std::future<void>> workers;
    calls.define(delayed_echo, [&](reply<std::vector<int>> answer, std::vector<int> numbers, int elsewhere) {
      if (elsewhere == 0) return answer.send(std::move(numbers));
      workers.push_back(
          std::async(std::launch::async, [own = std::move(answer), numbers]() mutable { own.send(numbers); }));
    });
    in_threads(3, [&](int thread) {
      for (int turn = 0; turn < 20; ++turn) {
        const std::vector<int> sent = counting(turn % 5 == 0 ? 5000 : 2, 100 * thread + turn);
        EXPECT(calls.call(delayed_echo, {.to = 1 - comm.rank()}, sent, turn % 2) == sent);
      }
    });
    barrier(comm);
  });
}

}  // namespace
}  // namespace sennit::test
