// The tables of handles, and the conversions between handles and integers.
#pragma once

#include <climits>

#include "entry.hpp"

namespace sennit_mpi {

std::uintptr_t handle_table::insert(object& made, std::uintptr_t number) {
  if (slots_.empty()) slots_.resize(first_free);
  if (number == 0 && spare_.empty()) {
    require(slots_.size() < INT_MAX, MPI_ERR_NO_MEM, "there are too many handles of one kind");
    slots_.push_back(nullptr);
    spare_.reserve(slots_.capacity() - first_free);
    number = slots_.size() - 1;
  } else if (number == 0) {
    number = spare_.back();
    spare_.pop_back();
  }
  slots_[number] = &made;
  return number;
}

void handle_table::erase(std::uintptr_t number) noexcept {
  slots_[number] = nullptr;
  if (number >= first_free) spare_.push_back(number);
}

[[gnu::noinline]] void object::destroy() noexcept { delete this; }

#define SENNIT_MPI_CONVERSIONS(kind, Handle)                                                            \
  SENNIT_MPI_EXPORT(int, kind##_toint, (Handle handle)) { return static_cast<int>(number_of(handle)); } \
  SENNIT_MPI_EXPORT(Handle, kind##_fromint, (int number)) { return handle_for<Handle>(number); }        \
  static_assert(true)

SENNIT_MPI_CONVERSIONS(MPI_Comm, MPI_Comm);
SENNIT_MPI_CONVERSIONS(MPI_Errhandler, MPI_Errhandler);
SENNIT_MPI_CONVERSIONS(MPI_File, MPI_File);
SENNIT_MPI_CONVERSIONS(MPI_Group, MPI_Group);
SENNIT_MPI_CONVERSIONS(MPI_Info, MPI_Info);
SENNIT_MPI_CONVERSIONS(MPI_Message, MPI_Message);
SENNIT_MPI_CONVERSIONS(MPI_Op, MPI_Op);
SENNIT_MPI_CONVERSIONS(MPI_Request, MPI_Request);
SENNIT_MPI_CONVERSIONS(MPI_Session, MPI_Session);
SENNIT_MPI_CONVERSIONS(MPI_Type, MPI_Datatype);
SENNIT_MPI_CONVERSIONS(MPI_Win, MPI_Win);

}  // namespace sennit_mpi
