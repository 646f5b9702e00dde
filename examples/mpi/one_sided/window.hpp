// A window. Puts and gets go through sennit's window, or in a shared window are plain copies. The courier takes the
// rest. Every window has the unified memory model.
#pragma once

#include <sennit/rma/window.hpp>

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "counters.hpp"
#include "courier.hpp"

namespace sennit_mpi {

// What lets this rank access others, and others access it.
struct epochs {
  struct lock {
    bool exclusive;
    bool taken;  // not with MPI_MODE_NOCHECK
  };

  [[nodiscard]] bool is_passive() const noexcept { return locked_all || !locks.empty(); }
  [[nodiscard]] bool is_locked(int rank) const noexcept { return locked_all || locks.contains(rank); }
  [[nodiscard]] bool reaches(int rank) const noexcept {
    return fenced || is_locked(rank) || (targets && std::ranges::binary_search(*targets, rank));
  }

  bool fenced = false;
  std::optional<lock> locked_all;
  std::map<int, lock> locks;
  std::optional<std::vector<int>> targets;             // sorted, from MPI_Win_start
  std::optional<std::vector<sennit::request>> posted;  // the notices that MPI_Win_wait waits for
};

struct window final : with_handle<MPI_Win, error_source> {
  struct segment {
    MPI_Aint size;
    MPI_Aint unit;
    MPI_Aint start = 0;  // in the mapping of a shared window
  };

  [[nodiscard]] const segment& own() const noexcept { return segments[comm->rank()]; }

  // With MPI_ANY_SOURCE, for all targets.
  void flush(int target, bool at_target);
  // Collective.
  void shut() override;

  ref<communicator> comm;  // its own
  int flavor = MPI_WIN_FLAVOR_CREATE;
  int model = MPI_WIN_UNIFIED;
  int unit = 1;
  std::vector<segment> segments;
  local_memory memory;
  std::shared_ptr<std::byte> mapping;  // of a shared window
  std::optional<sennit::window> direct;
  std::vector<std::shared_ptr<const void>> borrowed;  // the lists of the accesses that are pending in `direct`
  std::optional<counters> locks;
  std::optional<courier> errands;
  epochs open;

  std::string name;
  hints advice;
  attributes cached;
};

[[nodiscard]] inline window& window_of(MPI_Win handle) {
  window* const found = find<window>(handle);
  require(found != nullptr && found->errands, MPI_ERR_WIN, "the window is null, freed or no window");
  return *found;
}

inline void check_target(const window& win, int rank) {
  require(rank >= 0 && rank < win.comm->size(), MPI_ERR_RANK, "the target is not one of the window's ranks");
}

}  // namespace sennit_mpi
