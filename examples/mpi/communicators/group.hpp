// An ordered set of processes, each named by its rank in MPI_COMM_WORLD. It never changes, so communicators share it.
#pragma once

#include <vector>

#include "../core/arguments.hpp"

namespace sennit_mpi {

class group final : public with_handle<MPI_Group> {
 public:
  explicit group(std::vector<int> members, MPI_Group fixed = {});

  [[nodiscard]] const std::vector<int>& members() const noexcept { return members_; }
  [[nodiscard]] int size() const noexcept { return length_of(members_); }
  // Both give MPI_UNDEFINED for a process that is no member.
  [[nodiscard]] int rank() const noexcept { return rank_; }
  [[nodiscard]] int rank_of(int process) const;
  // The ranks that the members have in `whole`, which must have them all.
  [[nodiscard]] std::vector<int> ranks_in(const group& whole) const;

 private:
  std::vector<int> members_;
  mutable std::vector<int> by_process_;  // the ranks, sorted at the first search
  int rank_ = MPI_UNDEFINED;
};

[[nodiscard]] group& group_of(MPI_Group handle);
// MPI_GROUP_EMPTY if there are none.
[[nodiscard]] MPI_Group publish_group(std::vector<int> members);
// MPI_IDENT, MPI_SIMILAR or MPI_UNEQUAL.
[[nodiscard]] int compare(const group& left, const group& right);

}  // namespace sennit_mpi
