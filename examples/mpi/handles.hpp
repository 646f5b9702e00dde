// MPI's handles and errors. Inside the adapter an error is an exception, which guarded() hands to the error handler.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "mpi.h"

namespace sennit_mpi {

struct failure {
  int code = MPI_SUCCESS;
  std::string words{};
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;  // if it is not that of the call's communicator
};

[[noreturn, gnu::cold]] void fail(int code, const char* words);

inline void require(bool holds, int code, const char* words) {
  if (!holds) [[unlikely]] {
    fail(code, words);
  }
}

// An argument that the call reads or writes through.
template <class T>
T& given(T* pointer) {
  require(pointer != nullptr, MPI_ERR_ARG, "a pointer argument is null");
  return *pointer;
}

// From a catch block: what is being thrown, in MPI's terms.
[[nodiscard, gnu::cold]] failure current_failure();
// From a catch block: ends the job, or returns the error's code.
[[nodiscard, gnu::cold]] int run_error_handler(const char* call, MPI_Comm comm) noexcept;

template <class Body>
[[gnu::always_inline]] inline int guarded(const char* call, MPI_Comm comm, Body body) noexcept {
  try {
    body();
    return MPI_SUCCESS;
  } catch (...) {
    return run_error_handler(call, comm);
  }
}

// An error that belongs to no communicator goes to that of MPI_COMM_WORLD.
template <class Body>
[[gnu::always_inline]] inline int guarded(const char* call, Body body) noexcept {
  return guarded(call, MPI_COMM_WORLD, body);
}

// An object can outlive its handle, as a freed communicator with pending requests does.
struct object {
  int handle = 0;
  bool named = false;
};

// Objects never move, and are used again as they were left, so steady traffic allocates nothing.
template <class Object, int FirstHandle>
class table {
 public:
  [[nodiscard]] Object* find(int handle) const noexcept {
    const std::size_t index = static_cast<unsigned>(handle) - static_cast<unsigned>(FirstHandle);
    return index < all_.size() && all_[index]->named ? all_[index].get() : nullptr;
  }

  [[nodiscard]] Object& make() {
    if (spare_.empty()) grow();
    Object& made = *spare_.back();
    spare_.pop_back();
    made.named = true;
    return made;
  }

  void recycle(Object& unused) {
    unused.named = false;
    spare_.push_back(&unused);
  }

 private:
  [[gnu::noinline]] void grow() {
    require(all_.size() < 0x0FFF'FFFF, MPI_ERR_NO_MEM, "there are too many handles of one kind");
    all_.push_back(std::make_unique<Object>());
    all_.back()->handle = FirstHandle + static_cast<int>(all_.size() - 1);
    spare_.push_back(all_.back().get());
  }

  std::vector<std::unique_ptr<Object>> all_;
  std::vector<Object*> spare_;
};

}  // namespace sennit_mpi
