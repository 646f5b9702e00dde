// What a transport is told when it opens, and about each peer.
#pragma once

#include <sennit/base/options.hpp>
#include <sennit/os/chunk_table.hpp>
#include <sennit/os/host.hpp>

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>

namespace sennit {

// One context of one rank, for one life of its transports.
struct identity {
  // Random. Peers name each other by it, since they may number each other differently, and a restart changes it.
  std::uint64_t id = 0;
  // The random secret of its job. Whoever connects to it must show this first.
  std::array<std::uint64_t, 2> secret{};
  location where{};
};

// References stay valid for the transport's life. The struct itself does not.
struct transport_setup {
  const options& settings;
  const identity& self;
  const detail::chunk_table& heap;  // the memory of comm.allocate
  int rank = 0;
  int local_peers = 0;        // other contexts on this host
  bool loopback_only = true;  // no peer is, or will be, on another host
  bool crowded = false;       // this host has more contexts than CPUs for them
  int context = 0;            // which of this rank's contexts the transport serves
  int contexts = 1;
  // One slot for each route, common to a rank's contexts, which open one after another on one thread.
  std::shared_ptr<void>* shared = nullptr;
  void* environment = nullptr;  // job::environment(): how a simulated job reaches its transport
  int peers = 0;                // other contexts in the whole job; 0 if unknown
  int local_rank = -1;          // among the ranks of this host; -1 if unknown
};

// Valid during the call that receives it.
struct peer_card {
  const identity& who;
  std::string_view address;  // what the peer's describe() returned; check it like all that comes from a peer
};

}  // namespace sennit
