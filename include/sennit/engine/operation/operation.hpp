// A send or receive that did not finish inside its call. docs/architecture.md has the diagram of its stages.
#pragma once

#include <sennit/base/clock.hpp>
#include <sennit/base/status.hpp>
#include <sennit/match/posted.hpp>
#include <sennit/protocol/transfer.hpp>
#include <sennit/transport/region.hpp>

#include <cstdint>
#include <string>

namespace sennit::detail {

class core;
class peer;
struct group;
struct held_message;
struct operation;

// From `queued` to `closing` an operation is a transfer: it belongs to one peer and is in at most one queue.
enum class stage : std::uint8_t {
  done,
  posted,    // a receive in the matcher
  draining,  // a compound operation whose parts are not all done
  queued,    // a send behind others, or short of credit
  opening,   // a send whose protocol is chosen, and whose opening or carried payload has not all left
  filling,   // a receive whose carried payload has not all come
  active,    // its protocol is running
  closing,   // its outcome is decided; it waits for its buffer to be free and for its FIN to leave
  free,
};

// What completion or release must do beyond the usual.
enum operation_flag : std::uint16_t {
  observed = 1,            // the observer gets an event
  detached = 2,            // no request holds it
  notifies = 4,            // it joins its completion queue
  owns_copy = 8,           // its data is a block of the pool
  persistent = 16,         // it keeps its slot and its registration between starts
  buffered = 32,           // its copy counts against options::buffered_bytes
  compound = 64,           // it stands for other operations
  staged = 128,            // its data is on a device
  restorable = 256,        // its message may be put back, so its place in the order of arrival is recorded
  heeds_losses = 512,      // a receive from any rank that the loss of any member ends
  collective_call = 1024,  // a compound operation that stands for a collective, and ends through its parts
  overdue = 2048,          // a wait for it has timed out, so giving it up waits only briefly for its peer
};

// The direct path that the next start of a persistent operation may take.
enum class direct_start : std::uint8_t { none, send, receive };

// Runs from a completion queue, never inside a poll.
struct callback {
  void (*call)(void* user_data, operation& completed);
  void* user_data;
};

// The logic behind an operation that stands for several: a multi-receive, a collective or a one-sided access.
class compound_operation {
 public:
  compound_operation() = default;
  compound_operation(const compound_operation&) = delete;
  compound_operation& operator=(const compound_operation&) = delete;
  virtual ~compound_operation() = default;

  // Returns a receive for a matching message, or null if there is no room. With null it is no longer posted.
  virtual operation* make_part(std::size_t bytes) = 0;
  // The same with the message's key. One that gives null and stays posted wants the message held, and then claim()s it.
  virtual operation* match(match_key /*message*/, std::size_t bytes) { return make_part(bytes); }
  virtual void claim(held_message& /*message*/) noexcept {}
  // Takes no more messages, and completes with `outcome` once its parts are done.
  virtual void retire(errc outcome) noexcept = 0;
  // Completes at once. The parts are done, and their callbacks are dropped.
  virtual void abort() noexcept = 0;
  // For parts that only abort() may take back. They have no `parent`.
  [[nodiscard]] virtual bool owns(const operation& /*part*/) const noexcept { return false; }

  // The rest is for collectives. advance() goes on once all parts are done, and restart() starts a persistent one.
  virtual void advance() noexcept {}
  virtual void restart() {}
  // Appends what it waits for.
  virtual void explain(std::string& /*out*/) const {}
  // Throws its own account of its failure, if it has one.
  virtual void raise(const char* /*call*/) const {}
};

// The fields that every message touches come first.
struct operation_head : posted_node {
  core* home;
  const group* owner;  // null once that communicator has closed
  status result;
  stage now;
  direct_start restart;  // set only in a persistent operation
  std::uint16_t flags;
};

struct operation : operation_head, transfer {
  peer* other;
  std::uint64_t id;       // generation and index; it changes with each transfer
  std::uint64_t partner;  // the other end's id, or 0 while unknown
  std::uint64_t arrival;  // of the matched message, as unexpected_messages numbers them
  const char* why;        // explains a failure, or is null
  callback on_complete;
  list<operation>* completion_queue;
  compound_operation* parent;  // of a compound operation, and of each of its parts
  instant started;
  region memory;
  peer* exposed_to;
  access_rights rights;
  send_mode mode;
  std::uint8_t protocol;  // its position in the route
  errc fin_code;          // the outcome that the FIN tells the other end
  bool owes_fin;
  bool carries;    // the protocol's carries_payload
  bool plain;      // the protocol is `eager`, which needs no step of its own
  bool announced;  // the opening has left
  bool revoking;
  bool stale_opening;  // the opening came before a suspend, so any key in it is void
  bool exposed;        // false in a free slot
  bool remote_writes;  // false in a free slot
  bool withdrawn;      // the peer may still be reading the exposed buffer
  int communicator;    // for the observer, which may hear of it after `owner` has gone

  [[nodiscard]] bool with_peer() const noexcept { return now >= stage::queued && now <= stage::closing; }
  [[nodiscard]] bool pending() const noexcept { return now >= stage::posted && now <= stage::closing; }
  void copy_but_id(const operation& original) noexcept {
    const std::uint64_t own = id;
    *this = original;
    id = own;
  }
  void note_overdue() noexcept {
    if (pending()) flags |= overdue;
  }
  void clear(operation_flag flag) noexcept { flags &= static_cast<std::uint16_t>(~flag); }
};

}  // namespace sennit::detail
