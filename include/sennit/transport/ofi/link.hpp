// What a libfabric transport knows of one peer.
#pragma once

#include <sennit/base/clock.hpp>
#include <sennit/os/ip_address.hpp>
#include <sennit/transport/limits.hpp>
#include <sennit/transport/ofi/operation.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sennit::detail {

// The rest of the long frame that a peer is sending.
struct ofi_body {
  std::size_t bytes = 0;                // 0 between long frames
  ofi_operation* receive = nullptr;     // while the provider may write
  std::optional<transfer_token> pin{};  // if it lands in the sink's memory
  std::vector<std::byte> spare{};       // if it does not
  std::size_t head_bytes = 0;           // in the spare, if the sink has not taken them
};

struct ofi_link {
  enum class phase : std::uint8_t {
    gone,      // reported, cut off, or served by another route
    fresh,     // nothing has passed yet
    greeting,  // the provider may still need both sides' calls to make its connection
    open,
    doomed,  // lost, but what it sent is still being drained
  };

  ofi_operation* bundle = nullptr;  // the packet that frames are joining
  std::uint64_t last_step = 0;      // in which a frame left at once
  std::uint64_t ticket = 0;         // on packets to the peer
  fi_addr_t address = FI_ADDR_NOTAVAIL;
  int peer = -1;
  phase state = phase::gone;
  bool listed = false;       // among those with something left to post
  bool ended = false;        // its endpoint is no more, so the provider can move nothing further for it
  bool knows = false;        // it has sent a disconnect notice, and needs none
  bool down = false;         // its path is silent, so it takes nothing: see outages.hpp
  bool real_writes = true;   // at both ends
  bool long_frames = false;  // at both ends
  bool connecting = false;   // the provider may be making a connection whose source port the peer must be told
  std::size_t bundle_bytes = 0;

  ofi_fifo parked{};              // refused by the provider so far
  std::uint32_t operations = 0;   // taken from the pool, in any state
  std::uint32_t borrowers = 0;    // those of them that use the caller's memory
  std::uint32_t injected = 0;     // packets since the last that had a completion
  std::uint16_t notices_due = 0;  // of ofi_notice::kind
  std::uint16_t failed_greetings = 0;
  std::uint32_t stalls = 0;  // service steps that found it still listed

  // Packets of frames, and bodies.
  std::uint64_t sent = 0;
  std::uint64_t asked = 0;            // a question covers this many
  std::uint64_t confirmed = 0;        // a receipt covers this many
  std::uint64_t window = UINT64_MAX;  // the most that may be unconfirmed
  std::uint64_t received = 0;
  std::uint64_t receipt_at = 0;  // the peer waits to hear that this many have come; 0 if it does not

  ofi_body body{};
  std::uint64_t pinned_bodies = 0;
  limits bounds{};
  remote_key stamps{};
  std::uint64_t own_ticket = 0;  // on packets from the peer

  std::optional<ip_endpoint> listener{};  // where its connection can be severed
  std::uint16_t own_source_port = 0;      // while a notice that tells it is due
  std::uint16_t source_port = 0;          // of the connection that the peer made, or 0
  std::string shared_file{};              // what the shm provider leaves behind if the peer is killed

  // While doomed: the cause, and when the peer was last heard.
  std::string cause{};
  std::uint64_t heard = 0;
  instant heard_at{};
  std::uint64_t heard_step = 0;
  std::uint64_t heard_idle = 0;

  [[nodiscard]] bool alive() const noexcept { return state != phase::gone && state != phase::doomed; }
};

}  // namespace sennit::detail
