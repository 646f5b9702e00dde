// What becomes of an error: which handler hears of it, and what that does.
#pragma once

#include <sennit/base/error.hpp>

#include <unistd.h>

#include <cstdio>
#include <exception>
#include <new>

#include "../core/entry.hpp"
#include "error_codes.ipp"

namespace sennit_mpi {
namespace {

// A launcher stops the job when a rank exits without its goodbye, and the other ranks lose this one in any case.
// The status is never 0, which mpiexec takes for a rank that has finished.
[[noreturn]] void end_job(int code, const char* call, const std::string& words, const std::string& label) {
  const std::string who = running != nullptr ? "rank " + std::to_string(running->job.rank()) + ": " : "";
  std::fflush(nullptr);
  std::fprintf(stderr, "%s%s: %s (%s)\n", who.c_str(), call, words.c_str(), label.c_str());
  _exit(code % 256 == 0 ? 1 : code);
}

error_source& source_of(subject on) {
  static_cast<void>(this_process());
  error_source* const found = find_source(on);
  require(found != nullptr,
          on.kind == source_kind::communicator ? MPI_ERR_COMM
          : on.kind == source_kind::window     ? MPI_ERR_WIN
                                               : MPI_ERR_FILE,
          "the handle is null, freed or of another kind");
  return *found;
}

// MPI 4 gives an error with no object to MPI_COMM_SELF. Older programs expect it at MPI_COMM_WORLD, so it goes there
// unless the program has given MPI_COMM_SELF a handler.
error_source* source_or_default(subject on) noexcept {
  if (error_source* const found = find_source(on)) return found;
  if (on.kind == source_kind::file) return find_source(MPI_FILE_NULL);
  error_source* const self = find_source(MPI_COMM_SELF);
  return self != nullptr && self->handler ? self : find_source(MPI_COMM_WORLD);
}

void notify(const error_source* source, const char* call, const failure& what) {
  if (what.handler && what.handler->call) return what.handler->call(number_of(MPI_COMM_NULL), what.code);
  const ref<error_handler> handler =
      what.handler || source == nullptr || running == nullptr ? what.handler : source->handler;
  if (handler && handler->call) return handler->call(source->number(), what.code);
  if (handler && handler->handle() == MPI_ERRORS_RETURN) return;
  end_job(what.code, call, what.words, name_of_code(what.code));
}

error_handler& handler_of(MPI_Errhandler handle) {
  error_handler* const found = find<error_handler>(handle);
  require(found != nullptr, MPI_ERR_ERRHANDLER, "the error handler is null, freed or no error handler");
  return *found;
}

template <class Handle>
MPI_Errhandler create_handler(void (*function)(Handle*, int*, ...)) {
  require(function != nullptr, MPI_ERR_ARG, "the function is null");
  const ref<error_handler> made = make<error_handler>();
  made->kind = subject(Handle{}).kind;
  made->call = [function](std::uintptr_t source, int code) {
    auto handle = handle_for<Handle>(source);
    function(&handle, &code);
  };
  return made->publish();
}

void set_handler(subject on, MPI_Errhandler handle) {
  error_source& source = source_of(on);
  source.handler = handler_for(on.kind, handle);
}

MPI_Errhandler get_handler(subject on) {
  const error_source& source = source_of(on);
  return source.handler ? source.handler->publish() : MPI_ERRORS_ARE_FATAL;
}

void call_handler(const char* call, subject on, int code) {
  notify(&source_of(on), call, {code, "the program has raised an error"});
}

}  // namespace

void fail(int code, const char* words) { throw failure{code, words}; }

int class_of(sennit::errc cause) noexcept {
  switch (cause) {
    case sennit::errc::ok: return MPI_SUCCESS;
    case sennit::errc::truncated:
    case sennit::errc::mismatch: return MPI_ERR_TRUNCATE;
    case sennit::errc::invalid_argument: return MPI_ERR_ARG;
    case sennit::errc::limit_exceeded: return MPI_ERR_NO_MEM;
    case sennit::errc::access_denied: return MPI_ERR_RMA_RANGE;
    case sennit::errc::peer_lost: return tolerates_faults ? MPIX_ERR_PROC_FAILED : MPI_ERR_OTHER;
    case sennit::errc::revoked: return MPIX_ERR_REVOKED;
    default: return MPI_ERR_OTHER;
  }
}

failure current_failure() {
  try {
    throw;
  } catch (const failure& own) {
    return own;
  } catch (const sennit::error& thrown) {
    return {class_of(thrown.code()), thrown.what()};
  } catch (const std::bad_alloc&) {
    return {MPI_ERR_NO_MEM, "out of memory"};
  } catch (const std::length_error&) {
    return {MPI_ERR_NO_MEM, "out of memory"};
  } catch (const std::exception& thrown) {
    return {MPI_ERR_INTERN, thrown.what()};
  }
}

error_source& source_of_last_resort() {
  static_cast<void>(this_process());
  return *source_or_default(no_object);
}

int run_error_handler(const char* call, subject on) {
  const failure what = current_failure();
  remember_cause(what.code, std::string(call) + ": " + what.words);
  notify(what.source ? &*what.source : source_or_default(on), call, what);
  return what.code;
}

error_handler& handler_for(source_kind kind, MPI_Errhandler handle) {
  error_handler& handler = handler_of(handle);
  require(handler.predefined() || handler.kind == kind, MPI_ERR_ERRHANDLER, "it is for another kind of object");
  return handler;
}

void define_error_handlers() {
  predefine<error_handler>(MPI_ERRORS_ARE_FATAL);
  predefine<error_handler>(MPI_ERRORS_ABORT);
  // It only holds the handler that files start with.
  predefine<with_handle<MPI_File, error_source>>(MPI_FILE_NULL).handler = predefine<error_handler>(MPI_ERRORS_RETURN);
}

SENNIT_MPI_EXPORT(int, MPI_Abort, (MPI_Comm /*comm*/, int code)) {
  end_job(code, "MPI_Abort", "the program ends the job", "code " + std::to_string(code));
}

SENNIT_MPI(MPI_Errhandler_free, (MPI_Errhandler* handler), no_object,
           free_handle(handler_of(given(handler)), *handler, MPI_ERRHANDLER_NULL, MPI_ERR_ERRHANDLER));

// NOLINTBEGIN(bugprone-macro-parentheses)
#define SENNIT_MPI_HANDLER_CALLS(Kind)                                                                            \
  SENNIT_MPI(Kind##_create_errhandler, (Kind##_errhandler_function * function, MPI_Errhandler* made), no_object,  \
             result_at(made).store(create_handler(function)));                                                    \
  SENNIT_MPI(Kind##_set_errhandler, (Kind handle, MPI_Errhandler handler), handle, set_handler(handle, handler)); \
  SENNIT_MPI(Kind##_get_errhandler, (Kind handle, MPI_Errhandler* handler), handle,                               \
             result_at(handler).store(get_handler(handle)));                                                      \
  SENNIT_MPI(Kind##_call_errhandler, (Kind handle, int code), handle,                                             \
             call_handler(#Kind "_call_errhandler", handle, code))
// NOLINTEND(bugprone-macro-parentheses)

SENNIT_MPI_HANDLER_CALLS(MPI_Comm);
SENNIT_MPI_HANDLER_CALLS(MPI_Win);
SENNIT_MPI_HANDLER_CALLS(MPI_File);

}  // namespace sennit_mpi
