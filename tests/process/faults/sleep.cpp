// A waiting rank sleeps, and always wakes. These count processor time, which other load on the host does not stretch.
#include "rig.hpp"

#include <sched.h>

namespace sennit::test {
namespace {

// Without a system call, so that the next step can fall anywhere on the peer's way into sleep.
void dawdle(std::mt19937& dice) {
  const auto until = std::chrono::steady_clock::now() + std::chrono::nanoseconds(dice() % 60'000);
  while (std::chrono::steady_clock::now() < until) {
  }
}

TEST_CASE("data, room and credit wake a rank wherever it is on its way to sleep, and then it sleeps again") {
  run_ranks(2, [](job& ranks) {
    any_communicator comm = open_default(ranks, {.unexpected_bytes = 20 * kib,
                                                 .unmatched_offers = 1,
                                                 .spin_time = std::chrono::microseconds(0),
                                                 .shm = {.ring_bytes = 4 * kib}});
    std::mt19937 dice(static_cast<unsigned>(comm.rank()));
    std::array<words, 4> messages{words(1), words(kib), words(kib), words(kib)};
    for (std::uint64_t turn = 0; turn < 500; ++turn) {
      const bool sends = turn % 2 == static_cast<std::uint64_t>(comm.rank());
      std::vector<request> pending;
      for (words& message : messages) {
        dawdle(dice);
        if (sends) {
          stamp(message, turn);
          pending.push_back(comm.isend(message, {.to = 1 - comm.rank()}));
        } else {
          comm.recv(message);
          EXPECT(is_stamped(message, turn));
        }
      }
      wait_all(pending);
    }
    if (comm.rank() == 0) ::usleep(300'000);
    const auto used = processor_time();
    barrier(comm);
    EXPECT(processor_time() - used < std::chrono::milliseconds(30));
  });
}

TEST_CASE("a peer's close wakes a rank wherever it is on its way to sleep") {
  run_ranks(2, [](job& ranks) {
    std::mt19937 dice(7);
    for (int turn = 0; turn < 100; ++turn) {
      any_communicator comm = open_default(ranks, {.spin_time = std::chrono::microseconds(0)});
      EXPECT_EQ(swap_checked(comm, 1 - comm.rank(), 8, 1), errc::ok);
      int value = 0;
      comm.rank() == 0 ? EXPECT_ERROR(errc::peer_lost, "rank 1", comm.recv(value, {.from = 1})) : dawdle(dice);
    }
  });
}

TEST_CASE("eight ranks on one processor pass a token without spinning") {
  cpu_set_t one{};
  CPU_SET(static_cast<std::size_t>(::sched_getcpu()), &one);
  run_ranks(8, [&](job& ranks) {
    EXPECT(::sched_setaffinity(0, sizeof one, &one) == 0);
    any_communicator comm = open_default(ranks);
    EXPECT(mentions(comm.dump(), "more ranks than CPUs"));
    constexpr int laps = 300;
    const auto used = processor_time();
    int token = -1;
    for (int lap = 0; lap < laps; ++lap) {
      if (comm.rank() != 0 || lap != 0) comm.recv(token, {.from = (comm.rank() + 7) % 8});
      EXPECT_EQ(++token, 8 * lap + comm.rank());
      if (comm.rank() != 7 || lap != laps - 1) comm.send(token, {.to = (comm.rank() + 1) % 8});
    }
    EXPECT((processor_time() - used) / laps < options{}.spin_time / 2);
  });
}

}  // namespace
}  // namespace sennit::test
