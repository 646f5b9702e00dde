#include <sennit/transport/scif.hpp>

#include "support/contract.hpp"

TEST_CASE("scif keeps the transport contract (emulated)") {
  sennit::test::keeps_contract<sennit::scif>({"bundles", "gather", "mapping"});
}

TEST_CASE("scif keeps the transport contract with the smallest rings, no fragments and synchronous copies (emulated)") {
  const sennit::options settings{
      .counter_origin = UINT32_MAX - 3,
      .scif = {.ring_bytes = 4096, .cpu_copy = true, .synchronous = true, .initial_fragments = 0, .max_fragments = 0}};
  sennit::test::keeps_contract<sennit::scif>({"bundles", "gather", "mapping"}, {.settings = settings});
}
