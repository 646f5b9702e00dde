// The state of one engine, and the calls through which code that is not a template reaches its transports.
// The logic is in free functions, a file for each job. None of those that a sink calls touches a transport: they only
// put operations and peers on the two work lists, which push() empties after the poll.
#pragma once

#include <sennit/base/block_pool.hpp>
#include <sennit/base/clock.hpp>
#include <sennit/base/options.hpp>
#include <sennit/engine/group.hpp>
#include <sennit/engine/monitor.hpp>
#include <sennit/engine/operation.hpp>
#include <sennit/engine/peer.hpp>
#include <sennit/engine/remote_access.hpp>
#include <sennit/match/posted.hpp>
#include <sennit/match/unexpected.hpp>
#include <sennit/policy/observer.hpp>
#include <sennit/transport/setup.hpp>

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sennit::detail {

inline constexpr std::size_t max_routes = 8;

// What the stack's type says, for code that does not know the type.
struct stack_facts {
  std::size_t routes;
  bool sleeps;
  bool simulated;
  bool bundles;
  bool observed;
  bool thread_safe;
};

// The outcome of opening one route's transport: its address, or why there is none.
struct route_card {
  errc failure = errc::ok;
  std::string_view text;
};

// Work of a feature that most programs never use, done beside the transports' own slow work.
class attendant {
 public:
  attendant() = default;
  attendant(const attendant&) = delete;
  attendant& operator=(const attendant&) = delete;

  virtual bool service() = 0;
  [[nodiscard]] virtual int wait_fd() const noexcept = 0;
  [[nodiscard]] virtual duration patience() const noexcept = 0;
  virtual void note_loss(peer& gone) = 0;

 protected:
  ~attendant() = default;
};

// NOLINTBEGIN(misc-non-private-member-variables-in-classes): the engine's functions share this state.
class core {
 public:
  [[gnu::cold]] core(const options& numbers, const stack_facts& type)
      : careful(type.observed || type.thread_safe),
        slow_release(type.thread_safe),
        facts(type),
        settings(numbers),
        pool(numbers.unexpected_bytes) {}
  core(const core&) = delete;
  core& operator=(const core&) = delete;
  [[gnu::cold]] virtual ~core() {
    delete lock;
    delete stagers;
  }

  // The quick paths. They answer false, having done nothing, whenever the general path is needed.
  virtual bool quick_send(const member& to, int tag, bytes_view data, bool blocking) = 0;
  virtual bool quick_receive(peer& from, label wanted, mutable_bytes buffer, status& result) = 0;

  // Each of these tells whether anything moved.
  virtual bool push() = 0;                          // sends what waits
  virtual bool poll() = 0;                          // every route once, then push() and flush()
  virtual bool spin(const operation* awaited) = 0;  // polls for a short while, or until that is done or anything moves
  virtual bool service(bool watch) = 0;             // the transports' slow work; `watch` empties to_watch
  virtual void flush() = 0;                         // sends the open bundles

  // Returns the longest safe sleep, and fills in a descriptor or -1 for each route.
  virtual duration arm(std::span<int, max_routes> descriptors) = 0;
  [[nodiscard]] virtual instant now() = 0;
  virtual void sleep_in_simulation(instant deadline, const std::function<std::string()>& explain) = 0;

  [[nodiscard]] virtual std::string fingerprint() const = 0;
  // Throws if the transport cannot be used here.
  virtual std::string open_transport(std::size_t route, const transport_setup& setup) = 0;
  // Returns why the route does not reach the peer, or nothing once it has connected them.
  virtual std::string connect_route(std::size_t route, peer& other, const peer_card& card) = 0;
  [[nodiscard]] virtual bool flushed() = 0;
  virtual void close_routes() noexcept = 0;
  [[nodiscard]] virtual std::string_view route_name(std::size_t route) const noexcept = 0;
  // Empty past the last.
  [[nodiscard]] virtual std::string_view protocol_name(std::size_t route, std::size_t protocol) const noexcept = 0;
  [[nodiscard]] virtual std::string report(const peer& other) = 0;

  virtual void conceal(operation& exposed) noexcept = 0;
  virtual post call_memory(const peer& other, memory_call& call) = 0;
  virtual void record(const event& completed) noexcept = 0;

  [[nodiscard]] peer& peer_at(int index) const noexcept { return *peers[static_cast<std::size_t>(index)]; }

  // A peer with something to send stays on this list until it has none.
  void activate(peer& other) noexcept {
    quick_receives = 0;
    if (other.isolated()) busy.push_back(other);
  }

  // An operation that waits in a peer's queue will run from there.
  void schedule(operation& op) noexcept {
    quick_receives = 0;
    if (op.isolated()) runnable.push_back(op);
  }

  void alert_lookout() noexcept {
    if (one_sided && !unexpected.empty() && one_sided->alarm.isolated()) ready.push_back(one_sided->alarm);
  }

  [[nodiscard]] bool may_hold_bundles() const noexcept { return unflushed; }
  [[nodiscard]] bool has_callbacks() const noexcept { return !ready.empty() && (!suspended || closing); }
  [[nodiscard]] bool has_work() const noexcept { return !runnable.empty() || !busy.empty(); }

  // What every message touches comes first.
  int quick_receives = 0;  // that may still pass by the matcher; 0 whenever anything is posted, held or queued
  int until_tick = 0;      // calls left before one reads the clock
  bool careful;            // every call takes the general path
  bool slow_release;       // a request must do more than free its slot
  bool sated = false;      // this poll has completed the last posted receive
  bool unflushed = false;
  bool chained = false;  // no operation has been given an owner since `chains` was made
  operation_table operations{*this};
  posted_receives posted;
  unexpected_messages unexpected;
  list<operation> runnable;
  list<peer> busy;
  list<operation> ready;                     // completed, with a callback still to run
  std::vector<std::unique_ptr<peer>> peers;  // the first context of each rank, by rank; then the other contexts
  std::unique_ptr<lookout> one_sided;
  monitor* lock = nullptr;     // owned; null unless threads or an event loop share the engine
  siblings* family = nullptr;  // null if the rank has one context

  const stack_facts facts;
  const options settings;
  block_pool pool;
  peer* self = nullptr;
  identity me;
  std::shared_ptr<chunk_table> heap;
  std::unique_ptr<registrar> registrations;
  device_stager* stagers = nullptr;  // owned; one for each memory policy in use
  std::size_t memory_users = 0;      // live windows, regions and registration caches, which cannot outlast a suspend
  attendant* extra = nullptr;
  std::vector<bool> live_contexts{true};  // by a communicator's number over two
  std::vector<std::uint32_t> chains;      // the slots by communicator, for closing several in a row
  std::size_t chainings = 0;              // how often that was made
  std::vector<peer*> to_watch;
  std::size_t buffered_bytes = 0;
  std::size_t claims = 0;   // held messages that a probe has taken out of the matcher
  std::size_t holders = 0;  // after closing: the requests that still hold a slot, the last of which deletes this
  instant last_tick{};
  instant last_service{};
  instant watch_at = never;
  int tick_stride = 0;
  int contended = 0;        // waits that still skip the spin, since another process wanted this CPU
  int contention = 0;       // how many it was last time
  std::uint8_t marker = 0;  // the last step of a suspend that this rank has announced
  bool crowded = false;
  bool losses = false;      // some peer is lost but not yet cut
  bool open_ended = false;  // a message may come from beyond the job's other ranks
  bool suspended = false;
  bool offline = false;  // suspended, and the transports are closed
  bool closing = false;
  bool closed = false;
  std::string own_cards;
  std::string route_failures;  // why routes that are missing here could not open
};
// NOLINTEND(misc-non-private-member-variables-in-classes)

// Every public call holds one, except on a quick path, which a thread-safe stack does not take.
class guard {
 public:
  [[gnu::always_inline]] explicit guard(const core& engine) noexcept : lock_(engine.lock) {
    if (lock_ != nullptr) [[unlikely]] {
      lock_->enter();
    }
  }
  guard(const guard&) = delete;
  guard& operator=(const guard&) = delete;
  [[gnu::always_inline]] ~guard() {
    if (lock_ != nullptr) [[unlikely]] {
      lock_->leave();
    }
  }

 private:
  monitor* lock_;
};

}  // namespace sennit::detail
