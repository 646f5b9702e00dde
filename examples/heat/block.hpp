// One rank's box of a 3-D grid, with a layer of ghost cells all round. Axis 0 is the one whose cells are adjacent.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

namespace heat {

using triple = std::array<int, 3>;

struct block {
  // `cuts` is the number of ranks along each axis.
  block(const triple& grid, const triple& cuts, int rank) {
    int distance = 1;
    std::size_t stride = 1;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const int place = rank / distance % cuts[axis];
      origin[axis] = grid[axis] * place / cuts[axis];
      size[axis] = grid[axis] * (place + 1) / cuts[axis] - origin[axis];
      neighbours[axis] = {place > 0 ? rank - distance : nobody, place + 1 < cuts[axis] ? rank + distance : nobody};
      strides[axis] = stride;
      stride *= static_cast<std::size_t>(size[axis] + 2);
      distance *= cuts[axis];
    }
    cells = stride;
  }

  // The rank's own cells are from 0 to size - 1; -1 and size are ghosts.
  [[nodiscard]] std::size_t index(const triple& cell) const {
    std::size_t sum = 0;
    for (std::size_t axis = 0; axis < 3; ++axis) sum += static_cast<std::size_t>(cell[axis] + 1) * strides[axis];
    return sum;
  }

  void for_each_cell(auto visit) const {
    for (int z = 0; z < size[2]; ++z) {
      for (int y = 0; y < size[1]; ++y) {
        for (int x = 0; x < size[0]; ++x) visit(triple{x, y, z});
      }
    }
  }

  // Calls visit(axis, neighbour, own, ghost) with the indices at which the two layers towards each neighbour begin.
  void for_each_face(auto visit) const {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const std::size_t low = index({0, 0, 0});
      const std::size_t high = low + static_cast<std::size_t>(size[axis] - 1) * strides[axis];
      if (neighbours[axis][0] != nobody) visit(axis, neighbours[axis][0], low, low - strides[axis]);
      if (neighbours[axis][1] != nobody) visit(axis, neighbours[axis][1], high, high + strides[axis]);
    }
  }

  static constexpr int nobody = -1;

  triple origin{};
  triple size{};
  std::array<std::array<int, 2>, 3> neighbours{};
  std::array<std::size_t, 3> strides{};
  std::size_t cells = 0;
};

using field = std::vector<double>;

}  // namespace heat
