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

}  // namespace
}  // namespace sennit::test
