#include <sennit/transport/resilient.hpp>
#include <sennit/transport/shm.hpp>
#include <sennit/transport/striped.hpp>
#include <sennit/transport/tcp.hpp>

#include "support/contract.hpp"

using sennit::test::keeps_contract;

TEST_CASE("tcp keeps the transport contract") {
  keeps_contract<sennit::tcp>({"get", "put", "early conceal", "mapping"});
}

TEST_CASE("tcp keeps the transport contract when the kernel takes little at a time") {
  sennit::options settings;
  settings.tcp.send_buffer_bytes = 70'000;
  settings.tcp.bundle_bytes = 300;
  keeps_contract<sennit::tcp>({"get", "put", "early conceal", "mapping"}, {.settings = settings});
}

TEST_CASE("resilient tcp keeps the transport contract") {
  STATIC_REQUIRE(sennit::resilient<sennit::tcp>::name == "resilient<tcp>");
  sennit::options settings;
  if (GENERATE(false, true)) settings.resilient.resend_bytes = 256 << 10;
  keeps_contract<sennit::resilient<sennit::tcp>>({"get", "put", "early conceal", "mapping"}, {.settings = settings});
}

TEST_CASE("two tcp rails keep the transport contract") {
  using rails = sennit::striped<sennit::rail<sennit::tcp, 3>, sennit::tcp>;
  STATIC_REQUIRE(rails::name == "striped<tcp, tcp>");
  keeps_contract<rails>({"peeking", "get", "put", "early conceal", "mapping"});
}

TEST_CASE("rails of different kinds keep the transport contract") {
  keeps_contract<sennit::striped<sennit::shm, sennit::tcp>>(
      {"peeking", "gather", "get", "put", "early conceal", "mapping"});
}
