// async_communicator: tokens, associated objects, cancellation, sleeping and lifetimes.
#include "loop.hpp"

#include <boost/asio/bind_allocator.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>

#include <memory_resource>
#include <optional>

namespace sennit::test {
namespace {

using namespace std::chrono_literals;

asio::awaitable<void> bounce(async_communicator& async, int rank, int tag) {
  for (int round = 0; round < 30; ++round) {
    const std::vector<int> sent = counting(round % 30 == 29 ? many_ints : 2, round + tag);
    std::vector<int> got(sent.size());
    const destination there{.to = 1 - rank, .tag = tag};
    const selector which{.tag = tag};
    if (rank == 0) co_await async.async_send(sent, there, asio::use_awaitable);
    const status seen = co_await async.async_probe(which, asio::use_awaitable);
    const status taken = co_await async.async_recv(got, which, asio::use_awaitable);
    EXPECT(got == sent && seen.bytes == taken.bytes && taken.source == 1 - rank);
    if (rank == 1) co_await async.async_send(got, there, asio::use_awaitable);
  }
}

TEST_CASE("coroutines exchange messages on one thread or several, and run() returns when they have") {
  for (const int threads : {1, 3}) {
    const options settings{.spin_time = threads == 1 ? 0us : 500us};
    in_a_loop(2, settings, [&](asio::io_context& io, async_communicator& async, any_communicator& comm) {
      for (const int tag : {0, 1, 2}) asio::co_spawn(io, bounce(async, comm.rank(), tag), rethrow);
      in_threads(threads, [&](int /*index*/) { io.run(); });
    });
  }
}

TEST_CASE("no operation completes inside its call, and every failure goes to the handler") {
  in_a_loop(1, {}, [](asio::io_context& io, async_communicator& async, any_communicator& /*comm*/) {
    std::array<outcome, 4> ends;
    const std::int64_t wide = 1;
    char narrow = 0;
    asio::post(io, [&] {
      async.async_send(wide, {.to = 0}, ends[0].handler());
      async.async_recv(narrow, ends[1].handler());
      async.async_send(wide, {.to = 5}, ends[2].handler());
      async.async_probe({.tag = -9}, ends[3].handler());
      for (const outcome& each : ends) EXPECT_EQ(each.calls, 0);
    });
    io.run();
    EXPECT(ends[0].is(errc::ok) && !ends[0].code && ends[1].is(errc::truncated));
    EXPECT(ends[2].is(errc::invalid_argument) && ends[3].is(errc::invalid_argument));
    EXPECT_EQ(ends[1].code.message(), "truncated");
  });
}

TEST_CASE("deferred starts nothing until asked, use_future works across threads, and buffer sequences are data") {
  in_a_loop(1, {}, [](asio::io_context& io, async_communicator& async, any_communicator& comm) {
    const std::string head = "plaited ";
    const std::string tail = "cord";
    auto later = async.async_send(std::vector{asio::buffer(head), asio::buffer(tail)}, {.to = 0}, asio::deferred);
    EXPECT(!comm.iprobe());
    auto work = asio::make_work_guard(io);
    auto loop = std::async(std::launch::async, [&] { io.run(); });
    std::string got(12, ' ');
    std::future<status> receiving = async.async_recv(asio::buffer(got), {.from = 0}, asio::use_future);
    std::move(later)(asio::use_future).get();
    const std::size_t bytes = receiving.get().bytes;
    work.reset();
    loop.get();
    EXPECT_EQ(bytes, 12);
    EXPECT_EQ(got, "plaited cord");
  });
}

class counting_resource final : public std::pmr::memory_resource {
 public:
  [[nodiscard]] int taken() const noexcept { return taken_; }
  [[nodiscard]] int held() const noexcept { return held_; }

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    return ++taken_, ++held_, std::pmr::new_delete_resource()->allocate(bytes, alignment);
  }
  void do_deallocate(void* block, std::size_t bytes, std::size_t alignment) override {
    --held_, std::pmr::new_delete_resource()->deallocate(block, bytes, alignment);
  }
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  int taken_ = 0;
  int held_ = 0;
};

TEST_CASE("a handler runs on its own executor, after the memory from its allocator is given back") {
  in_a_loop(1, {}, [](asio::io_context& io, async_communicator& async, any_communicator& /*comm*/) {
    asio::io_context elsewhere;
    counting_resource memory;
    int held_in_handler = -1;
    const int value = 3;
    const auto handler = [&](error_code /*code*/, status /*result*/) { held_in_handler = memory.held(); };
    async.async_send(
        value, {.to = 0},
        asio::bind_executor(elsewhere, asio::bind_allocator(std::pmr::polymorphic_allocator<>(&memory), handler)));
    elsewhere.poll();
    EXPECT(memory.taken() == 1 && !elsewhere.stopped());
    io.run();
    EXPECT_EQ(held_in_handler, -1);
    elsewhere.run();
    EXPECT_EQ(held_in_handler, 0);
  });
}

TEST_CASE("a sleeping loop costs nothing, and wakes for a cancellation and for a direct call") {
  in_a_loop(1, {.spin_time = 0us}, [](asio::io_context& io, async_communicator& async, any_communicator& comm) {
    any_communicator twin = comm.dup();
    async_communicator second{io, twin};
    std::array<outcome, 3> ends;
    std::array<asio::cancellation_signal, 2> signals;
    std::array<int, 2> values{};
    async.async_recv(values[0], {.tag = 1}, asio::bind_cancellation_slot(signals[0].slot(), ends[0].handler()));
    async.async_probe({.tag = 2}, asio::bind_cancellation_slot(signals[1].slot(), ends[1].handler()));
    second.async_recv(values[1], ends[2].handler());
    asio::steady_timer timer(io, 200ms);
    timer.async_wait([&](error_code /*code*/) {
      for (asio::cancellation_signal& each : signals) each.emit(asio::cancellation_type::total);
      twin.send(8, {.to = 0});
    });
    EXPECT(io.run() < 100);
    EXPECT(ends[0].is(errc::cancelled) && ends[1].is(errc::cancelled) && ends[2].is(errc::ok));
    EXPECT(ends[0].code == asio::error::operation_aborted && values == std::array{0, 8});
    signals[0].emit(asio::cancellation_type::all);
  });
}

TEST_CASE("short direct sends wake a sleeping loop too, since they may have disarmed its transport") {
  in_a_loop(2, {.spin_time = 0us}, [](asio::io_context& io, async_communicator& async, any_communicator& comm) {
    constexpr int count = 200;  // enough for one of them to do the transport's slow work
    int value = 0;
    barrier(comm);
    if (comm.rank() == 1) {
      for (int left = count; left != 0; --left) comm.recv(value, {.from = 0});
      comm.send(7, {.to = 0});
    } else {
      outcome answer;
      async.async_recv(value, {.from = 1}, answer.handler());
      io.run_for(50ms);
      for (int left = count; left != 0; --left) comm.send(left, {.to = 1});
      EXPECT(io.poll() != 0);
      io.run();
      EXPECT(answer.is(errc::ok) && value == 7);
    }
    barrier(comm);
  });
}

TEST_CASE("an endless run of sends starves neither a timer nor a receive") {
  in_a_loop(2, {}, [](asio::io_context& io, async_communicator& async, any_communicator& comm) {
    const int other = 1 - comm.rank();
    std::array<int, 3> values{};
    outcome answer;
    std::function<void(error_code, status)> again = [&](error_code /*code*/, status /*result*/) {
      comm.irecv(values[0], {.from = comm.rank()}).detach();
      if (answer.calls == 0) async.async_send(values[1], {.to = comm.rank()}, again);
    };
    again({}, {});
    async.async_recv(values[2], {.from = other}, answer.handler());
    asio::steady_timer timer(io, 5ms);
    timer.async_wait([&](error_code /*code*/) { comm.send(1, {.to = other}); });
    io.run();
    EXPECT(answer.is(errc::ok));
  });
}

TEST_CASE("put, get and the wait for a signal are operations too") {
  in_a_loop(2, {.spin_time = 0us}, [](asio::io_context& io, async_communicator& async, any_communicator& comm) {
    auto words = comm.allocate<std::int64_t>(3);
    words[2] = 40 + comm.rank();
    std::optional<window> win(std::in_place, comm, words);
    const int other = 1 - comm.rank();
    std::array<outcome, 5> ends;
    std::int64_t fetched = 0;
    async.async_wait_signal(*win, {.at_least = 1}, ends[0].handler());
    async.async_put(*win, fetched, {.to = other, .byte_offset = 24}, ends[1].handler());
    async.async_get(*win, fetched, {.from = other, .byte_offset = 16}, ends[2].handler());
    asio::steady_timer timer(io, comm.rank() * 30ms);
    timer.async_wait([&](error_code /*code*/) {
      async.async_put_signal(*win, std::span(words).last(1), {.to = other, .byte_offset = 8}, {}, ends[3].handler());
    });
    io.run();
    async.async_wait_signal(*win, {.at_least = 2}, ends[4].handler());
    win.reset();
    io.restart();
    io.run();
    EXPECT(ends[0].is(errc::ok) && ends[1].is(errc::access_denied) && ends[2].is(errc::ok) && ends[3].is(errc::ok));
    EXPECT(ends[4].is(errc::cancelled) && fetched == 40 + other && words[1] == 40 + other);
  });
}

TEST_CASE("a peer's death ends the operations that wait for it") {
  const auto body = [](asio::io_context& io, async_communicator& async, any_communicator& comm) {
    if (comm.rank() == 1) die();
    std::array<outcome, 2> ends;
    int value = 0;
    async.async_recv(value, {.from = 1}, ends[0].handler());
    async.async_probe({.from = 1}, ends[1].handler());
    io.run();
    EXPECT(ends[0].is(errc::peer_lost) && ends[1].is(errc::peer_lost));
  };
  in_a_loop(2, {}, body, {.killed = {1}});
}

TEST_CASE("revoking ends every kind of operation, in the revoker's loop and in one that sleeps") {
  in_a_loop(2, {.spin_time = 0us}, [](asio::io_context& io, async_communicator& async, any_communicator& comm) {
    std::array<std::int64_t, 1> signal{};
    window win{comm, signal};
    const std::vector<int> unwanted(many_ints * 8);
    std::array<outcome, 5> ends;
    int value = 0;
    async.async_recv(value, {.tag = 1}, ends[0].handler());
    async.async_probe({.tag = 1}, ends[1].handler());
    async.async_send(unwanted, {.to = 1 - comm.rank(), .mode = send_mode::synchronous}, ends[2].handler());
    async.async_wait_signal(win, {}, ends[3].handler());
    asio::steady_timer timer(io, 10ms);
    comm.rank() == 0 ? async.async_barrier(ends[4].handler()) : timer.async_wait([&](error_code /*code*/) {
      comm.revoke();
      async.async_barrier(ends[4].handler());
    });
    io.run();
    for (const outcome& each : ends) EXPECT(each.is(errc::revoked));
  });
}

TEST_CASE("terminal cancellation ends a send to a peer that answers nothing") {
  for (const named_stack& stack : plain_stacks()) {
    const shared_flag ended;
    on_stacks({stack}, 2, {.cancel_timeout = 20ms}, [&](any_communicator& comm) {
      barrier(comm);
      if (comm.rank() == 1) return ended.wait();
      asio::io_context io;
      async_communicator async{io, comm};
      asio::cancellation_signal signal;
      outcome end;
      const int value = 1;
      async.async_send(value, {.to = 1, .mode = send_mode::synchronous},
                       asio::bind_cancellation_slot(signal.slot(), end.handler()));
      signal.emit(asio::cancellation_type::terminal);
      io.run();
      ended.set();
      EXPECT(end.is(errc::cancelled));
    });
  }
}

TEST_CASE("the loop, the communicator and the async_communicator may go in any order with operations in flight") {
  for (const named_stack& stack : loop_stacks()) {
    run_ranks(2, [&](job& ranks) {
      std::array order{0, 1, 2};
      do {
        std::optional<asio::io_context> io(std::in_place);
        std::optional<any_communicator> comm = stack.open(ranks, {.cancel_timeout = 20ms});
        std::optional<async_communicator> async(std::in_place, io->get_executor(), *comm);
        int calls = 0;
        auto buffers = std::make_shared<std::array<std::vector<int>, 3>>();
        buffers->fill(counting(many_ints, 0));
        const std::weak_ptr<void> alive = buffers;
        const auto owning = [&] { return [&calls, buffers](error_code /*code*/, status /*result*/) { ++calls; }; };
        async->async_send((*buffers)[0], {.to = 1 - ranks.rank()}, owning());
        async->async_recv((*buffers)[1], {.tag = 0}, owning());
        async->async_recv((*buffers)[2], {.tag = 1}, owning());
        async->async_probe({.tag = 2}, owning());
        buffers.reset();
        for (int step = 0; step < 3; ++step) io->poll_one();
        for (const int next : order) {
          next == 0 ? io.reset() : next == 1 ? comm.reset() : async.reset();
          if (io) EXPECT_EQ((io->run(), calls), 4);
          EXPECT(alive.expired());
        }
      } while (std::next_permutation(order.begin(), order.end()));
    });
  }
}

asio::awaitable<void> every_collective(async_communicator& async, int rank) {
  const auto token = asio::use_awaitable;
  using ints = std::vector<int>;
  const ints mine{rank + 1};
  const ints other{1 - rank};
  ints one(1);
  ints both(2);
  co_await async.async_barrier(token);
  co_await async.async_allgather(mine, both, token);
  EXPECT(both == ints({1, 2}));
  co_await async.async_reduce_scatter(both, one, std::plus<>{}, token);
  EXPECT_EQ(one[0], 2 * (rank + 1));
  co_await async.async_alltoall(both, both, token);
  EXPECT(both == ints(2, rank + 1));
  co_await async.async_gather(one, both, 1, token);
  co_await async.async_broadcast(both, 1, token);
  EXPECT(both == ints({2, 4}));
  co_await async.async_scan(mine, one, std::plus<>{}, token);
  EXPECT_EQ(one[0], 2 * rank + 1);
  co_await async.async_exscan(one, std::plus<>{}, token);
  co_await async.async_reduce(one, std::plus<>{}, 0, token);
  EXPECT_EQ(one[0], 2 - rank);
  co_await async.async_scatter(both, one, 0, token);
  EXPECT_EQ(one[0], 2 * (rank + 1));
  co_await async.async_neighbor_alltoall(mine, other, one, other, token);
  EXPECT_EQ(one[0], 2 - rank);
  received_parts<int> heard;
  co_await async.async_sparse_alltoall(mine, other, heard, token);
  EXPECT(heard.ranks == other && heard.data == one);
}

TEST_CASE("every collective is an Asio operation, and several overlap") {
  in_a_loop(2, {}, [](asio::io_context& io, async_communicator& async, any_communicator& comm) {
    std::vector<int> sums(many_ints, comm.rank() + 1);
    outcome summed;
    outcome refused;
    async.async_allreduce(sums, std::plus<>{}, summed.handler());
    async.async_broadcast(sums, 2, refused.handler());
    asio::co_spawn(io, every_collective(async, comm.rank()), rethrow);
    io.run();
    EXPECT(summed.is(errc::ok) && refused.is(errc::invalid_argument) && sums == std::vector<int>(many_ints, 3));
  });
}

TEST_CASE("only terminal cancellation ends a collective, and then it fails on the other rank too") {
  in_a_loop(2, {}, [](asio::io_context& io, async_communicator& async, any_communicator& comm) {
    std::vector<int> sums(many_ints);
    int go = 0;
    if (comm.rank() == 1) {
      comm.recv(go, {.from = 0});
      EXPECT_ERROR(errc::cancelled, "rank 0 has cancelled it", allreduce(comm, sums, std::plus<>{}));
    } else {
      outcome summed;
      asio::cancellation_signal signal;
      async.async_allreduce(sums, std::plus<>{}, asio::bind_cancellation_slot(signal.slot(), summed.handler()));
      signal.emit(asio::cancellation_type::partial);
      for (int step = 0; step < 20; ++step) io.poll_one();
      EXPECT_EQ(summed.calls, 0);
      signal.emit(asio::cancellation_type::terminal);
      io.run();
      EXPECT(summed.is(errc::cancelled));
      comm.send(go, {.to = 1});
    }
    barrier(comm);
  });
}

}  // namespace
}  // namespace sennit::test
