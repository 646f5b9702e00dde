// What a request promises, alone and in ranges.
#include "stack.hpp"

#include <algorithm>
#include <array>

namespace sennit::test {
namespace {

using namespace std::chrono_literals;

TEST_CASE("a wait past its deadline explains itself and leaves the request pending") {
  on_every_stack({}, [](suite_communicator& comm) {
    int value = 7;
    if (comm.rank() == 0) {
      comm.send(value, {.to = 1, .tag = 12});
      meet(comm, 1);
      comm.send(value, {.to = 1, .tag = 11});
      return;
    }
    int got = 0;
    comm.probe({.tag = 12});
    std::array pending{comm.irecv(got, {.from = 0, .tag = 11})};
    EXPECT_ERROR(errc::timed_out, "the receive from rank 0 with tag 11", pending[0].wait_for(2ms));
    EXPECT_ERROR(errc::timed_out, "unexpected: tag 12, 4 bytes",
                 pending[0].wait_until(std::chrono::system_clock::now()));
    EXPECT_ERROR(errc::timed_out, "wait_all", wait_all(pending, 1ms));
    EXPECT_ERROR(errc::timed_out, "wait_any", wait_any(pending, 1ms));
    EXPECT_EQ(pending[0].wait_for(-1s, std::nothrow).error, errc::timed_out);
    for (const char* words : {"route ", "credit ", "pending: the receive from rank 0", "unexpected: tag 12"}) {
      EXPECT(comm.dump().find(words) != std::string::npos);
    }
    meet(comm, 0);
    EXPECT_EQ(pending[0].wait_for(std::chrono::hours::max()).bytes, sizeof got);
    EXPECT_EQ(pending[0].wait().tag, 11);
    EXPECT_EQ(got, 7);
  });
}

TEST_CASE("wait_any reports each request once, and wait_all finishes all before it throws") {
  on_every_stack({.protocols = both_protocols}, [](suite_communicator& comm) {
    if (comm.rank() == 0) {
      for (const int tag : {2, 0, 1}) {
        comm.send(tag, {.to = 1, .tag = tag});
        meet(comm, 1);
      }
      comm.send(5L, {.to = 1});
      comm.send(6, {.to = 1});
      return;
    }
    std::array<int, 3> got{};
    std::vector<request> all(4);
    for (std::size_t i = 0; i < 3; ++i) all[i] = comm.irecv(got[i], {.tag = static_cast<int>(i)});
    for (const std::size_t expected : {2U, 0U, 1U}) {
      EXPECT_EQ(wait_any(all).value_or(9), expected);
      meet(comm, 0);
    }
    EXPECT(!wait_any(all));
    for (std::size_t i = 0; i < 2; ++i) all[i] = comm.irecv(got[i]);
    EXPECT_ERROR(errc::truncated, "wait_all", wait_all(all));
    EXPECT_EQ(got[1], 6);
    EXPECT(all[0].test());
    EXPECT_EQ(wait_all(all, std::nothrow).error, errc::truncated);
  });
}

TEST_CASE("test() alone completes a long transfer") {
  on_every_stack({.moves_payload = true}, [](suite_communicator& comm) {
    std::vector<unsigned char> data = comm.rank() == 0 ? marked(long_bytes) : std::vector<unsigned char>(long_bytes);
    request transfer = comm.rank() == 0 ? comm.isend(data, {.to = 1}) : comm.irecv(data);
    while (!transfer.test()) ::sched_yield();
    EXPECT(data == marked(long_bytes));
  });
}

TEST_CASE("waiting for a receive that found its message at once still sends the messages after it") {
  on_every_stack({}, [](const rank_run& run) {
    suite_communicator comm = run.open();
    int value = 0;
    meet(comm, 1 - comm.rank());
    if (comm.rank() == 1) {
      comm.send(value, {.to = 0});
      for (int count = 0; count < 3; ++count) comm.recv(value, {.from = 0});
      return void(run.steps.add());
    }
    comm.probe({.from = 1});
    request found = comm.irecv(value, {.from = 1});
    const std::array later{comm.isend(value, {.to = 1}), comm.isend(value, {.to = 1}), comm.isend(value, {.to = 1})};
    found.wait();
    run.steps.wait_for(1);
  });
}

TEST_CASE("waiting for a finished send still sends the messages before and after it") {
  on_every_stack({}, [](const rank_run& run) {
    suite_communicator comm = run.open();
    meet(comm, 1 - comm.rank());
    int value = 1;
    if (comm.rank() == 1) {
      for (int i = 0; i < 10; ++i) comm.recv(value, {.from = 0});
      run.steps.add();
      return;
    }
    std::array<request, 10> sends;
    for (request& send : sends) send = comm.isend(value, {.to = 1});
    sends[0].wait();
    run.steps.wait_for(1);
    wait_all(sends);
  });
}

TEST_CASE("one wait serves requests of two communicators") {
  on_every_stack({.protocols = {forced::rendezvous}}, [](const rank_run& run) {
    std::array comms{run.open(), run.open()};
    std::array values{3, 4};
    if (run.ranks.rank() == 0) {
      std::array sends{comms[0].isend(values[0], {.to = 1}), comms[1].isend(values[1], {.to = 1})};
      return wait_all(sends);
    }
    comms[1].recv(values[0]);
    comms[0].recv(values[1]);
    EXPECT_EQ(values, std::array{4, 3});
  });
}

TEST_CASE("a request and an allocation may outlive their communicator") {
  on_every_stack({}, [](const rank_run& run) {
    int value = 0;
    request receive;
    request offer;
    persistent_request prepared;
    allocation<int> memory;
    {
      suite_communicator comm = run.open();
      memory = comm.allocate<int>(5000);
      receive = comm.irecv(value, {.tag = 1});
      prepared = comm.recv_init(value);
      offer = comm.isend(memory, {.to = comm.rank(), .tag = 2, .mode = send_mode::synchronous});
    }
    memory[4999] = 1;
    EXPECT(receive.test());
    EXPECT_ERROR(errc::cancelled, "communicator was closed", receive.wait());
    EXPECT_EQ(offer.wait(std::nothrow).error, errc::cancelled);
    EXPECT_ERROR(errc::invalid_state, "closed", prepared.start());
  });
}

TEST_CASE("every completed or detached send can be received after its sender has closed") {
  on_every_stack({}, [](const rank_run& run) {
    const std::vector<unsigned char> sent = marked(long_bytes);
    suite_communicator comm = run.open();
    if (comm.rank() == 0) {
      for (int i = 0; i < 100; ++i) comm.send(i, {.to = 1});
      comm.isend(sent, {.to = 1}).detach();
      comm.send(sent, {.to = 1, .mode = send_mode::buffered});
      run.sleeper.enter();
      run.steps.add();
      return;
    }
    static_cast<void>(comm.send(1, {.to = 0}, std::nothrow));  // never read
    progress_until(comm, [&] { return run.steps.value() == 1; });
    run.sleeper.await_sleep();
    std::vector<unsigned char> in(long_bytes);
    for (int i = 0, got = -1; i < 100; ++i) EXPECT_EQ((comm.recv(got, {.from = 0}), got), i);
    for (int i = 0; i < 2; ++i) EXPECT((comm.recv(in, {.from = 0}), in == sent));
    EXPECT_ERROR(errc::peer_lost, "rank 0", comm.recv(in, {.from = 0}));
  });
}

TEST_CASE("ranks that close with buffered sends that nobody receives do not hang") {
  on_every_stack({.protocols = {forced::rendezvous}}, [](suite_communicator& comm) {
    meet(comm, 1 - comm.rank());
    const errc outcome =
        comm.send(marked(1000), {.to = 1 - comm.rank(), .mode = send_mode::buffered}, std::nothrow).error;
    EXPECT(outcome == errc::ok || outcome == errc::peer_lost);
  });
}

}  // namespace
}  // namespace sennit::test
