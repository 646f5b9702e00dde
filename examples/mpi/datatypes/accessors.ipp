// What a program can ask of a datatype, with its commit and its end.
#pragma once

#include "../core/entry.hpp"
#include "datatype.hpp"

namespace sennit_mpi {
namespace {

template <class Number>
void store_bounds(MPI_Datatype handle, bool of_data, Number* lower, Number* extent) {
  const datatype& type = datatype_of(handle);
  given(lower) = of_data ? type.true_lower : type.lower;
  given(extent) = of_data ? type.true_upper - type.true_lower : type.extent();
}

const recipe& recipe_of(MPI_Datatype handle, bool large) {
  const recipe& origin = datatype_of(handle).origin;
  require(large || origin.large_counts.empty(), MPI_ERR_TYPE, "a large-count constructor made it, so use the _c form");
  return origin;
}

template <class Number>
void store_envelope(const recipe& origin, Number* integers, Number* addresses, Number* types, int* combiner) {
  store_exactly(integers, std::ssize(origin.integers));
  store_exactly(addresses, std::ssize(origin.addresses));
  store_exactly(types, std::ssize(origin.types));
  given(combiner) = origin.combiner;
}

void store_contents(const recipe& origin, std::span<int> integers, std::span<MPI_Aint> addresses,
                    std::span<MPI_Count> large_counts, std::span<MPI_Datatype> types) {
  require(origin.combiner != MPI_COMBINER_NAMED, MPI_ERR_TYPE, "a named datatype has no contents");
  require(integers.size() >= origin.integers.size() && addresses.size() >= origin.addresses.size() &&
              large_counts.size() >= origin.large_counts.size() && types.size() >= origin.types.size(),
          MPI_ERR_ARG, "an array is too short");
  std::ranges::copy(origin.integers, integers.begin());
  std::ranges::copy(origin.addresses, addresses.begin());
  std::ranges::copy(origin.large_counts, large_counts.begin());
  std::ranges::transform(origin.types, types.begin(), [](const ref<datatype>& each) { return each->publish(); });
}

}  // namespace

SENNIT_MPI(MPI_Type_commit, (MPI_Datatype* type), no_object, datatype_of(given(type)).committed = true);
SENNIT_MPI(MPI_Type_free, (MPI_Datatype* type), no_object, {
  datatype& found = datatype_of(given(type));
  require(!found.is_permanent(), MPI_ERR_TYPE, "the datatype is predefined");
  if (found.names() == 1) found.cached.clear(*type);
  free_handle(found, *type, MPI_DATATYPE_NULL, MPI_ERR_TYPE);
});

SENNIT_MPI_LARGE(MPI_Type_size, (MPI_Datatype type, Count* size), no_object,
                 store_or_undefined(size, datatype_of(type).size));
SENNIT_MPI_LARGE(MPI_Type_get_extent, (MPI_Datatype type, Address* lower, Address* extent), no_object,
                 store_bounds(type, false, lower, extent));
SENNIT_MPI_LARGE(MPI_Type_get_true_extent, (MPI_Datatype type, Address* lower, Address* extent), no_object,
                 store_bounds(type, true, lower, extent));
SENNIT_MPI(MPI_Type_size_x, (MPI_Datatype type, MPI_Count* size), no_object, given(size) = datatype_of(type).size);
SENNIT_MPI(MPI_Type_get_extent_x, (MPI_Datatype type, MPI_Count* lower, MPI_Count* extent), no_object,
           store_bounds(type, false, lower, extent));
SENNIT_MPI(MPI_Type_get_true_extent_x, (MPI_Datatype type, MPI_Count* lower, MPI_Count* extent), no_object,
           store_bounds(type, true, lower, extent));

SENNIT_MPI(MPI_Type_get_envelope, (MPI_Datatype type, int* integers, int* addresses, int* types, int* combiner),
           no_object, store_envelope(recipe_of(type, false), integers, addresses, types, combiner));
SENNIT_MPI(MPI_Type_get_envelope_c,
           (MPI_Datatype type, MPI_Count* integers, MPI_Count* addresses, MPI_Count* counts, MPI_Count* types,
            int* combiner),
           no_object, {
             store_envelope(recipe_of(type, true), integers, addresses, types, combiner);
             given(counts) = std::ssize(recipe_of(type, true).large_counts);
           });
SENNIT_MPI(MPI_Type_get_contents,
           (MPI_Datatype type, int integer_room, int address_room, int type_room, int integers[], MPI_Aint addresses[],
            MPI_Datatype types[]),
           no_object,
           store_contents(recipe_of(type, false), array_of(integers, integer_room), array_of(addresses, address_room),
                          {}, array_of(types, type_room)));
SENNIT_MPI(MPI_Type_get_contents_c,
           (MPI_Datatype type, MPI_Count integer_room, MPI_Count address_room, MPI_Count count_room,
            MPI_Count type_room, int integers[], MPI_Aint addresses[], MPI_Count counts[], MPI_Datatype types[]),
           no_object,
           store_contents(recipe_of(type, true), array_of(integers, integer_room), array_of(addresses, address_room),
                          array_of(counts, count_room), array_of(types, type_room)));

SENNIT_MPI(MPI_Type_set_name, (MPI_Datatype type, const char* name), no_object,
           datatype_of(type).name = object_name(name));
SENNIT_MPI(MPI_Type_get_name, (MPI_Datatype type, char* name, int* length), no_object, {
  const std::string found = type == MPI_DATATYPE_NULL ? "MPI_DATATYPE_NULL" : datatype_of(type).name;
  given(length) = store_text(found, name, MPI_MAX_OBJECT_NAME);
});

SENNIT_MPI(MPI_Get_address, (const void* place, MPI_Aint* address), no_object,
           given(address) = reinterpret_cast<MPI_Aint>(place));
SENNIT_MPI_EXPORT(MPI_Aint, MPI_Aint_add, (MPI_Aint base, MPI_Aint offset)) {
  return static_cast<MPI_Aint>(static_cast<std::uintptr_t>(base) + offset);
}
SENNIT_MPI_EXPORT(MPI_Aint, MPI_Aint_diff, (MPI_Aint left, MPI_Aint right)) {
  return static_cast<MPI_Aint>(static_cast<std::uintptr_t>(left) - right);
}

}  // namespace sennit_mpi
