// The collectives on each transport. tests/unit/collective has their rank counts, costs and faults.
#include "support/collectives.hpp"

#include "stack.hpp"

namespace sennit::test {
namespace {

TEST_CASE("every collective agrees with a plain loop, on short data and on long") {
  on_every_stack({.ranks = 3, .protocols = {forced::nothing, forced::rendezvous}}, [](suite_communicator& comm) {
    for (const collectives::check& each : collectives::all_checks) {
      each.run(comm, 3, 0);
      each.run({comm, static_cast<collectives::form>(comm.rank())}, collectives::long_count(each), 1);
      barrier(comm);
    }
  });
}

// On two ranks these mostly pass with no operation, and a failure has to be taken over half-way.
TEST_CASE("short collectives in a row stay in step, through an operator's exception and a wrong call") {
  on_every_stack({.ranks = 2}, [](suite_communicator& comm) {
    for (int turn = 0; turn < 60; ++turn) {
      collectives::check_allreduce(comm, static_cast<std::size_t>(turn), 0);
      collectives::check_alltoall(comm, static_cast<std::size_t>(turn), 0);
      barrier(comm);
      if (turn % 20 != 19) continue;
      int value = 0;
      const auto fussy = [](int /*left*/, int /*right*/) -> int { throw error(errc::corrupted, "fussy"); };
      const errc thrown = allreduce(comm, value, fussy, std::nothrow).error;
      EXPECT(thrown == errc::corrupted || thrown == errc::invalid_argument);
      const auto wrong = [&] { return comm.rank() == 0 ? barrier(comm) : allreduce(comm, value, std::plus<>{}); };
      EXPECT_ERROR(errc::mismatch, "", wrong());
    }
  });
}

TEST_CASE("a death fails a collective on ranks that only wait for live ones") {
  on_every_stack({.ranks = 4, .processes = {.killed = {3}}}, [](const rank_run& run) {
    suite_communicator comm = run.open();
    meet(comm, comm.rank() ^ 1);
    if (comm.rank() == 3) {
      progress_until(comm, [&] { return run.steps.value() == 3; });
      die();
    }
    run.steps.add();
    EXPECT_ERROR(errc::peer_lost, "rank 3", collectives::check_allreduce(comm, 1, 0));
    EXPECT_ERROR(errc::peer_lost, "rank 3", barrier(comm));
    run.steps.add();
    progress_until(comm, [&] { return run.steps.value() == 6; });
  });
}

}  // namespace
}  // namespace sennit::test
