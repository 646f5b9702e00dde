// Runs a test's body on forked ranks, under a deadline, and turns whatever goes wrong there into a Catch2 failure.
//
//   TEST_CASE("a survivor hears of a death") {
//     test::shared_flag ready;                        // made before the ranks, so they all share it
//     test::run_ranks(2, {.killed = {1}}, [&](sennit::job& job) {
//       if (job.rank() == 1) { ready.wait(); test::die(); }
//       ready.set();
//       EXPECT_ERROR(sennit::errc::peer_lost, "rank 1", job.all_gather("x"));
//     });
//   }
//
// Inside a rank use EXPECT, EXPECT_EQ and EXPECT_ERROR, never Catch2's macros. They also work outside ranks.
// No rank outlives the call. A process that a rank forks is the test's to end.
#pragma once

#include <sennit/bootstrap/local.hpp>

#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/shared.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <ctime>
#include <functional>
#include <string>
#include <vector>

// Present only with LeakSanitizer, and with --coverage -Wl,-u,__gcov_dump.
extern "C" [[gnu::weak]] int __lsan_do_recoverable_leak_check();
extern "C" [[gnu::weak]] void __gcov_dump();

namespace sennit::test {

struct rank_options {
  // These must die of a signal. Every other rank must return from the body.
  std::vector<int> killed{};
  std::chrono::milliseconds deadline = std::chrono::seconds(60);
  bool check_leaks = true;
};

// Ends this rank as a crash would: no destructor runs.
[[noreturn]] inline void die() {
  if (__gcov_dump != nullptr) __gcov_dump();
  ::kill(::getpid(), SIGKILL);
  ::_exit(1);
}

// The same within a second. The kernel delivers it, so it strikes at any instruction: halfway through a write too.
inline void die_after(long microseconds) {
  sigevent action{};
  action.sigev_notify = SIGEV_SIGNAL;
  action.sigev_signo = SIGKILL;
  timer_t timer{};
  const itimerspec once{{}, {0, 1000 * microseconds + 1}};
  EXPECT(::timer_create(CLOCK_MONOTONIC, &action, &timer) == 0 && ::timer_settime(timer, 0, &once, nullptr) == 0);
}

namespace ranks_detail {

struct rank_report {
  std::array<char, 4096> failure;
  int order;  // of the failure: the first is usually the cause of the rest
  bool returned;
};

// `failures` counts the ranks that have failed.
inline void run_rank(job& joined, const std::function<void(job&)>& body, const rank_options& options,
                     rank_report& report, const shared_counter& failures) {
  for (const int number : {SIGINT, SIGILL, SIGFPE, SIGSEGV, SIGTERM, SIGABRT}) {
    static_cast<void>(std::signal(number, SIG_DFL));  // Catch2's handlers would report from here
  }
  const auto record = [&](std::string_view what) {
    what.copy(report.failure.data(), report.failure.size() - 1);
    report.order = failures.add();
  };
  try {
    body(joined);
    report.returned = true;
  } catch (const std::exception& failure) {
    record(std::string("threw: ") + failure.what());
  } catch (...) {
    record("threw something that is not a std::exception (was it a Catch2 macro?)");
  }
  if (report.returned && options.check_leaks && __lsan_do_recoverable_leak_check != nullptr &&
      __lsan_do_recoverable_leak_check() != 0) {
    record("leaked memory: see LeakSanitizer's report");
  }
  if (__gcov_dump != nullptr) __gcov_dump();
}

// Empty if the rank ended as it should.
inline std::string verdict(const detail::board::seat& seat, const rank_report& report, bool meant_to_die) {
  if (report.order != 0) return detail::text({"(failure ", report.order, ") ", report.failure.data()});
  if (seat.stopped) return "was still running, and was stopped";
  if (meant_to_die) return WIFSIGNALED(seat.wait_status) ? "" : "should have been killed, but was not";
  if (seat.wait_status != 0) return detail::describe_end(seat.wait_status);
  return report.returned ? "" : "exited without returning from the body";
}

}  // namespace ranks_detail

// Returns what went wrong, a line for each rank, or nothing. The environment's launcher variables are ignored.
[[nodiscard]] inline std::string try_ranks(int ranks, const rank_options& options,
                                           const std::function<void(job&)>& body) {
  const shared_array<ranks_detail::rank_report> reports(static_cast<std::size_t>(ranks));
  const shared_counter failures;
  auto run = [&](job& joined) {
    ranks_detail::rank_report& report = reports[static_cast<std::size_t>(joined.rank())];
    ranks_detail::run_rank(joined, body, options, report, failures);
    return report.order;
  };
  const detail::board board(ranks);
  const launch_options settings{
      .grace_period = std::chrono::seconds(3), .keep_going = !options.killed.empty(), .timeout = options.deadline};
  detail::run_local_ranks(board, settings, detail::rank_body(&run), true);

  std::string problems;
  for (int rank = 0; rank < ranks; ++rank) {
    const bool meant_to_die = std::find(options.killed.begin(), options.killed.end(), rank) != options.killed.end();
    const std::string problem =
        ranks_detail::verdict(board[rank], reports[static_cast<std::size_t>(rank)], meant_to_die);
    if (!problem.empty()) detail::append(problems, {"rank ", rank, " ", problem, "\n"});
  }
  return problems;
}

inline void run_ranks(int ranks, const rank_options& options, const std::function<void(job&)>& body) {
  const std::string problems = try_ranks(ranks, options, body);
  INFO(problems);
  const bool every_rank_ended_as_it_should = problems.empty();
  REQUIRE(every_rank_ended_as_it_should);
}

inline void run_ranks(int ranks, const std::function<void(job&)>& body) { run_ranks(ranks, {}, body); }

}  // namespace sennit::test
