// What the library keeps in an MPI_Status. The standard leaves MPI_ERROR alone, except in an empty status and with
// MPI_ERR_IN_STATUS.
#pragma once

#include <sennit/base/status.hpp>

#include <cstring>

#include "../core/handles.hpp"

namespace sennit_mpi {

// The bytes take the first two hidden words.
inline constexpr int cancelled_word = 2;

[[nodiscard]] inline MPI_Count bytes_in(const MPI_Status& status) noexcept {
  MPI_Count bytes = 0;
  std::memcpy(&bytes, status.MPI_internal, sizeof(bytes));
  return bytes;
}

inline void set_bytes(MPI_Status& status, MPI_Count bytes) noexcept {
  std::memcpy(status.MPI_internal, &bytes, sizeof(bytes));
}

inline void report(MPI_Status* status, int source, int tag, MPI_Count bytes, bool cancelled = false) noexcept {
  if (status == MPI_STATUS_IGNORE) return;
  status->MPI_SOURCE = source;
  status->MPI_TAG = tag;
  set_bytes(*status, bytes);
  status->MPI_internal[cancelled_word] = cancelled;
}

// `first_peer` is that of the communicator.
inline void report(MPI_Status* status, const sennit::status& result, int first_peer) noexcept {
  if (result.error == sennit::errc::cancelled) return report(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0, true);
  report(status, result.source - first_peer, result.tag, result.bytes);
}

inline void report_nobody(MPI_Status* status) noexcept { report(status, MPI_PROC_NULL, MPI_ANY_TAG, 0); }

// Of work that is no message.
inline void report_bytes(MPI_Status* status, MPI_Count bytes) noexcept {
  report(status, MPI_ANY_SOURCE, MPI_ANY_TAG, bytes);
}

inline void report_empty(MPI_Status* status) noexcept {
  report_bytes(status, 0);
  if (status != MPI_STATUS_IGNORE) status->MPI_ERROR = MPI_SUCCESS;
}

}  // namespace sennit_mpi
