// What launch() promises of local ranks: their status, their output, and that none is left behind.
#include "fixtures.hpp"

#include <iostream>

using Catch::Matchers::ContainsSubstring;
using namespace sennit;
using namespace std::chrono_literals;

namespace {

[[noreturn]] void ignore_sigterm_forever(const test::shared_counter& ready) {
  static_cast<void>(std::signal(SIGTERM, SIG_IGN));
  ready.add();
  for (;;) ::pause();
}

int launch_returning(int result) {
  return launch(3, [&](job& job) { return job.rank() == 1 ? result : 0; });
}

}  // namespace

TEST_CASE("launch returns 0 only if every rank did") {
  CHECK(launch_returning(0) == 0);
  CHECK(launch_returning(3) == 3);
  CHECK(launch_returning(-1) == 255);
  CHECK(launch_returning(256) == 1);
}

TEST_CASE("an exception or a signal is printed with its rank") {
  const test::launch_outcome result = test::run_captured([] {
    return launch(4, [](job& job) {
      if (job.rank() == 1) throw std::runtime_error("out of cheese");
      if (job.rank() == 2) throw 42;
      if (job.rank() == 3) test::die();
    });
  });
  CHECK(result.status != 0);
  CHECK_THAT(result.output, ContainsSubstring("rank 1 failed: out of cheese") && ContainsSubstring("rank 2 failed") &&
                                ContainsSubstring("rank 3 was killed by signal 9"));
}

TEST_CASE("a job succeeds when its survivors do, up to the deaths that it tolerates") {
  // The first ranks die, and the others see that before they end.
  const auto status_of = [](int tolerated, int deaths, int survivors_status) {
    const test::launch_outcome result = test::run_captured([=] {
      return launch(3, {.grace_period = 0ms, .tolerated_deaths = tolerated}, [=](job& job) {
        if (job.rank() < deaths) test::die();
        EXPECT_ERROR(errc::peer_lost, "killed", job.all_gather(""));
        return survivors_status;
      });
    });
    return result.status;
  };
  CHECK(status_of(2, 2, 0) == 0);
  CHECK(status_of(2, 1, 7) == 7);
  CHECK(status_of(1, 2, 0) == 128 + SIGKILL);
  CHECK(status_of(9, 3, 0) == 128 + SIGKILL);
  CHECK(status_of(-1, 0, 0) == 1);
}

TEST_CASE("buffered output is written exactly once, and the caller's exit handlers do not run in ranks") {
  const test::launch_outcome result = test::run_captured([] {
    std::ios::sync_with_stdio(false);
    static_cast<void>(std::atexit([] { std::printf("handler"); }));
    std::printf("before-c");
    std::cout << "before-c++";
    return launch(3, [](job&) {
      std::printf("inside-printf");
      std::cout << "inside-cout";
    });
  });
  CHECK(test::occurrences_of("before-c", result.output) == 2);
  CHECK(test::occurrences_of("inside-printf", result.output) == 3);
  CHECK(test::occurrences_of("inside-cout", result.output) == 3);
  CHECK(test::occurrences_of("handler", result.output) == 0);
}

TEST_CASE("after a failure the others may finish, and one that does not is stopped though it ignores SIGTERM") {
  const test::shared_counter ready;
  const test::shared_flag finished;
  const test::launch_outcome result = test::run_captured([&] {
    return launch(3, {.grace_period = 200ms}, [&](job& job) {
      if (job.rank() == 2) ignore_sigterm_forever(ready);
      ready.wait_for(1);
      if (job.rank() == 0) return 9;
      EXPECT_ERROR(errc::peer_lost, "rank 0 exited with status 9", job.all_gather(""));
      finished.set();
      return 0;
    });
  });
  CHECK(result.status == 9);
  CHECK(finished.is_set());
  CHECK_THAT(result.output, ContainsSubstring("rank 0 exited with status 9; stopping"));
}

TEST_CASE("keep_going lets the others outlast the grace period") {
  const test::shared_flag finished;
  const int status = launch(2, {.grace_period = 1ms, .keep_going = true}, [&](job& job) {
    if (job.rank() == 0) return 5;
    EXPECT_ERROR(errc::peer_lost, "rank 0", job.all_gather(""));
    ::usleep(100'000);
    finished.set();
    return 0;
  });
  CHECK(status == 5);
  CHECK(finished.is_set());
}

TEST_CASE("a timeout stops the job") {
  const test::launch_outcome result =
      test::run_captured([] { return launch(2, {.timeout = 50ms}, [](job&) { ::pause(); }); });
  CHECK(result.status == 124);
  CHECK_THAT(result.output, ContainsSubstring("timeout of 50 ms"));
}

TEST_CASE("no rank survives the end of the caller or of the keeper") {
  const auto [end_keeper, signal] = GENERATE(table<bool, int>({{false, SIGTERM}, {false, SIGKILL}, {true, SIGKILL}}));
  const test::shared_counter ready;
  const test::shared_value<std::atomic<pid_t>> keeper;
  test::run_captured([&, end_keeper = end_keeper, signal = signal] {
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);  // so that the wait below covers orphans
    const pid_t caller = ::fork();
    if (caller == 0) {
      ::_exit(launch(3, [&](job&) {
        *keeper = ::getppid();
        ignore_sigterm_forever(ready);
      }));
    }
    ready.wait_for(3);
    ::kill(end_keeper ? keeper->load() : caller, signal);
    int status = 0;
    EXPECT_EQ(::waitpid(caller, &status, 0), caller);
    EXPECT(status != 0);
    while (::wait(nullptr) > 0) {
    }
    EXPECT_EQ(errno, ECHILD);
    return 0;
  });
}

TEST_CASE("launch leaves the caller's children and signal settings alone") {
  test::run_ranks(1, [](job&) {
    const pid_t child = ::fork();
    if (child == 0) ::_exit(4);
    EXPECT_EQ(launch_returning(0), 0);
    int status = 0;
    EXPECT_EQ(::waitpid(child, &status, 0), child);

    static_cast<void>(std::signal(SIGCHLD, SIG_IGN));
    EXPECT_EQ(launch_returning(6), 6);
    const auto inherits = [](job&) {
      sigset_t blocked;
      ::pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
      EXPECT(::sigismember(&blocked, SIGINT) == 0 && std::signal(SIGCHLD, SIG_DFL) == SIG_IGN);
    };
    EXPECT_EQ(launch(1, inherits), 0);
  });
}

TEST_CASE("SENNIT_LOCAL_RANKS overrides the count, and a bad count starts nothing") {
  const auto run = [](int ranks, const char* typed) {
    return test::run_captured([&] {
      test::set_variable("SENNIT_LOCAL_RANKS", typed);
      return launch(ranks, [](job& job) { std::printf("one of %d\n", job.size()); });
    });
  };
  CHECK(test::occurrences_of("one of 3", run(2, " 3 ").output) == 3);
  CHECK_THAT(run(2, "many").output, ContainsSubstring("SENNIT_LOCAL_RANKS is \"many\""));
  for (const int ranks : {-1, 0, 1'000'000}) {
    const test::launch_outcome result = run(ranks, "");
    CHECK(result.status == 1);
    CHECK_THAT(result.output, ContainsSubstring("1 to 4096") && !ContainsSubstring("one of"));
  }
}

TEST_CASE("with no descriptor to spare, launch names the limit") {
  const test::launch_outcome result = test::run_captured([] {
    launch(0, [](job&) {});  // UBSan needs a pipe the first time that it checks the type of an exception
    const rlimit limit{3, 3};
    ::setrlimit(RLIMIT_NOFILE, &limit);
    return launch_returning(0);
  });
  CHECK(result.status == 1);
  CHECK_THAT(result.output, ContainsSubstring("descriptor limit is 3"));
}
