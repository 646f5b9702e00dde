// The ranks of one communicator, and the numbers that keep its messages apart from others on the same engine.
// Each rank picks its own number for a communicator and never uses it again; a message carries its receiver's.
#pragma once

#include <sennit/engine/peer.hpp>
#include <sennit/match/key.hpp>

#include <algorithm>
#include <cstddef>
#include <vector>

namespace sennit::detail {

struct member {
  peer* first_context;
  label context;  // the communicator's number over there
};

struct group {
  core* home = nullptr;
  std::vector<member> members;  // in a job's first communicator, added peers follow its `size` ranks
  label context = 0;            // even for users; the odd one after it is for collectives
  int rank = 0;
  int size = 0;
  std::vector<int> by_job_rank;  // the ranks, sorted by their ranks in the job; empty if those are the same

  [[nodiscard]] bool has(int rank_here) const noexcept {
    if (static_cast<unsigned>(rank_here) < static_cast<unsigned>(size)) [[likely]] {
      return true;
    }
    return static_cast<unsigned>(rank_here) < members.size();
  }
  [[nodiscard]] const member& at(int rank_here) const noexcept { return members[static_cast<unsigned>(rank_here)]; }

  // any_source for a rank that is no member.
  [[nodiscard]] int rank_of(int job_rank) const noexcept { return by_job_rank.empty() ? job_rank : search(job_rank); }

 private:
  [[nodiscard, gnu::noinline]] int search(int job_rank) const noexcept {
    const auto found = std::partition_point(by_job_rank.begin(), by_job_rank.end(),
                                            [&](int each) { return at(each).first_context->rank < job_rank; });
    return found != by_job_rank.end() && at(*found).first_context->rank == job_rank ? *found : any_source;
  }
};

}  // namespace sennit::detail
