// What a libfabric transport asks for, and what is known of each provider that fi_info does not tell.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/base/settings.hpp>
#include <sennit/transport/ofi/api.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace sennit {

// The fixed choices of one transport type. An empty name or a zero leaves the choice to ofi_options and the provider.
struct ofi_profile {
  std::string_view provider{};
  std::string_view fabric{};
  std::size_t packet_bytes = 0;
  std::size_t eager_bytes = 0;  // see limits
  std::size_t rma_from = 0;
  // The stack also has shm and tcp, so unless a setting asks for it, it opens only between hosts and on a device.
  bool optional = false;
};

namespace detail {

struct ofi_habits {
  std::size_t packet_bytes = 64 * kib;
  std::size_t eager_bytes = 64 * kib;
  std::size_t rma_from = 256 * kib;
  // The most that one get or put moves.
  std::size_t rma_bytes = 1024 * mib;
  // The most operations in flight to one peer.
  std::size_t peer_operations = unlimited;
  // A provider may queue injected packets without end. Giving one a completion after this many bounds them too.
  std::uint32_t injected_run = 32;
  // A send from any memory completes without the receiver's help, so lending it the caller's memory stalls nobody.
  bool sends_in_place = false;
  // A gathered frame of this size or more is sent as a head and a tagged body, which lands in the user's buffer. That
  // takes a provider that keeps all of a peer's messages in order.
  std::size_t long_from = unlimited;
  // An address whose connection has ended can be removed from the table.
  bool forgets_addresses = false;
  // Its connections are this process's TCP sockets.
  bool severable = false;
  // A message for which no receive is posted waits at little cost.
  bool waits_for_receives = false;
  // It takes in a message for which no receive is posted, into a whole packet of its own, and sets no limit on those.
  bool hoards = false;
  // A device checks every access against the key. Software providers do not, or break the connection when they do.
  bool checks_keys = false;
  // It keeps a closed region registered and its key alive, with every right, unless it is told not to.
  bool caches_keys = false;
  // The device itself does puts.
  bool real_writes = true;
  // It aborts the process over an error that belongs to no operation, unless an event queue is bound.
  bool needs_event_queue = false;
  // An injected packet takes a place in the completion queue, which nothing guards against overrun.
  bool injects_complete = false;
  // A failed get or put takes no messages with it.
  bool connectionless = false;
  // It replaces a broken connection without a word, and drops what was on it. Otherwise its packets complete in order,
  // so a question that finds some missing proves the loss.
  bool drops_silently = false;
  std::size_t in_order_bytes = unlimited;  // a longer packet may be overtaken
  // When both ends connect at once, it may send on the connection that the other end has given up. Only a greeting that
  // the peer has acknowledged shows that the connection is the one that stays.
  bool crosses_connections = false;
  // A posted send starts only when the completion queue is next read.
  bool defers_sends = false;
  // The completion queue's descriptor wakes a sleeper, and is quiet otherwise.
  bool can_sleep = true;
  // Any completion queue's descriptor covers the whole domain, so one that is bound to nothing can serve for sleep.
  bool wakes_by_domain = false;
  // A peer's death during a get or put does not crash this process.
  bool safe_rma = true;
  // A first message from an unknown sender that has gone since does not crash its receiver.
  bool safe_strangers = true;
  bool one_host = false;
  // The promise that it cannot keep, for which it is not chosen unasked.
  std::string_view flaw{};

  // An access with a stale key fails, and harms nothing else.
  [[nodiscard]] bool refuses_cleanly() const noexcept { return checks_keys && connectionless; }
};

[[nodiscard, gnu::cold]] inline ofi_habits ofi_habits_of(const fi_info& info) noexcept {
  const std::string_view name = ofi_name(info.fabric_attr->prov_name);
  ofi_habits habits;
  if (name == "tcp" || name == "net") {
    // Long writes to a socket are the cheap ones, but one packet should be copied out while the next is filled. A get
    // would add its round trips.
    habits.packet_bytes = 128 * kib + 64;
    habits.eager_bytes = 2 * mib;
    habits.rma_from = unlimited;
    // Below this, a second send costs more than the copy. With a limit on what it saves, the provider sends a long
    // tagged message out of turn.
    if (setting("FI_TCP_MAX_SAVED_SIZE").empty()) habits.long_from = 128 * kib;
    habits.wakes_by_domain = name == "tcp";
    habits.severable = habits.forgets_addresses = habits.crosses_connections = true;
    habits.sends_in_place = habits.waits_for_receives = habits.drops_silently = true;
  } else if (name.ends_with(";ofi_rxm")) {
    // It cuts a longer message into segments, and in 2.6 crashes if a connection ends between two of them.
    habits.packet_bytes = 16 * kib;
    // The tcp provider of 1.17 frees a get twice if its connection ends halfway.
    habits.safe_rma = name != "tcp;ofi_rxm" || fi_version() >= FI_VERSION(1, 18);
    habits.checks_keys = habits.caches_keys = name == "verbs;ofi_rxm";
    // Every message past the eager size is read straight into its buffer, whose registration is in the cache.
    if (habits.caches_keys) habits.rma_from = habits.eager_bytes;
    habits.drops_silently = habits.hoards = true;
    habits.in_order_bytes = habits.packet_bytes;
    if (!habits.checks_keys) habits.flaw = "it can crash when a connection ends";
  } else if (name.ends_with(";ofi_rxd")) {
    // Its window is larger than a UDP socket's buffer, and after one lost datagram it sends the whole window again.
    habits.packet_bytes = habits.rma_bytes = 8 * kib;
    habits.rma_from = unlimited;
    habits.peer_operations = 8;
    habits.injected_run = 3;
    habits.flaw = "it takes a busy peer for dead";
  } else if (name == "efa") {
    habits.checks_keys = habits.connectionless = habits.needs_event_queue = true;
    habits.injects_complete = ofi_name(info.fabric_attr->name) == "efa-direct";
    habits.rma_from = mib;
  } else if (name == "cxi") {
    habits.checks_keys = habits.connectionless = true;
  } else if (name == "shm" || name == "sm2") {
    // Longer sends complete strictly in turn, so one to a stalled or dead peer would hold up all that follow.
    habits.packet_bytes = std::max(info.tx_attr->inject_size, kib);
    habits.rma_from = 32 * kib;
    habits.safe_strangers = fi_version() >= FI_VERSION(2, 0);
    habits.one_host = true;
    habits.flaw = "it can hang after a rank is killed";
    habits.can_sleep = false;
  } else if (name == "psm2" || name == "psm3") {
    habits.flaw = "it aborts the process when a peer does not answer a connection in time";
  } else if (name == "opx") {
    habits.flaw = "it takes over signal handlers, and aborts the process on errors";
  } else if (name == "sockets") {
    habits.defers_sends = true;
    habits.can_sleep = false;
    habits.flaw = "it can hang in a long stream or after a rank is killed";
  }
  // With one entry, the header leaves none for a payload. Only a get then moves one from where it lies.
  if (info.tx_attr->iov_limit == 1) habits.rma_from = std::min(habits.rma_from, habits.eager_bytes);
  return habits;
}

}  // namespace detail
}  // namespace sennit
