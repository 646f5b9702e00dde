// The main function of every Catch2 program. Its last line, "cases: N passed, N failed, N skipped", is what tests/run
// adds up. A program whose cases were all skipped exits with 77, which Meson reports as a skip.
#define CATCH_CONFIG_RUNNER
#include "support/catch.hpp"

#include <cstdio>
#include <utility>

#if __has_include(<catch2/catch_session.hpp>)
#include <catch2/catch_session.hpp>
#include <catch2/catch_test_case_info.hpp>
#include <catch2/internal/catch_test_failure_exception.hpp>
#include <catch2/reporters/catch_reporter_event_listener.hpp>
#include <catch2/reporters/catch_reporter_registrars.hpp>
using listener_base = Catch::EventListenerBase;
#else
using listener_base = Catch::TestEventListenerBase;
#endif

namespace {

struct {
  int passed = 0, failed = 0, skipped = 0;
  std::string running;
  bool skipping = false;
} tally;

struct counting_listener : listener_base {
  using listener_base::listener_base;

  void testCaseStarting(const Catch::TestCaseInfo& info) override {
    listener_base::testCaseStarting(info);
    tally.running = info.name;
  }

  void testCaseEnded(const Catch::TestCaseStats& stats) override {
    const bool skipped = std::exchange(tally.skipping, false);
    ++(stats.totals.testCases.failed > 0 ? tally.failed : skipped ? tally.skipped : tally.passed);
  }
};

// Most programs have no [long] case, which version 3 would take for an error.
void allow_zero_tests([[maybe_unused]] auto& settings) {
  if constexpr (requires { settings.allowZeroTests; }) settings.allowZeroTests = true;
}

}  // namespace

CATCH_REGISTER_LISTENER(counting_listener)

void sennit_test::skip(const std::string& reason) {
  if (!std::exchange(tally.skipping, true)) {
    std::printf("skipped: %s: %s\n", tally.running.c_str(), reason.c_str());
    std::fflush(stdout);
  }
  throw Catch::TestFailureException{};  // both versions take this as the quiet end of a test case
}

int main(int argc, char** argv) {
  Catch::Session session;
  allow_zero_tests(session.configData());
  const int status = session.run(argc, argv);
  std::printf("cases: %d passed, %d failed, %d skipped\n", tally.passed, tally.failed, tally.skipped);
  if (status != 0) return 1;
  return tally.passed == 0 && tally.skipped > 0 ? 77 : 0;
}
