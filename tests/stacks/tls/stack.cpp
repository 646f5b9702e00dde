// tls under the transport contract and the semantic suite, and healing.
#include "stacks.hpp"
#include "stacks/suite/soak.hpp"
#include "stacks/suite/storm.hpp"
#include "support/contract.hpp"

namespace sennit::test {
namespace {

const enlist_stack plain_tls{stack_of<communicator<tls>>("tls")};

TEST_CASE("tls keeps the transport contract") {
  options settings;
  if (GENERATE(false, true)) settings.tcp = {.bundle_bytes = 300, .send_buffer_bytes = 70'000};
  keeps_contract<tls>({"get", "put", "early conceal", "mapping"}, {.settings = settings});
}

TEST_CASE("a connection outlives many changes of its keys") {
  tls_station one({}, {.tcp = {.bundle_bytes = 0}});
  tls_station other;
  introduce(one, other);
  constexpr std::size_t records = 140'000;
  std::size_t sent = 0;
  REQUIRE(run_until(
      [&] {
        while (sent < records && one.offer(0, "x") == post::done) ++sent;
        for (int turn = 0; turn < 10; ++turn) other.step();
        return other.frames[0].size() == records;
      },
      one, other));
}

TEST_CASE("resilient tls loses, repeats and reorders nothing in resets and link flaps") {
  run_under_faults(stack_of<healing_tls>("resilient tls"), {});
  lose_a_process_after_healing(stack_of<healing_tls>("resilient tls"));
}

TEST_CASE("resilient tls loses, repeats and reorders nothing in a thousand resets and link flaps", "[.long]") {
  run_under_faults(stack_of<healing_tls>("resilient tls"), {.faults = 1000, .flap_every = 10, .seed = 2});
}

TEST_CASE("a mixed job outlives kills, stops and resets on tls, and does not grow", "[.long][soak]") {
  soak(stack_of<healing_tls>("resilient tls"), soak_links::reset_between_hosts);
}

}  // namespace
}  // namespace sennit::test
