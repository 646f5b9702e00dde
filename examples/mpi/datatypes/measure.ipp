// The sizes, bounds and shape of a datatype, from those of its members.
#pragma once

#include <algorithm>
#include <limits>

#include "datatype.hpp"

namespace sennit_mpi {
namespace {

struct interval {
  [[nodiscard]] bool empty() const noexcept { return low > high && low == std::numeric_limits<MPI_Aint>::max(); }

  void include(const interval& other) noexcept {
    low = std::min(low, other.low);
    high = std::max(high, other.high);
  }

  // What `count` copies cover, the first of them `offset` away.
  [[nodiscard]] interval repeated(MPI_Count count, MPI_Aint stride, MPI_Aint offset = 0) const {
    if (empty()) return {0, 0};
    const MPI_Aint last = checked_product(count - 1, stride, offset);
    return {checked_product(1, low, std::min(offset, last)), checked_product(1, high, std::max(offset, last))};
  }

  MPI_Aint low = std::numeric_limits<MPI_Aint>::max();
  MPI_Aint high = std::numeric_limits<MPI_Aint>::min();
};

// The members make a grid if they join up into one run, or are equal grids at equal distances.
std::optional<grid> grid_of_members(const std::vector<datatype::member>& members) {
  std::optional<grid> first;
  MPI_Count count = 0;
  MPI_Count bytes = 0;
  MPI_Aint distance = 0;
  bool joined = true;
  bool alike = true;
  for (const datatype::member& each : members) {
    if (each.type->size == 0) continue;
    std::optional<grid> next = each.type->grid_of(each.count);
    if (!next) return {};
    next->offset += each.offset;
    if (count == 0) first = next;
    if (count == 1) distance = next->offset - first->offset;
    joined = joined && next->depth == 0 && next->offset == first->offset + bytes;
    alike = alike && next->block == first->block && next->axes == first->axes &&
            next->offset == first->offset + count * distance;
    if (!joined && !alike) return {};
    bytes += next->block;
    ++count;
  }
  if (!first) return grid{};
  return joined ? grid{first->offset, bytes} : first->repeated(count, distance);
}

// Converts between two amounts that every type knows of itself, such as bytes and basic elements.
MPI_Count convert(const datatype& type, MPI_Count amount, MPI_Count datatype::* from,
                  MPI_Count datatype::* to) noexcept {
  if (amount == 0) return 0;
  if (type.*from == 0) return MPI_UNDEFINED;
  const MPI_Count per_repeat = type.*from / type.repeats;
  MPI_Count result = amount / per_repeat * (type.*to / type.repeats);
  amount %= per_repeat;
  for (const datatype::member& each : type.members) {
    const datatype& inner = *each.type;
    const MPI_Count taken = std::min(amount, each.count * (inner.*from));
    const MPI_Count part = convert(inner, taken, from, to);
    if (part == MPI_UNDEFINED) return MPI_UNDEFINED;
    result += part;
    if ((amount -= taken) == 0) break;
  }
  return amount == 0 ? result : MPI_Count{MPI_UNDEFINED};
}

}  // namespace

std::optional<grid> grid::repeated(MPI_Count count, MPI_Aint stride) const noexcept {
  grid made = *this;
  if (count == 1 || block == 0) return made;
  if (depth == 0 && stride == block) {
    made.block *= count;
  } else if (depth != 0 && stride == axes[depth - 1].count * axes[depth - 1].stride) {
    made.axes[depth - 1].count *= count;
  } else if (stride < 0 || depth == axes.size()) {
    return {};
  } else {
    made.axes[made.depth++] = {count, stride};
  }
  return made;
}

void datatype::measure() {
  std::erase_if(members, [&](const member& each) { return each.count == 0 || repeats == 0; });
  repeats = std::max<MPI_Count>(repeats, 1);
  interval data;
  interval bounds;
  interval set_by_program;  // these hide all others
  for (const member& each : members) {
    const datatype& inner = *each.type;
    const interval covered = interval{inner.lower, inner.upper}.repeated(each.count, inner.extent(), each.offset);
    if (inner.resized) set_by_program.include(covered);
    if (inner.size == 0) continue;
    bounds.include(covered);
    data.include(interval{inner.true_lower, inner.true_upper}.repeated(each.count, inner.extent(), each.offset));
    element = size == 0 || element == inner.element ? inner.element : nullptr;
    const MPI_Count count = checked_product(each.count, repeats);
    size = checked_product(count, inner.size, size);
    basic_elements += count * inner.basic_elements;
    external_size += count * inner.external_size;
    alignment = std::max(alignment, inner.alignment);
  }
  resized = !set_by_program.empty();
  bounds = (resized ? set_by_program : bounds).repeated(repeats, stride);
  data = data.repeated(repeats, stride);
  lower = bounds.low;
  upper = bounds.high;
  true_lower = data.low;
  true_upper = data.high;
  regular = grid_of_members(members);
  if (regular) regular = regular->repeated(repeats, stride);
  dense = is_one_run() && extent() == size;
}

void datatype::set_bounds(MPI_Aint new_lower, MPI_Aint new_extent) {
  lower = new_lower;
  upper = checked_product(1, new_lower, new_extent);
  resized = true;
  dense = is_one_run() && extent() == size;
}

void datatype::pad() {
  if (resized || extent() % alignment == 0) return;
  upper += alignment - extent() % alignment;
  dense = false;
}

std::vector<run> runs_of(const datatype& type, MPI_Count count, MPI_Aint origin) {
  std::vector<run> all;
  for_each_run(type, count, origin, [&](MPI_Aint offset, MPI_Count bytes) {
    if (!all.empty() && all.back().offset + all.back().bytes == offset) {
      all.back().bytes += bytes;
    } else {
      all.push_back({offset, bytes});
    }
  });
  return all;
}

run reach_of(const datatype& type, MPI_Count count) {
  if (count == 0 || type.size == 0) return {0, 0};
  const interval data = interval{type.true_lower, type.true_upper}.repeated(count, type.extent());
  return {data.low, data.high - data.low};
}

MPI_Count basic_elements_in(const datatype& type, MPI_Count bytes) noexcept {
  return convert(type, bytes, &datatype::size, &datatype::basic_elements);
}

MPI_Count bytes_of_basic_elements(const datatype& type, MPI_Count elements) noexcept {
  return convert(type, elements, &datatype::basic_elements, &datatype::size);
}

}  // namespace sennit_mpi
