// Collectives, and the heat solver's own halo exchange, on shared memory.
#include <sennit/sennit.hpp>

#include <functional>
#include <string>

#include "../../examples/heat/halo.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

void allreduce_on_shm(trial& run) {
  sennit::communicator<sennit::shm> comm{run.job(), run.options()};
  run.attach(comm);
  time_allreduce(run, run.size(), [&](std::span<double> data) { sennit::allreduce(comm, data, std::plus<>{}); });
}

void team_on_shm(trial& run) {
  sennit::communicator<sennit::shm> comm{run.job(), run.options()};
  run.attach(comm);
  time_team(
      run, [&] { sennit::barrier(comm); },
      [&](std::span<double> data) { sennit::allreduce(comm, data, std::plus<>{}); },
      [&](std::span<double> out, std::span<double> in) { sennit::alltoall(comm, out, in); });
}

void halo_on_shm(trial& run) {
  sennit::communicator<sennit::shm> comm{run.job(), run.options()};
  run.attach(comm);
  two_cubes cubes(run);
  heat::halo halo(comm, cubes.box, cubes.values);
  cubes.time_exchange(run, [&] { halo.exchange(); });
}

workload halo_workload(const std::string& axis, const std::string& face) {
  return {.name = "halo-" + axis,
          .group = "halo",
          .help = "the heat solver's exchange between cubes of N^3 doubles: " + face,
          .sizes = {32, 128},
          .least = 1,
          .most = 400};
}

entry on_shm(const char* name, void (*run)(trial&)) {
  return {.workload = name, .column = "shm", .stack = "shm", .run = run};
}

[[maybe_unused]] const bool team_cases_enlisted = [] {
  for (const team_case& each : team_cases) {
    workloads().push_back({.name = each.name,
                           .group = "teams",
                           .help = each.help,
                           .sizes = {4},
                           .least = 2,
                           .most = 1024,
                           .ranks = workload::size_is_ranks});
    entries().push_back(on_shm(each.name, team_on_shm));
  }
  return true;
}();

const enlist collective_cases[] = {
    enlist(workload{.name = "allreduce",
                    .group = "collectives",
                    .help = "the sum of N bytes of doubles, in place",
                    .sizes = {8, 1 << 20},
                    .least = 8}),
    enlist(halo_workload("x", "single cells")),
    enlist(halo_workload("y", "rows far apart")),
    enlist(halo_workload("z", "rows close together")),
    enlist({on_shm("allreduce", allreduce_on_shm), on_shm("halo-x", halo_on_shm), on_shm("halo-y", halo_on_shm),
            on_shm("halo-z", halo_on_shm)}),
};

}  // namespace
}  // namespace bench
