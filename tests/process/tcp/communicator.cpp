// Whole communicators with shm inside a host and tcp between hosts.
#include <sennit/sennit.hpp>
#include <sennit/transport/tcp.hpp>

#include "support/hosts.hpp"
#include "support/ranks.hpp"

#include <sys/resource.h>

#include <numeric>
#include <random>

namespace sennit::test {
namespace {

using namespace std::chrono_literals;
using mixed = communicator<shm, tcp>;

bool mentions(std::string_view words, std::string_view part) { return words.find(part) != std::string_view::npos; }

std::vector<std::uint32_t> message_of(int rank, int number) {
  constexpr std::array<std::size_t, 6> lengths{2, 300, 5000, 2, 70'000, 400'000};
  std::vector<std::uint32_t> words(lengths[static_cast<std::size_t>(number) % lengths.size()]);
  std::iota(words.begin(), words.end(), static_cast<std::uint32_t>(rank * 1'000'000 + number));
  return words;
}

// Every rank sends to every other at once, and receives from any source.
void exchange_with_all(mixed& comm, int messages) {
  std::vector<std::vector<std::uint32_t>> sent;
  std::vector<request> sends;
  for (int number = 0; number < messages; ++number) sent.push_back(message_of(comm.rank(), number));
  for (const auto& message : sent) {
    for (int to = 0; to < comm.size(); ++to) {
      if (to != comm.rank()) sends.push_back(comm.isend(message, {.to = to}));
    }
  }
  std::vector<int> next(static_cast<std::size_t>(comm.size()));
  std::vector<std::uint32_t> room(400'000);
  for (std::size_t count = 0; count < sends.size(); ++count) {
    const status got = comm.recv(room, {.tag = 0});
    const auto expected = message_of(got.source, next[static_cast<std::size_t>(got.source)]++);
    EXPECT_EQ(got.bytes, expected.size() * sizeof room[0]);
    EXPECT(std::equal(expected.begin(), expected.end(), room.begin()));
  }
  wait_all(sends);
}

double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

}  // namespace

TEST_CASE("four ranks on two hosts of one name use shm and tcp together, and wildcards keep each sender's order") {
  const hosts cluster(2);
  run_ranks(4, [&](job& ranks) {
    cluster.enter(ranks.rank() / 2);
    mixed comm{ranks};
    exchange_with_all(comm, 18);
    const std::string state = comm.dump();
    EXPECT(mentions(state, "shm") && mentions(state, cluster.address(1 - ranks.rank() / 2) + ":"));
    barrier(comm);
  });
}

TEST_CASE("a rank killed in the middle of a long message fails only what involves it") {
  const hosts cluster(3);
  run_ranks(3, {.killed = {2}}, [&](job& ranks) {
    cluster.enter(ranks.rank());
    mixed comm{ranks};
    std::vector<char> out(64 << 20);
    std::vector<char> in(64 << 20);
    int word = 7;
    if (comm.rank() == 2) {
      request sending = comm.isend(out, {.to = 0});
      request receiving = comm.irecv(in, {.from = 0});
      while (in[0] == 0) comm.progress();
      die();
    }
    if (comm.rank() == 0) {
      out[0] = 1;
      request sending = comm.isend(out, {.to = 2});
      EXPECT_ERROR(errc::peer_lost, "rank 2", sending.wait());
      EXPECT_ERROR(errc::peer_lost, "rank 2", comm.recv(in, {.from = 2}));
      EXPECT_ERROR(errc::peer_lost, "rank 2", comm.send(word, {.to = 2}));
      comm.send(word, {.to = 1});
    } else {
      EXPECT_ERROR(errc::peer_lost, "exited or closed", comm.recv(word, {.from = 2}));  // they never spoke
      EXPECT_EQ(comm.recv(word, {.from = 0}).bytes, sizeof word);
    }
  });
}

TEST_CASE("a cut link fails the waits across it while they sleep, and each host carries on") {
  const hosts cluster(2);
  const shared_counter connected;
  run_ranks(4, [&](job& ranks) {
    cluster.enter(ranks.rank() / 2);
    mixed comm{ranks, {.peer_timeout = 2s}};
    const int near = comm.rank() ^ 1;
    const int far = comm.rank() ^ 2;
    int word = 0;
    comm.send(word, {.to = far});
    comm.recv(word, {.from = far});
    if (connected.add() == 4) cluster.cut(1);
    const double before = cpu_seconds();
    EXPECT_ERROR(errc::peer_lost, "has not answered for 2 s", comm.recv(word, {.from = far}));
    EXPECT(cpu_seconds() - before < 0.5);
    comm.send(comm.rank(), {.to = near});
    comm.recv(word, {.from = near});
    EXPECT_EQ(word, near);
  });
}

TEST_CASE("a link that is cut and restored under load loses no message") {
  const hosts cluster(2);
  run_ranks(4, [&](job& ranks) {
    cluster.enter(ranks.rank() / 2);
    mixed comm{ranks};
    exchange_with_all(comm, 1);
    barrier(comm);
    if (comm.rank() == 0) {
      cluster.cut(1);
      ::usleep(500'000);
      cluster.restore(1);
    }
    exchange_with_all(comm, 12);
    barrier(comm);
  });
}

TEST_CASE("jobs that send and close at once, with input unread, lose no completed send") {
  const hosts cluster(2);
  run_ranks(2, [&](job& ranks) {
    cluster.enter(ranks.rank());
    std::mt19937 skew(static_cast<unsigned>(ranks.rank()));
    std::vector<std::uint32_t> room(400'000);
    for (int life = 0; life < 60; ++life) {
      mixed comm{ranks};
      const int other = 1 - comm.rank();
      ::usleep(static_cast<unsigned>(skew() % 500));
      if (comm.rank() == life % 2) {
        comm.send(message_of(comm.rank(), life / 2 % 5), {.to = other});
        continue;
      }
      static_cast<void>(comm.send(life, {.to = other}, std::nothrow));  // never received
      const auto expected = message_of(other, life / 2 % 5);
      EXPECT_EQ(comm.recv(room, {.from = other}).bytes, expected.size() * sizeof room[0]);
      EXPECT(std::equal(expected.begin(), expected.end(), room.begin()));
    }
  });
}

TEST_CASE("all-to-all between eight hosts fits under a limit of 64 descriptors") {
  const hosts cluster(8);
  run_ranks(8, {.check_leaks = false}, [&](job& ranks) {
    cluster.enter(ranks.rank());
    const rlimit limit{64, 64};
    EXPECT(::setrlimit(RLIMIT_NOFILE, &limit) == 0);
    mixed comm{ranks};
    exchange_with_all(comm, 3);
    barrier(comm);
  });
}

TEST_CASE("messages either side of 2 and 4 GiB cross between hosts exactly", "[.long]") {
  const hosts cluster(2);
  run_ranks(2, {.deadline = 600s}, [&](job& ranks) {
    cluster.enter(ranks.rank());
    mixed comm{ranks};
    constexpr std::size_t most_in_a_call = 2'147'479'552;
    constexpr std::size_t gib = std::size_t{1} << 30;
    const auto byte_at = [](std::size_t at) { return static_cast<unsigned char>(at + at / 251 + (at >> 31)); };
    std::vector<unsigned char> memory(4 * gib + 1);
    if (comm.rank() == 0) {
      for (std::size_t at = 0; at < memory.size(); ++at) memory[at] = byte_at(at);
    }
    for (const std::size_t size :
         {most_in_a_call - 1, most_in_a_call + 1, 2 * gib - 1, 2 * gib + 1, 4 * gib - 1, 4 * gib + 1}) {
      if (comm.rank() == 0) {
        comm.send(std::span(memory).first(size), {.to = 1});
        continue;
      }
      std::memset(memory.data(), 0, size);
      EXPECT_EQ(comm.recv(memory, {.from = 0}).bytes, size);
      std::size_t wrong = 0;
      for (std::size_t at = 0; at < size; ++at) wrong += memory[at] != byte_at(at) ? 1U : 0U;
      EXPECT_EQ(wrong, 0);
    }
  });
}

}  // namespace sennit::test
