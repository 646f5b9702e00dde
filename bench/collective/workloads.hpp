// What the collective and halo workloads do and check, whichever library carries them.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "../../examples/heat/block.hpp"
#include "harness/registry.hpp"

namespace bench {

// `sum` adds a span of doubles over the ranks, in place.
void time_allreduce(trial& run, std::size_t bytes, auto sum) {
  std::vector<double> data(bytes / sizeof(double), run.rank() + 1);
  sum(std::span(data));
  const double expected = run.ranks() * (run.ranks() + 1) / 2.0;
  run.check(std::all_of(data.begin(), data.end(), [&](double each) { return each == expected; }), "a sum is wrong");
  // Anything but zeros would soon be infinite.
  std::fill(data.begin(), data.end(), 0);
  run.measure(1, bytes, [&] { sum(std::span(data)); });
}

// `exchange` is an all-to-all between two spans of doubles, with `bytes` for each rank.
void time_alltoall(trial& run, std::size_t bytes, auto exchange) {
  const std::size_t each = bytes / sizeof(double);
  std::vector<double> out(each * static_cast<std::size_t>(run.ranks()), run.rank());
  std::vector<double> in(out.size(), -1);
  run.measure(1, bytes, [&] { exchange(std::span(out), std::span(in)); });
  for (std::size_t rank = 0; rank < in.size() / each; ++rank) {
    run.check(in[rank * each] == static_cast<double>(rank), "a part is wrong");
  }
}

// The workloads whose size is the number of ranks.
enum class collective : std::uint8_t { barrier, allreduce, alltoall };
struct team_case {
  const char* name;
  const char* help;
  collective call;
  std::size_t bytes;
};
inline constexpr std::array team_cases{
    team_case{"team-barrier", "a barrier of N ranks", collective::barrier, 0},
    team_case{"team-sum", "the sum of one double over N ranks", collective::allreduce, 8},
    team_case{"team-long-sum", "the sum of 4 MiB of doubles over N ranks", collective::allreduce, 4 << 20},
    team_case{"team-alltoall", "16 KiB from each of N ranks to each", collective::alltoall, 16 << 10}};

void time_team(trial& run, auto barrier, auto sum, auto exchange) {
  for (const team_case& each : team_cases) {
    if (run.workload() != each.name) continue;
    if (each.call == collective::barrier) run.measure(1, 0, barrier);
    if (each.call == collective::allreduce) time_allreduce(run, each.bytes, sum);
    if (each.call == collective::alltoall) time_alltoall(run, each.bytes, exchange);
  }
}

// Two cubes of the heat solver, side by side along the axis that ends the workload's name.
struct two_cubes {
  explicit two_cubes(const trial& run)
      : axis(static_cast<std::size_t>(run.workload().back() - 'x')),
        box(along(static_cast<int>(run.size())), along(1), run.rank()),
        values(box.cells) {
    box.for_each_cell([&](const heat::triple& cell) { values[box.index(cell)] = value_at(cell); });
  }

  void time_exchange(trial& run, auto exchange) {
    run.measure(1, run.size() * run.size() * sizeof(double), exchange);
    box.for_each_cell([&](heat::triple cell) {
      cell[axis] = run.rank() == 0 ? box.size[axis] : -1;
      run.check(values[box.index(cell)] == value_at(cell), "a ghost cell is wrong");
    });
  }

  std::size_t axis;
  heat::block box;
  heat::field values;

 private:
  [[nodiscard]] heat::triple along(int each) const {
    heat::triple made{each, each, each};
    made[axis] *= 2;
    return made;
  }
  [[nodiscard]] double value_at(const heat::triple& cell) const {
    return 1 + (box.origin[0] + cell[0]) + 1e3 * (box.origin[1] + cell[1]) + 1e6 * (box.origin[2] + cell[2]);
  }
};

}  // namespace bench
