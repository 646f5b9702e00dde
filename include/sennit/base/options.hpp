// The numbers of a communicator. Types choose its structure; these tune it without a recompile.
// The environment and the options file may change any that a describe() lists: see os/overrides.hpp.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/base/option_list.hpp>
#include <sennit/base/options/ofi.hpp>
#include <sennit/base/options/policy.hpp>
#include <sennit/base/options/resilient.hpp>
#include <sennit/base/options/scif.hpp>
#include <sennit/base/options/shm.hpp>
#include <sennit/base/options/tcp.hpp>
#include <sennit/base/options/tls.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>

namespace sennit {

struct options {
  // Payload that may wait here for a receive, from all peers together. A sender past its share uses rendezvous.
  std::size_t unexpected_bytes = 16 * detail::mib;
  // Rendezvous offers that may wait here, from all peers together. Past its share a sender keeps them queued.
  std::size_t unmatched_offers = 262'144;
  // The pool of send_mode::buffered.
  std::size_t buffered_bytes = 64 * detail::mib;
  // The largest message to send eagerly. 0 leaves it to the transport.
  std::size_t eager_bytes = 0;
  // The payload in one frame of a long message. 0 leaves it to the transport.
  std::size_t segment_bytes = 0;
  // The segments that a `stream` receiver grants at a time.
  std::size_t window_segments = 128;

  // This rank's contexts under scalable<N>, at most N. Ranks may differ. 0 means N.
  std::size_t contexts = 0;

  // How long a wait polls before it sleeps.
  std::chrono::microseconds spin_time{500};
  // How long the destructor of a pending request waits for the peer's answer before it takes the buffer back.
  std::chrono::milliseconds cancel_timeout{1000};
  // How long a peer's host may stay silent before the peer is lost. Its kernel answers, so a busy peer is safe.
  std::chrono::milliseconds peer_timeout{15'000};
  // How long to look for an address that reaches a peer.
  std::chrono::milliseconds connect_timeout{10'000};

  // Peers that may be added at one time. They share a second pair of budgets, as large as the two above.
  std::size_t max_added_peers = 256;
  // Listen beyond loopback even when the whole job is on one host, for peers that will be added from elsewhere.
  bool accept_remote_peers = false;
  // Payloads are bytes, so ranks of different byte order are refused unless this is set on both.
  bool allow_mixed_byte_order = false;
  // Where sequence numbers, credits and ring positions start. Tests put it just below their wrap.
  std::uint32_t counter_origin = 0;

  // The routes to use, best first: "tcp", "ofi,shm", or "^ofi" for all but that. Empty takes the stack's, in its order.
  std::string routes{};
  // Each rank prints its routes, devices and options on standard error as it connects.
  bool report = false;
  // Whether sennit-ask, run by the same user on the same host, is told whom this rank waits for.
  bool answer_queries = true;

  shm_options shm{};
  tcp_options tcp{};
  ofi_options ofi{};
  scif_options scif{};
  tls_options tls{};
  resilient_options resilient{};
  policy_options policies{};

  [[gnu::cold]] void describe(option_list& list) {
    constexpr std::int64_t bytes = std::int64_t{1} << 48;
    constexpr std::int64_t count = 1 << 26;
    constexpr std::int64_t year_ms = 365LL * 24 * 3600 * 1000;
    list.add("unexpected_bytes", unexpected_bytes, {.least = 0, .most = bytes});
    list.add("unmatched_offers", unmatched_offers, {.least = 1, .most = count});
    list.add("buffered_bytes", buffered_bytes, {.least = 0, .most = bytes});
    list.add("eager_bytes", eager_bytes, {.least = 0, .most = bytes});
    list.add("segment_bytes", segment_bytes, {.least = 0, .most = 1 << 30});
    list.add("window_segments", window_segments, {.least = 1, .most = count});
    list.add("contexts", contexts);
    list.add("spin_time", spin_time, {.least = 0, .most = year_ms * 1000});
    list.add("cancel_timeout", cancel_timeout, {.least = 0, .most = year_ms});
    list.add("peer_timeout", peer_timeout, {.least = 1, .most = year_ms});
    list.add("connect_timeout", connect_timeout, {.least = 1, .most = year_ms});
    list.add("max_added_peers", max_added_peers, {.least = 1, .most = count});
    list.add("accept_remote_peers", accept_remote_peers);
    list.add("allow_mixed_byte_order", allow_mixed_byte_order);
    list.add("counter_origin", counter_origin);
    list.add("routes", routes);
    list.add("report", report);
    list.add("answer_queries", answer_queries);
  }
};

}  // namespace sennit
