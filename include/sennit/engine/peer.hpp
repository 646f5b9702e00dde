// All that an engine keeps for one context of one rank, itself included.
#pragma once

#include <sennit/base/list.hpp>
#include <sennit/engine/held_message.hpp>
#include <sennit/engine/operation.hpp>
#include <sennit/engine/sequencer.hpp>
#include <sennit/transport/limits.hpp>

#include <cstdint>
#include <string>

namespace sennit::detail {

// Of a receiver's two budgets.
struct allowance {
  std::int64_t bytes = 0;
  std::int64_t offers = 0;
};

// The carried payload that is coming in fragments. With no target, it is dropped.
struct assembly {
  std::size_t offset = 0;
  std::size_t left = 0;
  operation* receive = nullptr;
  held_message* held = nullptr;
};

// The frame that an ordered transport is handing over in parts.
struct partial_frame {
  std::size_t left = 0;
  std::uint64_t target = 0;  // the operation of a segment; 0 if it feeds the assembly
  std::size_t offset = 0;
};

inline constexpr std::uint8_t no_route = 255;

// It is linked into the core's list of peers with something to send.
struct peer : link {
  peer(int position, int its_rank) noexcept : link{this, this}, index(position), rank(its_rank) {}

  // The quick paths read only these.
  std::size_t quick_below = 0;    // a shorter message may go at once; 0 while others are queued or the peer needs care
  allowance credit;               // what may still be sent to it
  std::int64_t until_report = 0;  // bytes to consume before its credit goes back
  int index;
  int rank;
  std::uint32_t peek_spins = 0;  // how long a blocking receive may look at its link alone
  std::uint8_t route = no_route;
  bool needs_care = true;  // lost, or not yet marked for watching

  bool lost = false;
  bool cut = false;    // the transport has been told, and its operations have failed
  bool gated = false;  // no opening may leave yet
  bool added = false;  // not of the job
  bool report_due = false;
  bool starved = false;   // its sends wait for this rank's budget
  bool starving = false;  // this rank's sends wait for its budget
  bool starving_told = false;
  bool unanswering = false;  // it let a cancellation time out, so the next one does not wait
  std::uint8_t marker = 0;   // the last step of a suspend that it has announced
  std::uint32_t next_number = 0;

  std::size_t quick_limit = 0;
  limits link_limits;  // with the options applied
  allowance share;     // of its budgets, for this rank
  allowance granted;   // of this rank's budgets, for it
  allowance held;
  std::int64_t offers_owed = 0;

  list<operation> replies;   // first to leave, so that they never queue behind payload
  list<operation> openings;  // in the order of the calls
  list<operation> bulk;

  assembly incoming;
  partial_frame partial;
  sequencer order;

  peer* next_context = nullptr;  // of the same rank
  std::uint64_t id = 0;
  std::string host;
  std::string cause;  // of its loss

  // With a quarter held back at most, the sender has room to work while a report travels.
  [[nodiscard]] std::int64_t report_step() const noexcept { return granted.bytes / 4; }
  [[nodiscard]] std::int64_t bytes_owed() const noexcept { return report_step() - until_report; }
};

[[nodiscard]] constexpr std::int64_t charge_for(std::size_t bytes) noexcept {
  return static_cast<std::int64_t>(bytes + message_charge);
}

}  // namespace sennit::detail
