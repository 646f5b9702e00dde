// Error classes, codes and their words, with those that a program adds. The library's own codes are classes.
#pragma once

#include <map>
#include <string>

#include "../core/entry.hpp"

namespace sennit_mpi {
namespace {

// Null unless it is predefined.
const char* words_for(int code) noexcept {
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
    case MPI_ERR_PENDING: return "MPI_ERR_PENDING: the request is pending";
    case MPI_ERR_IN_STATUS: return "MPI_ERR_IN_STATUS: the errors are in the statuses";
    case MPI_ERR_ACCESS: return "MPI_ERR_ACCESS: permission denied";
    case MPI_ERR_AMODE: return "MPI_ERR_AMODE: bad access mode";
    case MPI_ERR_ASSERT: return "MPI_ERR_ASSERT: bad assertion";
    case MPI_ERR_BAD_FILE: return "MPI_ERR_BAD_FILE: bad file name";
    case MPI_ERR_BASE: return "MPI_ERR_BASE: the memory is not from MPI_Alloc_mem";
    case MPI_ERR_CONVERSION: return "MPI_ERR_CONVERSION: a conversion of data has failed";
    case MPI_ERR_DISP: return "MPI_ERR_DISP: bad displacement";
    case MPI_ERR_DUP_DATAREP: return "MPI_ERR_DUP_DATAREP: the data representation exists already";
    case MPI_ERR_FILE_EXISTS: return "MPI_ERR_FILE_EXISTS: the file exists";
    case MPI_ERR_FILE_IN_USE: return "MPI_ERR_FILE_IN_USE: the file is in use";
    case MPI_ERR_FILE: return "MPI_ERR_FILE: bad file handle";
    case MPI_ERR_INFO_KEY: return "MPI_ERR_INFO_KEY: bad info key";
    case MPI_ERR_INFO_NOKEY: return "MPI_ERR_INFO_NOKEY: the info has no such key";
    case MPI_ERR_INFO_VALUE: return "MPI_ERR_INFO_VALUE: bad info value";
    case MPI_ERR_INFO: return "MPI_ERR_INFO: bad info";
    case MPI_ERR_IO: return "MPI_ERR_IO: the file system has failed";
    case MPI_ERR_KEYVAL: return "MPI_ERR_KEYVAL: bad attribute key";
    case MPI_ERR_LOCKTYPE: return "MPI_ERR_LOCKTYPE: bad lock type";
    case MPI_ERR_NAME: return "MPI_ERR_NAME: no such service name";
    case MPI_ERR_NO_MEM: return "MPI_ERR_NO_MEM: out of memory, or past a limit";
    case MPI_ERR_NOT_SAME: return "MPI_ERR_NOT_SAME: the ranks' arguments differ";
    case MPI_ERR_NO_SPACE: return "MPI_ERR_NO_SPACE: the file system is full";
    case MPI_ERR_NO_SUCH_FILE: return "MPI_ERR_NO_SUCH_FILE: no such file";
    case MPI_ERR_PORT: return "MPI_ERR_PORT: bad port name";
    case MPI_ERR_QUOTA: return "MPI_ERR_QUOTA: the quota is used up";
    case MPI_ERR_READ_ONLY: return "MPI_ERR_READ_ONLY: the file or its file system is read-only";
    case MPI_ERR_RMA_ATTACH: return "MPI_ERR_RMA_ATTACH: the memory cannot be attached";
    case MPI_ERR_RMA_CONFLICT: return "MPI_ERR_RMA_CONFLICT: accesses to a window conflict";
    case MPI_ERR_RMA_RANGE: return "MPI_ERR_RMA_RANGE: the target memory is not in the window";
    case MPI_ERR_RMA_SHARED: return "MPI_ERR_RMA_SHARED: the memory cannot be shared";
    case MPI_ERR_RMA_SYNC: return "MPI_ERR_RMA_SYNC: wrong synchronization of a window";
    case MPI_ERR_SERVICE: return "MPI_ERR_SERVICE: bad service name";
    case MPI_ERR_SIZE: return "MPI_ERR_SIZE: bad size";
    case MPI_ERR_SPAWN: return "MPI_ERR_SPAWN: processes could not be started";
    case MPI_ERR_UNSUPPORTED_DATAREP: return "MPI_ERR_UNSUPPORTED_DATAREP: the data representation is not supported";
    case MPI_ERR_UNSUPPORTED_OPERATION: return "MPI_ERR_UNSUPPORTED_OPERATION: the operation is not supported";
    case MPI_ERR_WIN: return "MPI_ERR_WIN: bad window";
    case MPI_ERR_RMA_FLAVOR: return "MPI_ERR_RMA_FLAVOR: the window is of the wrong flavor";
    case MPI_ERR_PROC_ABORTED: return "MPI_ERR_PROC_ABORTED: a peer has aborted";
    case MPI_ERR_VALUE_TOO_LARGE: return "MPI_ERR_VALUE_TOO_LARGE: the value does not fit its argument";
    case MPI_ERR_SESSION: return "MPI_ERR_SESSION: bad session";
    case MPI_ERR_ERRHANDLER: return "MPI_ERR_ERRHANDLER: bad error handler";
    case MPI_ERR_ABI: return "MPI_ERR_ABI: the ABI's settings are wrong";
    case MPIX_ERR_PROC_FAILED: return "MPIX_ERR_PROC_FAILED: a rank has failed";
    case MPIX_ERR_PROC_FAILED_PENDING:
      return "MPIX_ERR_PROC_FAILED_PENDING: a rank that might have sent has failed, and the request is still pending";
    case MPIX_ERR_REVOKED: return "MPIX_ERR_REVOKED: the communicator is revoked";
    case MPI_ERR_LASTCODE: return "MPI_ERR_LASTCODE: the last predefined error code";
    default: return nullptr;
  }
}

struct added_code {
  int error_class;  // a class is its own
  std::string words{};
};

std::map<int, added_code>& added_codes() {
  static immortal<std::map<int, added_code>> all;
  return all.value;
}

// A code has no room for a cause, so MPI_Error_string adds that of the thread's last error to the words of its class.
thread_local int last_code = MPI_SUCCESS;
thread_local char last_cause[MPI_MAX_ERROR_STRING];

void remember_cause(int code, std::string_view cause) {
  last_code = code;
  store_text(cause, last_cause, sizeof(last_cause));
}

std::string name_of_code(int code) {
  const char* const words = words_for(code);
  return words != nullptr ? std::string(words, std::strchr(words, ':')) : "error code " + std::to_string(code);
}

added_code& added_code_of(int code) {
  const auto found = added_codes().find(code);
  require(found != added_codes().end(), MPI_ERR_ARG, "the program has added no such error code");
  return found->second;
}

int class_of_code(int code) { return words_for(code) != nullptr ? code : added_code_of(code).error_class; }

std::string describe_code(int code) {
  if (words_for(code) == nullptr) return added_code_of(code).words;
  std::string words = words_for(code);
  return code == last_code && code != MPI_SUCCESS ? words + "; last from " + last_cause : words;
}

void update_last_used_code() {
  last_used_code() = added_codes().empty() ? MPI_ERR_LASTCODE : added_codes().rbegin()->first;
}

// With MPI_UNDEFINED, it adds a class.
int add_code(int error_class) {
  const int code = last_used_code() + 1;
  added_codes().emplace(code, added_code{error_class != MPI_UNDEFINED ? error_class : code});
  update_last_used_code();
  return code;
}

void remove_code(int code, bool is_class) {
  const added_code& found = added_code_of(code);
  require((found.error_class == code) == is_class, MPI_ERR_ARG, is_class ? "it is no class" : "it is a class");
  require(found.words.empty(), MPI_ERR_ARG, "it still has a string");
  for (const auto& [other, each] : added_codes()) {
    require(other == code || each.error_class != code, MPI_ERR_ARG, "the class still has a code");
  }
  added_codes().erase(code);
  update_last_used_code();
}

}  // namespace

int& last_used_code() noexcept {
  static int last = MPI_ERR_LASTCODE;
  return last;
}

SENNIT_MPI_TIMELESS(MPI_Error_class, (int code, int* error_class), given(error_class) = class_of_code(code));
SENNIT_MPI_TIMELESS(MPI_Error_string, (int code, char* text, int* length),
                    given(length) = store_text(describe_code(code), text, MPI_MAX_ERROR_STRING));

SENNIT_MPI_TIMELESS(MPI_Add_error_class, (int* error_class), result_at(error_class).store(add_code(MPI_UNDEFINED)));
SENNIT_MPI_TIMELESS(MPI_Add_error_code, (int error_class, int* code), {
  require(class_of_code(error_class) == error_class, MPI_ERR_ARG, "it is no class");
  result_at(code).store(add_code(error_class));
});
SENNIT_MPI_TIMELESS(MPI_Add_error_string, (int code, const char* text), added_code_of(code).words = text_of(text));
SENNIT_MPI_TIMELESS(MPI_Remove_error_class, (int error_class), remove_code(error_class, true));
SENNIT_MPI_TIMELESS(MPI_Remove_error_code, (int code), remove_code(code, false));
SENNIT_MPI_TIMELESS(MPI_Remove_error_string, (int code), added_code_of(code).words.clear());

}  // namespace sennit_mpi
