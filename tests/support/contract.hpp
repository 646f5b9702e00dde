// Runs the transport contract on three forked ranks:
//
//   TEST_CASE("tcp keeps the transport contract") {
//     sennit::test::keeps_contract<sennit::tcp>({"peeking", "get", "put", "early conceal", "mapping"});
//   }
//
// The list names the checks that must not apply, so that none drops out unnoticed. The second argument takes options,
// and `.only = "abort"` runs one check.
#pragma once

#include <sennit/testing/contract.hpp>

#include "support/ranks.hpp"

#include <set>
#include <string>

namespace sennit::test {

template <transport Transport>
void keeps_contract(const std::set<std::string>& not_applicable, const testing::contract_options& how = {}) {
  run_ranks(3, {.deadline = std::chrono::seconds(170)}, [&](job& ranks) {
    const auto skipped = testing::check_transport<Transport>(ranks, how).not_applicable;
    if (how.only.empty()) EXPECT_EQ(std::set<std::string>(skipped.begin(), skipped.end()), not_applicable);
  });
}

}  // namespace sennit::test
