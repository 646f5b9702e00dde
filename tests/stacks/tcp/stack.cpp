#include <sennit/sennit.hpp>
#include <sennit/transport/resilient.hpp>
#include <sennit/transport/striped.hpp>
#include <sennit/transport/tcp.hpp>

#include "stacks/suite/soak.hpp"
#include "stacks/suite/storm.hpp"

namespace sennit::test {
namespace {

const enlist_stack plain_tcp{stack_of<communicator<tcp>>("tcp")};
const enlist_stack cramped{stack_of<communicator<tcp>>(
    "tcp with a small send buffer", {.tcp = {.bundle_bytes = 0, .send_buffer_bytes = 70'000}}, true)};
using two_rails = communicator<striped<rail<tcp, 2>, tcp>>;
const enlist_stack rails{stack_of<two_rails>("two tcp rails")};
const stack_under_test healing_tcp = stack_of<communicator<resilient<tcp>>>("resilient tcp");
const enlist_stack healing{healing_tcp};
const stack_under_test rails_apart =
    stack_of<two_rails>("rails on two networks", {.tcp = {.interfaces = "net0 | net1"}});

TEST_CASE("resets and link flaps lose, repeat and reorder nothing") {
  run_under_faults(healing_tcp, {});
  run_under_faults(rails_apart, {.networks = 2});
}

TEST_CASE("a thousand resets and link flaps lose, repeat and reorder nothing", "[.long]") {
  run_under_faults(healing_tcp, {.faults = 1000, .flap_every = 10, .seed = 2});
}

TEST_CASE("a thousand resets and link flaps cost two rails no message", "[.long]") {
  run_under_faults(rails_apart, {.faults = 1000, .flap_every = 10, .networks = 2, .seed = 2});
}

TEST_CASE("traffic outlives silent networks, until peer_timeout", "[.long]") {
  outlive_rails(rails_apart);
  outlive_an_outage(healing_tcp);
}

TEST_CASE("links that heal still report a dead process") {
  lose_a_process_after_healing(healing_tcp);
  lose_a_process_after_healing(rails_apart, 2);
}

TEST_CASE("a mixed job outlives kills, stops and resets on tcp, and does not grow", "[soak]") {
  soak(healing_tcp, soak_links::reset_between_hosts);
}

}  // namespace
}  // namespace sennit::test
