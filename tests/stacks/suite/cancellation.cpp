// A cancelled or dropped operation ends once, and takes nothing else with it.
#include <sennit/collective/broadcast.hpp>

#include "stack.hpp"

#include <algorithm>
#include <array>

namespace sennit::test {
namespace {

TEST_CASE("a receive cancelled at any moment is delivered, or leaves its message to the next") {
  on_every_stack({.protocols = both_protocols}, [](suite_communicator& comm) {
    const std::vector<unsigned char> sent = marked(70'000);
    for (int steps = 0; steps < 24; ++steps) {
      meet(comm, 1 - comm.rank());
      if (comm.rank() == 0) comm.send(sent, {.to = 1, .tag = 1});
      if (comm.rank() == 0) continue;
      std::vector<unsigned char> in(sent.size());
      request receive = comm.irecv(in, {.from = 0, .tag = 1});
      for (int step = 0; step < steps * steps; ++step) comm.progress();
      receive.cancel();
      if (receive.wait(std::nothrow).error == errc::cancelled) {
        EXPECT(in == std::vector<unsigned char>(sent.size()));
        comm.recv(in, {.from = 0, .tag = 1});
      }
      EXPECT(in == sent);
    }
  });
}

TEST_CASE("an unmatched send is cancelled by a peer that only makes progress") {
  on_every_stack({}, [](const rank_run& run) {
    suite_communicator comm = run.open();
    const std::vector<unsigned char> sent = marked(long_bytes);
    if (comm.rank() == 1) {
      comm.probe({.tag = 1});
      meet(comm, 0);
      progress_until(comm, [&] { return run.steps.value() == 1; });
      EXPECT_EQ(comm.probe().tag, 2);
      return meet(comm, 0);
    }
    request send = comm.isend(sent, {.to = 1, .tag = 1});
    meet(comm, 1);
    send.cancel();
    EXPECT_ERROR(errc::cancelled, "the send to rank 1 with tag 1 was cancelled", send.wait());
    comm.send(0, {.to = 1, .tag = 2});
    run.steps.add();
    meet(comm, 1);
  });
}

TEST_CASE("a send that races its cancellation is delivered or cancelled, never both") {
  on_every_stack({.protocols = both_protocols, .moves_payload = true}, [](suite_communicator& comm) {
    const std::vector<unsigned char> sent = marked(9000);
    for (int round = 0; round < 30; ++round) {
      std::vector<unsigned char> in(sent.size());
      bool delivered = false;
      if (comm.rank() == 0) {
        request send = comm.isend(sent, {.to = 1, .tag = 1});
        if (round % 3 == 0) meet(comm, 1);
        send.cancel();
        delivered = send.wait(std::nothrow).error == errc::ok;
        comm.send(delivered, {.to = 1, .tag = 2});
        meet(comm, 1);
        continue;
      }
      request receive;
      if (round % 2 == 0) receive = comm.irecv(in, {.tag = 1});
      if (round % 3 == 0) meet(comm, 0);
      comm.recv(delivered, {.tag = 2});
      if (round % 2 != 0) receive = comm.irecv(in, {.tag = 1});
      receive.cancel();
      EXPECT_EQ(receive.wait(std::nothrow).error, delivered ? errc::ok : errc::cancelled);
      EXPECT_EQ(in == sent, delivered);
      meet(comm, 0);
    }
  });
}

TEST_CASE("dropping offers to a peer that makes no call frees their buffer after one timeout") {
  scenario impatient{.protocols = {forced::rendezvous}, .moves_payload = true};
  impatient.adjust = [](options& settings) { settings.cancel_timeout = std::chrono::milliseconds(50); };
  on_every_stack(impatient, [](const rank_run& run) {
    suite_communicator comm = run.open();
    std::vector<unsigned char> data = marked(300'000);
    if (comm.rank() == 0) {
      {
        std::vector<request> sends(3000);
        for (request& send : sends) send = comm.isend(data, {.to = 1, .tag = 1});
        progress_until(comm, [&] { return run.steps.value() == 1; });
      }
      std::fill(data.begin(), data.end(), 0);
      run.steps.add();
      comm.send(5, {.to = 1, .tag = 1});
      return;
    }
    claimed_message first = comm.claim({.tag = 1});
    run.steps.add();
    run.steps.wait_for(2);
    EXPECT_EQ(first.recv(data, std::nothrow).error, errc::cancelled);
    status next;
    while ((next = comm.recv(data, {.tag = 1}, std::nothrow)).error == errc::cancelled) {
    }
    EXPECT_EQ(next.bytes, sizeof(int));
  });
}

TEST_CASE("dropping a receive half-way leaves its buffer alone and the next message whole") {
  scenario hasty{.protocols = both_protocols, .moves_payload = true};
  hasty.adjust = [](options& settings) { settings.cancel_timeout = std::chrono::milliseconds(5000); };
  on_every_stack(hasty, [](suite_communicator& comm) {
    const std::vector<unsigned char> sent = marked(long_bytes);
    if (comm.rank() == 0) {
      comm.send(sent, {.to = 1});
      comm.send(9, {.to = 1});
      return;
    }
    std::vector<unsigned char> in(long_bytes);
    comm.probe();
    static_cast<void>(comm.irecv(in));
    std::fill(in.begin(), in.end(), 0);
    int next = 0;
    comm.recv(next);
    EXPECT_EQ(next, 9);
    EXPECT(in == std::vector<unsigned char>(long_bytes));
  });
}

// With a cancel_timeout of an hour, a rank that waited for the stalled one would meet the test's deadline instead.
TEST_CASE("what has timed out is given up without waiting long for a peer that makes no calls") {
  const auto patient = [](options& settings) { settings.cancel_timeout = std::chrono::hours(1); };
  const std::chrono::milliseconds deadline(2);
  using attempt = std::function<void(any_communicator&, std::vector<unsigned char>&)>;
  const std::vector<attempt> attempts{
      [&](auto& comm, auto& data) { comm.isend(data, {.to = 1}).wait_for(deadline); },
      [&](auto& comm, auto& data) { wait_all(std::array{comm.isend(data, {.to = 1})}, deadline); },
      [&](auto& comm, auto& data) { wait_any(std::array{comm.isend(data, {.to = 1})}, deadline); },
      [&](auto& comm, auto& data) { ibroadcast(comm, data, 0).wait_for(deadline); },
      [&](auto& comm, auto& data) {
        request_set pending;
        pending.add(comm.isend(data, {.to = 1}));
        static_cast<void>(pending.wait_next(deadline));
      }};
  on_every_stack({.adjust = patient}, [&](const rank_run& run) {
    any_communicator first = run.open();
    std::vector<unsigned char> data(long_bytes);
    int round = 0;
    for (const attempt& each : attempts) {
      any_communicator comm = first.dup();
      meet(comm, 1 - comm.rank());
      if (comm.rank() == 1) run.steps.add();
      run.steps.wait_for(++round);
      if (comm.rank() == 0) {
        EXPECT_ERROR(errc::timed_out, "timed out", each(comm, data));
        run.steps.add();
      }
      run.steps.wait_for(++round);
      meet(comm, 1 - comm.rank());
      EXPECT(!comm.iprobe({}));
    }
  });
}

}  // namespace
}  // namespace sennit::test
