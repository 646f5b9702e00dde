// Grids. Ranks are in row-major order.
#pragma once

#include <algorithm>
#include <functional>

#include "../communicators/communicator.hpp"
#include "../core/entry.hpp"

namespace sennit_mpi {
namespace {

std::vector<int> coordinates_of(const topology& shape, int rank) {
  std::vector<int> place(shape.sizes.size());
  for (std::size_t axis = place.size(); axis-- != 0; rank /= shape.sizes[axis]) place[axis] = rank % shape.sizes[axis];
  return place;
}

// MPI_PROC_NULL beyond an edge.
int rank_at(const topology& shape, std::span<const int> place) {
  int rank = 0;
  for (std::size_t axis = 0; axis < place.size(); ++axis) {
    const int size = shape.sizes[axis];
    if (shape.periodic[axis] == 0 && (place[axis] < 0 || place[axis] >= size)) return MPI_PROC_NULL;
    rank = rank * size + (place[axis] % size + size) % size;
  }
  return rank;
}

int neighbor_along(const topology& shape, int rank, int axis, MPI_Count steps) {
  const int size = shape.sizes[axis];
  std::vector<int> place = coordinates_of(shape, rank);
  place[axis] += static_cast<int>(shape.periodic[axis] != 0 ? steps % size : std::clamp<MPI_Count>(steps, -size, size));
  return rank_at(shape, place);
}

int count_cells(const communicator& comm, std::span<const int> sizes) {
  int cells = 1;
  for (const int size : sizes) {
    require(size > 0, MPI_ERR_DIMS, "a dimension is not positive");
    require(size <= comm.size() / cells, MPI_ERR_ARG, "the grid is larger than the communicator");
    cells *= size;
  }
  return cells;
}

MPI_Comm with_grid(const ref<communicator>& made, topology shape) {
  if (!made) return MPI_COMM_NULL;
  shape.kind = MPI_CART;
  for (int axis = 0; axis < length_of(shape.sizes); ++axis) {
    for (const int steps : {-1, 1}) shape.sources.push_back(neighbor_along(shape, made->rank(), axis, steps));
  }
  shape.destinations = shape.sources;
  made->layout = std::make_shared<topology>(std::move(shape));
  return made->publish();
}

MPI_Comm create_grid(communicator& parent, std::span<const int> sizes, std::span<const int> periodic) {
  const bool inside = parent.rank() < count_cells(parent, sizes);
  topology shape;
  shape.sizes.assign(sizes.begin(), sizes.end());
  for (const int wraps : periodic) shape.periodic.push_back(wraps != 0);
  return with_grid(split(parent, inside ? 0 : MPI_UNDEFINED, 0), std::move(shape));
}

MPI_Comm slice_grid(communicator& parent, const int* kept) {
  const topology& whole = topology_of(parent, MPI_CART);
  const std::vector<int> place = coordinates_of(whole, parent.rank());
  topology shape;
  int color = 0;
  for (std::size_t axis = 0; axis < place.size(); ++axis) {
    if ((&given(kept))[axis] == 0) {
      color = color * whole.sizes[axis] + place[axis];
    } else {
      shape.sizes.push_back(whole.sizes[axis]);
      shape.periodic.push_back(whole.periodic[axis]);
    }
  }
  return with_grid(split(parent, color, 0), std::move(shape));
}

// Finds the factors of a number that lie closest together.
class factoring {
 public:
  factoring(int product, std::size_t count) : trial_(count, 1) {
    for (int factor = 1; factor <= product / factor; ++factor) {
      if (product % factor != 0) continue;
      divisors_.push_back(factor);
      if (factor != product / factor) divisors_.push_back(product / factor);
    }
    std::ranges::sort(divisors_);
    search(0, product);
  }

  // The largest first.
  [[nodiscard]] const std::vector<int>& best() const noexcept { return best_; }

 private:
  void search(std::size_t at, int rest) {
    if (rest == 1) {
      std::fill(trial_.begin() + at, trial_.end(), 1);
      if (best_.empty() || trial_is_better()) best_ = trial_;
      return;
    }
    for (const int factor : divisors_) {
      if (at == trial_.size() || factor > rest || (at != 0 && factor > trial_[at - 1])) break;
      if (factor == 1 || rest % factor != 0 || !reaches(factor, trial_.size() - at, rest)) continue;
      trial_[at] = factor;
      if (!best_.empty() && trial_.front() - factor > best_.front() - best_.back() && at != 0) continue;
      search(at + 1, rest / factor);
    }
  }

  // The least spread wins, and then the largest small factors.
  [[nodiscard]] bool trial_is_better() const noexcept {
    const int gain = (best_.front() - best_.back()) - (trial_.front() - trial_.back());
    return gain != 0 ? gain > 0
                     : std::lexicographical_compare(best_.rbegin(), best_.rend(), trial_.rbegin(), trial_.rend());
  }

  // Whether factor ^ count >= product.
  static bool reaches(int factor, std::size_t count, int product) noexcept {
    MPI_Count power = 1;
    while (count-- != 0 && power < product) power *= factor;
    return power >= product;
  }

  std::vector<int> divisors_;
  std::vector<int> trial_;
  std::vector<int> best_;
};

void choose_sizes(int cells, std::span<int> sizes) {
  require(cells > 0, MPI_ERR_ARG, "the number of processes is not positive");
  for (const int size : sizes) {
    require(size >= 0 && (size == 0 || cells % size == 0), MPI_ERR_DIMS, "a dimension does not divide the processes");
    cells /= std::max(size, 1);
  }
  const std::size_t open = std::ranges::count(sizes, 0);
  require(open != 0 || cells == 1, MPI_ERR_DIMS, "the dimensions do not multiply to the number of processes");
  if (open == 0) return;
  const factoring factors(cells, open);
  auto next = factors.best().begin();
  for (int& size : sizes) size = size == 0 ? *next++ : size;
}

const topology& grid_of(MPI_Comm comm) { return topology_of(communicator_of(comm), MPI_CART); }

}  // namespace

SENNIT_MPI(MPI_Dims_create, (int processes, int axes, int sizes[]), no_object,
           choose_sizes(processes, array_of(sizes, axes)));
SENNIT_MPI(MPI_Cart_create,
           (MPI_Comm comm, int axes, const int sizes[], const int periodic[], int /*reorder*/, MPI_Comm* made), comm,
           result_at(made).store(create_grid(intracommunicator_of(comm), array_of(sizes, axes),
                                             array_of(periodic, axes))));
SENNIT_MPI(MPI_Cart_sub, (MPI_Comm comm, const int kept[], MPI_Comm* made), comm,
           result_at(made).store(slice_grid(communicator_of(comm), kept)));
SENNIT_MPI(MPI_Cart_map, (MPI_Comm comm, int axes, const int sizes[], const int* /*periodic*/, int* rank), comm, {
  const communicator& parent = intracommunicator_of(comm);
  given(rank) = parent.rank() < count_cells(parent, array_of(sizes, axes)) ? parent.rank() : MPI_UNDEFINED;
});

SENNIT_MPI(MPI_Cartdim_get, (MPI_Comm comm, int* axes), comm, given(axes) = length_of(grid_of(comm).sizes));
SENNIT_MPI(MPI_Cart_get, (MPI_Comm comm, int room, int sizes[], int periodic[], int place[]), comm, {
  store_list(grid_of(comm).sizes, sizes, room);
  store_list(grid_of(comm).periodic, periodic, room);
  store_list(coordinates_of(grid_of(comm), communicator_of(comm).rank()), place, room);
});
SENNIT_MPI(MPI_Cart_rank, (MPI_Comm comm, const int place[], int* rank), comm, {
  const int found = rank_at(grid_of(comm), array_of(place, length_of(grid_of(comm).sizes)));
  require(found != MPI_PROC_NULL, MPI_ERR_ARG, "the coordinates are outside the grid");
  given(rank) = found;
});
SENNIT_MPI(MPI_Cart_coords, (MPI_Comm comm, int rank, int room, int place[]), comm, {
  require(rank >= 0 && rank < communicator_of(comm).size(), MPI_ERR_RANK, "the rank is not one of the grid's");
  store_list(coordinates_of(grid_of(comm), rank), place, room);
});
SENNIT_MPI(MPI_Cart_shift, (MPI_Comm comm, int axis, int steps, int* from, int* to), comm, {
  const topology& shape = grid_of(comm);
  require(axis >= 0 && axis < length_of(shape.sizes), MPI_ERR_ARG, "the grid has no such dimension");
  given(from) = neighbor_along(shape, communicator_of(comm).rank(), axis, -MPI_Count{steps});
  given(to) = neighbor_along(shape, communicator_of(comm).rank(), axis, steps);
});

}  // namespace sennit_mpi
