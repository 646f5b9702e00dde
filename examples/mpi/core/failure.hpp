// Inside the library an error is an exception. The function that the program called hands it to an error handler.
#pragma once

#include <sennit/base/errc.hpp>

#include <cstdint>
#include <exception>
#include <functional>
#include <string>

#include "handles.hpp"

namespace sennit_mpi {

enum class source_kind : std::uint8_t { communicator, window, file };

struct error_handler final : with_handle<MPI_Errhandler> {
  using with_handle::with_handle;

  // Of a user's handler. `call` takes the number of the handle that the error belongs to.
  source_kind kind = source_kind::communicator;
  std::function<void(std::uintptr_t source, int code)> call;
};

// An object that has an error handler.
struct error_source : object {
  error_source(handle_table& table, std::uintptr_t number) : object(table, number) {}

  static inline std::uint64_t made_so_far = 0;

  ref<error_handler> handler;  // fatal if there is none
  std::uint64_t serial = made_so_far++;
};

// An error's code is its class.
struct failure {
  int code = MPI_SUCCESS;
  std::string words{};
  ref<error_source> source{};    // if it is not the call's own argument
  ref<error_handler> handler{};  // of a call that is given one, and has no object
};

[[noreturn, gnu::cold]] void fail(int code, const char* words);

inline void require(bool holds, int code, const char* words) {
  if (!holds) [[unlikely]] {
    fail(code, words);
  }
}

[[nodiscard]] int class_of(sennit::errc cause) noexcept;
// From a catch block: what is being thrown, in MPI's terms.
[[nodiscard, gnu::cold]] failure current_failure();

// For steps that must all be tried, whichever of them fail.
class first_failure {
 public:
  template <class Step>
  void attempt(Step step) {
    try {
      step();
    } catch (...) {
      if (!thrown_) thrown_ = std::current_exception();
    }
  }
  void rethrow() const {
    if (thrown_) std::rethrow_exception(thrown_);
  }

 private:
  std::exception_ptr thrown_;
};

// The argument of a call whose handler hears of its errors.
struct subject {
  // NOLINTBEGIN(google-explicit-constructor): each function simply names that argument.
  subject(MPI_Comm comm) noexcept : kind(source_kind::communicator), number(number_of(comm)) {}
  subject(MPI_Win win) noexcept : kind(source_kind::window), number(number_of(win)) {}
  subject(MPI_File file) noexcept : kind(source_kind::file), number(number_of(file)) {}
  template <class Handle>
  subject(Handle** handle) noexcept : subject(handle != nullptr ? *handle : nullptr) {}
  // NOLINTEND(google-explicit-constructor)

  source_kind kind;
  std::uintptr_t number;
};

// Null if there is no such object.
[[nodiscard]] inline error_source* find_source(subject on) noexcept {
  const handle_table& table = on.kind == source_kind::communicator ? table_of<MPI_Comm>.value
                              : on.kind == source_kind::window     ? table_of<MPI_Win>.value
                                                                   : table_of<MPI_File>.value;
  return static_cast<error_source*>(table.find(on.number));
}

// Stands for the subject of a call that has no communicator, window or file.
inline constexpr MPI_Comm no_object = nullptr;

// The communicator that hears of their errors.
[[nodiscard]] error_source& source_of_last_resort();

// From a catch block: ends the job, or returns the error's code.
[[nodiscard, gnu::cold]] int run_error_handler(const char* call, subject on);

// Fails unless objects of that kind can have it.
[[nodiscard]] error_handler& handler_for(source_kind kind, MPI_Errhandler handle);

void define_error_handlers();
// The last class or code that the program has added, for MPI_LASTUSEDCODE.
[[nodiscard]] int& last_used_code() noexcept;

}  // namespace sennit_mpi
