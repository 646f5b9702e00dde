// The calls through which code that is not a template reaches a stack's routes. engine.hpp implements them.
#pragma once

#include <sennit/base/clock.hpp>
#include <sennit/engine/peer/group.hpp>
#include <sennit/engine/route/direct_payload.hpp>
#include <sennit/engine/route/remote_access.hpp>
#include <sennit/policy/observer.hpp>
#include <sennit/transport/setup.hpp>

#include <span>
#include <string>
#include <string_view>

namespace sennit::detail {

inline constexpr std::size_t max_routes = 8;

// What the stack's type says, for code that does not know the type.
struct stack_facts {
  std::size_t routes;
  bool sleeps;
  bool simulated;
  bool bundles;
  bool encrypts;
  bool maps;
  bool observed;
  bool thread_safe;
  bool reuses_numbers;  // every transport takes a new peer under the number of an aborted one
  const char* type;     // names the stack, in any library of the program
};

// A blocking call may wait briefly, and sends the open bundles. A blocking receive also runs users' handlers.
enum class call_kind : bool { nonblocking, blocking };

class route_set {
 public:
  route_set() = default;
  route_set(const route_set&) = delete;
  route_set& operator=(const route_set&) = delete;
  virtual ~route_set() = default;

  // The direct paths, which need no operation. They answer false, with no effect on the message, where one is needed.
  virtual bool try_send(const group& ranks, bytes_view data, const destination& where, call_kind kind) = 0;
  virtual bool try_receive(const group& ranks, mutable_bytes buffer, selector which, status& result) = 0;
  // A receive that does not wait: it takes only a message that has arrived.
  virtual bool try_take(const group& ranks, mutable_bytes buffer, selector which, status& result) = 0;
  // Both start a persistent operation that is complete, and complete it again.
  virtual bool try_send_again(operation& send) = 0;
  virtual bool try_take_again(operation& receive) = 0;
  // Waits briefly for the message of the only posted receive, and completes that.
  virtual bool try_complete(operation& receive) = 0;
  // Writes one eager frame and does nothing else. The caller holds the lock; `rank` is for the observer.
  virtual bool write_eager(peer& to, label what, bytes_view data, int rank) = 0;
  // The same for a collective, whose word and data never lie together outside a frame, and its reverse, which takes the
  // peer's next frame. The caller has seen that no held message comes first.
  virtual bool write_prefixed(peer& to, label what, const prefixed_bytes& data, int rank) = 0;
  virtual bool read_eager(peer& from, label what, const prefixed_place& place, int rank, call_kind kind) = 0;
  // For remote calls: a peer with a frame that can be taken in place, or null; whether that look covers every route in
  // use; and taking that frame if it is a whole message that `what` covers. None of them waits or makes progress.
  [[nodiscard]] virtual peer* sender_of_next_frame() = 0;
  [[nodiscard]] virtual bool sees_every_frame() const noexcept = 0;
  virtual bool read_message(peer& from, label what, mutable_bytes buffer, status& result) = 0;

  // Each of these tells whether anything moved.
  virtual bool push() = 0;                          // sends what the scheduler lists
  virtual bool poll() = 0;                          // every route once, then push() and flush()
  virtual bool spin(const operation* awaited) = 0;  // polls for a short while, or until that is done or anything moves
  virtual bool service(instant now) = 0;            // the transports' slow work, and the watches that are due
  virtual void flush() = 0;                         // sends the open bundles

  // Returns the longest safe sleep, and fills in a descriptor or -1 for each route.
  virtual duration arm(std::span<int, max_routes> descriptors) = 0;
  [[nodiscard]] virtual instant now() = 0;
  virtual void sleep_in_simulation(instant deadline, std::string (*explain)(core&)) = 0;

  [[nodiscard]] virtual std::string fingerprint() const = 0;
  // Throws if the transport cannot be used here.
  virtual std::string open_transport(std::size_t route, const transport_setup& setup) = 0;
  // Returns why the route does not reach the peer, or nothing once it has connected them and filled in `made`.
  virtual std::string connect_route(std::size_t route, int index, const peer_card& card, connection& made) = 0;
  [[nodiscard]] virtual bool flushed() = 0;
  [[nodiscard]] virtual bool flushed_to(const peer& other) = 0;
  // Takes callers' memory back from a transport that can send the rest from a copy. Not during a poll.
  virtual bool reclaim_gathers(const peer& other) = 0;
  virtual void abort(const peer& gone) = 0;
  virtual void close_routes() noexcept = 0;
  [[nodiscard]] virtual std::string_view route_name(std::size_t route) const noexcept = 0;
  // Empty past the last.
  [[nodiscard]] virtual std::string_view protocol_name(std::size_t route, std::size_t protocol) const noexcept = 0;
  [[nodiscard]] virtual std::string report(const peer& other) = 0;

  virtual void conceal(operation& exposed) noexcept = 0;
  virtual post call_memory(const peer& other, memory_call& call) = 0;
  virtual void record(const event& completed) noexcept = 0;
};

}  // namespace sennit::detail
