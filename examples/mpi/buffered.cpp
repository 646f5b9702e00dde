// Buffered sends. MPI bounds them by a buffer that comes and goes, and waits for them when it goes, whereas sennit's
// pool is set once. So each is a standard send of a copy, which is charged to the attached buffer until it has left.
#include <new>
#include <utility>

#include "session.hpp"

namespace sennit_mpi {
namespace {

// Nobody is left to hear of a failure, and the next call that names the lost rank will tell.
void retire_buffered_sends(bool wait) {
  session& all = state();
  std::erase_if(all.buffered, [&](buffered_send& each) {
    if (!wait && !each.operation.done()) return false;
    each.operation.wait(std::nothrow);
    all.buffered_bytes -= each.copy.size() + MPI_BSEND_OVERHEAD;
    release(*each.comm);
    return true;
  });
}

}  // namespace

void send_buffered(communicator& comm, const sennit::strided_layout& data, sennit::destination where) {
  session& all = state();
  require(all.attached.has_value(), MPI_ERR_BUFFER, "no buffer is attached");
  const std::size_t charge = data.size_bytes() + MPI_BSEND_OVERHEAD;
  const auto has_room = [&] { return charge <= all.attached->size() - all.buffered_bytes; };
  for (bool moved = true; moved && !has_room(); retire_buffered_sends(false)) moved = comm.link->progress();
  require(has_room(), MPI_ERR_BUFFER, "the attached buffer has no room for the message");

  buffered_send made{&comm, std::vector<std::byte>(data.size_bytes()), {}};
  data.start().read(made.copy.data(), made.copy.size());
  made.operation = comm.link->isend(made.copy, where);
  if (made.operation.done()) {
    made.operation.wait();
    return;
  }
  all.buffered.push_back(std::move(made));
  all.buffered_bytes += charge;
  use(comm);
}

void finish_buffered_sends() { retire_buffered_sends(true); }

}  // namespace sennit_mpi

using namespace sennit_mpi;

int MPI_Buffer_attach(void* buffer, int bytes) {
  return guarded(__func__, [&] {
    require(bytes >= 0, MPI_ERR_ARG, "the size is negative");
    require(buffer != nullptr || bytes == 0, MPI_ERR_BUFFER, "the buffer is null");
    require(!state().attached, MPI_ERR_BUFFER, "a buffer is attached already");
    state().attached.emplace(static_cast<std::byte*>(buffer), static_cast<std::size_t>(bytes));
  });
}

int MPI_Buffer_detach(void* address_of_buffer, int* bytes) {
  return guarded(__func__, [&] {
    const std::span<std::byte> buffer = state().attached.value_or(std::span<std::byte>{});
    given(static_cast<void**>(address_of_buffer)) = buffer.data();
    given(bytes) = static_cast<int>(buffer.size());
    finish_buffered_sends();
    state().attached.reset();
  });
}
