// The contestants that are linked into this program.
#include <sennit/launch.hpp>

#include <algorithm>
#include <stdexcept>

#include "driver/contestant.hpp"

namespace bench {
namespace {

contestant from_entries(const std::vector<entry>& column, const sennit::options& options, sennit::job* launched) {
  const auto enters = [column](const workload& what) {
    return std::ranges::count(column, what.name, &entry::workload) > 0;
  };
  const auto run = [=](board& shared, const std::string&, int ranks) {
    const auto as_rank = [&](sennit::job& job) {
      trial one(shared, 0, job.rank(), job.size(), &job, &options);
      one.check(job.size() == ranks, "the launcher started another number of ranks than this case takes");
      std::ranges::find(column, one.workload(), &entry::workload)->run(one);
    };
    if (launched != nullptr) as_rank(*launched);
    const int deaths = std::ranges::find(workloads(), shared.assignments[0].workload.view(), &workload::name)->deaths;
    if (launched != nullptr || sennit::launch(ranks, {.tolerated_deaths = deaths}, as_rank) == 0) ++shared.finished;
  };
  const entry& first = column.front();
  return {first.column, first.baseline ? contestant::role::baseline : contestant::role::sennit, enters, run};
}

}  // namespace

std::vector<std::string> stack_names() {
  std::vector<std::string> names;
  for (const entry& one : entries()) {
    if (!one.stack.empty() && !one.baseline && std::ranges::count(names, one.stack) == 0) names.push_back(one.stack);
  }
  std::ranges::sort(names);
  return names;
}

std::vector<contestant> own_contestants(std::span<const std::string> stacks, const sennit::options& options,
                                        sennit::job* launched) {
  std::vector<std::string> wanted(stacks.begin(), stacks.end());
  for (const std::string& stack : wanted) {
    if (std::ranges::count(stack_names(), stack) == 0) {
      throw std::invalid_argument("there is no stack \"" + stack + "\"; this build has " + joined(stack_names()));
    }
  }
  wanted.emplace_back();

  std::vector<std::vector<entry>> columns;
  for (const bool baselines : {false, true}) {
    for (const std::string& stack : wanted) {
      for (const entry& one : entries()) {
        if (one.baseline != baselines || one.stack != stack || (one.local_only && launched != nullptr)) continue;
        const auto column =
            std::ranges::find(columns, one.column, [](const auto& some) { return some.front().column; });
        (column == columns.end() ? columns.emplace_back() : *column).push_back(one);
      }
    }
  }
  std::vector<contestant> all;
  all.reserve(columns.size());
  for (const std::vector<entry>& column : columns) all.push_back(from_entries(column, options, launched));
  return all;
}

}  // namespace bench
