// Error classes and handlers. An error's code is its class; a fatal error also prints the library's explanation.
#include <unistd.h>

#include <cstdio>
#include <exception>
#include <new>

#include "session.hpp"

namespace sennit_mpi {
namespace {

const char* words_for(int code) {
  switch (code) {
    case MPI_SUCCESS: return "MPI_SUCCESS: no error";
    case MPI_ERR_BUFFER: return "MPI_ERR_BUFFER: bad buffer, or no room in the attached one";
    case MPI_ERR_COUNT: return "MPI_ERR_COUNT: bad count";
    case MPI_ERR_TYPE: return "MPI_ERR_TYPE: bad datatype";
    case MPI_ERR_TAG: return "MPI_ERR_TAG: bad tag";
    case MPI_ERR_COMM: return "MPI_ERR_COMM: bad communicator";
    case MPI_ERR_RANK: return "MPI_ERR_RANK: bad rank";
    case MPI_ERR_REQUEST: return "MPI_ERR_REQUEST: bad request";
    case MPI_ERR_ROOT: return "MPI_ERR_ROOT: bad root";
    case MPI_ERR_GROUP: return "MPI_ERR_GROUP: bad group";
    case MPI_ERR_OP: return "MPI_ERR_OP: bad operator";
    case MPI_ERR_TOPOLOGY: return "MPI_ERR_TOPOLOGY: bad topology";
    case MPI_ERR_DIMS: return "MPI_ERR_DIMS: bad dimensions";
    case MPI_ERR_ARG: return "MPI_ERR_ARG: bad argument";
    case MPI_ERR_UNKNOWN: return "MPI_ERR_UNKNOWN: unknown error";
    case MPI_ERR_TRUNCATE: return "MPI_ERR_TRUNCATE: a message was truncated, or the ranks' sizes differ";
    case MPI_ERR_OTHER: return "MPI_ERR_OTHER: a rank is lost, or the call cannot be made now";
    case MPI_ERR_INTERN: return "MPI_ERR_INTERN: internal error";
    case MPI_ERR_IN_STATUS: return "MPI_ERR_IN_STATUS: the errors are in the statuses";
    case MPI_ERR_PENDING: return "MPI_ERR_PENDING: the request is pending";
    case MPI_ERR_KEYVAL: return "MPI_ERR_KEYVAL: bad attribute key";
    case MPI_ERR_NO_MEM: return "MPI_ERR_NO_MEM: out of memory, or past a limit";
    case MPI_ERR_BASE: return "MPI_ERR_BASE: the memory is not from MPI_Alloc_mem";
    case MPI_ERR_INFO: return "MPI_ERR_INFO: bad info";
    case MPI_ERR_LASTCODE: return "MPI_ERR_LASTCODE: the last error code";
    default: fail(MPI_ERR_ARG, "there is no such error code");
  }
}

// A launcher stops the job when a rank exits without its goodbye, and the other ranks lose this one in any case.
[[noreturn]] void end_job(int code, const char* call, const char* words, const char* error_class) {
  const std::string who =
      current_session != nullptr ? "rank " + std::to_string(current_session->job.rank()) + ": " : "";
  std::fflush(nullptr);
  std::fprintf(stderr, "%s%s: %s (%s)\n", who.c_str(), call, words, error_class);
  _exit(code != 0 && code % 256 == 0 ? 1 : code);
}

MPI_Errhandler handler_of(MPI_Comm comm) {
  if (current_session == nullptr) return MPI_ERRORS_ARE_FATAL;
  const communicator* found = current_session->communicators.find(comm);
  if (found == nullptr) found = current_session->communicators.find(MPI_COMM_WORLD);
  return found != nullptr ? found->handler : MPI_ERRORS_ARE_FATAL;
}

}  // namespace

void fail(int code, const char* words) { throw failure{code, words}; }

int code_of(sennit::errc cause) noexcept {
  switch (cause) {
    case sennit::errc::ok: return MPI_SUCCESS;
    case sennit::errc::truncated:
    case sennit::errc::mismatch: return MPI_ERR_TRUNCATE;
    case sennit::errc::invalid_argument: return MPI_ERR_ARG;
    case sennit::errc::limit_exceeded: return MPI_ERR_NO_MEM;
    default: return MPI_ERR_OTHER;
  }
}

failure current_failure() {
  try {
    throw;
  } catch (const failure& own) {
    return own;
  } catch (const sennit::error& thrown) {
    return {code_of(thrown.code()), thrown.what()};
  } catch (const std::bad_alloc&) {
    return {MPI_ERR_NO_MEM, "out of memory"};
  } catch (const std::exception& thrown) {
    return {MPI_ERR_INTERN, thrown.what()};
  }
}

int run_error_handler(const char* call, MPI_Comm comm) noexcept {
  const failure what = current_failure();
  if ((what.handler != MPI_ERRHANDLER_NULL ? what.handler : handler_of(comm)) == MPI_ERRORS_RETURN) return what.code;
  const std::string error_class = words_for(what.code);
  end_job(what.code, call, what.words.c_str(), error_class.substr(0, error_class.find(':')).c_str());
}

}  // namespace sennit_mpi

using namespace sennit_mpi;

int MPI_Abort(MPI_Comm /*comm*/, int code) {
  end_job(code, __func__, "the program ends the job", ("code " + std::to_string(code)).c_str());
}

int MPI_Error_class(int code, int* error_class) {
  return guarded(__func__, [&] {
    require(code >= MPI_SUCCESS && code <= MPI_ERR_LASTCODE, MPI_ERR_ARG, "there is no such error code");
    given(error_class) = code;
  });
}

int MPI_Error_string(int code, char* text, int* length) {
  return guarded(__func__,
                 [&] { given(length) = std::snprintf(&given(text), MPI_MAX_ERROR_STRING, "%s", words_for(code)); });
}
