// Owners of libscif's objects, and the ring's accesses across PCIe. Nothing here blocks.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/transport/ring.hpp>

#include <fcntl.h>
#include <scif.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <utility>

namespace sennit::detail {

class scif_endpoint {
 public:
  scif_endpoint() = default;
  explicit scif_endpoint(scif_epd_t handle) noexcept : handle_(handle) {}
  scif_endpoint(scif_endpoint&& other) noexcept : handle_(std::exchange(other.handle_, SCIF_OPEN_FAILED)) {}
  scif_endpoint& operator=(scif_endpoint&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  // Waits for the transfers in flight, and drops the windows.
  ~scif_endpoint() {
    if (*this) ::scif_close(handle_);
  }

  [[nodiscard]] scif_epd_t get() const noexcept { return handle_; }
  [[nodiscard]] int fd() const noexcept { return ::scif_get_fd(handle_); }
  explicit operator bool() const noexcept { return handle_ != SCIF_OPEN_FAILED; }

  // For a record that is the first thing in its stream, and so has room.
  template <class Record>
  [[nodiscard]] bool say(Record record) const noexcept {
    return ::scif_send(handle_, &record, sizeof record, 0) == sizeof record;
  }

  // Adds what has come to the `heard` bytes of the record. False, with errno set, once the peer has gone.
  template <class Record>
  [[nodiscard]] bool listen_for(Record& record, std::size_t& heard) const noexcept {
    const int got =
        ::scif_recv(handle_, reinterpret_cast<char*>(&record) + heard, static_cast<int>(sizeof record - heard), 0);
    if (got > 0) heard += static_cast<std::size_t>(got);
    return got >= 0;
  }

  // A full stream is readable already, and a closed one is reported through epoll.
  [[gnu::noinline]] void ring_doorbell() const noexcept { static_cast<void>(say(char{})); }

  [[nodiscard]] bool clear_doorbells() const noexcept {
    std::array<char, 4 * kib> rings;  // NOLINT(*-member-init): never read
    std::size_t heard = 0;
    return listen_for(rings, heard);
  }

 private:
  scif_epd_t handle_ = SCIF_OPEN_FAILED;
};

// A peer's window, mapped here. It outlives its endpoint.
class scif_mapping {
 public:
  scif_mapping() = default;
  // Empty on failure, with errno set.
  scif_mapping(const scif_endpoint& through, off_t offset, std::size_t bytes) noexcept {
    void* const base = ::scif_mmap(nullptr, bytes, SCIF_PROT_READ | SCIF_PROT_WRITE, 0, through.get(), offset);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): libscif's constant
    if (base != SCIF_MMAP_FAILED) bytes_ = {static_cast<std::byte*>(base), bytes};
  }
  scif_mapping(scif_mapping&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  scif_mapping& operator=(scif_mapping&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~scif_mapping() {
    if (!bytes_.empty()) ::scif_munmap(bytes_.data(), bytes_.size());
  }

  [[nodiscard]] mutable_bytes bytes() const noexcept { return bytes_; }

 private:
  mutable_bytes bytes_;
};

// The writer's view of a ring on the far side of the bus. Its writes are combined and posted, and a locked instruction
// cannot cross, so order comes from fences around plain accesses. A read pushes the posted writes ahead of it.
struct bus_memory {
  template <ring_access Access>
  static std::uint64_t load(std::byte* word) noexcept {
    return hardware_memory::load<Access>(word);
  }

  template <ring_access Access>
  static void store(std::byte* word, std::uint64_t value) noexcept {
    if constexpr (Access == ring_access::publish_record || Access == ring_access::publish_unfenced) {
      std::atomic_thread_fence(std::memory_order_seq_cst);
      static_cast<void>(hardware_memory::load<ring_access::find_room>(word));
    }
    std::atomic_ref(*reinterpret_cast<std::uint64_t*>(word)).store(value, std::memory_order_release);
    std::atomic_thread_fence(std::memory_order_seq_cst);
  }
};

}  // namespace sennit::detail
