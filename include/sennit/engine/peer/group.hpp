// The ranks of one communicator, and the context ids that keep its messages apart from others on the same engine.
// Each rank picks its own id for a communicator and never uses it again; a message carries its receiver's.
#pragma once

#include <sennit/engine/peer/peer_table.hpp>
#include <sennit/match/key.hpp>

#include <algorithm>
#include <cstddef>
#include <vector>

namespace sennit::detail {

struct member {
  peer* endpoint;  // the rank's first
  label context;   // the communicator's id over there
};

struct fault_record;

// Only faults change it once its communicator is made.
struct group {
  core* home = nullptr;
  std::vector<member> members;
  label context = 0;  // even for users; the odd one after it is for collectives
  int rank = 0;
  int size = 0;
  const peer_table* added = nullptr;  // in a job's first communicator, where added peers follow its `size` ranks
  std::vector<int> by_job_rank;       // the ranks, sorted by their ranks in the job; empty if those are the same
  fault_record* faults = nullptr;

  // These four are read and written under the engine's lock. The direct paths read the last two in place of `size` and
  // `context`, so that turning them off costs no test of its own.
  bool revoked = false;
  bool troubled = false;  // revoked, or a member is lost although its peer may not be
  int direct_size = 0;
  label direct_context = unmatched_context;

  void open_direct_paths() noexcept {
    direct_size = troubled ? 0 : size;
    direct_context = revoked ? unmatched_context : context;
  }
  void note_trouble() noexcept {
    troubled = true;
    open_direct_paths();
  }
  void revoke() noexcept {
    revoked = true;
    note_trouble();
  }

  // Added peers count here, but not in `size`.
  [[nodiscard]] int ranks() const noexcept { return added != nullptr ? added->ranks() : size; }

  [[nodiscard]] bool is_member(int rank_here) const noexcept {
    return static_cast<unsigned>(rank_here) < static_cast<unsigned>(size);
  }
  [[nodiscard, gnu::always_inline]] bool is_direct(int rank_here) const noexcept {
    return static_cast<unsigned>(rank_here) < static_cast<unsigned>(direct_size);
  }
  [[nodiscard]] bool has(int rank_here) const noexcept {
    return is_member(rank_here) || static_cast<unsigned>(rank_here) < static_cast<unsigned>(ranks());
  }
  [[nodiscard]] const member& member_at(int rank_here) const noexcept {
    return members[static_cast<unsigned>(rank_here)];
  }
  [[nodiscard]] member at(int rank_here) const noexcept {
    return is_member(rank_here) ? member_at(rank_here) : member{&added->by_rank(rank_here), 0};
  }

  [[nodiscard]] match_key key_for(selector which) const noexcept {
    return {with_tag(context, which.tag), is_member(which.from) ? member_at(which.from).endpoint->rank : which.from};
  }
  // The same for any_source or a rank that is_direct(), with no test of its own. No message has it once revoked.
  [[nodiscard]] match_key direct_key_for(selector which) const noexcept {
    return {with_tag(direct_context, which.tag),
            is_direct(which.from) ? member_at(which.from).endpoint->rank : which.from};
  }

  // any_source for a rank that is no member.
  [[nodiscard]] int rank_of(int job_rank) const noexcept { return by_job_rank.empty() ? job_rank : search(job_rank); }

 private:
  [[nodiscard, gnu::noinline]] int search(int job_rank) const noexcept {
    const auto found = std::partition_point(by_job_rank.begin(), by_job_rank.end(),
                                            [&](int each) { return member_at(each).endpoint->rank < job_rank; });
    return found != by_job_rank.end() && member_at(*found).endpoint->rank == job_rank ? *found : any_source;
  }
};

// Null if the rank has no such endpoint.
[[nodiscard]] inline peer* endpoint_at(const member& rank, int position) noexcept {
  peer* found = position >= 0 ? rank.endpoint : nullptr;
  for (; found != nullptr && position != 0; --position) found = found->next_endpoint();
  return found;
}

// Only a job's first communicator reaches beyond a rank's first endpoint.
[[nodiscard]] inline int endpoints_of(const group& ranks, int rank) noexcept {
  int count = 1;
  for (const peer* each = ranks.at(rank).endpoint; ranks.context == 0 && (each = each->next_endpoint()) != nullptr;)
    ++count;
  return count;
}

}  // namespace sennit::detail
