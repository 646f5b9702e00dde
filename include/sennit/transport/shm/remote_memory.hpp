// Gets and puts between processes of one host: plain copies where the far memory is a chunk of the peer's heap, and the
// kernel's cross-process copy elsewhere. Nothing is pinned or cached by address, so nothing can go stale.
//
// A key holds the region's address; the chunk's index plus one (or 0) with the owner's count of withdrawals; and the
// offset in the chunk.
#pragma once

#include <sennit/transport/region.hpp>
#include <sennit/transport/setup.hpp>
#include <sennit/transport/shm/connections.hpp>

#include <poll.h>
#include <sys/uio.h>

#include <atomic>
#include <cstring>

namespace sennit::detail {

class shm_remote_memory {
 public:
  shm_remote_memory(const transport_setup& setup, shm_connections& links) noexcept
      : settings_(setup.settings.shm), heap_(setup.heap), links_(links) {}

  [[gnu::noinline]] bool expose(int peer, mutable_bytes bytes, access_rights rights, region& made) noexcept {
    made = {};
    if (rights == access_rights::local) return true;
    shm_link& link = links_.at(peer);
    if (link.state == shm_link::phase::open && !link.out.socket) links_.open(peer);
    if (!link.out.socket) return false;
    const heap_chunk* const chunk = heap_.find(bytes);
    const bool mapped = chunk != nullptr && share(link, *chunk);
    if (!mapped && !(rights == access_rights::read ? settings_.cross_process_read : settings_.cross_process_write))
      return false;
    made.key = {
        reinterpret_cast<std::uintptr_t>(bytes.data()),
        std::uint64_t{link.out.withdrawals().load(std::memory_order_relaxed)} << 32 | (mapped ? chunk->index + 1 : 0),
        mapped ? static_cast<std::uint64_t>(bytes.data() - chunk->memory.data()) : 0};
    return true;
  }

  // A read cannot be stopped, but its reader can be told afterwards not to trust it.
  void withdraw(int peer) noexcept {
    const shm_channel& out = links_.at(peer).out;
    if (out.memory) out.withdrawals().fetch_add(1, std::memory_order_acq_rel);
  }

  [[gnu::noinline]] std::byte* map(int peer, const remote_key& far, std::uint64_t offset, std::size_t bytes) {
    shm_link& link = links_.at(peer);
    const std::uint32_t index = static_cast<std::uint32_t>(far.key) - 1;
    if (index >= chunk_table::max_chunks) return nullptr;
    if (!link.chunks || !(*link.chunks)[index]) {
      if (!link.in.socket) links_.accept();
      if (link.in.socket) links_.read_socket(link, link.in.socket);
      if (!link.chunks) return nullptr;
    }
    const mapping& chunk = (*link.chunks)[index];
    const bool inside =
        far.extra <= chunk.size() && offset <= chunk.size() - far.extra && bytes <= chunk.size() - far.extra - offset;
    return chunk && inside ? chunk.data() + far.extra + offset : nullptr;
  }

  [[gnu::noinline]] bool get(int peer, mutable_bytes near, const remote_key& far, std::uint64_t offset) {
    shm_link& link = links_.at(peer);
    if (!link.in.socket) links_.accept();
    if (!link.in.socket) return false;
    if (const std::byte* const from = map(peer, far, offset, near.size())) {
      std::memcpy(near.data(), from, near.size());
    } else if (!settings_.cross_process_read ||
               !cross(::process_vm_readv, link, link.reads_refused, near, far.address + offset)) {
      return false;
    }
    // A read-modify-write: either it sees the withdrawal, or the withdrawal comes after the whole copy.
    return link.in.withdrawals().fetch_add(0, std::memory_order_acq_rel) == far.key >> 32;
  }

  [[gnu::noinline]] bool put(int peer, mutable_bytes near, const remote_key& far, std::uint64_t offset) {
    shm_link& link = links_.at(peer);
    if (std::byte* const to = map(peer, far, offset, near.size())) {
      // The request for this write may have lain in the ring since before that.
      if (!link.in.memory || link.in.cut_off().load() != 0) return false;
      copy_to_peer(link.bypass, to, near);
      return true;
    }
    if (!link.in.socket) links_.accept();
    return settings_.cross_process_write && still_there(link) &&
           cross(::process_vm_writev, link, link.writes_refused, near, far.address + offset);
  }

 private:
  static void copy_to_peer(cache_bypass& bypass, std::byte* to, bytes_view from) noexcept {
    constexpr std::size_t step = 32 * kib;
    while (!from.empty()) {
      const std::size_t odd = (0 - reinterpret_cast<std::uintptr_t>(to)) % cache_line;
      const std::size_t bytes = from.size() < step ? from.size() : odd != 0 ? odd : step;
      const auto turn = bytes == step && odd == 0 ? bypass.begin(bytes) : cache_bypass::turn{};
      turn.around ? copy_around_cache(to, from.data(), bytes) : void(std::memcpy(to, from.data(), bytes));
      bypass.end(turn, bytes);
      to += bytes;
      from = from.subspan(bytes);
    }
  }

  [[gnu::cold]] bool share(shm_link& link, const heap_chunk& chunk) noexcept {
    const std::uint32_t bit = 1U << chunk.index;
    if ((link.chunks_sent & bit) == 0 &&
        !links_.send_note(link.out.socket.get(), link, shm_note::chunk, chunk.index, chunk.file.get())) {
      return false;
    }
    link.chunks_sent |= bit;
    return true;
  }

  // While its socket is open, the peer's process id cannot have gone to another process.
  static bool still_there(const shm_link& link) noexcept {
    pollfd socket{link.in.socket.get(), POLLRDHUP, 0};
    return link.in.socket && ::poll(&socket, 1, 0) == 0;
  }

  [[gnu::noinline]] static bool cross(decltype(::process_vm_readv)& copy, const shm_link& link, bool& refused,
                                      mutable_bytes near, std::uint64_t address) noexcept {
    refused = refused || link.process == 0;
    while (!refused && !near.empty()) {
      const iovec here{near.data(), near.size()};
      const iovec there{reinterpret_cast<void*>(address), near.size()};  // NOLINT(performance-no-int-to-ptr)
      const ssize_t moved = copy(link.process, &here, 1, &there, 1, 0);
      if (moved <= 0) {
        refused = errno == EPERM || errno == ENOSYS;
        return false;
      }
      near = near.subspan(static_cast<std::size_t>(moved));
      address += static_cast<std::size_t>(moved);
    }
    return !refused && still_there(link);
  }

  const shm_options& settings_;
  const chunk_table& heap_;
  shm_connections& links_;
};

}  // namespace sennit::detail
