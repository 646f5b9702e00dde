// A crowd of callers on a stack that never sleeps, which is how UCX waits by default.
#include <sennit/sennit.hpp>

#include "calls/entries.hpp"

namespace bench::calls {
namespace {

sennit::any_communicator open(sennit::job& ranks, const sennit::options& settings) {
  return sennit::communicator<sennit::shm, sennit::spin>(ranks, settings);
}

const enlist polling_on_shm{entry{.workload = "call-clients",
                                  .column = "shm-polling",
                                  .stack = "shm",
                                  .baseline = true,
                                  .local_only = true,
                                  .run = [](trial& run) { run_on_sennit(run, open); }}};

}  // namespace
}  // namespace bench::calls
