// A send or receive that did not finish inside its call, and the slab that owns them all.
#pragma once

#include <sennit/base/clock.hpp>
#include <sennit/base/error.hpp>
#include <sennit/base/status.hpp>
#include <sennit/match/posted.hpp>
#include <sennit/protocol/transfer.hpp>
#include <sennit/transport/region.hpp>

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

namespace sennit::detail {

class core;
struct group;
struct peer;
struct operation;

// From `queued` to `closing`, an operation belongs to one peer and is in at most one queue.
enum class stage : std::uint8_t {
  done,
  posted,    // a receive in the matcher
  draining,  // a multi-receive that takes no more, and whose parts are not all done
  queued,    // a send behind others, or short of budget
  opening,   // a send whose protocol is chosen, and whose opening or carried payload has not all left
  filling,   // a receive whose carried payload has not all come
  active,    // in its protocol's hands
  closing,   // decided; waits for its buffer to be free and for its last word to leave
  notice,    // no message, only a frame that waits for room
  free,
};

// What completion or release must do besides the usual. The quick paths need none to be set.
enum duty : std::uint8_t {
  observed = 1,
  detached = 2,     // no request holds it
  notifies = 4,     // has a callback
  owns_copy = 8,    // its data is a block of the pool
  persistent = 16,  // keeps its slot and its registration between starts
  buffered = 32,    // its copy counts against options::buffered_bytes
  takes_many = 64,  // a receive that is carved into others
  staged = 128,     // its data is on a device
};

// Runs from the ready list, never inside a poll.
struct callback {
  void (*call)(void* context, operation& completed);
  void* context;
};

// The buffer of a multi-receive. It is the context of its operation's callback field, and is deleted with it.
class carver {
 public:
  carver() = default;
  carver(const carver&) = delete;
  carver& operator=(const carver&) = delete;
  virtual ~carver() = default;

  // A receive for a message that the posted buffer covers. Null if it has no room, and then it is no longer posted.
  virtual operation* carve(std::size_t bytes) = 0;
  // Takes no more messages, and completes with `outcome` once those it has are done.
  virtual void retire(errc outcome) noexcept = 0;
  // Completes now. Its parts are done, and their callbacks are dropped.
  virtual void forsake() noexcept = 0;
};

// What every message touches comes first.
struct operation_head : posted_node {
  core* home;
  const group* owner;  // null once that communicator has closed
  status result;
  stage now;
  std::uint8_t duties;
};

struct operation : operation_head, transfer {
  peer* other;
  std::uint64_t id;       // generation and index; it changes each time that the operation meets a peer
  std::uint64_t partner;  // the other end's id, or 0 while unknown
  const char* why;        // explains a failure, or is null
  callback on_complete;
  carver* many;  // of a multi-receive, or of the one that this is a part of
  instant started;
  region memory;
  peer* exposed_to;
  access_rights rights;
  send_mode mode;
  std::uint8_t protocol;  // its position in the route
  errc farewell;          // what to tell the other end on closing
  bool says_farewell;
  bool carries;    // the protocol's carries_payload
  bool plain;      // the protocol is `eager`, which needs no step of its own
  bool announced;  // the opening has left
  bool revoking;
  bool exposed;        // false in a free slot
  bool remote_writes;  // false in a free slot
  bool withdrawn;      // the peer may still be reading the exposed buffer

  [[nodiscard]] bool with_peer() const noexcept { return now >= stage::queued && now <= stage::closing; }
  [[nodiscard]] bool pending() const noexcept { return now >= stage::posted && now <= stage::closing; }
};

class operation_table {
 public:
  static constexpr unsigned index_bits = 26;
  static constexpr std::size_t max_operations = std::size_t{1} << index_bits;

  explicit operation_table(core& home) noexcept : home_(home) {}

  [[nodiscard, gnu::always_inline]] operation& acquire() {
    if (free_ == nullptr) [[unlikely]] {
      grow();
    }
    operation& slot = *free_;
    free_ = static_cast<operation*>(slot.next);
    return slot;
  }

  [[gnu::always_inline]] void release(operation& slot) noexcept {
    slot.now = stage::free;
    slot.next = free_;
    free_ = &slot;
  }

  // Makes every earlier id of the slot stale. Ids fit in 56 bits and are never 0.
  static void renew_id(operation& slot) noexcept {
    constexpr std::uint64_t step = max_operations;
    slot.id = (slot.id + step) & ((std::uint64_t{1} << 56) - 1);
    if (slot.id < step) slot.id += step;
  }

  // The operation that `from` may address by this id, or null if it has ended.
  [[nodiscard]] operation* find(std::uint64_t id, const peer& from) noexcept {
    const std::size_t index = id & (max_operations - 1);
    if (index >= size()) return nullptr;
    operation& slot = (*this)[index];
    return slot.with_peer() && slot.id == id && slot.other == &from ? &slot : nullptr;
  }

  // Every slot, free ones too.
  [[nodiscard]] std::size_t size() const noexcept { return chunks_.size() * chunk_slots; }
  [[nodiscard]] operation& operator[](std::size_t index) const noexcept {
    return (*chunks_[index / chunk_slots])[index % chunk_slots];
  }

 private:
  static constexpr std::size_t chunk_slots = 16;

  // An odd number of cache lines, so that the first lines of many operations spread over all of the cache's sets.
  struct alignas(cache_line) spaced : operation {
    std::array<std::byte, (round_up(sizeof(operation), cache_line) | cache_line) - sizeof(operation)> gap;
  };
  using chunk = std::array<spaced, chunk_slots>;

  [[gnu::cold, gnu::noinline]] void grow() {
    const std::size_t first = size();
    if (first == max_operations) fail(errc::limit_exceeded, {"more than ", max_operations, " operations are pending"});
    chunks_.push_back(std::make_unique<chunk>());
    for (std::size_t index = size(); index-- > first;) {
      operation& slot = (*this)[index];
      slot.home = &home_;
      slot.id = index;
      release(slot);
    }
  }

  operation* free_ = nullptr;
  core& home_;
  std::vector<std::unique_ptr<chunk>> chunks_;
};

}  // namespace sennit::detail
