// An access that did not finish inside its call, and the parts in which it travels.
#pragma once

#include <sennit/base/list.hpp>
#include <sennit/rma/remote_segment.hpp>

#include <sys/uio.h>

#include <array>
#include <cstdint>

namespace sennit::detail {

class initiator;
struct access_job;

// What flush() waits for and reports, for one window or remote region.
struct ledger {
  std::size_t unsettled = 0;  // its jobs, and one more while a failure waits to be reported
  errc failure = errc::ok;    // the first that no request stands for
  const char* why = nullptr;
  const remote_segment* failed_on = nullptr;
};

// A window or remote region as its engine knows it, so that revoking its communicator can end its accesses.
struct access_scope : link {
  const group* ranks;
  ledger* account;
  std::size_t* direct_segments;
};

// One get or put of the transport, or one request with its answer. It is in its job's list, or among the spares.
struct access_part : link {
  access_job* job;
  access_verb verb;
  std::size_t bytes;
  std::byte* run;  // the user's own memory, or null if the data is gathered or scattered through `block`
  std::size_t offset;
  cursor scatter_to;
  mutable_bytes block;  // the request, and behind it room for the answer to a get
  std::size_t request_bytes;
  std::array<iovec, 2> pieces;
  little<std::uint64_t> word;
  operation* out;
  operation* in;
};

// Its request is an operation that stays at stage::draining with the job as its compound_operation. That is how the
// engine lets one request stand for several operations, and how the destructor of a pending one reaches abort().
struct access_job final : link, compound_operation {
  explicit access_job(initiator& by) noexcept : link{this, this}, home(by) {}

  operation* make_part(std::size_t /*bytes*/) override { return nullptr; }
  void retire(errc /*outcome*/) noexcept override {}
  void abort() noexcept override { give_up(*this); }
  [[nodiscard]] bool owns(const operation& op) const noexcept override {
    return parts.find_if([&](const access_part& part) { return part.out == &op || part.in == &op; }) != nullptr;
  }

  void fail(errc outcome, const char* cause) noexcept {
    if (failure != errc::ok) return;
    failure = outcome;
    why = cause;
  }

  [[nodiscard]] bool has_more() const noexcept {
    return failure == errc::ok && (order.near.remaining() != 0 || (word_due && parts.empty()));
  }

  initiator& home;
  void (*give_up)(access_job&) noexcept = nullptr;
  ledger* account = nullptr;  // null among the spares
  const remote_segment* segment = nullptr;
  operation* handle = nullptr;  // null for a put whose caller has gone on
  access_order order;
  list<access_part> parts;
  std::byte* stage = nullptr;  // in the shared heap, which devices have registered; holds the data of a short put
  const char* why = nullptr;
  errc failure = errc::ok;
  bool word_due = false;  // its signal or atomic has not left
  bool aborted = false;
};

}  // namespace sennit::detail
