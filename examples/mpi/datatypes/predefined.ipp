// The predefined datatypes. Those of Fortran have gfortran's default sizes.
#pragma once

#include <cfloat>
#include <complex>
#include <cstdint>

#include "../core/entry.hpp"
#include "datatype.hpp"

namespace sennit_mpi {
namespace {

datatype& define_basic(MPI_Datatype handle, const char* name, family kind, MPI_Count size, MPI_Aint alignment,
                       MPI_Count external_size) {
  datatype& made = predefine<datatype>(handle);
  made.committed = made.dense = true;
  made.size = made.upper = made.true_upper = size;
  made.alignment = alignment;
  made.basic_elements = 1;
  made.external_size = external_size;
  made.kind = kind;
  made.element = &made;
  made.regular = grid{0, size};
  made.name = name;
  return made;
}

template <class T>
void define_like(MPI_Datatype handle, const char* name, family kind, MPI_Count external_size = sizeof(T)) {
  define_basic(handle, name, kind, sizeof(T), alignof(T), external_size);
}

template <class T>
void define_integer(MPI_Datatype handle, const char* name, MPI_Count external_size = sizeof(T)) {
  define_like<T>(handle, name, std::is_signed_v<T> ? family::signed_integer : family::unsigned_integer, external_size);
}

void define_pair(MPI_Datatype handle, const char* name, MPI_Datatype value_handle, MPI_Datatype index_handle) {
  datatype& value = datatype_of(value_handle);
  datatype& index = datatype_of(index_handle);
  datatype& made = predefine<datatype>(handle);
  made.members = {{0, 1, value}, {std::max(value.size, index.alignment), 1, index}};
  made.measure();
  made.pad();
  made.committed = true;
  made.kind = family::pair;
  made.element = &made;
  made.name = name;
}

// Equal arguments must give the same handle, which the program cannot free.
MPI_Datatype fortran_kind(int combiner, std::vector<int> arguments, MPI_Datatype like) {
  static immortal<std::map<std::pair<int, std::vector<int>>, MPI_Datatype>> known;
  require(like != MPI_DATATYPE_NULL, MPI_ERR_ARG, "no type has that precision and range");
  MPI_Datatype& handle = known.value[{combiner, arguments}];
  if (handle != nullptr) return handle;
  const datatype& model = datatype_of(like);
  datatype& made = define_basic({}, "", model.kind, model.size, model.alignment, model.external_size);
  made.element = &model;
  made.origin = {combiner, std::move(arguments)};
  return handle = made.handle();
}

MPI_Datatype fortran_real(int combiner, int precision, int range, MPI_Datatype single, MPI_Datatype twice) {
  const bool fits_single = precision <= FLT_DIG && range < FLT_MAX_10_EXP;
  const bool fits_double = precision <= DBL_DIG && range < DBL_MAX_10_EXP;
  return fortran_kind(combiner, {precision, range}, fits_single ? single : fits_double ? twice : MPI_DATATYPE_NULL);
}

MPI_Datatype fortran_integer(int range) {
  const MPI_Datatype like = range <= 2    ? MPI_INTEGER1
                            : range <= 4  ? MPI_INTEGER2
                            : range <= 9  ? MPI_INTEGER4
                            : range <= 18 ? MPI_INTEGER8
                                          : MPI_DATATYPE_NULL;
  return fortran_kind(MPI_COMBINER_F90_INTEGER, {range}, like);
}

MPI_Datatype match_size(int type_class, int size) {
  const auto among = [&](std::initializer_list<MPI_Datatype> candidates) {
    const auto* const found = std::ranges::find(candidates, size, [](auto each) { return datatype_of(each).size; });
    require(found != candidates.end(), MPI_ERR_ARG, "the class has no type of that size");
    return *found;
  };
  switch (type_class) {
    case MPI_TYPECLASS_INTEGER: return among({MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8, MPI_INTEGER16});
    case MPI_TYPECLASS_REAL: return among({MPI_REAL2, MPI_REAL4, MPI_REAL8, MPI_REAL16});
    case MPI_TYPECLASS_COMPLEX: return among({MPI_COMPLEX4, MPI_COMPLEX8, MPI_COMPLEX16, MPI_COMPLEX32});
    case MPIX_TYPECLASS_LOGICAL: return among({MPI_LOGICAL1, MPI_LOGICAL2, MPI_LOGICAL4, MPI_LOGICAL8, MPI_LOGICAL16});
    default: fail(MPI_ERR_ARG, "there is no such class of types");
  }
}

// Only the named pairs exist.
MPI_Datatype pair_of(const datatype& value, const datatype& index) {
  for (MPI_Datatype handle : {MPI_FLOAT_INT, MPI_DOUBLE_INT, MPI_LONG_INT, MPI_2INT, MPI_SHORT_INT, MPI_LONG_DOUBLE_INT,
                              MPI_2REAL, MPI_2DOUBLE_PRECISION, MPI_2INTEGER}) {
    const std::vector<datatype::member>& members = datatype_of(handle).members;
    if (&*members[0].type == &value && &*members[1].type == &index) return handle;
  }
  return MPI_DATATYPE_NULL;
}

}  // namespace

#define SENNIT_MPI_NAMED(handle) handle, #handle

void define_datatypes() {
  define_integer<char>(SENNIT_MPI_NAMED(MPI_CHAR));
  define_integer<signed char>(SENNIT_MPI_NAMED(MPI_SIGNED_CHAR));
  define_integer<unsigned char>(SENNIT_MPI_NAMED(MPI_UNSIGNED_CHAR));
  define_integer<unsigned char>(SENNIT_MPI_NAMED(MPI_BYTE));
  define_integer<short>(SENNIT_MPI_NAMED(MPI_SHORT));
  define_integer<unsigned short>(SENNIT_MPI_NAMED(MPI_UNSIGNED_SHORT));
  define_integer<int>(SENNIT_MPI_NAMED(MPI_INT));
  define_integer<unsigned>(SENNIT_MPI_NAMED(MPI_UNSIGNED));
  define_integer<long>(SENNIT_MPI_NAMED(MPI_LONG), 4);
  define_integer<unsigned long>(SENNIT_MPI_NAMED(MPI_UNSIGNED_LONG), 4);
  define_integer<long long>(SENNIT_MPI_NAMED(MPI_LONG_LONG_INT));
  define_integer<unsigned long long>(SENNIT_MPI_NAMED(MPI_UNSIGNED_LONG_LONG));
  define_integer<std::int8_t>(SENNIT_MPI_NAMED(MPI_INT8_T));
  define_integer<std::int16_t>(SENNIT_MPI_NAMED(MPI_INT16_T));
  define_integer<std::int32_t>(SENNIT_MPI_NAMED(MPI_INT32_T));
  define_integer<std::int64_t>(SENNIT_MPI_NAMED(MPI_INT64_T));
  define_integer<std::uint8_t>(SENNIT_MPI_NAMED(MPI_UINT8_T));
  define_integer<std::uint16_t>(SENNIT_MPI_NAMED(MPI_UINT16_T));
  define_integer<std::uint32_t>(SENNIT_MPI_NAMED(MPI_UINT32_T));
  define_integer<std::uint64_t>(SENNIT_MPI_NAMED(MPI_UINT64_T));
  define_integer<MPI_Aint>(SENNIT_MPI_NAMED(MPI_AINT), 8);
  define_integer<MPI_Count>(SENNIT_MPI_NAMED(MPI_COUNT));
  define_integer<MPI_Offset>(SENNIT_MPI_NAMED(MPI_OFFSET));
  define_integer<int>(SENNIT_MPI_NAMED(MPI_INTEGER));
  define_integer<std::int8_t>(SENNIT_MPI_NAMED(MPI_INTEGER1));
  define_integer<std::int16_t>(SENNIT_MPI_NAMED(MPI_INTEGER2));
  define_integer<std::int32_t>(SENNIT_MPI_NAMED(MPI_INTEGER4));
  define_integer<std::int64_t>(SENNIT_MPI_NAMED(MPI_INTEGER8));

  define_like<bool>(SENNIT_MPI_NAMED(MPI_C_BOOL), family::logical);
  define_like<bool>(SENNIT_MPI_NAMED(MPI_CXX_BOOL), family::logical);
  define_like<bool>(SENNIT_MPI_NAMED(MPI_LOGICAL1), family::logical);
  define_like<std::int16_t>(SENNIT_MPI_NAMED(MPI_LOGICAL2), family::logical);
  define_like<std::int32_t>(SENNIT_MPI_NAMED(MPI_LOGICAL), family::logical);
  define_like<std::int32_t>(SENNIT_MPI_NAMED(MPI_LOGICAL4), family::logical);
  define_like<std::int64_t>(SENNIT_MPI_NAMED(MPI_LOGICAL8), family::logical);
  define_like<float>(SENNIT_MPI_NAMED(MPI_FLOAT), family::real);
  define_like<float>(SENNIT_MPI_NAMED(MPI_REAL), family::real);
  define_like<float>(SENNIT_MPI_NAMED(MPI_REAL4), family::real);
  define_like<double>(SENNIT_MPI_NAMED(MPI_DOUBLE), family::real);
  define_like<double>(SENNIT_MPI_NAMED(MPI_DOUBLE_PRECISION), family::real);
  define_like<double>(SENNIT_MPI_NAMED(MPI_REAL8), family::real);
  define_like<long double>(SENNIT_MPI_NAMED(MPI_LONG_DOUBLE), family::long_double, 16);
  define_like<std::complex<float>>(SENNIT_MPI_NAMED(MPI_C_FLOAT_COMPLEX), family::complex);
  define_like<std::complex<float>>(SENNIT_MPI_NAMED(MPI_CXX_FLOAT_COMPLEX), family::complex);
  define_like<std::complex<float>>(SENNIT_MPI_NAMED(MPI_COMPLEX), family::complex);
  define_like<std::complex<float>>(SENNIT_MPI_NAMED(MPI_COMPLEX8), family::complex);
  define_like<std::complex<double>>(SENNIT_MPI_NAMED(MPI_C_DOUBLE_COMPLEX), family::complex);
  define_like<std::complex<double>>(SENNIT_MPI_NAMED(MPI_CXX_DOUBLE_COMPLEX), family::complex);
  define_like<std::complex<double>>(SENNIT_MPI_NAMED(MPI_DOUBLE_COMPLEX), family::complex);
  define_like<std::complex<double>>(SENNIT_MPI_NAMED(MPI_COMPLEX16), family::complex);
  define_like<std::complex<long double>>(SENNIT_MPI_NAMED(MPI_C_LONG_DOUBLE_COMPLEX), family::long_double_complex, 32);
  define_like<std::complex<long double>>(SENNIT_MPI_NAMED(MPI_CXX_LONG_DOUBLE_COMPLEX), family::long_double_complex,
                                         32);
  define_like<char>(SENNIT_MPI_NAMED(MPI_PACKED), family::opaque);
  define_like<char>(SENNIT_MPI_NAMED(MPI_CHARACTER), family::opaque);
  define_like<wchar_t>(SENNIT_MPI_NAMED(MPI_WCHAR), family::opaque, 2);

  // These can be moved, but no operator has code for their sizes.
  define_basic(SENNIT_MPI_NAMED(MPI_INTEGER16), family::signed_integer, 16, 16, 16);
  define_basic(SENNIT_MPI_NAMED(MPI_LOGICAL16), family::logical, 16, 16, 16);
  define_basic(SENNIT_MPI_NAMED(MPI_REAL2), family::real, 2, 2, 2);
  define_basic(SENNIT_MPI_NAMED(MPI_REAL16), family::real, 16, 16, 16);
  define_basic(SENNIT_MPI_NAMED(MPI_COMPLEX4), family::complex, 4, 2, 4);
  define_basic(SENNIT_MPI_NAMED(MPI_COMPLEX32), family::complex, 32, 16, 32);

  define_pair(SENNIT_MPI_NAMED(MPI_FLOAT_INT), MPI_FLOAT, MPI_INT);
  define_pair(SENNIT_MPI_NAMED(MPI_DOUBLE_INT), MPI_DOUBLE, MPI_INT);
  define_pair(SENNIT_MPI_NAMED(MPI_LONG_INT), MPI_LONG, MPI_INT);
  define_pair(SENNIT_MPI_NAMED(MPI_2INT), MPI_INT, MPI_INT);
  define_pair(SENNIT_MPI_NAMED(MPI_SHORT_INT), MPI_SHORT, MPI_INT);
  define_pair(SENNIT_MPI_NAMED(MPI_LONG_DOUBLE_INT), MPI_LONG_DOUBLE, MPI_INT);
  define_pair(SENNIT_MPI_NAMED(MPI_2REAL), MPI_REAL, MPI_REAL);
  define_pair(SENNIT_MPI_NAMED(MPI_2DOUBLE_PRECISION), MPI_DOUBLE_PRECISION, MPI_DOUBLE_PRECISION);
  define_pair(SENNIT_MPI_NAMED(MPI_2INTEGER), MPI_INTEGER, MPI_INTEGER);
}

SENNIT_MPI(MPI_Type_match_size, (int type_class, int size, MPI_Datatype* found), no_object,
           given(found) = match_size(type_class, size));
SENNIT_MPI(MPI_Type_get_value_index, (MPI_Datatype value, MPI_Datatype index, MPI_Datatype* found), no_object,
           given(found) = pair_of(datatype_of(value), datatype_of(index)));
SENNIT_MPI(MPI_Type_create_f90_integer, (int range, MPI_Datatype* found), no_object,
           given(found) = fortran_integer(range));
SENNIT_MPI(MPI_Type_create_f90_real, (int precision, int range, MPI_Datatype* found), no_object,
           given(found) = fortran_real(MPI_COMBINER_F90_REAL, precision, range, MPI_REAL4, MPI_REAL8));
SENNIT_MPI(MPI_Type_create_f90_complex, (int precision, int range, MPI_Datatype* found), no_object,
           given(found) = fortran_real(MPI_COMBINER_F90_COMPLEX, precision, range, MPI_COMPLEX8, MPI_COMPLEX16));

}  // namespace sennit_mpi
