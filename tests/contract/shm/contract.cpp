#include <sennit/transport/shm.hpp>

#include "support/contract.hpp"

TEST_CASE("shm keeps the transport contract") { sennit::test::keeps_contract<sennit::shm>({"bundles", "gather"}); }

TEST_CASE("shm keeps the transport contract with the smallest rings, across the wrap of their laps") {
  sennit::options settings{.counter_origin = UINT32_MAX - 3};
  settings.shm.ring_bytes = 4096;
  settings.shm.cross_process_write = true;
  sennit::test::keeps_contract<sennit::shm>({"bundles", "gather"}, {.settings = settings});
}
