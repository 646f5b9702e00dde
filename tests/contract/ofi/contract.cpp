// The transport contract on libfabric's software providers, and on the strict test double of EFA.
#include <sennit/transport/resilient.hpp>

#include "support/contract.hpp"
#include "support/libfabric.hpp"

namespace {

using sennit::test::keeps_contract;
using sennit::test::on_provider;

void ofi_keeps_contract(const sennit::options& settings) {
  keeps_contract<sennit::ofi<>>({"peeking", "mapping"}, {.settings = settings});
}

TEST_CASE("ofi keeps the transport contract on tcp", "[tcp]") {
  ofi_keeps_contract(on_provider(sennit::test::native_tcp()));
}
TEST_CASE("resilient ofi keeps the transport contract on tcp", "[tcp]") {
  keeps_contract<sennit::resilient<sennit::ofi<>>>({"peeking", "mapping", "get", "put", "early conceal"},
                                                   {.settings = on_provider(sennit::test::native_tcp())});
}
TEST_CASE("ofi keeps the transport contract on shm", "[shm]") { ofi_keeps_contract(on_provider("shm")); }
TEST_CASE("ofi keeps the transport contract on udp;ofi_rxd", "[rxd]") {
  ofi_keeps_contract(on_provider("udp;ofi_rxd"));
}
TEST_CASE("ofi keeps the transport contract on sockets", "[sockets]") { ofi_keeps_contract(on_provider("sockets")); }

TEST_CASE("ofi keeps the transport contract on tcp;ofi_rxm", "[rxm]") {
  std::set<std::string> not_applicable{"peeking", "mapping"};
  if (fi_version() < FI_VERSION(1, 18)) not_applicable.insert({"get", "put", "early conceal"});
  keeps_contract<sennit::ofi<>>(not_applicable, {.settings = on_provider("tcp;ofi_rxm")});
}

// This one needs a device, which tests/verbs/run provides.
TEST_CASE("ofi keeps the transport contract on verbs", "[.verbs]") { ofi_keeps_contract(on_provider("verbs;ofi_rxm")); }

TEST_CASE("ofi keeps the transport contract with the smallest pools and no RMA", "[small]") {
  sennit::options settings = on_provider("efa");
  settings.ofi = {.provider = "efa", .packet_bytes = 256, .receive_slots = 1, .operations = 1, .rma = false};
  keeps_contract<sennit::ofi<>>({"peeking", "mapping", "get", "put", "early conceal"}, {.settings = settings});
}

TEST_CASE("efa keeps the transport contract on the strict provider", "[efa]") {
  keeps_contract<sennit::efa>({"peeking", "mapping"}, {.settings = on_provider("")});
}

TEST_CASE("efa_direct keeps the transport contract on the strict provider", "[direct]") {
  keeps_contract<sennit::efa_direct>({"peeking", "mapping"}, {.settings = on_provider("")});
}

TEST_CASE("ofi keeps the transport contract on the strict provider's cxi", "[cxi]") {
  keeps_contract<sennit::ofi<>>({"peeking", "mapping", "gather"}, {.settings = on_provider("cxi")});
}

TEST_CASE("ofi keeps the transport contract where memory is bound to the endpoint", "[bound]") {
  keeps_contract<sennit::ofi<sennit::test::bound_memory_traits>>({"peeking", "mapping", "gather"},
                                                                 {.settings = on_provider("")});
}

}  // namespace
