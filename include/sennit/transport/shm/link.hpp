// All that the shared-memory transport keeps for one peer.
//
// Each direction is a ring in a sealed memfd, made by its writer on first use and passed over a socket of its own. That
// socket then serves as the ring's doorbell both ways, carries the writer's heap chunks, and tells when an end is gone.
#pragma once

#include <sennit/os/chunk_table.hpp>
#include <sennit/os/descriptor.hpp>
#include <sennit/os/mapping.hpp>
#include <sennit/transport/limits.hpp>
#include <sennit/transport/ring.hpp>
#include <sennit/transport/shm/cache_bypass.hpp>
#include <sennit/wire/little_endian.hpp>

#include <sys/socket.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>

namespace sennit::detail {

// What comes with a descriptor.
struct shm_note {
  enum subject : std::uint32_t { ring, chunk };

  little<std::uint32_t> about;
  little<std::uint32_t> number;  // the ring's origin, or the chunk's index
  little<std::uint64_t> sender;
  std::array<little<std::uint64_t>, 2> secret;  // the receiver's
};

struct shm_channel {
  descriptor socket;
  mapping memory;

  // A full socket is readable already, and a closed one is reported through epoll.
  [[gnu::noinline]] void ring_doorbell() const noexcept { ::send(socket.get(), "", 1, MSG_NOSIGNAL); }

  // Counts the times that the ring's writer took exposed memory back early.
  [[nodiscard]] std::atomic_ref<std::uint32_t> withdrawals() const noexcept {
    return std::atomic_ref(*reinterpret_cast<std::uint32_t*>(memory.data() + ring_layout::spare));
  }

  // Set once the ring's writer has cut its reader off, and so has taken back all that it exposed.
  [[nodiscard]] std::atomic_ref<std::uint32_t> cut_off() const noexcept {
    return std::atomic_ref(*reinterpret_cast<std::uint32_t*>(memory.data() + ring_layout::spare + 4));
  }
};

// A power of two in size, so that finding one is a shift.
struct alignas(512) shm_link {
  enum class phase : std::uint8_t {
    absent,  // not a peer of this transport, or cut off
    open,
    ending,  // gone; its ring is still being read
  };

  ring_writer<> writer;
  ring_reader<> reader;
  cache_bypass bypass;
  shm_channel out;
  shm_channel in;
  phase state = phase::absent;
  bool blocked = false;  // a frame was refused for lack of room
  bool watched = false;
  bool spinning = false;                     // as its writer has been told
  std::uint8_t idle_rounds = 0;              // of service(), since a frame last came
  const std::byte* last_position = nullptr;  // the reader's, at the last of them
  bool reads_refused = false;
  bool writes_refused = false;
  std::uint32_t chunks_sent = 0;  // a bit for each
  int process = 0;                // as this rank sees it, or 0
  descriptor process_watch;
  std::uint64_t id = 0;
  std::array<std::uint64_t, 2> secret{};
  std::size_t ring_bytes = 0;  // what the peer asks of rings into it
  limits bounds;
  std::unique_ptr<std::array<mapping, chunk_table::max_chunks>> chunks;
  const char* cause = nullptr;
  int cause_number = 0;  // an errno, or 0

  void end(const char* why, int number = 0) noexcept {
    if (state != phase::open) return;
    state = phase::ending;
    cause = why;
    cause_number = number;
    writer = {};
  }
};

}  // namespace sennit::detail
