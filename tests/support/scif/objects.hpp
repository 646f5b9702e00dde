// What the double keeps for an endpoint, and what the two ends of a connection share. Either end can carry out any
// waiting transfer, as a DMA engine would while the other process is stopped.
#pragma once

#include "scif.h"
#include "scif_double.hpp"

#include <pthread.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

namespace scif_double {

struct window {
  off_t offset;
  std::size_t bytes;
  std::uintptr_t address;  // in its owner
  int protection;
  bool aliased;  // the address is a second mapping, made to keep the pages
  int file;      // the owner's descriptor for those pages, or -1
  off_t file_offset;
};

struct place {
  std::size_t side;
  std::uintptr_t address;
};

struct transfer {
  place from;
  place to;
  std::size_t bytes;
  std::size_t initiator;
  int serial;
  bool ordered;
};

struct connection_end {
  scif_portID name;
  pid_t process;
  std::atomic<bool> closed;
  std::atomic<int> unread;  // bytes sent to this end
  int started;              // transfers
  std::size_t window_count;
  std::array<window, 8192> windows;
};

struct connection {
  pthread_mutex_t mutex;
  std::atomic<bool> accepted;
  bool queued;  // counted among the connects that wait for an accept
  bool broken;  // a transfer has failed
  std::size_t waiting_count;
  std::array<transfer, 256> waiting;
  std::array<connection_end, 2> ends;
};

struct endpoint {
  enum class phase : std::uint8_t { open, bound, listening, connecting, connected };

  endpoint() = default;
  endpoint(const endpoint&) = delete;
  endpoint& operator=(const endpoint&) = delete;
  ~endpoint();

  [[nodiscard]] connection_end& own() const noexcept { return shared->ends[side]; }
  [[nodiscard]] connection_end& far() const noexcept { return shared->ends[1 - side]; }

  int socket = -1;
  phase state = phase::open;
  std::uint16_t port = 0;
  connection* shared = nullptr;
  std::size_t side = 0;
  std::vector<window> retired;  // unregistered, but a waiting transfer may use them
};

// Survives a holder that dies.
class hold {
 public:
  explicit hold(const endpoint& end) noexcept : mutex_(end.shared->mutex) {
    if (::pthread_mutex_lock(&mutex_) == EOWNERDEAD) ::pthread_mutex_consistent(&mutex_);
  }
  hold(const hold&) = delete;
  hold& operator=(const hold&) = delete;
  ~hold() { ::pthread_mutex_unlock(&mutex_); }

 private:
  pthread_mutex_t& mutex_;
};

struct endpoint_table {
  std::mutex mutex;
  std::map<int, std::shared_ptr<endpoint>> open;
};

endpoint_table& endpoints();

inline int refuse(int number) noexcept {
  errno = number;
  return -1;
}

// These give null with errno set.
std::shared_ptr<endpoint> find(scif_epd_t descriptor);
std::shared_ptr<endpoint> find_connected(scif_epd_t descriptor);
std::shared_ptr<endpoint> find_live(scif_epd_t descriptor);

// Finishes every transfer and drops this end's windows.
void close_windows(endpoint& end);

// Past the double's own munmap().
void unmap(std::uintptr_t address, std::size_t bytes) noexcept;

}  // namespace scif_double
