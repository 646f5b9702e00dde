// The constructors of datatypes. Each notes its arguments as it reads them, in the order in which they are decoded.
#pragma once

#include "../core/entry.hpp"
#include "datatype.hpp"

namespace sennit_mpi {
namespace {

// A large-count constructor decodes its counts and addresses alike, as large counts.
class recorder {
 public:
  recorder(int combiner, bool large) : notes_{combiner}, large_(large) {}

  int integer(int value) { return notes_.integers.emplace_back(value); }
  MPI_Count number(MPI_Count value) {
    return large_ ? notes_.large_counts.emplace_back(value) : integer(static_cast<int>(value));
  }
  MPI_Count count(MPI_Count value) {
    require(value >= 0, MPI_ERR_COUNT, "a count is negative");
    return number(value);
  }
  MPI_Aint address(MPI_Aint value) { return large_ ? number(value) : notes_.addresses.emplace_back(value); }
  datatype& type(MPI_Datatype handle) { return *notes_.types.emplace_back(datatype_of(handle)); }

  // A stride or a displacement, in bytes. The constructors with an h take it so, and the others in extents of `unit`.
  MPI_Aint distance(MPI_Count value, const datatype* unit) {
    return unit == nullptr ? address(value) : checked_product(number(value), unit->extent());
  }

  [[nodiscard]] MPI_Datatype publish(const ref<datatype>& made) {
    made->origin = std::move(notes_);
    return made->publish();
  }

 private:
  recipe notes_;
  bool large_;
};

ref<datatype> compose(std::vector<datatype::member> members, MPI_Count repeats = 1, MPI_Aint stride = 0) {
  ref<datatype> made = make<datatype>();
  made->members = std::move(members);
  made->repeats = repeats;
  made->stride = stride;
  made->measure();
  return made;
}

ref<datatype> with_bounds(ref<datatype> type, MPI_Aint lower, MPI_Aint extent) {
  type->set_bounds(lower, extent);
  return type;
}

MPI_Datatype contiguous_type(bool large, MPI_Count count, MPI_Datatype old) {
  recorder notes(MPI_COMBINER_CONTIGUOUS, large);
  return notes.publish(compose({{0, notes.count(count), notes.type(old)}}));
}

MPI_Datatype vector_type(int combiner, bool large, MPI_Count count, MPI_Count length, MPI_Count stride,
                         MPI_Datatype old) {
  recorder notes(combiner, large);
  datatype& inner = notes.type(old);
  notes.count(count);
  notes.count(length);
  const MPI_Aint bytes = notes.distance(stride, combiner == MPI_COMBINER_VECTOR ? &inner : nullptr);
  return notes.publish(compose({{0, length, inner}}, count, bytes));
}

// The two _block constructors give one length for all.
MPI_Datatype indexed_type(int combiner, bool large, MPI_Count count, numbers lengths, numbers offsets,
                          MPI_Datatype old) {
  const bool one_length = combiner == MPI_COMBINER_INDEXED_BLOCK || combiner == MPI_COMBINER_HINDEXED_BLOCK;
  const bool in_bytes = combiner == MPI_COMBINER_HINDEXED || combiner == MPI_COMBINER_HINDEXED_BLOCK;
  recorder notes(combiner, large);
  datatype& inner = notes.type(old);
  std::vector<datatype::member> members(notes.count(count), {0, 0, inner});
  if (one_length) notes.count(lengths[0]);
  for (MPI_Count at = 0; at < count; ++at) members[at].count = one_length ? lengths[0] : notes.count(lengths[at]);
  for (MPI_Count at = 0; at < count; ++at)
    members[at].offset = notes.distance(offsets[at], in_bytes ? nullptr : &inner);
  return notes.publish(compose(std::move(members)));
}

MPI_Datatype struct_type(bool large, MPI_Count count, numbers lengths, numbers offsets, const MPI_Datatype* types) {
  recorder notes(MPI_COMBINER_STRUCT, large);
  std::vector<datatype::member> members;
  for (MPI_Datatype each : array_of(types, notes.count(count))) {
    members.push_back({0, notes.count(lengths[std::ssize(members)]), notes.type(each)});
  }
  for (MPI_Count at = 0; at < count; ++at) members[at].offset = notes.address(offsets[at]);
  const ref<datatype> made = compose(std::move(members));
  made->pad();
  return notes.publish(made);
}

MPI_Datatype resized_type(bool large, MPI_Datatype old, MPI_Aint lower, MPI_Aint extent) {
  recorder notes(MPI_COMBINER_RESIZED, large);
  notes.address(lower);
  notes.address(extent);
  return notes.publish(with_bounds(compose({{0, 1, notes.type(old)}}), lower, extent));
}

void duplicate_type(MPI_Datatype old, MPI_Datatype& result) {
  result = MPI_DATATYPE_NULL;
  recorder notes(MPI_COMBINER_DUP, false);
  datatype& inner = notes.type(old);
  const ref<datatype> made = compose({{0, 1, inner}});
  made->committed = inner.committed;
  inner.cached.copy_to(old, made->cached, made->handle());
  result = notes.publish(made);
}

// The axes of an array, from the one that varies fastest.
std::vector<int> axes_in_order(int axes, int order) {
  require(order == MPI_ORDER_C || order == MPI_ORDER_FORTRAN, MPI_ERR_ARG, "the order is neither C's nor Fortran's");
  require(axes > 0, MPI_ERR_DIMS, "the number of dimensions is not positive");
  std::vector<int> all(axes);
  for (int at = 0; at < axes; ++at) all[at] = order == MPI_ORDER_C ? axes - 1 - at : at;
  return all;
}

// Of a row of `size` elements, blocks of `length` that start at `first` and every `period` after it. The end of the row
// may cut the last one short. The result has the extent of the whole row.
ref<datatype> select_blocks(datatype& inner, MPI_Count size, MPI_Count first, MPI_Count length, MPI_Count period) {
  const MPI_Aint row = checked_product(size, inner.extent());
  const MPI_Count rest = std::max<MPI_Count>(size - first, 0);
  const MPI_Count whole = rest / period + (rest % period >= length ? 1 : 0);
  const MPI_Count tail = std::max<MPI_Count>(rest - whole * period, 0);
  const ref<datatype> blocks = compose({{0, length, inner}}, whole, checked_product(period, inner.extent()));
  const MPI_Aint start = checked_product(first, inner.extent());
  return with_bounds(compose({{start, 1, blocks}, {start + whole * blocks->stride, tail, inner}}), 0, row);
}

MPI_Datatype subarray_type(bool large, int axes, numbers sizes, numbers lengths, numbers starts, int order,
                           MPI_Datatype old) {
  recorder notes(MPI_COMBINER_SUBARRAY, large);
  notes.integer(axes);
  for (const numbers& list : {sizes, lengths, starts}) {
    for (int axis = 0; axis < axes; ++axis) notes.number(list[axis]);
  }
  ref<datatype> made = notes.type(old);
  for (const int axis : axes_in_order(axes, notes.integer(order))) {
    require(sizes[axis] >= 0 && lengths[axis] >= 0 && starts[axis] >= 0 && starts[axis] <= sizes[axis] - lengths[axis],
            MPI_ERR_ARG, "the subarray is not inside the array");
    const MPI_Aint row = checked_product(sizes[axis], made->extent());
    made = with_bounds(compose({{starts[axis] * made->extent(), lengths[axis], made}}), 0, row);
  }
  return notes.publish(made);
}

// The elements that one process owns in a row along one axis.
MPI_Count block_length(MPI_Count size, int distribution, int argument, int processes) {
  require(argument > 0 || distribution == MPI_DISTRIBUTE_NONE, MPI_ERR_ARG,
          "the argument of a distribution is not positive");
  const bool by_default = argument == MPI_DISTRIBUTE_DFLT_DARG;
  switch (distribution) {
    case MPI_DISTRIBUTE_NONE: return size;
    case MPI_DISTRIBUTE_CYCLIC: return by_default ? 1 : argument;
    case MPI_DISTRIBUTE_BLOCK:
      require(by_default || MPI_Count{argument} * processes >= size, MPI_ERR_ARG, "the blocks do not cover the array");
      return by_default ? (size + processes - 1) / processes : argument;
    default: fail(MPI_ERR_ARG, "there is no such distribution");
  }
}

MPI_Datatype darray_type(bool large, int size, int rank, int axes, numbers sizes, const int* distributions,
                         const int* arguments, const int* processes, int order, MPI_Datatype old) {
  require(rank >= 0 && rank < size, MPI_ERR_RANK, "the rank is not one of the grid's");
  recorder notes(MPI_COMBINER_DARRAY, large);
  for (const int each : {size, rank, axes}) notes.integer(each);
  for (int axis = 0; axis < axes; ++axis) notes.count(sizes[axis]);
  for (const int* list : {distributions, arguments, processes}) {
    for (const int each : array_of(list, axes)) notes.integer(each);
  }
  // The grid of processes is in row-major order, whatever the array's.
  std::vector<int> place(axes);
  for (int axis = axes - 1; axis >= 0; --axis) {
    require(processes[axis] > 0 && size % processes[axis] == 0, MPI_ERR_ARG, "the grid does not fit the size");
    place[axis] = rank % processes[axis];
    rank /= processes[axis];
    size /= processes[axis];
  }
  require(size == 1, MPI_ERR_ARG, "the grid does not fit the size");
  ref<datatype> made = notes.type(old);
  for (const int axis : axes_in_order(axes, notes.integer(order))) {
    const MPI_Count length =
        std::max<MPI_Count>(block_length(sizes[axis], distributions[axis], arguments[axis], processes[axis]), 1);
    made = select_blocks(*made, sizes[axis], place[axis] * length, length, length * processes[axis]);
  }
  return notes.publish(made);
}

}  // namespace

SENNIT_MPI_LARGE(MPI_Type_contiguous, (Count count, MPI_Datatype old, MPI_Datatype* made), no_object,
                 result_at(made).store(contiguous_type(large, count, old)));
SENNIT_MPI_LARGE(MPI_Type_vector, (Count count, Count length, Count stride, MPI_Datatype old, MPI_Datatype* made),
                 no_object, result_at(made).store(vector_type(MPI_COMBINER_VECTOR, large, count, length, stride, old)));
SENNIT_MPI_LARGE(MPI_Type_create_hvector,
                 (Count count, Count length, Address stride, MPI_Datatype old, MPI_Datatype* made), no_object,
                 result_at(made).store(vector_type(MPI_COMBINER_HVECTOR, large, count, length, stride, old)));
SENNIT_MPI_LARGE(MPI_Type_indexed,
                 (Count count, const Count lengths[], const Count offsets[], MPI_Datatype old, MPI_Datatype* made),
                 no_object,
                 result_at(made).store(indexed_type(MPI_COMBINER_INDEXED, large, count, lengths, offsets, old)));
SENNIT_MPI_LARGE(MPI_Type_create_hindexed,
                 (Count count, const Count lengths[], const Address offsets[], MPI_Datatype old, MPI_Datatype* made),
                 no_object,
                 result_at(made).store(indexed_type(MPI_COMBINER_HINDEXED, large, count, lengths, offsets, old)));
SENNIT_MPI_LARGE(MPI_Type_create_indexed_block,
                 (Count count, Count length, const Count offsets[], MPI_Datatype old, MPI_Datatype* made), no_object,
                 result_at(made).store(indexed_type(MPI_COMBINER_INDEXED_BLOCK, large, count, &length, offsets, old)));
SENNIT_MPI_LARGE(MPI_Type_create_hindexed_block,
                 (Count count, Count length, const Address offsets[], MPI_Datatype old, MPI_Datatype* made), no_object,
                 result_at(made).store(indexed_type(MPI_COMBINER_HINDEXED_BLOCK, large, count, &length, offsets, old)));
SENNIT_MPI_LARGE(MPI_Type_create_struct,
                 (Count count, const Count lengths[], const Address offsets[], const MPI_Datatype types[],
                  MPI_Datatype* made),
                 no_object, result_at(made).store(struct_type(large, count, lengths, offsets, types)));
SENNIT_MPI_LARGE(MPI_Type_create_subarray,
                 (int axes, const Count sizes[], const Count lengths[], const Count starts[], int order,
                  MPI_Datatype old, MPI_Datatype* made),
                 no_object, result_at(made).store(subarray_type(large, axes, sizes, lengths, starts, order, old)));
SENNIT_MPI_LARGE(MPI_Type_create_darray,
                 (int size, int rank, int axes, const Count sizes[], const int distributions[], const int arguments[],
                  const int processes[], int order, MPI_Datatype old, MPI_Datatype* made),
                 no_object,
                 result_at(made).store(darray_type(large, size, rank, axes, sizes, distributions, arguments, processes,
                                                   order, old)));
SENNIT_MPI_LARGE(MPI_Type_create_resized, (MPI_Datatype old, Address lower, Address extent, MPI_Datatype* made),
                 no_object, result_at(made).store(resized_type(large, old, lower, extent)));
SENNIT_MPI(MPI_Type_dup, (MPI_Datatype old, MPI_Datatype* made), no_object, duplicate_type(old, given(made)));

}  // namespace sennit_mpi
