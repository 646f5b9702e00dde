// The objects of the strict provider. Each begins with the libfabric structure that its caller holds.
#pragma once

#include "strict_efa.hpp"

#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_eq.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <sys/random.h>
#include <sys/uio.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

namespace strict_efa {

inline void require(bool kept, const char* rule) {
  if (kept) return;
  static_cast<void>(std::fprintf(stderr, "strict efa: %s\n", rule));
  std::abort();
}

inline std::uint64_t random_word() {
  std::uint64_t word = 0;
  require(::getrandom(&word, sizeof word, 0) == sizeof word, "the kernel gives random bytes");
  return word | 1;
}

template <class Object, class Handle>
Object& as(Handle* handle) noexcept {
  return *reinterpret_cast<Object*>(handle);
}

// A libfabric function table, with its size set and only what `fill` gives it.
template <class Table, class Fill>
Table* table_of(Fill fill) {
  static Table calls = [&] {
    Table table{};
    table.size = sizeof table;
    fill(table);
    return table;
  }();
  return &calls;
}

template <class Object>
int close_child(fid* handle) {
  --as<Object>(handle).parent->children;
  delete &as<Object>(handle);
  return 0;
}

struct personality {
  std::string_view fabric;
  std::uint64_t mode;
  int memory_mode;
  std::size_t send_bytes;
  std::size_t inject_bytes;
  std::size_t entries;
};

inline constexpr std::size_t rma_bytes = std::size_t{1} << 30;
inline constexpr std::size_t queue_depth = 512;
inline constexpr std::size_t direct_send_depth = 4096;  // what efa-direct reports
inline constexpr std::size_t most_entries = 4;
inline constexpr std::size_t most_inject_bytes = 1024;
inline constexpr std::size_t most_keys = 2048;
inline constexpr std::size_t most_peers = 256;

struct address {
  std::uint64_t life = 0;
  std::uint64_t process = 0;
  std::uint64_t window = 0;  // where its device_window lies in that process
  std::uint64_t unused = 0;
};

// What other processes read and write, as a device would. It is never freed, so that a late look finds `life` changed.
struct device_window {
  struct key {
    std::uint64_t value;  // modulo most_keys, its place
    std::uint64_t start;
    std::uint64_t origin;  // the remote address of `start`
    std::uint64_t bytes;
    std::uint64_t rights;
  };

  std::uint64_t life;
  std::array<std::uint64_t, most_peers> known;                // the lives in its address vector
  std::array<std::atomic<std::uint8_t>, queue_depth> taken;   // set by the receiver of each send
  std::array<std::atomic<std::uint8_t>, most_peers> writing;  // set by each of `known` during its write
  std::array<key, most_keys> keys;
};

struct fabric {
  fid_fabric handle{};
  int children = 0;
};

struct registration;

// It has at most one endpoint.
struct domain {
  fid_domain handle{};
  fabric* parent = nullptr;
  const personality* kind = nullptr;
  int memory_mode = 0;
  bool has_rma = false;
  bool has_hmem = false;
  bool has_shm = false;  // the fabric efa reaches its own host through the shm provider
  bool has_endpoint = false;
  bool match_events = false;  // these two are cxi's
  bool caches_keys = true;
  device_window* window = nullptr;
  std::set<const registration*> registrations{};
  int children = 0;
};

struct endpoint;

struct registration {
  fid_mr handle{};
  domain* parent = nullptr;
  device_window::key entry{};
  std::uint64_t distance = 0;  // from the addresses that its owner uses to entry.start
  endpoint* bound = nullptr;
  bool enabled = false;
  int users = 0;  // posted sends and receives
};

struct address_vector {
  struct entry {
    address name;
    int socket = -1;
  };

  fid_av handle{};
  domain* parent = nullptr;
  std::vector<entry> entries{};
};

struct completion_queue {
  fid_cq handle{};
  domain* parent = nullptr;
  std::size_t size = 0;
  endpoint* source = nullptr;
  int wait_fd = -1;
  std::deque<fi_cq_err_entry> entries{};
};

struct event_queue {
  fid_eq handle{};
  fabric* parent = nullptr;
  std::deque<int> errors{};
};

// What a send puts on the receiver's socket. The receiver fetches the bytes itself, unless they were injected.
struct announcement {
  address from;
  std::size_t slot;
  std::size_t count;
  std::array<iovec, most_entries> pieces;
  std::size_t bytes;
  std::array<std::byte, most_inject_bytes> injected;
};

struct work {
  std::uint64_t action = 0;  // FI_SEND, FI_RECV, FI_READ or FI_WRITE
  void* context = nullptr;
  iovec near{};
  std::array<registration*, most_entries> memory{};
  std::size_t slot = 0;
  address peer{};
  fi_rma_iov far{};
  bool completed = false;         // a write that did not ask for delivery completes before it lands
  std::vector<std::byte> held{};  // and these are its bytes
};

struct endpoint {
  fid_ep handle{};
  domain* parent = nullptr;
  address_vector* peers = nullptr;
  completion_queue* queue = nullptr;
  event_queue* events = nullptr;
  address name{};
  int socket = -1;
  bool enabled = false;
  int bound_memory = 0;
  bool must_read_queue = false;  // a post was refused
  bool may_refuse = true;
  std::uint64_t dice = 0x2545f4914f6cdd1d;
  std::set<void*> contexts{};
  std::vector<std::size_t> free_slots{};
  std::vector<work> sends{};
  std::vector<work> transfers{};
  std::deque<work> receives{};
  std::deque<announcement> announced{};

  std::size_t roll(std::size_t sides) noexcept {
    dice = dice * 6364136223846793005 + 1442695040888963407;
    return (dice >> 33) % sides;
  }
};

// In queues.cpp.
int open_queue(fid_domain* handle, fi_cq_attr* wanted, fid_cq** out, void* context);
int open_events(fid_fabric* handle, fi_eq_attr* wanted, fid_eq** out, void* context);
int try_wait(fid_fabric* handle, fid** queues, int count);
void raise_event(endpoint& self, int error);

// In traffic.cpp.
fi_ops_msg* message_calls();
fi_ops_rma* rma_calls();
int open_socket(const address& name, bool listens);
void progress(endpoint& self);
void abandon_work(endpoint& self);

}  // namespace strict_efa
