// Versions, the host, the clock and memory.
#pragma once

#include <sys/utsname.h>

#include <chrono>
#include <ctime>

#include "../core/entry.hpp"
#include "info.hpp"

namespace sennit_mpi {

std::size_t alignment_asked_in(MPI_Info info) {
  const hints asked = hints_in(info);
  const std::string* const typed = asked.find("mpi_minimum_memory_alignment");
  const std::size_t alignment = typed != nullptr ? std::strtoull(typed->c_str(), nullptr, 10) : 1;
  require(std::has_single_bit(alignment), MPI_ERR_INFO_VALUE, "mpi_minimum_memory_alignment is no power of two");
  require(alignment <= PTRDIFF_MAX, MPI_ERR_INFO_VALUE, "mpi_minimum_memory_alignment is too large");
  return alignment;
}

void* allocate_memory(MPI_Aint bytes, MPI_Info info) {
  require(bytes >= 0, MPI_ERR_SIZE, "the size is negative");
  const std::size_t alignment = alignment_asked_in(info);
  const std::size_t size = std::max<std::size_t>(bytes, 1);
  std::size_t room = size + alignment - 1;
  sennit::allocation<std::byte> memory = this_process().world.allocate<std::byte>(room);
  void* base = memory.data();
  std::align(alignment, size, base, room);
  this_process().allocations.emplace(base, std::move(memory));
  return base;
}

void free_memory(void* base) {
  require(this_process().allocations.erase(base) == 1 || base == nullptr, MPI_ERR_BASE, "it is not from MPI_Alloc_mem");
}

SENNIT_MPI(MPI_Alloc_mem, (MPI_Aint bytes, MPI_Info info, void* address_of_base), no_object, {
  store_pointer(address_of_base, nullptr);
  store_pointer(address_of_base, allocate_memory(bytes, info));
});
SENNIT_MPI(MPI_Free_mem, (void* base), no_object, free_memory(base));

SENNIT_MPI_TIMELESS(MPI_Get_version, (int* version, int* subversion), {
  given(version) = MPI_VERSION;
  given(subversion) = MPI_SUBVERSION;
});
SENNIT_MPI_TIMELESS(MPI_Get_library_version, (char* text, int* length),
                    given(length) = store_text("sennit MPI, with the standard ABI 1.0", text,
                                               MPI_MAX_LIBRARY_VERSION_STRING));
SENNIT_MPI_TIMELESS(MPI_Abi_get_version, (int* version, int* subversion), {
  given(version) = MPI_ABI_VERSION;
  given(subversion) = MPI_ABI_SUBVERSION;
});
SENNIT_MPI_TIMELESS(MPI_Abi_get_info, (MPI_Info* made), {
  hints sizes;
  sizes.set("mpi_aint_size", std::to_string(sizeof(MPI_Aint)));
  sizes.set("mpi_count_size", std::to_string(sizeof(MPI_Count)));
  sizes.set("mpi_offset_size", std::to_string(sizeof(MPI_Offset)));
  result_at(made).store(sizes.publish());
});

SENNIT_MPI(MPI_Get_processor_name, (char* name, int* length), no_object, {
  utsname system{};
  require(uname(&system) == 0, MPI_ERR_OTHER, "the host has no name");
  given(length) = store_text(system.nodename, name, MPI_MAX_PROCESSOR_NAME);
});
// The library knows of no hardware resource below the host.
SENNIT_MPI(MPI_Get_hw_resource_info, (MPI_Info* made), no_object, result_at(made).store(hints().publish()));

SENNIT_MPI_EXPORT(double, MPI_Wtime, (void)) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

SENNIT_MPI_EXPORT(double, MPI_Wtick, (void)) {
  timespec tick{};
  clock_getres(CLOCK_MONOTONIC, &tick);
  return static_cast<double>(tick.tv_sec) + 1e-9 * static_cast<double>(tick.tv_nsec);
}

// A hook for profilers, which the standard has MPI itself ignore.
SENNIT_MPI_EXPORT(int, MPI_Pcontrol, (int /*level*/, ...)) { return MPI_SUCCESS; }

}  // namespace sennit_mpi
