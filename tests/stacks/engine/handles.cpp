// Communicators and requests keep their meaning when they are assigned to or waited for with a deadline.
#include "simulate.hpp"
#include "support/shm_stack.hpp"

#include <array>
#include <utility>

namespace sennit::test {
namespace {

using namespace std::chrono_literals;

TEST_CASE("a wait with a deadline leaves a message to or from this rank itself pending") {
  simulate({.ranks = 1, .seeds = 1}, [](any_communicator& comm, testing::network&) {
    int got = 0;
    const int sent = 4;
    for (const int from : {0, any_source}) {
      std::array one{comm.irecv(got, {.from = from})};
      EXPECT_ERROR(errc::timed_out, "left pending", wait_all(one, 20ms));
      EXPECT_ERROR(errc::timed_out, "left pending", wait_any(one, 20ms));
      comm.send(sent, {.to = 0});
      wait_all(one);
      EXPECT_EQ(std::exchange(got, 0), sent);
    }
    std::array one{comm.isend(sent, {.to = 0, .mode = send_mode::synchronous})};
    EXPECT_ERROR(errc::timed_out, "left pending", wait_all(one, 20ms));
    comm.recv(got);
    wait_all(one);
    EXPECT_EQ(got, sent);
  });
}

TEST_CASE("a typed communicator keeps its stack when it is assigned to through its base") {
  testing::network net;
  REQUIRE_NOTHROW(net.run(1, [](job& simulated) {
    communicator<shm> first{job::alone()};
    communicator<shm> typed = std::move(first);
    any_communicator other = communicator<testing::sim>(simulated);
    any_communicator& base = typed;
    EXPECT_ERROR(errc::invalid_argument, "another stack", base = other);
    EXPECT_ERROR(errc::invalid_argument, "another stack", base = std::move(other));
    typed = typed.dup();
    EXPECT_ERROR(errc::invalid_argument, "another stack", base = other);  // NOLINT(bugprone-use-after-move)
    EXPECT(typed.dump().find("stack shm") != std::string::npos && other.dump().find("stack sim") != std::string::npos);

    const any_communicator same = communicator<shm>(job::alone());
    base = same;
    int got = 0;
    typed.send(5, {.to = 0});
    EXPECT_EQ((any_communicator(same).recv(got), got), 5);

    any_communicator copy = typed;
    copy = other;
    EXPECT(copy.dump().find("stack sim") != std::string::npos);
  }));
}

TEST_CASE("a draft becomes a communicator of some ranks alone, and keeps what was sent before it was opened") {
  simulate({.ranks = 3}, [](any_communicator& comm, testing::network& net) {
    if (comm.rank() == 1) return;
    const int other = 2 - comm.rank();
    communicator_draft draft(comm);
    std::array<communicator_draft::ticket, 2> tickets{};
    const std::size_t place = comm.rank() == 2 ? 0 : 1;
    tickets[place] = draft.own_ticket();
    const auto refuses = [&](std::span<const communicator_draft::ticket> members) {
      try {
        static_cast<void>(draft.open(members));
      } catch (const error& failure) {
        return failure.code();
      }
      return errc::ok;
    };
    EXPECT(refuses(tickets) == errc::invalid_argument && refuses({}) == errc::invalid_argument);
    EXPECT(refuses(std::array{tickets[place], tickets[place]}) == errc::invalid_argument);
    comm.sendrecv(tickets[place], {.to = other}, tickets[1 - place], {.from = other});
    if (place == 0) progress_for(comm, net, std::chrono::milliseconds(5));
    any_communicator pair = draft.open(tickets);
    int theirs = -1;
    EXPECT_EQ(pair.sendrecv(comm.rank(), {.to = 1 - pair.rank()}, theirs).source, static_cast<int>(1 - place));
    EXPECT(theirs == other && pair.size() == 2 && refuses(tickets) == errc::invalid_state);
  });
}

}  // namespace
}  // namespace sennit::test
