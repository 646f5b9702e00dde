#include "simulate.hpp"

namespace sennit::test {

void simulate(const setting& given, const std::function<void(any_communicator&, testing::network&)>& program) {
  for (std::uint64_t run = 0; run < 2 * given.seeds; ++run) {
    testing::network net({.seed = run});
    if (given.faults) given.faults(net);
    INFO("run " << run);
    REQUIRE_NOTHROW(net.run(given.ranks, [&](job& ranks) {
      any_communicator comm = run % 2 == 0
                                  ? any_communicator(communicator<testing::sim>(ranks, given.numbers))
                                  : any_communicator(communicator<testing::unordered_sim>(ranks, given.numbers));
      ranks.all_gather("");
      program(comm, net);
    }));
  }
}

void progress_for(any_communicator& comm, testing::network& net, std::chrono::nanoseconds time) {
  for (const auto end = net.now() + time; net.now() < end;) {
    if (!comm.progress()) net.compute(std::chrono::microseconds(5));
  }
}

}  // namespace sennit::test
