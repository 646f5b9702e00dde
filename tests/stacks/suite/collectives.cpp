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
