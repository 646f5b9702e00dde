// Reading and setting a status.
#pragma once

#include "../core/entry.hpp"
#include "../datatypes/datatype.hpp"
#include "status.hpp"

namespace sennit_mpi {
namespace {

MPI_Count whole_elements(const MPI_Status& status, const datatype& type) {
  const MPI_Count bytes = bytes_in(status);
  if (bytes == 0) return 0;
  return type.size != 0 && bytes % type.size == 0 ? bytes / type.size : MPI_Count{MPI_UNDEFINED};
}

void set_elements(MPI_Status& status, const datatype& type, MPI_Count count) {
  require(count >= 0, MPI_ERR_COUNT, "the count is negative");
  set_bytes(status, type.size != 0 ? bytes_of_basic_elements(type, count) : 0);
}

}  // namespace

SENNIT_MPI_LARGE(MPI_Get_count, (const MPI_Status* status, MPI_Datatype type, Count* count), no_object,
                 store_or_undefined(count, whole_elements(given(status), datatype_of(type))));
SENNIT_MPI_LARGE(MPI_Get_elements, (const MPI_Status* status, MPI_Datatype type, Count* count), no_object,
                 store_or_undefined(count, basic_elements_in(datatype_of(type), bytes_in(given(status)))));
SENNIT_MPI(MPI_Get_elements_x, (const MPI_Status* status, MPI_Datatype type, MPI_Count* count), no_object,
           given(count) = basic_elements_in(datatype_of(type), bytes_in(given(status))));
SENNIT_MPI_LARGE(MPI_Status_set_elements, (MPI_Status* status, MPI_Datatype type, Count count), no_object,
                 set_elements(given(status), datatype_of(type), count));
SENNIT_MPI(MPI_Status_set_elements_x, (MPI_Status* status, MPI_Datatype type, MPI_Count count), no_object,
           set_elements(given(status), datatype_of(type), count));

SENNIT_MPI(MPI_Test_cancelled, (const MPI_Status* status, int* flag), no_object,
           given(flag) = given(status).MPI_internal[cancelled_word]);
SENNIT_MPI(MPI_Status_set_cancelled, (MPI_Status* status, int flag), no_object,
           given(status).MPI_internal[cancelled_word] = flag != 0);

SENNIT_MPI(MPI_Status_get_source, (const MPI_Status* status, int* source), no_object,
           given(source) = given(status).MPI_SOURCE);
SENNIT_MPI(MPI_Status_get_tag, (const MPI_Status* status, int* tag), no_object, given(tag) = given(status).MPI_TAG);
SENNIT_MPI(MPI_Status_get_error, (const MPI_Status* status, int* code), no_object,
           given(code) = given(status).MPI_ERROR);
SENNIT_MPI(MPI_Status_set_source, (MPI_Status* status, int source), no_object, given(status).MPI_SOURCE = source);
SENNIT_MPI(MPI_Status_set_tag, (MPI_Status* status, int tag), no_object, given(status).MPI_TAG = tag);
SENNIT_MPI(MPI_Status_set_error, (MPI_Status* status, int code), no_object, given(status).MPI_ERROR = code);

}  // namespace sennit_mpi
