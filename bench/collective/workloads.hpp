// What the collective and halo workloads do and check, whichever library carries them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "../../examples/heat/block.hpp"
#include "harness/registry.hpp"

namespace bench {

// `sum` adds a span of doubles over the ranks, in place.
void time_allreduce(trial& run, auto sum) {
  std::vector<double> data(run.size() / sizeof(double), run.rank() + 1);
  sum(std::span(data));
  const double expected = run.ranks() * (run.ranks() + 1) / 2.0;
  run.check(std::all_of(data.begin(), data.end(), [&](double each) { return each == expected; }), "a sum is wrong");
  // Anything but zeros would soon be infinite.
  std::fill(data.begin(), data.end(), 0);
  run.measure(1, run.size(), [&] { sum(std::span(data)); });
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
