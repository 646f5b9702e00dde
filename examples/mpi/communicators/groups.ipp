// Groups, and their algebra.
#pragma once

#include <algorithm>
#include <numeric>

#include "../core/entry.hpp"
#include "group.hpp"

namespace sennit_mpi {
namespace {

// The members of `from` that are in `other`, or those that are not.
std::vector<int> filter_members(const group& from, const group& other, bool in_other) {
  std::vector<int> kept = from.members();
  std::erase_if(kept, [&](int process) { return (other.rank_of(process) != MPI_UNDEFINED) != in_other; });
  return kept;
}

MPI_Group unite(const group& left, const group& right) {
  std::vector<int> members = left.members();
  for (const int process : filter_members(right, left, false)) members.push_back(process);
  return publish_group(std::move(members));
}

void check_member(const group& from, int rank) {
  require(rank >= 0 && rank < from.size(), MPI_ERR_RANK, "a rank is not one of the group's");
}

MPI_Group select_ranks(const group& from, std::span<const int> ranks, bool include) {
  std::vector<bool> named(from.size());
  std::vector<int> members;
  for (const int rank : ranks) {
    check_member(from, rank);
    require(!named[rank], MPI_ERR_RANK, "a rank is named twice");
    named[rank] = true;
    if (include) members.push_back(from.members()[rank]);
  }
  for (int rank = 0; rank < from.size() && !include; ++rank) {
    if (!named[rank]) members.push_back(from.members()[rank]);
  }
  return publish_group(std::move(members));
}

MPI_Group select_ranges(const group& from, std::span<int[3]> ranges, bool include) {
  std::vector<int> ranks;
  for (const auto& [first, last, stride] : ranges) {
    require(stride != 0, MPI_ERR_ARG, "a stride is 0");
    for (MPI_Count rank = first; stride > 0 ? rank <= last : rank >= last; rank += stride) {
      check_member(from, ranks.emplace_back(static_cast<int>(rank)));
    }
  }
  return select_ranks(from, ranks, include);
}

}  // namespace

group::group(std::vector<int> members, MPI_Group fixed) : with_handle(fixed), members_(std::move(members)) {
  const auto own = std::ranges::find(members_, this_process().world.rank());
  if (own != members_.end()) rank_ = static_cast<int>(own - members_.begin());
}

int group::rank_of(int process) const {
  const auto process_of = [&](int rank) { return members_[rank]; };
  if (by_process_.empty()) {
    by_process_.resize(members_.size());
    std::iota(by_process_.begin(), by_process_.end(), 0);
    std::ranges::sort(by_process_, {}, process_of);
  }
  const auto found = std::ranges::lower_bound(by_process_, process, {}, process_of);
  return found != by_process_.end() && process_of(*found) == process ? *found : MPI_UNDEFINED;
}

std::vector<int> group::ranks_in(const group& whole) const {
  std::vector<int> ranks = members_;
  for (int& each : ranks) {
    each = whole.rank_of(each);
    require(each != MPI_UNDEFINED, MPI_ERR_GROUP, "the group has a process that the communicator lacks");
  }
  return ranks;
}

group& group_of(MPI_Group handle) {
  group* const found = find<group>(handle);
  require(found != nullptr, MPI_ERR_GROUP, "the group is null, freed or no group");
  return *found;
}

MPI_Group publish_group(std::vector<int> members) {
  return members.empty() ? MPI_GROUP_EMPTY : make<group>(std::move(members))->publish();
}

int compare(const group& left, const group& right) {
  if (left.members() == right.members()) return MPI_IDENT;
  return left.size() == right.size() && filter_members(left, right, false).empty() ? MPI_SIMILAR : MPI_UNEQUAL;
}

SENNIT_MPI(MPI_Group_size, (MPI_Group group, int* size), no_object, given(size) = group_of(group).size());
SENNIT_MPI(MPI_Group_rank, (MPI_Group group, int* rank), no_object, given(rank) = group_of(group).rank());
SENNIT_MPI(MPI_Group_compare, (MPI_Group left, MPI_Group right, int* result), no_object,
           given(result) = compare(group_of(left), group_of(right)));
SENNIT_MPI(MPI_Group_translate_ranks, (MPI_Group from, int count, const int ranks[], MPI_Group to, int results[]),
           no_object, {
             const group& source = group_of(from);
             const group& target = group_of(to);
             std::ranges::transform(array_of(ranks, count), array_of(results, count).begin(), [&](int rank) {
               if (rank == MPI_PROC_NULL) return rank;
               check_member(source, rank);
               return target.rank_of(source.members()[rank]);
             });
           });

SENNIT_MPI(MPI_Group_union, (MPI_Group left, MPI_Group right, MPI_Group* made), no_object,
           result_at(made).store(unite(group_of(left), group_of(right))));
SENNIT_MPI(MPI_Group_intersection, (MPI_Group left, MPI_Group right, MPI_Group* made), no_object,
           result_at(made).store(publish_group(filter_members(group_of(left), group_of(right), true))));
SENNIT_MPI(MPI_Group_difference, (MPI_Group left, MPI_Group right, MPI_Group* made), no_object,
           result_at(made).store(publish_group(filter_members(group_of(left), group_of(right), false))));
SENNIT_MPI(MPI_Group_incl, (MPI_Group group, int count, const int ranks[], MPI_Group* made), no_object,
           result_at(made).store(select_ranks(group_of(group), array_of(ranks, count), true)));
SENNIT_MPI(MPI_Group_excl, (MPI_Group group, int count, const int ranks[], MPI_Group* made), no_object,
           result_at(made).store(select_ranks(group_of(group), array_of(ranks, count), false)));
SENNIT_MPI(MPI_Group_range_incl, (MPI_Group group, int count, int ranges[][3], MPI_Group* made), no_object,
           result_at(made).store(select_ranges(group_of(group), array_of(ranges, count), true)));
SENNIT_MPI(MPI_Group_range_excl, (MPI_Group group, int count, int ranges[][3], MPI_Group* made), no_object,
           result_at(made).store(select_ranges(group_of(group), array_of(ranges, count), false)));
SENNIT_MPI(MPI_Group_free, (MPI_Group* group), no_object,
           free_handle(group_of(given(group)), *group, MPI_GROUP_NULL, MPI_ERR_GROUP));

}  // namespace sennit_mpi
