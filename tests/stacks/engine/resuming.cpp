// What two ranks must agree on, and what a suspend makes void, does not depend on a protocol's name.
#include "simulate.hpp"

#include <numeric>
#include <vector>

namespace sennit::test {
namespace {

struct renamed : rendezvous<rdma_get, stream> {
  static constexpr std::string_view name = "renamed";
};

struct other_get : rdma_get {
  static constexpr std::string_view name = "other_get";
};

TEST_CASE("a key that was offered before a suspend is not used after it, under any protocol's name") {
  testing::network net;
  REQUIRE_NOTHROW(net.run(2, [](job& ranks) {
    communicator<route<testing::sim, renamed>> comm{ranks};
    std::vector<int> data(5000);
    if (comm.rank() == 0) std::iota(data.begin(), data.end(), 1);
    request send = comm.rank() == 0 ? comm.isend(data, {.to = 1}) : request();
    if (comm.rank() == 1) comm.probe();
    comm.suspend();
    comm.resume(ranks);
    comm.rank() == 0 ? send.wait() : comm.recv(data);
    EXPECT_EQ(data.back(), 5000);
  }));
  CHECK(net.traffic(1).gets == 0);
}

TEST_CASE("ranks whose movers differ in anything but their packets are told so") {
  testing::network net;
  REQUIRE_NOTHROW(net.run(2, [](job& ranks) {
    using usual = communicator<route<testing::sim, rendezvous<rdma_get>>>;
    using unusual = communicator<route<testing::sim, rendezvous<other_get>>>;
    EXPECT_ERROR(errc::mismatch, "other_get", ranks.rank() == 0 ? void(usual{ranks}) : void(unusual{ranks}));
  }));
}

}  // namespace
}  // namespace sennit::test
