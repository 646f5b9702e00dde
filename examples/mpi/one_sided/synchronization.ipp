// Epochs: fences, post-start-complete-wait, and locks.
#pragma once

#include <sennit/collective/barrier.hpp>

#include <algorithm>
#include <atomic>

#include "../core/entry.hpp"
#include "window.hpp"

namespace sennit_mpi {
namespace {

constexpr int posted_tag = courier::tags_used;
constexpr int completed_tag = courier::tags_used + 1;
constexpr std::span<std::byte> notice;

void require_in_sync(bool holds, const char* words) { require(holds, MPI_ERR_RMA_SYNC, words); }

void fence(window& win, int assertions) {
  require_in_sync(!win.open.is_passive() && !win.open.targets && !win.open.posted, "another kind of epoch is open");
  // The others must not wait for this rank if one of its accesses has failed.
  first_failure trouble;
  trouble.attempt([&] { win.flush(MPI_ANY_SOURCE, true); });
  sennit::barrier(*win.comm->link);
  win.open.fenced = (assertions & MPI_MODE_NOSUCCEED) == 0;
  trouble.rethrow();
}

void post(window& win, const group& origins, int assertions) {
  require_in_sync(!win.open.posted, "the window is exposed already");
  sennit::any_communicator& link = *win.comm->link;
  const std::vector<int> ranks = origins.ranks_in(*win.comm->own);
  std::atomic_thread_fence(std::memory_order_seq_cst);
  std::vector<sennit::request>& awaited = win.open.posted.emplace();
  for (const int rank : ranks) {
    awaited.push_back(link.irecv(notice, {rank, completed_tag}));
    if ((assertions & MPI_MODE_NOCHECK) == 0) link.isend(notice, {rank, posted_tag}).detach();
  }
}

// It waits for the targets' posts, as the standard allows.
void start_access(window& win, const group& targets, int assertions) {
  require_in_sync(!win.open.targets && !win.open.is_passive(), "an access epoch is open already");
  std::vector<int> ranks = targets.ranks_in(*win.comm->own);
  std::ranges::sort(ranks);
  for (const int rank : ranks) {
    if ((assertions & MPI_MODE_NOCHECK) == 0) win.comm->link->recv(notice, {rank, posted_tag});
  }
  win.open.fenced = false;
  win.open.targets = std::move(ranks);
}

void complete_access(window& win) {
  require_in_sync(win.open.targets.has_value(), "no MPI_Win_start came before");
  const std::vector<int> ranks = *std::exchange(win.open.targets, std::nullopt);
  first_failure trouble;
  trouble.attempt([&] { win.flush(MPI_ANY_SOURCE, true); });
  for (const int rank : ranks) win.comm->link->isend(notice, {rank, completed_tag}).detach();
  trouble.rethrow();
}

bool end_exposure(window& win, bool waits) {
  require_in_sync(win.open.posted.has_value(), "no MPI_Win_post came before");
  if (!waits) poll();
  if (!waits && !std::ranges::all_of(*win.open.posted, &sennit::request::done)) return false;
  std::vector<sennit::request> awaited = *std::exchange(win.open.posted, std::nullopt);
  sennit::wait_all(awaited);
  std::atomic_thread_fence(std::memory_order_seq_cst);
  return true;
}

void lock_target(window& win, int type, int rank, int assertions) {
  require(type == MPI_LOCK_EXCLUSIVE || type == MPI_LOCK_SHARED, MPI_ERR_LOCKTYPE, "there is no such type of lock");
  if (rank == MPI_PROC_NULL) return;
  check_target(win, rank);
  require_in_sync(!win.open.is_locked(rank) && !win.open.targets, "an access epoch to the target is open already");
  const epochs::lock wanted{type == MPI_LOCK_EXCLUSIVE, (assertions & MPI_MODE_NOCHECK) == 0};
  if (wanted.taken) win.locks->lock(rank, wanted.exclusive);
  win.open.fenced = false;
  win.open.locks[rank] = wanted;
}

// Of the ranks from `first` up to `last`. They are released even if an access has failed, or one of them is lost.
void release_locks(window& win, epochs::lock held, int first, int last, first_failure trouble = {}) {
  trouble.attempt([&] { win.flush(last - first == 1 ? first : MPI_ANY_SOURCE, true); });
  for (int rank = first; held.taken && rank < last; ++rank) {
    trouble.attempt([&] { win.locks->unlock(rank, held.exclusive); });
  }
  trouble.rethrow();
  poll();
}

// If it fails, it keeps none of the locks.
void lock_all(window& win, int assertions) {
  require_in_sync(!win.open.is_passive() && !win.open.targets, "an access epoch is open already");
  const epochs::lock wanted{false, (assertions & MPI_MODE_NOCHECK) == 0};
  int locked = 0;
  first_failure trouble;
  trouble.attempt([&] {
    for (; wanted.taken && locked < win.comm->size(); ++locked) win.locks->lock(locked, false);
  });
  if (wanted.taken && locked < win.comm->size()) return release_locks(win, wanted, 0, locked, trouble);
  win.open.fenced = false;
  win.open.locked_all = wanted;
}

void unlock_target(window& win, int rank) {
  if (rank == MPI_PROC_NULL) return;
  const auto held = win.open.locks.extract(rank);
  require_in_sync(!held.empty(), "the target is not locked");
  release_locks(win, held.mapped(), rank, rank + 1);
}

void unlock_all(window& win) {
  require_in_sync(win.open.locked_all.has_value(), "no MPI_Win_lock_all came before");
  release_locks(win, *std::exchange(win.open.locked_all, std::nullopt), 0, win.comm->size());
}

// A program may poll its own window with a loop of these, so each also serves the other ranks.
void flush_locked(window& win, std::optional<int> rank, bool at_target) {
  if (rank == MPI_PROC_NULL) return;
  if (rank) check_target(win, *rank);
  require_in_sync(rank ? win.open.is_locked(*rank) : win.open.is_passive(), "the target is not locked");
  win.flush(rank.value_or(MPI_ANY_SOURCE), at_target);
  poll();
}

}  // namespace

SENNIT_MPI(MPI_Win_fence, (int assertions, MPI_Win win), win, fence(window_of(win), assertions));

SENNIT_MPI(MPI_Win_post, (MPI_Group origins, int assertions, MPI_Win win), win,
           post(window_of(win), group_of(origins), assertions));
SENNIT_MPI(MPI_Win_start, (MPI_Group targets, int assertions, MPI_Win win), win,
           start_access(window_of(win), group_of(targets), assertions));
SENNIT_MPI(MPI_Win_complete, (MPI_Win win), win, complete_access(window_of(win)));
SENNIT_MPI(MPI_Win_wait, (MPI_Win win), win, end_exposure(window_of(win), true));
SENNIT_MPI(MPI_Win_test, (MPI_Win win, int* flag), win, result_at(flag).store(end_exposure(window_of(win), false)));

SENNIT_MPI(MPI_Win_lock, (int type, int rank, int assertions, MPI_Win win), win,
           lock_target(window_of(win), type, rank, assertions));
SENNIT_MPI(MPI_Win_unlock, (int rank, MPI_Win win), win, unlock_target(window_of(win), rank));
SENNIT_MPI(MPI_Win_lock_all, (int assertions, MPI_Win win), win, lock_all(window_of(win), assertions));
SENNIT_MPI(MPI_Win_unlock_all, (MPI_Win win), win, unlock_all(window_of(win)));
SENNIT_MPI(MPI_Win_flush, (int rank, MPI_Win win), win, flush_locked(window_of(win), rank, true));
SENNIT_MPI(MPI_Win_flush_all, (MPI_Win win), win, flush_locked(window_of(win), std::nullopt, true));
SENNIT_MPI(MPI_Win_flush_local, (int rank, MPI_Win win), win, flush_locked(window_of(win), rank, false));
SENNIT_MPI(MPI_Win_flush_local_all, (MPI_Win win), win, flush_locked(window_of(win), std::nullopt, false));
SENNIT_MPI(MPI_Win_sync, (MPI_Win win), win, {
  static_cast<void>(window_of(win));
  poll();
  std::atomic_thread_fence(std::memory_order_seq_cst);
});

}  // namespace sennit_mpi
