// Peers that are idle leave the poll and come back, and peers that have left give up their slots.
#include <sennit/membership.hpp>

#include "simulate.hpp"
#include "support/ranks.hpp"
#include "support/shm_stack.hpp"

#include <string>

namespace sennit::test {
namespace {

TEST_CASE("a peer whose ring has gone dormant is heard by every kind of wait, and so is its end") {
  constexpr int senders = 6;
  const shared_counter turn;
  run_ranks(senders + 1, [&](job& ranks) {
    any_communicator comm = communicator<shm>(ranks);
    if (comm.rank() != 0) {
      comm.send(0, {.to = 0});
      turn.wait_for(comm.rank());
      if (comm.rank() != senders) comm.send(comm.rank(), {.to = 0});
      if (comm.rank() != senders) turn.wait_for(senders + 1);
      return;
    }
    int got = 0;
    for (int count = 0; count < senders; ++count) comm.recv(got);
    for (int from = 1; from <= senders; ++from) {
      while (comm.dump().find("dormant", comm.dump().find(detail::text({"\nrank ", senders}))) == std::string::npos) {
        comm.progress();
      }
      turn.add();
      if (from == senders) break;
      while (from == 1 && !comm.iprobe()) {
      }
      from == 2 ? comm.irecv(got).wait() : comm.recv(got, {.from = from == 3 ? any_source : from});
      EXPECT_EQ(got, from);
    }
    EXPECT_EQ(comm.recv(got, {.from = senders}, std::nothrow).error, errc::peer_lost);
    turn.add();
  });
}

TEST_CASE("a server keeps no slot for clients that left long ago, and their ranks stay lost") {
  constexpr int clients = 150;
  run_ranks(2, [](job& ranks) {
    if (ranks.rank() == 1) {
      const std::string address = ranks.all_gather("")[0];
      for (int number = 1, got = 0; number <= clients; ++number) {
        any_communicator comm = communicator<shm>(job::alone());
        membership peers{comm};
        const int server = peers.add(address);
        EXPECT_EQ((comm.sendrecv(number, {.to = server}, got, {.from = server}), got), number);
      }
      return;
    }
    any_communicator comm = communicator<shm>(job::alone());
    membership peers{comm};
    int lost = 0;
    peers.on_lost([&](int rank, std::string_view /*cause*/) { EXPECT(rank >= 1 && ++lost <= clients); });
    ranks.all_gather(peers.address());
    int got = 0;
    persistent_request to_first;
    for (int number = 1; number <= clients; ++number) {
      EXPECT_EQ(comm.recv(got).source, number);
      const exposed_region for_client{comm, got, {.to = number}};
      comm.send(got, {.to = number});
      if (number == 1) to_first = comm.send_init(got, {.to = 1});
    }
    while (lost < clients) comm.progress();
    const detail::peer_table& table = detail::communicator_access::ranks(comm).home->peers;
    EXPECT(table.size() < 80 && table.numbers() < 80);
    EXPECT_ERROR(errc::peer_lost, "rank 1 ", comm.send(got, {.to = 1}));
    EXPECT_ERROR(errc::peer_lost, "rank 2 ", comm.recv(got, {.from = 2}));
    EXPECT_ERROR(errc::peer_lost, "rank 3 ", comm.probe({.from = 3}));
    EXPECT_ERROR(errc::peer_lost, "rank 1 ", (to_first.start(), to_first.wait()));
    EXPECT_ERROR(errc::peer_lost, "closed its communicator", comm.send(got, {.to = clients}));
    EXPECT_ERROR(errc::invalid_argument, "no rank 151", comm.send(got, {.to = clients + 1}));
    peers.remove(4);
  });
}

}  // namespace
}  // namespace sennit::test
