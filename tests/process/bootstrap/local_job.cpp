// all_gather among forked ranks.
#include "fixtures.hpp"

#include <sys/resource.h>

using namespace sennit;

TEST_CASE("local ranks gather binary contributions of any length, round after round") {
  test::run_ranks(GENERATE(1, 2, 5), [](job& job) { test::gather_rounds(job, 200); });
}

TEST_CASE("64 local ranks gather under a limit of 16 descriptors") {
  test::run_ranks(1, {.check_leaks = false}, [](job&) {
    ::closefrom(3);
    const rlimit limit{16, 16};
    EXPECT_EQ(::setrlimit(RLIMIT_NOFILE, &limit), 0);
    EXPECT_EQ(launch(64, [](job& job) { test::gather_rounds(job, 3); }), 0);
  });
}

TEST_CASE("a contribution past the limit is refused, and the next round works") {
  test::run_ranks(2, [](job& job) {
    if (job.rank() == 0) {
      EXPECT_ERROR(errc::limit_exceeded, "limit", job.all_gather(std::string(detail::max_contribution + 1, 'x')));
    }
    EXPECT_EQ(job.all_gather(std::string(3 * detail::mib, 'y'))[1].size(), 3 * detail::mib);
  });
}

TEST_CASE("all_gather names a rank that returned without calling it, and stays failed") {
  test::run_ranks(3, [](job& job) {
    test::gather_rounds(job, 2);
    if (job.rank() == 1) return;
    EXPECT_ERROR(errc::peer_lost, "rank 1 exited with status 0", job.all_gather("x"));
    EXPECT_ERROR(errc::peer_lost, "earlier", job.all_gather("x"));
  });
}

TEST_CASE("all_gather names a killed rank, even while its child lives") {
  const test::shared_flag noticed;
  test::run_ranks(2, {.killed = {1}}, [&](job& job) {
    if (job.rank() == 1) {
      if (::fork() != 0) test::die();
      ::alarm(60);
      noticed.wait();
      ::_exit(0);
    }
    EXPECT_ERROR(errc::peer_lost, "rank 1 was killed by signal 9", job.all_gather("x"));
    noticed.set();
  });
}

TEST_CASE("a rank's child can neither take its place nor end it") {
  const int result = launch(2, [](job& job) {
    const pid_t child = ::fork();
    if (child == 0) {
      EXPECT_ERROR(errc::invalid_state, "forked", job.all_gather("x"));
      return 7;
    }
    int status = 0;
    EXPECT_EQ(::waitpid(child, &status, 0), child);
    EXPECT_EQ(WEXITSTATUS(status), 7);
    test::gather_rounds(job, 3);
    return 0;
  });
  CHECK(result == 0);
}
