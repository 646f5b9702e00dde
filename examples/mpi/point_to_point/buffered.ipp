// Buffered sends. MPI bounds them by a buffer that comes and goes, and waits for them when it goes, whereas sennit's
// pool is set once. So each is a standard send of a copy, which is charged to the attached buffer until it has left.
#pragma once

#include <list>
#include <new>

#include "../core/entry.hpp"
#include "envelope.hpp"

namespace sennit_mpi {

class send_buffer {
 public:
  send_buffer(void* base, MPI_Count size) : base_(base), size_(base == MPI_BUFFER_AUTOMATIC ? 0 : size) {
    require(size_ >= 0, MPI_ERR_ARG, "the size is negative");
    require(base != nullptr || size == 0, MPI_ERR_BUFFER, "the buffer is null");
  }

  [[nodiscard]] void* base() const noexcept { return base_; }
  [[nodiscard]] MPI_Count size() const noexcept { return size_; }
  // How many sends it has taken.
  [[nodiscard]] std::uint64_t begun() const noexcept { return begun_; }

  void send(const transfer& out) {
    const MPI_Count charge = out.data.bytes() + MPI_BSEND_OVERHEAD;
    const auto has_room = [&] { return base_ == MPI_BUFFER_AUTOMATIC || charge <= size_ - used_; };
    static_cast<void>(has_sent(begun_));
    for (bool moved = true; moved && !has_room();) {
      moved = this_process().world.progress();
      pending_.remove_if([&](letter& each) { return settle(each); });
    }
    require(has_room(), MPI_ERR_BUFFER, "the attached buffer has no room for the message");
    letter made{begun_++, out.comm, packed_copy(out.data), {}};
    made.operation = out.comm.link->isend(made.copy.bytes(), out.to());
    if (made.operation.done()) return static_cast<void>(made.operation.wait());
    pending_.push_back(std::move(made));
    used_ += charge;
  }

  // Whether its first `count` sends have left.
  [[nodiscard]] bool has_sent(std::uint64_t count) {
    while (!pending_.empty() && settle(pending_.front())) pending_.pop_front();
    return pending_.empty() || pending_.front().number >= count;
  }

  void flush() {
    wait_until([&, count = begun_] { return has_sent(count); });
  }

 private:
  struct letter {
    std::uint64_t number;
    ref<communicator> comm;
    scratch copy;
    sennit::request operation;
  };

  // Nobody is left to hear of a failure, and the next call that names the lost rank will tell.
  bool settle(letter& each) {
    if (!each.operation.done()) return false;
    used_ -= std::ssize(each.copy.bytes()) + MPI_BSEND_OVERHEAD;
    return true;
  }

  void* base_;
  MPI_Count size_;
  MPI_Count used_ = 0;
  std::uint64_t begun_ = 0;
  std::list<letter> pending_;
};

namespace {

using buffer_slot = std::shared_ptr<send_buffer>;

buffer_slot& process_buffer() {
  static immortal<buffer_slot> slot;
  static_cast<void>(this_process());
  return slot.value;
}

void attach(buffer_slot& slot, void* base, MPI_Count size) {
  require(!slot, MPI_ERR_BUFFER, "a buffer is attached already");
  slot = std::make_shared<send_buffer>(base, size);
}

void flush(const buffer_slot& slot) {
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): another thread may detach it during the wait
  if (const buffer_slot held = slot) held->flush();
}

void detach(buffer_slot& slot) { flush(std::exchange(slot, nullptr)); }

template <class Number>
void detach(buffer_slot& slot, void* address_of_base, Number* size) {
  store_pointer(address_of_base, slot ? slot->base() : nullptr);
  store_or_undefined(size, slot ? slot->size() : 0);
  detach(slot);
}

MPI_Request start_flush(error_source& owner, const buffer_slot& slot) {
  return request_until(owner, [slot, count = slot ? slot->begun() : 0] { return !slot || slot->has_sent(count); });
}

}  // namespace

void send_buffered(const transfer& out) {
  const buffer_slot slot = out.comm.attached ? out.comm.attached : process_buffer();
  require(slot != nullptr, MPI_ERR_BUFFER, "no buffer is attached");
  slot->send(out);
}

void detach_send_buffer(communicator& comm) { detach(comm.attached); }

void finish_buffered_sends() {
  detach(process_buffer());
  for (const ref<object>& each : all_with<MPI_Comm>()) detach_send_buffer(static_cast<communicator&>(*each));
}

SENNIT_MPI_LARGE(MPI_Buffer_attach, (void* base, Count size), no_object, attach(process_buffer(), base, size));
SENNIT_MPI_LARGE(MPI_Buffer_detach, (void* address_of_base, Count* size), no_object,
                 detach(process_buffer(), address_of_base, size));
SENNIT_MPI(MPI_Buffer_flush, (void), no_object, flush(process_buffer()));
SENNIT_MPI(MPI_Buffer_iflush, (MPI_Request* request), no_object,
           result_at(request).store(start_flush(source_of_last_resort(), process_buffer())));

SENNIT_MPI_LARGE(MPI_Comm_attach_buffer, (MPI_Comm comm, void* base, Count size), comm,
                 attach(communicator_of(comm).attached, base, size));
SENNIT_MPI_LARGE(MPI_Comm_detach_buffer, (MPI_Comm comm, void* address_of_base, Count* size), comm,
                 detach(communicator_of(comm).attached, address_of_base, size));
SENNIT_MPI(MPI_Comm_flush_buffer, (MPI_Comm comm), comm, flush(communicator_of(comm).attached));
SENNIT_MPI(MPI_Comm_iflush_buffer, (MPI_Comm comm, MPI_Request* request), comm,
           result_at(request).store(start_flush(communicator_of(comm), communicator_of(comm).attached)));

}  // namespace sennit_mpi
