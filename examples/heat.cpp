// Heat spreading through a box whose walls stay cold, with the grid cut among the ranks. Each rank also solves the
// whole problem alone, and its part must agree bit for bit. It runs on shared memory, and then on TCP.
#include <sennit/sennit.hpp>
#include <sennit/transport/tcp.hpp>

#include <array>
#include <bit>
#include <cstdint>
#include <cstdio>
#include <functional>

#include "heat/halo.hpp"

namespace {

using heat::block;
using heat::field;
using heat::triple;

constexpr triple grid{31, 26, 21};
constexpr std::size_t steps = 40;

// Deals the prime factors of the rank count to the axes in turn.
triple cuts_for(int ranks) {
  triple cuts{1, 1, 1};
  std::size_t axis = 0;
  for (int factor = 2; ranks > 1; ++factor) {
    for (; ranks % factor == 0; ranks /= factor) cuts[axis++ % 3] *= factor;
  }
  return cuts;
}

triple in_grid(const block& box, const triple& cell) {
  return {box.origin[0] + cell[0], box.origin[1] + cell[1], box.origin[2] + cell[2]};
}

// A box with no neighbours sends nothing.
field solve(sennit::any_communicator& comm, const block& box) {
  std::array fields{field(box.cells), field(box.cells)};
  std::array halos{heat::halo(comm, box, fields[0]), heat::halo(comm, box, fields[1])};
  box.for_each_cell([&](const triple& cell) {
    const auto [x, y, z] = in_grid(box, cell);
    fields[0][box.index(cell)] = (x * 7 + y * 13 + z * 29) % 101;
  });
  for (std::size_t step = 0; step < steps; ++step) {
    const field& now = fields[step % 2];
    field& next = fields[1 - step % 2];
    halos[step % 2].exchange();
    box.for_each_cell([&](const triple& cell) {
      const std::size_t at = box.index(cell);
      double around = 0;
      for (const std::size_t stride : box.strides) around += now[at - stride] + now[at + stride];
      next[at] = now[at] + 0.1 * (around - 6 * now[at]);
    });
  }
  return fields[steps % 2];
}

bool solve_and_check(sennit::any_communicator comm, const char* stack) {
  const triple cuts = cuts_for(comm.size());
  if (cuts[0] > grid[0] || cuts[1] > grid[1] || cuts[2] > grid[2]) {
    throw sennit::error(sennit::errc::invalid_argument, "the grid is too small to cut among this many ranks");
  }
  const block box(grid, cuts, comm.rank());
  const block whole(grid, {1, 1, 1}, 0);
  const field mine = solve(comm, box);
  const field expected = solve(comm, whole);

  double total = 0;
  long wrong = 0;
  box.for_each_cell([&](const triple& cell) {
    const double value = mine[box.index(cell)];
    const double alone = expected[whole.index(in_grid(box, cell))];
    total += value;
    if (std::bit_cast<std::uint64_t>(value) != std::bit_cast<std::uint64_t>(alone)) ++wrong;
  });
  sennit::reduce(comm, total, std::plus<>{}, 0);
  sennit::allreduce(comm, wrong, std::plus<>{});
  if (comm.rank() == 0) {
    std::printf("%s, %d x %d x %d ranks: heat %.1f after %zu steps, and %ld cells differ from one rank's result\n",
                stack, cuts[0], cuts[1], cuts[2], total, steps, wrong);
  }
  return wrong == 0;
}

}  // namespace

int main() {
  return sennit::launch(12, [](sennit::job& job) {
    const bool on_shm = solve_and_check(sennit::communicator<sennit::shm>{job}, "shm");
    const bool on_tcp = solve_and_check(sennit::communicator<sennit::tcp>{job}, "tcp");
    return on_shm && on_tcp ? 0 : 1;
  });
}
