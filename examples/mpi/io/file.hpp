// An open file: sennit's, with a view and MPI's two file pointers. It caches nothing, so a write that has returned is
// visible to every rank that shares the file system's cache.
#pragma once

#include <sennit/file.hpp>

#include <optional>
#include <string>

#include "../one_sided/counters.hpp"
#include "view.hpp"

namespace sennit_mpi {

struct open_file final : with_handle<MPI_File, error_source> {
  [[nodiscard]] bool is_writable() const noexcept { return (mode & MPI_MODE_RDONLY) == 0; }

  // Collective.
  void shut() override {
    shared.reset();
    storage.reset();
    comm = {};
  }

  ref<communicator> comm;  // its own
  std::optional<sennit::file<>> storage;
  std::string path;  // absolute, since the program may change its directory
  std::optional<file_view> view;
  std::optional<counters> shared;  // rank 0 has the shared file pointer, and the lock of atomic mode
  MPI_Offset position = 0;
  int mode = 0;
  bool atomic = false;
  std::optional<MPI_Count> split_bytes;  // what a split collective has moved, until its end is called
  hints advice;
};

[[nodiscard]] inline open_file& file_of(MPI_File handle) {
  open_file* const found = handle != MPI_FILE_NULL ? find<open_file>(handle) : nullptr;
  require(found != nullptr && found->storage, MPI_ERR_FILE, "the file is null, closed or no file");
  return *found;
}

inline void require_random_access(const open_file& file) {
  require((file.mode & MPI_MODE_SEQUENTIAL) == 0, MPI_ERR_UNSUPPORTED_OPERATION,
          "the file is open for sequential access");
}

[[nodiscard]] int class_of_errno(int number) noexcept;

// Gives a failure of the file system its class.
template <class Action>
auto on_storage(Action action) {
  try {
    return action();
  } catch (const sennit::file_error& thrown) {
    throw failure{thrown.code() == sennit::errc::io_error ? class_of_errno(thrown.number()) : class_of(thrown.code()),
                  thrown.what()};
  }
}

}  // namespace sennit_mpi
