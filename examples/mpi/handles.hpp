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
  object* next_spare = nullptr;
};

// Objects never move, and are used again as they were left, so steady traffic allocates nothing.
template <class Object, int FirstHandle>
class table {
 public:
  [[nodiscard]] Object* find(int handle) const noexcept {
    const std::size_t index = static_cast<unsigned>(handle) - static_cast<unsigned>(FirstHandle);
    return index < size_ && all_[index]->named ? all_[index].get() : nullptr;
  }

  // The object that make() will return, so that it can be filled in first by something that may throw.
  [[nodiscard]] Object& next() {
    if (spare_ == nullptr) grow();
    return static_cast<Object&>(*spare_);
  }

  Object& make() {
    Object& made = next();
    spare_ = made.next_spare;
    made.named = true;
    return made;
  }

  void recycle(Object& unused) noexcept {
    unused.named = false;
    unused.next_spare = spare_;
    spare_ = &unused;
  }

 private:
  [[gnu::cold, gnu::noinline]] void grow() {
    require(size_ < 0x0FFF'FFFF, MPI_ERR_NO_MEM, "there are too many handles of one kind");
    spare_ = all_.emplace_back(std::make_unique<Object>()).get();
    spare_->handle = FirstHandle + static_cast<int>(size_++);
  }

  std::vector<std::unique_ptr<Object>> all_;
  std::size_t size_ = 0;
  object* spare_ = nullptr;
};

}  // namespace sennit_mpi
