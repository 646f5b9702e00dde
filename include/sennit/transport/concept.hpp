// What a transport is: something that carries frames to numbered peers.
//
// A frame arrives whole and once, or its sender is reported lost. Peers are numbered from 0 by connect(), with gaps
// where another route serves them, and a number is not used again unless the transport allows it. One thread at a time
// calls a transport. Only the constructor and connect() throw for a cause other than memory. The sink never refuses a
// frame and never calls the transport, and only poll() and service() call the sink.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/iov/batch.hpp>
#include <sennit/iov/cursor.hpp>
#include <sennit/transport/limits.hpp>
#include <sennit/transport/region.hpp>
#include <sennit/transport/setup.hpp>

#include <chrono>
#include <concepts>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <type_traits>

namespace sennit {

enum class post : std::uint8_t {
  done,     // accepted, and the caller's memory is free
  pending,  // accepted; sink.on_done(token, ok) will tell when the caller's memory is free
  again,    // no room now, and nothing happened. wait_fd() wakes an armed caller when there may be room.
  failed,   // nothing happened. For a frame, sink.on_peer_error follows; a get or put just did not work.
};

// Names a gather, get or put until it is done.
enum class transfer_token : std::uint64_t {};

namespace detail {

struct fill_archetype {
  void operator()(std::byte* frame) const;
};

struct build_archetype {
  void operator()(batch& frame) const;
};

struct sink_archetype {
  // The bytes need no alignment and are valid during the call.
  void on_frame(int peer, bytes_view frame);
  // Once, after the last frame that the peer got out, and after on_done for each of its pending transfers. A peer that
  // closes is reported like one that dies. `cause` continues the words "rank 3 is lost: ".
  void on_peer_error(int peer, std::string_view cause);
  void on_done(transfer_token token, bool ok);
  // A hint that the caller has what it waited for, so a transport that can stop cheaply should leave the rest for
  // later.
  bool sated();

  // An ordered transport may hand over a long frame in parts. The head has at least min_frame_bytes, and the rest
  // follows before any other frame from that peer, through any mix of on_frame_part and on_landed.
  void on_frame_head(int peer, bytes_view head, std::size_t frame_bytes);
  void on_frame_part(int peer, bytes_view part);
  // Where the next bytes belong, or null if they must go through on_frame_part. The cursor may end before the frame
  // does, or after it. Ask before every read, and leave the cursor where it is: on_landed advances it.
  const cursor* landing(int peer);
  void on_landed(int peer, std::size_t bytes);
};

}  // namespace detail

template <class T>
concept transport =
    // Throws sennit::error if this host cannot use it. Peers then take a later route, or hear the reason.
    std::constructible_from<T, const transport_setup&> &&
    requires(T& t, int peer, std::size_t size, const peer_card& card, detail::fill_archetype fill,
             detail::sink_archetype& sink) {
      { T::name } -> std::convertible_to<std::string_view>;
      // Whether one peer's frames arrive in the order sent.
      typename std::bool_constant<T::ordered>;
      // This transport's address, as bytes.
      { t.describe() } -> std::convertible_to<std::string>;
      // Learns of a peer, without waiting for it. The peer may have sent already, but nothing is polled before this.
      t.connect(peer, card);
      // The reference stays valid until the next connect().
      { t.limits_to(peer) } -> std::same_as<const limits&>;
      // Calls fill once to write `size` bytes in place and answers done, or does not call it: again, failed.
      { t.try_send(peer, size, fill) } -> std::same_as<post>;
      // One bounded, fair step that never blocks. Tells whether anything moved.
      { t.poll(sink) } -> std::same_as<bool>;
      // Prepares for sleep, and returns the longest that it may last. The caller polls once more, waits for wait_fd()
      // to be readable, and then polls again.
      { t.arm() } -> std::convertible_to<std::chrono::nanoseconds>;
      // The same descriptor for the transport's life, or -1.
      { t.wait_fd() } -> std::same_as<int>;
      // Whether every accepted frame would reach its live peer if the transport were destroyed now.
      { t.flushed() } -> std::same_as<bool>;
      // Cuts the peer off and frees what it held; the peer sees this rank as lost. The sink hears no more of it, not
      // even on_done, and the memory of its pending transfers is no longer touched. Also called after on_peer_error.
      t.abort(peer);
    };

// The rest is optional.

// Reaches only some peers: refusal() is empty, or says why not. Both ends must come to the same answer.
template <class T>
concept selective_transport = transport<T> && requires(T& t, const peer_card& card) {
  { t.refusal(card) } -> std::convertible_to<std::string>;
};

// After watch(), the peer's end is reported even if the two never exchanged a frame. It is called once for a peer,
// when a wait for it has outlasted the spin.
template <class T>
concept watching_transport = transport<T> && requires(T& t, int peer) { t.watch(peer); };

// Keeps slow work (new connections, liveness, timers, draining wait_fd) out of poll(). service() runs after every
// sleep, or the poll that made one needless, and about every 100 microseconds while the caller polls.
template <class T>
concept serviced_transport = transport<T> && requires(T& t, detail::sink_archetype& sink) {
  { t.service(sink) } -> std::same_as<bool>;
};

// A frame costs a system call, so it bundles them. The first frame to a peer after a poll() leaves at once. Later ones
// may wait for a full bundle, flush() or poll(). flush() is cheap when nothing waits. Beside a busier route, such a
// transport is polled seldom while it is idle.
template <class T>
concept bundling_transport = transport<T> && requires(T& t) { t.flush(); };

// Lets a blocking receive wait on one peer. peek() gives that peer's next whole frame and leaves it in place for
// consume() or poll(). It gives an empty view if there is none yet, or none that it can show in one piece.
template <class T>
concept peeking_transport = transport<T> && requires(T& t, int peer, bytes_view frame) {
  { t.peek(peer) } -> std::same_as<bytes_view>;
  t.consume(peer, frame);
};

// Has forms of try_send and peek that are small enough to inline into every call, and that may decline any frame.
// take_short() looks up to `spins` times, at least once, and consumes the frame if `take` accepts it.
template <class T>
concept inlining_transport = peeking_transport<T> && requires(T& t, int peer, std::size_t size, std::uint32_t spins,
                                                              detail::fill_archetype fill, bool (*take)(bytes_view)) {
  { t.try_send_short(peer, size, fill) } -> std::same_as<bool>;
  { t.take_short(peer, spins, take) } -> std::same_as<bool>;
};

// Lets a receive from any rank go straight to a link. next_sender() gives a peer whose next frame has come, or -1.
// Peers take turns.
template <class T>
concept scanning_transport = inlining_transport<T> && requires(T& t) {
  { t.next_sender() } -> std::same_as<int>;
};

// After abort(peer), connect() may give that number to a new peer. Its tables then do not grow as peers come and go.
template <class T>
concept renumbering_transport = transport<T> && T::reuses_numbers;

// Sends a frame from several places. It lends build() an empty batch over its own bounce space, with room for a header
// and at most limits::gather_bytes in all. The frame keeps its order among those of try_send.
template <class T>
concept gathering_transport =
    transport<T> && requires(T& t, int peer, transfer_token token, detail::build_archetype build) {
      { t.try_gather(peer, token, build) } -> std::same_as<post>;
    };

// Moves bytes to and from a peer's exposed memory. `near` lies inside `own`, and `offset` counts from the start of the
// far region. A put is done when its bytes are visible at the target. A transfer that fails has ended: it writes no
// more.
template <class T>
concept rma_transport = transport<T> && requires(T& t, int peer, mutable_bytes near, access_rights rights, region& own,
                                                 const remote_key& far, std::uint64_t offset, transfer_token token) {
  { t.expose(peer, near, rights, own) } -> std::same_as<bool>;
  // Also valid after abort(peer). With `early`, the peer may still be reading, and must not take that for success.
  t.conceal(peer, own, /*early=*/true);
  { t.get(peer, near, own, far, offset, token) } -> std::same_as<post>;
  { t.put(peer, near, own, far, offset, token) } -> std::same_as<post>;
};

// Like expose(), for memory on the numbered device. The transport must not touch it from the host.
template <class T>
concept device_transport = rma_transport<T> && requires(T& t, int peer, mutable_bytes near, access_rights rights,
                                                        region& own, device_interface driver, int device) {
  { t.expose_device(peer, near, rights, own, driver, device) } -> std::same_as<bool>;
};

// Can map some exposed memory into this process. map() gives null for the rest. The address stays valid until abort().
// It may also have `bool near(peer)`: false while frames would beat copying between two mapped buffers.
template <class T>
concept mapping_transport = rma_transport<T> && requires(T& t, int peer, const remote_key& far, std::size_t bytes) {
  { t.map(peer, far, bytes) } -> std::same_as<std::byte*>;
};

// Adds its own words on a peer to dump().
template <class T>
concept reporting_transport = transport<T> && requires(T& t, int peer) {
  { t.report(peer) } -> std::convertible_to<std::string>;
};

// Keeps its own time. A wait that finds nothing to do calls sleep_until() instead of spinning or using wait_fd(), and
// passes a way to describe itself in case nothing ever wakes it. It is the only route of its stack.
template <class T>
concept simulated_transport = transport<T> && requires(T& t, std::chrono::steady_clock::time_point deadline,
                                                       const std::function<std::string()>& explain) {
  { t.now() } -> std::same_as<std::chrono::steady_clock::time_point>;
  t.sleep_until(deadline, explain);
};

}  // namespace sennit
