// The time from a rank's death until every survivor has finished an allreduce on the shrunk communicator.
#pragma once

#include <sennit/sennit.hpp>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <functional>

#include "harness/registry.hpp"

namespace bench {

// The ranks take steps of an allreduce and an agreement. The middle one is killed after 100 ms of them.
inline void recover(trial& run, sennit::any_communicator& comm) {
  const auto count_ranks = [&] {
    int count = 1;
    const bool counted = sennit::allreduce(comm, count, std::plus<>{}, std::nothrow).error == sennit::errc::ok;
    run.check(!counted || count == comm.size(), "an allreduce gave the wrong sum");
    if (!counted) comm.revoke();
    return counted;
  };
  const double due = now_ns() + 1e8;
  while (sennit::agree(comm, count_ranks())) {
    if (const double now = now_ns(); run.rank() == run.ranks() / 2 && now > due) {
      std::memcpy(run.scratch().data(), &now, sizeof now);
      static_cast<void>(std::raise(SIGKILL));
    }
  }
  comm = comm.shrink();
  run.check(count_ranks() && comm.size() == run.ranks() - 1, "the survivors did not recover");
  double recovered = now_ns(), killed = 0;
  sennit::allreduce(comm, recovered, [](double left, double right) { return std::max(left, right); });
  std::memcpy(&killed, run.scratch().data(), sizeof killed);
  run.record("kill to allreduce", (recovered - killed) / 1e6, "ms");
}

template <class Communicator>
entry recovery_entry(const char* stack) {
  const auto run = [](trial& one) {
    Communicator comm{one.job(), one.options()};
    recover(one, comm);
  };
  return {.workload = "recover", .column = stack, .stack = stack, .local_only = true, .run = run};
}

}  // namespace bench
