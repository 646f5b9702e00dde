// Whole communicators with shm inside a host and tcp between hosts.
#include <sennit/sennit.hpp>
#include <sennit/transport/tcp.hpp>

#include "byte_order.hpp"
#include "support/hosts.hpp"
#include "support/ranks.hpp"
#include "support/shm_stack.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <numeric>
#include <random>

namespace sennit::test {
namespace {

using namespace std::chrono_literals;
using mixed = communicator<shm, tcp>;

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
  sent.reserve(static_cast<std::size_t>(messages));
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

TEST_CASE("a pair that was on shm resumes on tcp, with its posted receives and unmatched messages") {
  const hosts cluster(2);
  run_ranks(2, [&](job& ranks) {
    cluster.enter(0);
    mixed comm{ranks};
    const int other = 1 - comm.rank();
    int late = -1;
    request posted = comm.irecv(late, {.from = other, .tag = 1});
    const std::array sent{message_of(comm.rank(), 1), message_of(comm.rank(), 5)};
    std::array sends{comm.isend(sent[0], {.to = other}), comm.isend(sent[1], {.to = other})};
    EXPECT(mentions(comm.dump(), "ring of"));
    comm.suspend();
    cluster.enter(comm.rank());
    comm.resume(ranks);
    comm.send(comm.rank(), {.to = other, .tag = 1});
    posted.wait();
    EXPECT_EQ(late, other);
    for (const int number : {1, 5}) {
      std::vector<std::uint32_t> in(message_of(other, number).size());
      comm.recv(in, {.tag = 0});
      EXPECT(in == message_of(other, number));
    }
    wait_all(sends);
    EXPECT(mentions(comm.dump(), cluster.address(other) + ":"));
    static_cast<void>(ranks.all_gather(""));
  });
}

TEST_CASE("a peer that no route reaches, or that has another stack, is a clear error at connection") {
  const hosts cluster(2);
  run_ranks(2, [&](job& ranks) {
    cluster.enter(ranks.rank());
    EXPECT_ERROR(errc::unreachable, "shm needs the same host", communicator<shm>{ranks});
    if (ranks.rank() == 0) EXPECT_ERROR(errc::mismatch, "tcp", communicator<shm>{ranks});
    if (ranks.rank() == 1) EXPECT_ERROR(errc::mismatch, "tcp", mixed{ranks});
    ::setenv("SENNIT_INTERFACE", ranks.rank() == 0 ? "net0" : "eth9", 1);
    EXPECT_ERROR(errc::unreachable, "SENNIT_INTERFACE is \"eth9\"", mixed{ranks});
    ::setenv("SENNIT_INTERFACE", "lo", 1);
    EXPECT_ERROR(errc::unreachable, "only its loopback interface", mixed{ranks});
  });
}

TEST_CASE("SENNIT_ROUTES chooses a pair's route, and ranks that order the routes differently say so") {
  run_ranks(3, [](job& ranks) {
    const auto routes_under = [&](const char* first, const char* others) {
      ::setenv("SENNIT_ROUTES", ranks.rank() == 0 ? first : others, 1);
      mixed comm{ranks};
      exchange_with_all(comm, 2);
      const std::string state = comm.dump();
      barrier(comm);
      return detail::text({mentions(state, "route shm") ? "shm" : "", mentions(state, "route tcp") ? "tcp" : ""});
    };
    EXPECT_EQ(routes_under("", ""), "shm");
    EXPECT_EQ(routes_under("TCP, shm", "tcp,shm"), "tcp");
    EXPECT_EQ(routes_under("^shm", ""), ranks.rank() == 0 ? "tcp" : "shmtcp");
    EXPECT_ERROR(errc::mismatch, "the order of options::routes = tcp,shm", routes_under("tcp,shm", ""));
    EXPECT_ERROR(errc::unreachable, "options::routes leaves it out", routes_under("shm", "tcp"));
  });
}

TEST_CASE("a big-endian rank under emulation is refused, and exchanges bytes over tcp once that is allowed") {
  const char* emulator = std::getenv("BIG_ENDIAN_EMULATOR");
  const char* program = std::getenv("BIG_ENDIAN_RANK");
  if (emulator == nullptr || program == nullptr)
    SKIP("it needs s390x-linux-gnu-g++ and qemu-s390x, through meson test");
  run_ranks(1, [&](job& /*alone*/) {
    std::array<int, 2> pair{};
    EXPECT(::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair.data()) == 0);
    const pid_t child = ::fork();
    if (child == 0) {
      ::prctl(PR_SET_PDEATHSIG, SIGKILL);
      ::dup2(pair[1], STDIN_FILENO);
      ::execl(emulator, emulator, program, nullptr);
      ::_exit(1);
    }
    ::close(pair[1]);
    job ranks = job_over(pair[0], 0);
    EXPECT_EQ(meet_other_byte_order(ranks, false), std::string("refused"));
    EXPECT_EQ(meet_other_byte_order(ranks, true), std::string("exchanged"));
    int status = 1;
    EXPECT(::waitpid(child, &status, 0) == child && status == 0);
  });
}

TEST_CASE("a rank killed in the middle of a long message fails only what involves it") {
  const hosts cluster(3);
  run_ranks(3, {.killed = {2}}, [&](job& ranks) {
    cluster.enter(ranks.rank());
    mixed comm{ranks};
    // More than the kernel can buffer. Only the pages that are reached get touched.
    constexpr std::size_t bytes = 256 << 20;
    void* const memory = ::mmap(nullptr, 2 * bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(memory != MAP_FAILED);
    const std::span out(static_cast<char*>(memory), bytes);
    const std::span in(out.data() + bytes, bytes);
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
      EXPECT_ERROR(errc::peer_lost, "closed its communicator or died",
                   comm.recv(word, {.from = 2}));  // they never spoke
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
