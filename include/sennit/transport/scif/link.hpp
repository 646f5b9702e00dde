// All that the SCIF transport keeps for one peer.
//
// Each direction has a connection of its own, made by its writer on first use, so two that cross need no arbiter. The
// ring lies in the reader's memory. The connection's byte stream is the ring's doorbell both ways, and tells when an
// end is gone. Memory is exposed on the outbound connection, so gets and puts use the inbound one.
#pragma once

#include <sennit/base/error.hpp>
#include <sennit/os/mapping.hpp>
#include <sennit/transport/concept.hpp>
#include <sennit/transport/scif/endpoint.hpp>

#include <array>
#include <cerrno>
#include <cstdint>

namespace sennit::detail {

struct scif_outbound {
  ring_writer<bus_memory> writer;
  scif_mapping ring;
  scif_endpoint endpoint;
};

// One window holds the ring and, in a last page, the words that fences signal.
struct scif_inbound {
  ring_reader<> reader;
  mapping memory;
  off_t offset = 0;
  scif_endpoint endpoint;  // after the memory, so that it closes first
};

// Why a peer is lost.
struct scif_ending {
  // For a call that has just failed.
  [[nodiscard]] static scif_ending after(const char* what) noexcept {
    if (errno == ECONNRESET || errno == ECONNREFUSED || errno == ENOTCONN) return gone();
    return errno == ENODEV ? scif_ending{"its SCIF node has gone offline"} : scif_ending{what, errno};
  }
  [[nodiscard]] static scif_ending gone() noexcept { return {closed_or_died}; }

  const char* words = nullptr;
  int number = 0;  // an errno, or 0
};

struct scif_link {
  enum class phase : std::uint8_t {
    absent,  // not a peer of this transport, or cut off
    open,
    ending,  // gone; its ring is still being read
  };

  static constexpr std::size_t max_transfers = 32;

  scif_outbound out;
  scif_inbound in;
  phase state = phase::absent;
  bool blocked = false;  // a frame was refused for lack of room
  bool awaited = false;  // expose() has waited for the connection once
  limits bounds;
  scif_ending cause;
  std::uint64_t next_offset = 0;  // of a window
  std::uint64_t started = 0;      // fenced transfers
  std::uint64_t finished = 0;
  std::array<transfer_token, max_transfers> tokens{};
};

}  // namespace sennit::detail
