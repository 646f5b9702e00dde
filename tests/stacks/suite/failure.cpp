// A dead peer is an error on the operations that involve it, and on no others.
#include "stack.hpp"

#include <algorithm>
#include <array>
#include <random>
#include <span>

namespace sennit::test {
namespace {

const rank_options rank_1_dies{.killed = {1}};

TEST_CASE("a peer's death ends every operation that names it, and other pairs carry on") {
  on_every_stack({.ranks = 3, .moves_payload = true, .processes = rank_1_dies}, [](const rank_run& run) {
    suite_communicator comm = run.open();
    std::vector<unsigned char> data = marked(long_bytes);
    int value = 0;
    if (comm.rank() == 1) {
      const request never_taken = comm.isend(data, {.to = 0, .tag = 2});
      comm.send(77, {.to = 0, .tag = 1});
      meet(comm, 0);
      progress_until(comm, [&] { return run.steps.value() == 1; });
      die();
    }
    if (comm.rank() == 2) {
      EXPECT_ERROR(errc::peer_lost, "rank 1", comm.recv(value, {.from = 1}));  // they never spoke
      return meet(comm, 0);
    }
    meet(comm, 1);
    request receive = comm.irecv(value, {.from = 1, .tag = 9});
    request send = comm.isend(data, {.to = 1});
    run.steps.add();
    EXPECT_ERROR(errc::peer_lost, "the receive from rank 1 with tag 9", receive.wait());
    EXPECT_ERROR(errc::peer_lost, "the send to rank 1", send.wait());
    EXPECT_ERROR(errc::peer_lost, "is lost", comm.send(value, {.to = 1}));
    EXPECT_EQ(comm.recv(data, {.from = 1, .tag = 2}, std::nothrow).error, errc::peer_lost);
    EXPECT_EQ((comm.recv(value, {.from = 1, .tag = 1}), value), 77);
    EXPECT_ERROR(errc::peer_lost, "probe: rank 1", comm.probe({.from = 1}));
    EXPECT(comm.dump().find("lost: ") != std::string::npos);
    meet(comm, 2);
  });
}

TEST_CASE("a death at any point of a transfer ends the other side, and success means the right bytes") {
  for (const int steps : {0, 3, 40}) {
    for (const bool sender_dies : {true, false}) {
      on_every_stack(
          {.protocols = both_protocols, .moves_payload = true, .processes = rank_1_dies}, [&](const rank_run& run) {
            suite_communicator comm = run.open();
            const bool sends = sender_dies == (comm.rank() == 1);
            std::vector<unsigned char> data = sends ? marked(long_bytes) : std::vector<unsigned char>(long_bytes);
            meet(comm, 1 - comm.rank());
            // A first message may still be with its sender, and would die with it.
            run.steps.add();
            progress_until(comm, [&] { return run.steps.value() == 2; });
            request transfer =
                sends ? comm.isend(data, {.to = 1 - comm.rank()}) : comm.irecv(data, {.from = 1 - comm.rank()});
            for (int step = 0; step < steps && comm.rank() == 1; ++step) comm.progress();
            if (comm.rank() == 1) run.sleeper.await_sleep(), die();
            run.sleeper.enter();
            const errc outcome = transfer.wait(std::nothrow).error;
            EXPECT(outcome == errc::peer_lost || (outcome == errc::ok && data == marked(long_bytes)));
          });
    }
  }
}

// Both ranks send, in sizes that take each protocol, and check what comes.
errc trade_marked(suite_communicator& comm, int other, std::size_t turn) {
  constexpr std::array<std::size_t, 6> sizes{8, 3000, 100'000, 0, 600'000, 2'200'000};
  static const std::vector<unsigned char> source = marked(sizes.back() + 256);
  const auto part = [&](int sender) {
    return std::span(source).subspan((3 * turn + static_cast<std::size_t>(sender)) % 256, sizes[turn % sizes.size()]);
  };
  std::vector<unsigned char> got(part(other).size());
  const status outcome = comm.sendrecv(part(comm.rank()), {.to = other}, got, {.from = other}, std::nothrow);
  EXPECT(outcome.error != errc::ok ||
         (outcome.bytes == got.size() && std::equal(got.begin(), got.end(), part(other).begin())));
  return outcome.error;
}

void kill_on_every_stack(unsigned seeds) {
  if (std::ranges::all_of(stacks(), &stack_under_test::fragile)) SKIP("a kill inside a call can hang these stacks");
  for (unsigned seed = 0; seed < seeds; ++seed) {
    INFO("seed " << seed);
    on_every_stack({.ranks = 3, .processes = rank_1_dies, .kills_in_calls = true}, [&](suite_communicator& comm) {
      if (comm.rank() != 2) {
        // An odd seed may strike while the two are still connecting.
        errc outcome = seed % 2 == 0 ? trade_marked(comm, 1 - comm.rank(), 0) : errc::ok;
        if (comm.rank() == 1) die_after(static_cast<long>(std::mt19937(seed)() % (seed % 2 == 0 ? 20'000 : 2000)));
        for (std::size_t turn = seed; outcome == errc::ok; ++turn) outcome = trade_marked(comm, 1 - comm.rank(), turn);
        EXPECT_EQ(outcome, errc::peer_lost);
        EXPECT_ERROR(errc::peer_lost, "rank 1", comm.recv(outcome, {.from = 1, .tag = 1}));
      }
      EXPECT_EQ(trade_marked(comm, 2 - comm.rank(), 4), errc::ok);
    });
  }
}

TEST_CASE("a kill at a random moment fails only its own pair, and damages no message") { kill_on_every_stack(4); }

TEST_CASE("200 kills at random moments fail only their own pairs", "[.long]") { kill_on_every_stack(200); }

TEST_CASE("stops at random moments lose no rank, and damage no message") {
  const shared_value<std::atomic<pid_t>> victim;
  const auto impatient = [](options& settings) { settings.peer_timeout = std::chrono::milliseconds(1); };
  on_every_stack({.ranks = 3, .adjust = impatient}, [&](const rank_run& run) {
    if (run.ranks.rank() == 1) *victim = ::getpid();
    suite_communicator comm = run.open();
    if (comm.rank() == 2) {
      std::mt19937 dice(1);
      for (int stop = 0; stop < 40; ++stop) {
        ::usleep(static_cast<unsigned>(dice() % 3000));
        ::kill(*victim, SIGSTOP);
        ::usleep(stop == 30 ? 60'000 : static_cast<unsigned>(dice() % 2000));
        ::kill(*victim, SIGCONT);
      }
      run.steps.add();
      return;
    }
    bool last = false;
    for (std::size_t turn = 0; !last; ++turn) {
      EXPECT_EQ(trade_marked(comm, 1 - comm.rank(), turn), errc::ok);
      last = run.steps.value() != 0;
      comm.rank() == 0 ? comm.send(last, {.to = 1}) : comm.recv(last, {.from = 0});
    }
  });
}

TEST_CASE("a receive from any rank fails only when every other rank is lost") {
  on_every_stack({.ranks = 3, .processes = rank_1_dies}, [](const rank_run& run) {
    suite_communicator comm = run.open();
    int value = 0;
    if (comm.rank() == 1) run.steps.wait_for(2), die();
    run.steps.add();
    if (comm.rank() == 2) {
      EXPECT_EQ(comm.recv(value, {.from = 1}, std::nothrow).error, errc::peer_lost);
      comm.send(value, {.to = 0});
      return;
    }
    EXPECT_EQ(comm.recv(value).source, 2);
    if (!run.stack.shared) EXPECT_ERROR(errc::peer_lost, "every other rank is lost", comm.recv(value));
  });
}

TEST_CASE("a peer that computes for longer than every timeout is not lost") {
  scenario impatient{.adjust = [](options& settings) {
    settings.peer_timeout = settings.connect_timeout = std::chrono::milliseconds(100);
  }};
  on_every_stack(impatient, [](suite_communicator& comm) {
    if (comm.rank() == 1) ::usleep(350'000);
    int got = -1;
    comm.sendrecv(comm.rank(), {.to = 1 - comm.rank()}, got);
    EXPECT_EQ(got, 1 - comm.rank());
  });
}

TEST_CASE("a communicator that an exception unwinds waits for nobody") {
  on_every_stack({}, [](const rank_run& run) {
    const std::vector<unsigned char> data = marked(long_bytes);
    try {
      suite_communicator comm = run.open();
      if (comm.rank() == 1) {
        run.steps.wait_for(1);
        int value = 0;
        EXPECT_ERROR(errc::peer_lost, "rank 0", comm.recv(value, {.from = 0, .tag = 1}));
        return;
      }
      comm.send(data, {.to = 1, .mode = send_mode::buffered});
      throw std::range_error("the program's own");
    } catch (const std::range_error&) {
      run.steps.add();
    }
  });
}

}  // namespace
}  // namespace sennit::test
