// Ranks that are killed, stopped or simply finish, at moments that nobody chose.
#include "rig.hpp"

#include <csignal>
#include <sstream>

namespace sennit::test {
namespace {

const rank_options kills_rank_1{.killed = {1}, .deadline = std::chrono::seconds(30)};

errc swap_by_turn(any_communicator& comm, int other, std::uint64_t turn) {
  constexpr std::array<std::size_t, 5> sizes{8, 3 * kib, 100 * kib, 600 * kib, 0};
  return swap_checked(comm, other, sizes[turn % sizes.size()], turn, turn % 2 != 0);
}

void kill_at_random(unsigned seeds) {
  for (unsigned seed = 0; seed < seeds; ++seed) {
    INFO("seed " << seed);
    run_ranks(3, kills_rank_1, [&](job& ranks) {
      any_communicator comm = seed % 2 == 0 ? open_default(ranks) : open_observed(ranks).comm;
      if (comm.rank() == 1) die_after(static_cast<long>(std::mt19937(seed)() % 20'000));
      if (comm.rank() != 2) {
        errc outcome = errc::ok;
        for (std::uint64_t turn = seed; outcome == errc::ok; ++turn)
          outcome = swap_by_turn(comm, 1 - comm.rank(), turn);
        EXPECT_EQ(outcome, errc::peer_lost);
        EXPECT_ERROR(errc::peer_lost, "rank 1", comm.send(seed, {.to = 1}));
      }
      EXPECT_EQ(swap_checked(comm, 2 - comm.rank(), 300 * kib, seed), errc::ok);
    });
  }
}

TEST_CASE("a rank that is killed at a random instruction fails only its own pair, and damages no message") {
  kill_at_random(30);
}

TEST_CASE("two thousand random kills fail only their own pairs", "[.long]") { kill_at_random(2000); }

TEST_CASE("a rank that is stopped at random instructions is never lost, and damages no message") {
  const shared_value<std::atomic<pid_t>> victim;
  const shared_flag enough;
  run_ranks(3, [&](job& ranks) {
    if (ranks.rank() == 1) *victim = ::getpid();
    any_communicator comm = open_default(ranks, {.peer_timeout = std::chrono::milliseconds(1)});
    if (comm.rank() == 2) {
      std::mt19937 dice(1);
      for (int stop = 0; stop < 100; ++stop) {
        ::usleep(static_cast<unsigned>(dice() % 2000));
        ::kill(*victim, SIGSTOP);
        ::usleep(stop % 50 == 25 ? 120'000 : static_cast<unsigned>(dice() % 2000));
        ::kill(*victim, SIGCONT);
      }
      return enough.set();
    }
    bool last = false;
    for (std::uint64_t turn = 0; !last; ++turn) {
      EXPECT_EQ(swap_by_turn(comm, 1 - comm.rank(), turn), errc::ok);
      last = enough.is_set();
      comm.rank() == 0 ? comm.send(last, {.to = 1}) : comm.recv(last, {.from = 0});
    }
  });
}

TEST_CASE("a death during start-up is an error on the others, and leaves no name behind") {
  for (long delay = 0; delay < 3000; delay += 150) {
    const shared_array<listener_address> listeners(2);
    run_ranks(2, kills_rank_1, [&](job& ranks) {
      static_cast<void>(ranks.all_gather(""));
      if (ranks.rank() == 1) die_after(delay);
      try {
        any_communicator comm = open_default(ranks);
        listeners[static_cast<std::size_t>(comm.rank())] = own_listener();
        while (swap_checked(comm, 1 - comm.rank(), 8, 1, true) == errc::ok) {
        }
      } catch (const error& failure) {
        EXPECT_EQ(failure.code(), errc::peer_lost);
      }
    });
    for (std::size_t rank = 0; rank < 2; ++rank) {
      const std::string_view name(listeners[rank].name.sun_path + 1);
      if (name.size() == 27) CHECK(!mentions(file_text("/proc/net/unix"), name));
    }
  }
}

TEST_CASE("rings and allocations are in memory that has no name to leave behind") {
  run_ranks(2, [](job& ranks) {
    const std::string before = file_text("/proc/self/maps");
    any_communicator comm = open_default(ranks);
    EXPECT_EQ(swap_checked(comm, 1 - comm.rank(), mib, 1, true), errc::ok);
    std::istringstream maps(file_text("/proc/self/maps"));
    int shared = 0;
    for (std::string line; std::getline(maps, line);) {
      if (!mentions(line, " rw-s ") || mentions(before, line)) continue;
      EXPECT(mentions(line, "memfd:"));
      ++shared;
    }
    EXPECT(shared >= 2);
  });
}

TEST_CASE("a killed rank is noticed although a child that it forked holds its sockets") {
  for (const bool spoke : {true, false}) {
    const shared_flag noticed;
    run_ranks(2, kills_rank_1, [&](job& ranks) {
      any_communicator comm = open_default(ranks);
      if (spoke) EXPECT_EQ(swap_checked(comm, 1 - comm.rank(), 8, 1), errc::ok);
      if (comm.rank() == 0) {
        int value = 0;
        EXPECT_ERROR(errc::peer_lost, "rank 1", comm.recv(value, {.from = 1}));
        return noticed.set();
      }
      if (::fork() != 0) die();
      ::alarm(40);  // past the test's deadline
      noticed.wait();
      ::_exit(0);
    });
  }
}

TEST_CASE("a rank that only sends hears of its receiver's death within 65 sends") {
  const shared_counter steps;
  const shared_value<std::atomic<pid_t>> victim;
  run_ranks(2, kills_rank_1, [&](job& ranks) {
    if (ranks.rank() == 1) *victim = ::getpid();
    any_communicator comm = open_default(ranks);
    if (comm.rank() == 1) steps.wait_for(1), die();
    for (int burst = 0; burst < 1000; ++burst) comm.send(burst, {.to = 1});
    steps.add();
    await([&] { return ::kill(*victim, 0) != 0; });
    int sent = 0;
    for (; comm.send(sent, {.to = 1}, std::nothrow).error == errc::ok; ++sent) ::usleep(200);
    EXPECT(sent < 65);
  });
}

TEST_CASE("a peer that was cut off while it stood still writes nothing when it goes on") {
  const shared_counter steps;
  run_ranks(2, [&](job& ranks) {
    std::optional comm = open_default(ranks, {.cancel_timeout = {}, .shm = {.ring_bytes = 16 * kib}});
    auto data = comm->allocate<std::uint64_t>(128 * kib);
    if (ranks.rank() == 1) {
      stamp(data, 1);
      request send = comm->isend(data, {.to = 0});
      steps.wait_for(1);
      EXPECT_EQ(send.wait(std::nothrow).error, errc::peer_lost);
      steps.add();
      return;
    }
    // Closing cannot take back a message that is half sent, so it cuts the peer off.
    const words more_than_fits(8 * kib);
    persistent_request half_sent = comm->send_init(more_than_fits, {.to = 1});
    comm->probe({.from = 1});
    request receive = comm->irecv(data, {.from = 1});
    half_sent.start();
    comm.reset();
    EXPECT(receive.test());
    stamp(data, 2);
    steps.add();
    steps.wait_for(2);
    EXPECT(is_stamped(data, 2));
  });
}

void short_jobs(unsigned count) {
  for (unsigned seed = 0; seed < count; ++seed) {
    INFO("seed " << seed);
    run_ranks(3, {.check_leaks = seed == 0}, [&](job& ranks) {
      std::mt19937 dice(seed);
      words data(std::size_t{1} << dice() % 17);
      const auto mode = static_cast<send_mode>(dice() % 3);
      dice.discard(static_cast<unsigned>(ranks.rank()));
      any_communicator comm = open_default(ranks, {.shm = {.ring_bytes = 64 * kib}});
      // Nobody receives this, and its target may have gone.
      comm.send(seed, {.to = (comm.rank() + 2) % 3, .tag = 1}, std::nothrow);
      ::usleep(static_cast<unsigned>(dice() % 500));
      if (comm.rank() == 0) {
        stamp(data, seed);
      } else {
        comm.recv(data, {.from = comm.rank() - 1, .tag = 0});
        EXPECT(is_stamped(data, seed));
      }
      if (comm.rank() != 2) comm.send(data, {.to = comm.rank() + 1, .mode = mode});
    });
  }
}

TEST_CASE("200 jobs that send and close at once, with input unread, lose no completed send") { short_jobs(200); }

TEST_CASE("10,000 jobs that send and close at once lose no completed send", "[.long]") { short_jobs(10'000); }

}  // namespace
}  // namespace sennit::test
