// Communicators made from others.
#include <sennit/collective/barrier.hpp>

#include "stack.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>

namespace sennit::test {
namespace {

TEST_CASE("split orders ranks by key, and statuses speak in the new ranks") {
  on_every_stack({.ranks = 5}, [](suite_communicator& comm) {
    suite_communicator half = comm.split(comm.rank() % 2, -comm.rank());
    EXPECT_EQ(half.size(), comm.rank() % 2 == 0 ? 3 : 2);
    EXPECT_EQ(half.rank(), half.size() - 1 - comm.rank() / 2);
    const int left = (half.rank() + half.size() - 1) % half.size();
    int got = -1;
    EXPECT_EQ(half.sendrecv(half.rank(), {.to = (half.rank() + 1) % half.size()}, got).source, left);
    EXPECT_EQ(got, left);
    EXPECT_ERROR(errc::invalid_argument, "no rank 3", half.send(got, {.to = 3}));
    suite_communicator here = half.split_by_host();
    EXPECT_EQ(std::pair(here.rank(), here.size()), std::pair(half.rank(), half.size()));
    barrier(here);
    barrier(comm);
  });
}

TEST_CASE("a message sent at once on a new communicator is kept, and one for a closed communicator never matches") {
  on_every_stack({.protocols = both_protocols}, [](suite_communicator& comm) {
    for (int round = 0; round < 20; ++round) {
      suite_communicator twin = comm.dup();
      if (comm.rank() == 0) {
        twin.send(round, {.to = 1});
        twin.send(-1, {.to = 1, .mode = send_mode::buffered});
      } else {
        int got = -1;
        twin.recv(got);
        EXPECT_EQ(got, round);
        EXPECT(!comm.iprobe({.tag = 0}));
      }
    }
    meet(comm, 1 - comm.rank());
    progress_until(comm, [&] { return comm.dump().find("unexpected: tag 0") == std::string::npos; });
  });
}

TEST_CASE("a communicator outlives its parent, and closing it cancels only its own requests") {
  on_every_stack({}, [](const rank_run& run) {
    suite_communicator child = run.open().dup();
    int value = 0;
    request kept = child.irecv(value, {.tag = 1});
    request lost = child.dup().irecv(value);
    EXPECT_ERROR(errc::cancelled, "closed", lost.wait());
    child.send(5, {.to = 1 - child.rank(), .tag = 1});
    kept.wait();
    EXPECT_EQ(value, 5);
  });
}

TEST_CASE("communicators that close in a row each cancel their own requests, also those made in between") {
  on_every_stack({.ranks = 1}, [](suite_communicator& comm) {
    constexpr std::size_t count = 100;
    int value = 0;
    std::vector<suite_communicator> all;
    std::array<std::array<request, 3>, count> pending;
    while (all.size() < count) all.push_back(comm.dup());
    for (std::size_t at = 0; at < 2 * count; ++at) pending.at(at % count).at(at / count) = all[at % count].irecv(value);
    while (!all.empty()) {
      std::array<request, 3>& own = pending.at(all.size() - 1);
      const bool late = all.size() % 5 == 0;
      if (late) own[2] = all.back().irecv(value);
      EXPECT(!own[0].done() && !own[1].done());
      all.pop_back();
      for (request& each : std::span(own).first(late ? 3 : 2)) EXPECT_ERROR(errc::cancelled, "closed", each.wait());
    }
  });
}

TEST_CASE("a negative color fails on every rank, and the communicator goes on") {
  on_every_stack({}, [](suite_communicator& comm) {
    if (comm.rank() == 0) EXPECT_ERROR(errc::invalid_argument, "the color -3", comm.split(-3));
    if (comm.rank() == 1) EXPECT_ERROR(errc::peer_lost, "rank 0 has left this call, since its color", comm.split(0));
    EXPECT_EQ(comm.dup().size(), 2);
  });
}

TEST_CASE("a dup that meets a split fails on every rank, and the communicator goes on") {
  on_every_stack({}, [](suite_communicator& comm) {
    EXPECT_ERROR(errc::mismatch, "different calls", comm.rank() == 0 ? comm.dup() : comm.split(1));
    EXPECT_EQ(comm.dup().size(), 2);
  });
}

TEST_CASE("no descriptor of a transport takes the number of a closed standard stream") {
  on_every_stack({}, [](const rank_run& run) {
    for (const int standard : {0, 1, 2}) ::close(standard);
    suite_communicator comm = run.open();
    std::vector<unsigned char> data = marked(300'000);
    comm.sendrecv_replace(data, {.to = 1 - comm.rank()});
    for (const int standard : {0, 1, 2}) {
      struct stat facts{};
      EXPECT(::fstat(standard, &facts) != 0 || S_ISCHR(facts.st_mode));
    }
  });
}

}  // namespace
}  // namespace sennit::test
