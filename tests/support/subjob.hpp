// Several jobs that know nothing of each other, from the ranks of one. They must make the same number of all-gathers.
#pragma once

#include <sennit/bootstrap/job.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace sennit::test {

// The first `workers` ranks get one job, and each later rank a job of its own.
[[nodiscard]] inline job workers_or_alone(job& all, int workers) {
  const int first = all.rank() < workers ? 0 : all.rank();
  const int size = all.rank() < workers ? workers : 1;
  const auto gather = [&all, first, size](std::string_view mine) {
    const std::vector<std::string> words = all.all_gather(mine);
    return std::vector<std::string>(words.begin() + first, words.begin() + first + size);
  };
  return {all.rank() - first, size, gather, all.environment()};
}

}  // namespace sennit::test
