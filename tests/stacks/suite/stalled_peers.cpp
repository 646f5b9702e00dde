// Peers that stop making calls in the middle of a transfer. Waiting for cancel_timeout would outlast the test's
// deadline.
#include <sennit/membership.hpp>
#include <sennit/rpc.hpp>

#include "stack.hpp"

#include <chrono>
#include <span>
#include <vector>

namespace sennit::test {
namespace {

// More than the kernel's socket buffers take.
constexpr std::size_t stalling_bytes = std::size_t{32} << 20;

void be_patient(options& settings) { settings.cancel_timeout = std::chrono::hours(1); }

TEST_CASE("a deadline holds against a peer that stalls after it has matched, and does not cost that peer") {
  using bytes = std::span<const unsigned char>;
  static constexpr procedure<void(bytes)> store{"store"};
  static constexpr procedure<int()> answer{"answer"};
  static constexpr std::chrono::milliseconds patience{100};
  on_every_stack({.adjust = be_patient, .one_context = true, .takes_back = true}, [](const rank_run& run) {
    suite_communicator comm = run.open();
    rpc calls{comm};
    std::vector<unsigned char> data(stalling_bytes);
    bool placed = false;
    calls.define(answer, [] { return 42; });
    calls.define(
        store, [](std::span<unsigned char> /*landed*/) {},
        [&](std::size_t count) { return placed = true, std::span(data).first(count); });
    meet(comm, 1 - comm.rank());
    if (comm.rank() == 1) {
      comm.probe({.tag = 1});
      request receive = comm.irecv(data, {.tag = 1});
      comm.progress();
      run.steps.wait_for(1);
      const errc outcome = receive.wait(std::nothrow).error;
      EXPECT(outcome == errc::ok || outcome == errc::cancelled);
      meet(comm, 0);
      progress_until(comm, [&] { return placed || run.steps.value() >= 2; });
      comm.progress();
      run.steps.wait_for(2);
      return progress_until(comm, [&] { return run.steps.value() == 3; });
    }
    static_cast<void>(comm.isend(data, {.to = 1, .tag = 1}).wait_for(patience, std::nothrow));
    run.steps.add();
    meet(comm, 1);
    const errc outcome = calls.call(store, {.to = 1, .timeout = patience}, data, std::nothrow).error;
    EXPECT(outcome == errc::timed_out || outcome == errc::ok);
    run.steps.add();
    EXPECT_EQ(calls.call(answer, {.to = 1}), 42);
    run.steps.add();
  });
}

TEST_CASE("a stalled client does not delay the removal of another") {
  on_every_stack({.ranks = 3, .adjust = be_patient, .one_context = true}, [](const rank_run& run) {
    suite_communicator comm = run.open_alone();
    membership peers{comm};
    const std::string address = run.ranks.all_gather(peers.address())[0];
    std::vector<unsigned char> data(stalling_bytes);
    int word = 0;
    if (run.ranks.rank() == 0) {
      const int stalled = comm.recv(word, {.tag = 1}).source;
      const int other = comm.recv(word, {.tag = 2}).source;
      comm.send(word, {.to = other});
      request bulk = comm.isend(data, {.to = stalled});
      progress_until(comm, [&] { return run.steps.value() == 1; });
      static_cast<void>(bulk.wait_for(std::chrono::milliseconds(30), std::nothrow));
      peers.remove(other);
      run.steps.add();
      return static_cast<void>(bulk.wait());
    }
    const int server = peers.add(address);
    comm.send(word, {.to = server, .tag = run.ranks.rank()});
    if (run.ranks.rank() == 2) {
      comm.recv(word, {.from = server});
      return progress_until(comm, [&] { return run.steps.value() == 2; });
    }
    comm.probe({.from = server});
    request bulk = comm.irecv(data, {.from = server});
    comm.progress();
    run.steps.add();
    run.steps.wait_for(2);
    bulk.wait();
  });
}

}  // namespace
}  // namespace sennit::test
