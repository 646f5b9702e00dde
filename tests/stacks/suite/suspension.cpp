// Checkpoint and restart.

#include "stack.hpp"
#include "support/descriptors.hpp"

#include <algorithm>
#include <array>

namespace sennit::test {
namespace {

TEST_CASE("posted receives and unmatched messages survive a suspension, in order") {
  on_every_stack({.ranks = 3, .moves_payload = true, .one_context = true}, [](const rank_run& run) {
    static_cast<void>(run.open());  // a library below may keep descriptors from its first use
    const int before = open_descriptors();
    suite_communicator comm = run.open();
    suite_communicator twin = comm.dup();
    const int next = (comm.rank() + 1) % 3;
    const std::vector<unsigned char> sent = marked(long_bytes);
    std::vector<unsigned char> in_flight(long_bytes);
    int late = 0;
    std::vector<request> all;
    all.push_back(twin.irecv(late));
    all.push_back(comm.irecv(in_flight, {.tag = 9}));
    all.push_back(comm.isend(sent, {.to = next, .tag = 9}));
    const std::array<std::size_t, 4> sizes{10, long_bytes, 20, long_bytes - 1};
    for (const std::size_t bytes : sizes)
      all.push_back(comm.isend(std::span(sent).first(bytes), {.to = next, .tag = 1}));
    for (int round = 0; round < 2; ++round) {
      comm.suspend();
      EXPECT_EQ(open_descriptors(), before + (run.stack.shared ? 1 : 0));  // the lock keeps an eventfd
      EXPECT_ERROR(errc::invalid_state, "suspended", comm.send(late, {.to = next}));
      EXPECT_ERROR(errc::invalid_state, "suspended", twin.irecv(late));
      EXPECT_ERROR(errc::invalid_state, "suspended", all[0].wait());
      EXPECT_ERROR(errc::invalid_state, "suspended", comm.suspend());
      EXPECT(!comm.progress() && comm.dump().find("suspended") != std::string::npos);
      comm.resume(run.ranks);
    }
    EXPECT_ERROR(errc::invalid_state, "not suspended", comm.resume(run.ranks));
    for (const std::size_t bytes : sizes) {
      std::vector<unsigned char> in(long_bytes);
      in.resize(comm.recv(in, {.tag = 1}).bytes);
      EXPECT(std::ranges::equal(in, std::span(sent).first(bytes)));
    }
    twin.send(6, {.to = next});
    wait_all(all);
    EXPECT(in_flight == sent && late == 6);
  });
}

TEST_CASE("a rank may receive what its peer had queued before it joins that peer in a suspension") {
  const auto one_offer = [](options& settings) { settings.unmatched_offers = 1; };
  on_every_stack({.protocols = {forced::rendezvous}, .adjust = one_offer, .one_context = true},
                 [](const rank_run& run) {
                   suite_communicator comm = run.open();
                   if (comm.rank() == 0) {
                     for (const int each : {0, 1, 2}) comm.send(each, {.to = 1, .mode = send_mode::buffered});
                     run.steps.add();
                   }
                   run.steps.wait_for(1);
                   for (int each = 0, got = -1; comm.rank() == 1 && each < 3; ++each) {
                     comm.recv(got);
                     EXPECT_EQ(got, each);
                   }
                   comm.suspend();
                   comm.resume(run.ranks);
                   meet(comm, 1 - comm.rank());
                 });
}

}  // namespace
}  // namespace sennit::test
