// Checks a transport against the rules of <sennit/transport/concept.hpp>, with no engine and no test framework.
#pragma once

#include <sennit/testing/contract/endings.hpp>

#include <array>
#include <chrono>
#include <string>
#include <string_view>
#include <vector>

namespace sennit::testing {

struct contract_options {
  options settings{};
  // How long to wait for anything that a rule promises.
  std::chrono::milliseconds patience{20'000};
  // Runs only the check of this name. Empty for all.
  std::string_view only{};
};

// The names of the checks. One does not apply if the transport lacks its concept, or limits_to() rules it out.
struct contract_report {
  std::vector<std::string> passed;
  std::vector<std::string> not_applicable;
};

}  // namespace sennit::testing

namespace sennit::detail::contract {

struct check {
  std::string_view name;
  bool (*run)(trial&);
};

inline constexpr std::array<check, 19> checks{{
    {"sizes", check_sizes},
    {"streams", check_streams},
    {"back-pressure", check_back_pressure},
    {"fairness", check_fairness},
    {"wake-up", check_wake_up},
    {"wake-up for room", check_wake_up_for_room},
    {"bundles", check_bundles},
    {"peeking", check_peeking},
    {"gather", check_gather},
    {"get", check_get},
    {"put", check_put},
    {"early conceal", check_early_conceal},
    {"mapping", check_mapping},
    {"orderly close", check_orderly_close},
    {"last frame", check_last_frame},
    {"sudden end", check_sudden_end},
    {"abort", check_abort},
    {"early watch", check_early_watch},
    {"late watch", check_late_watch},
}};

[[gnu::cold]] inline testing::contract_report run_checks(const subject& kind, job& ranks,
                                                         const testing::contract_options& how) {
  if (ranks.size() < 2) fail(errc::invalid_argument, {"check_transport: the job needs at least 2 ranks"});
  testing::contract_report report;
  std::string names;
  for (const check& each : checks) {
    append(names, {names.empty() ? "" : ", ", each.name});
    if (!how.only.empty() && how.only != each.name) continue;
    try {
      trial run(kind, ranks, how.settings, saturated(how.patience));
      (each.run(run) ? report.passed : report.not_applicable).emplace_back(each.name);
      if (run.open()) run.close();
    } catch (const error& failure) {
      fail(failure.code(),
           {kind.name, " fails the check \"", each.name, "\" on rank ", ranks.rank(), ": ", failure.what()});
    }
  }
  if (report.passed.empty() && report.not_applicable.empty()) {
    fail(errc::invalid_argument, {"check_transport: no check is named \"", how.only, "\". They are: ", names});
  }
  return report;
}

}  // namespace sennit::detail::contract

namespace sennit::testing {

// Collective, on 2 ranks or more that all reach each other; fairness needs 3. Each check opens the transport afresh.
// Throws sennit::error, naming the check and the rule, at the first rule that is broken.
template <transport Transport>
contract_report check_transport(job& ranks, const contract_options& how = {}) {
  return detail::contract::run_checks(detail::contract::subject_of<Transport>(), ranks, how);
}

}  // namespace sennit::testing
