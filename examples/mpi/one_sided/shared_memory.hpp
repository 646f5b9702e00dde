// One range of memory that all ranks of a communicator map. It has no name, so it goes with the last of them.
#pragma once

#include <sennit/collective/allreduce.hpp>
#include <sennit/collective/broadcast.hpp>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <functional>
#include <memory>
#include <string>

#include "../communicators/communicator.hpp"

namespace sennit_mpi {

// Null on failure. The alignment is a page or more. What it leaves over of the reserved addresses stays inaccessible.
[[nodiscard]] inline std::shared_ptr<std::byte> map_aligned(int descriptor, std::size_t bytes, std::size_t alignment) {
  const std::size_t reserved = bytes + alignment;
  void* const first = mmap(nullptr, reserved, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (first == MAP_FAILED) return {};
  std::byte* const base = static_cast<std::byte*>(first) + (alignment - number_of(first) % alignment) % alignment;
  std::shared_ptr<std::byte> mapping(base, [first, reserved](std::byte* /*base*/) { munmap(first, reserved); });
  if (mmap(base, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, descriptor, 0) == MAP_FAILED) return {};
  return mapping;
}

// Collective. The others open rank 0's descriptor through /proc.
[[nodiscard]] inline std::shared_ptr<std::byte> map_together(communicator& comm, std::size_t bytes,
                                                             std::size_t alignment) {
  require(comm.link->split_by_host().size() == comm.size(), MPI_ERR_RMA_SHARED, "the ranks are not all on one host");
  bytes = std::max<std::size_t>(bytes, 1);
  // The limit on a file's size covers this memory too, and passing it raises SIGXFSZ.
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_FSIZE, &limit);
  struct {
    rlim_t most_bytes;
    pid_t process;
    int descriptor;
  } owner{limit.rlim_cur, getpid(), comm.rank() == 0 ? memfd_create("sennit-mpi-window", MFD_CLOEXEC) : -1};
  int descriptor = owner.descriptor;
  const std::shared_ptr<int> closer(&descriptor, [](const int* open) { *open < 0 || close(*open); });
  if (descriptor >= 0 && (bytes > owner.most_bytes || ftruncate(descriptor, bytes) != 0)) owner.descriptor = -1;
  sennit::broadcast(*comm.link, owner, 0);
  if (bytes > owner.most_bytes) {
    throw failure{MPI_ERR_NO_MEM, "the window needs " + std::to_string(bytes) +
                                      " bytes, but rank 0's limit on a file's bytes is " +
                                      std::to_string(owner.most_bytes) + ". Raise it with ulimit -f"};
  }
  if (comm.rank() != 0 && owner.descriptor >= 0) {
    const std::string path = "/proc/" + std::to_string(owner.process) + "/fd/" + std::to_string(owner.descriptor);
    descriptor = open(path.c_str(), O_RDWR | O_CLOEXEC);
  }
  std::shared_ptr<std::byte> mapping = owner.descriptor >= 0 ? map_aligned(descriptor, bytes, alignment) : nullptr;
  bool all_have_it = mapping != nullptr;
  sennit::allreduce(*comm.link, all_have_it, std::logical_and<>());
  require(all_have_it, MPI_ERR_RMA_SHARED, "a rank could not make or map the shared memory");
  return mapping;
}

}  // namespace sennit_mpi
