// Coroutines on an io_context: over sennit, and over Asio's own Unix sockets.
#include <sennit/asio.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include <ctime>
#include <string>
#include <thread>

#include "harness/payload.hpp"
#include "harness/registry.hpp"

namespace {

namespace asio = boost::asio;

constexpr int trips = 100;  // in one coroutine, so that starting it counts for little

template <class Send, class Receive>
asio::awaitable<void> rally(bool serves, Send send, Receive receive) {
  for (int trip = 0; trip < trips; ++trip) {
    if (serves) co_await send();
    co_await receive();
    if (!serves) co_await send();
  }
}

template <class Send, class Receive>
void play(bench::trial& run, asio::io_context& io, Send send, Receive receive) {
  const bench::payload out(run.size(), run.rank()), in(run.size(), run.rank());
  const auto send_one = [&] { return send(asio::buffer(out.all().data(), run.size())); };
  const auto receive_one = [&] { return receive(asio::buffer(in.all().data(), run.size())); };
  run.measure(2 * trips, run.size(), [&] {
    asio::co_spawn(io, rally(run.rank() == 0, send_one, receive_one), [](const std::exception_ptr& thrown) {
      if (thrown) std::rethrow_exception(thrown);
    });
    io.restart();
    io.run();
  });
  run.check(in.came_from(1 - run.rank()), "wrong bytes arrived");
}

void over_shm(bench::trial& run) {
  sennit::communicator<sennit::shm> comm{run.job(), run.options()};
  asio::io_context io;
  sennit::async_communicator async{io, comm};
  const int other = 1 - run.rank();
  play(
      run, io, [&](asio::mutable_buffer data) { return async.async_send(data, {.to = other}, asio::use_awaitable); },
      [&](asio::mutable_buffer data) { return async.async_recv(data, {.from = other}, asio::use_awaitable); });
}

void over_sockets(bench::trial& run) {
  using protocol = asio::local::stream_protocol;
  asio::io_context io;
  const auto process = static_cast<long>(run.agree(::getpid()));
  const protocol::endpoint place(std::string(1, '\0') + "sennit-bench-" + std::to_string(process));
  protocol::socket socket(io);
  if (run.rank() == 0) {
    protocol::acceptor door(io, place);
    run.agree();
    door.accept(socket);
  } else {
    run.agree();
    socket.connect(place);
  }
  play(
      run, io, [&](asio::mutable_buffer data) { return asio::async_write(socket, data, asio::use_awaitable); },
      [&](asio::mutable_buffer data) { return asio::async_read(socket, data, asio::use_awaitable); });
}

void idle_loop(bench::trial& run) {
  sennit::communicator<sennit::shm> comm{run.job(), run.options()};
  int value = 0;
  run.agree();
  if (run.rank() == 1) {
    std::this_thread::sleep_for(std::chrono::milliseconds(run.size()));
    comm.send(1, {.to = 0});
    return;
  }
  asio::io_context io;
  sennit::async_communicator async{io, comm};
  const double start = bench::now_ns();
  const std::clock_t before = std::clock();
  async.async_recv(value, {.from = 1}, [](boost::system::error_code /*code*/, sennit::status /*result*/) {});
  io.run();
  const double used_ns = 1e9 * static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC;
  run.record("cpu", 100 * used_ns / (bench::now_ns() - start), "%");
  run.check(value == 1, "wrong bytes arrived");
}

const std::array loop_cases{
    bench::enlist(bench::workload{.name = "coroutine",
                                  .group = "asio",
                                  .help = "ping-pong of N bytes between two coroutines, one way",
                                  .sizes = {8, 1024},
                                  .least = 1}),
    bench::enlist(bench::workload{.name = "idle-loop",
                                  .group = "asio",
                                  .help = "the CPU that an io_context uses while a receive waits for N ms",
                                  .sizes = {2000},
                                  .least = 1,
                                  .most = 60'000,
                                  .once = true}),
    bench::enlist(bench::entry{.workload = "coroutine", .column = "shm", .stack = "shm", .run = over_shm}),
    bench::enlist(bench::entry{.workload = "coroutine",
                               .column = "unix socket",
                               .stack = "shm",
                               .baseline = true,
                               .local_only = true,
                               .run = over_sockets}),
    bench::enlist(bench::entry{.workload = "idle-loop", .column = "shm", .stack = "shm", .run = idle_loop}),
};

}  // namespace
