// The columns of the table: who can run which case, and how its ranks are started.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "driver/cases.hpp"

namespace bench {

struct contestant {
  enum class role { sennit, baseline, peer };

  std::string name;
  role is;
  std::function<bool(const workload&)> enters;
  // Runs the board's assignments on fresh ranks, and counts in board::finished those that end well. `path` opens the
  // board. Only a peer is given more than one assignment at a time, because starting MPI is slow.
  std::function<void(board&, const std::string& path, int ranks)> run;
};

// The names that --stack knows.
std::vector<std::string> stack_names();

// sennit on the given stacks, and the baselines that go with them. `launched` is the job of a launcher, or null.
std::vector<contestant> own_contestants(std::span<const std::string> stacks, const sennit::options& options,
                                        sennit::job* launched);

// The MPI libraries that were found at build time, each set up to use the same link as `stack`.
std::vector<contestant> peer_contestants(const std::string& stack);

}  // namespace bench
