// All that exists between MPI_Init and MPI_Finalize, and the checks of the arguments that name a part of it.
#pragma once

#include <sennit/any_communicator.hpp>
#include <sennit/bootstrap/job.hpp>

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "datatype.hpp"
#include "handles.hpp"

namespace sennit_mpi {

// Closing a sennit communicator cancels what is pending, so its requests and messages are users too, beside its handle.
struct communicator : object {
  std::optional<sennit::any_communicator> link;
  MPI_Errhandler handler = MPI_ERRORS_ARE_FATAL;
  std::size_t users = 0;
};

struct message : object {
  sennit::claimed_message claim;
  communicator* comm = nullptr;
};

struct request : object {
  enum class kind : std::uint8_t { send, receive, buffered_send, with_nobody };

  [[nodiscard]] sennit::request& operation() noexcept { return persistent ? repeated : once; }

  communicator* comm = nullptr;
  kind what = kind::send;
  bool persistent = false;
  bool active = false;
  std::vector<iovec> list;  // that the operation's layout borrows
  sennit::request once;
  sennit::persistent_request repeated;
  sennit::strided_layout data;  // this and `where` are what each start of a buffered send sends
  sennit::destination where;
};

// A buffered send works from a copy of its own. The attached buffer only sets how many bytes may be on their way.
struct buffered_send {
  communicator* comm;
  std::vector<std::byte> copy;
  sennit::request operation;
};

struct session {
  sennit::job job;
  table<communicator, MPI_COMM_WORLD> communicators{};
  table<datatype, MPI_CHAR> types{};
  table<message, MPI_MESSAGE_NO_PROC + 1> messages{};
  table<request, 0x6000'0000> requests{};
  std::vector<request*> freed_while_active{};
  std::size_t sweep_at = 0;
  std::vector<buffered_send> buffered{};
  std::optional<std::span<std::byte>> attached{};
  std::size_t buffered_bytes = 0;
  std::map<void*, sennit::allocation<std::byte>> allocations{};
};

// A plain pointer, since a program that exits without MPI_Finalize must not wait for its peers in a destructor.
inline session* current_session = nullptr;

[[nodiscard]] inline session& state() {
  require(current_session != nullptr, MPI_ERR_OTHER, "it is called before MPI_Init or after MPI_Finalize");
  return *current_session;
}

[[nodiscard]] inline communicator& communicator_of(MPI_Comm handle) {
  communicator* found = state().communicators.find(handle);
  require(found != nullptr, MPI_ERR_COMM, "the communicator is null, freed or no communicator");
  return *found;
}

[[nodiscard]] inline datatype& datatype_of(MPI_Datatype handle) {
  datatype* found = state().types.find(handle);
  require(found != nullptr, MPI_ERR_TYPE, "the datatype is null, freed or no datatype");
  return *found;
}

// The call's direction decides whether it is written. No data needs no datatype.
[[nodiscard, gnu::always_inline]] inline typed_buffer buffer_of(const void* base, std::ptrdiff_t count,
                                                                MPI_Datatype handle) {
  const datatype& type = datatype_of(handle == MPI_DATATYPE_NULL && count == 0 ? MPI_BYTE : handle);
  require(count >= 0, MPI_ERR_COUNT, "a count is negative");
  require(type.committed, MPI_ERR_TYPE, "the datatype is not committed");
  std::ptrdiff_t bytes = 0;
  require(!__builtin_mul_overflow(count, type.memory.size, &bytes), MPI_ERR_COUNT, "the data is past 2^63 bytes");
  require((base != nullptr && base != MPI_IN_PLACE) || bytes == 0, MPI_ERR_BUFFER,
          "a buffer is null, or is MPI_IN_PLACE where that is not allowed");
  return {static_cast<std::byte*>(const_cast<void*>(base)), static_cast<std::size_t>(count), type};
}

inline void check_root(const sennit::any_communicator& link, int root) {
  require(root >= 0 && root < link.size(), MPI_ERR_ROOT, "the root is no rank of the communicator");
}

inline communicator& use(communicator& comm) noexcept {
  ++comm.users;
  return comm;
}

[[gnu::cold, gnu::noinline]] inline void close(communicator& comm) noexcept {
  comm.link.reset();
  current_session->communicators.recycle(comm);
}

inline void release(communicator& comm) noexcept {
  if (--comm.users == 0) close(comm);
}

// The standard leaves MPI_ERROR alone, except in an empty status and with MPI_ERR_IN_STATUS.
inline void report(const sennit::status& result, MPI_Status* status) noexcept {
  if (status == MPI_STATUS_IGNORE) return;
  status->MPI_SOURCE = result.source;
  status->MPI_TAG = result.tag;
  status->sennit_cancelled = result.error == sennit::errc::cancelled ? 1 : 0;
  status->sennit_bytes = result.bytes;
}

inline constexpr sennit::status from_nobody{.source = MPI_PROC_NULL, .tag = MPI_ANY_TAG};

[[nodiscard]] int code_of(sennit::errc cause) noexcept;
[[nodiscard]] sennit::any_communicator open_stack(sennit::job& job);

void send_buffered(communicator& comm, const sennit::strided_layout& data, sennit::destination where);
void finish_buffered_sends();
void finish_freed_sends();
// Waits for it, and throws its failure.
void wait(MPI_Request& handle, MPI_Status* status);

}  // namespace sennit_mpi
