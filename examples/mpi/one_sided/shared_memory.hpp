// One range of memory that all ranks of a communicator map. It has no name, so it goes with the last of them.
#pragma once

#include <sennit/collective/allreduce.hpp>
#include <sennit/collective/broadcast.hpp>

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <functional>
#include <memory>
#include <string>

#include "../communicators/communicator.hpp"

namespace sennit_mpi {

// Collective. The others open rank 0's descriptor through /proc.
[[nodiscard]] inline std::shared_ptr<std::byte> map_together(communicator& comm, std::size_t bytes) {
  require(comm.link->split_by_host().size() == comm.size(), MPI_ERR_RMA_SHARED, "the ranks are not all on one host");
  bytes = std::max<std::size_t>(bytes, 1);
  struct {
    pid_t process;
    int descriptor;
  } owner{getpid(), comm.rank() == 0 ? memfd_create("sennit-mpi-window", MFD_CLOEXEC) : -1};
  int descriptor = owner.descriptor;
  const std::shared_ptr<int> closer(&descriptor, [](const int* open) { *open < 0 || close(*open); });
  if (descriptor >= 0 && ftruncate(descriptor, bytes) != 0) owner.descriptor = -1;
  sennit::broadcast(*comm.link, owner, 0);
  if (comm.rank() != 0 && owner.descriptor >= 0) {
    const std::string path = "/proc/" + std::to_string(owner.process) + "/fd/" + std::to_string(owner.descriptor);
    descriptor = open(path.c_str(), O_RDWR | O_CLOEXEC);
  }
  void* const base =
      owner.descriptor >= 0 ? mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0) : MAP_FAILED;
  std::shared_ptr<std::byte> mapping;
  if (base != MAP_FAILED) mapping.reset(static_cast<std::byte*>(base), [bytes](void* first) { munmap(first, bytes); });
  bool all_have_it = mapping != nullptr;
  sennit::allreduce(*comm.link, all_have_it, std::logical_and<>());
  require(all_have_it, MPI_ERR_RMA_SHARED, "a rank could not make or map the shared memory");
  return mapping;
}

}  // namespace sennit_mpi
