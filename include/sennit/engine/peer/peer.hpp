// All that an engine keeps for one endpoint of one rank, itself included. The peer decides from its own state whether
// messages may take the direct paths.
#pragma once

#include <sennit/base/list.hpp>
#include <sennit/engine/flow/backlogs.hpp>
#include <sennit/engine/flow/control_queue.hpp>
#include <sennit/engine/flow/receive_credit.hpp>
#include <sennit/engine/flow/send_credit.hpp>
#include <sennit/engine/matching/held_message.hpp>
#include <sennit/engine/operation/operation.hpp>
#include <sennit/engine/sequencer.hpp>
#include <sennit/os/host.hpp>
#include <sennit/transport/limits.hpp>

#include <cstdint>
#include <new>
#include <string>
#include <string_view>
#include <utility>

namespace sennit::detail {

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

// How a route reaches a peer.
struct connection {
  std::uint8_t route = no_route;
  bool peeks = false;            // the transport can show the peer's next frame in place
  std::size_t direct_limit = 0;  // a shorter message fits one eager frame
  limits link;                   // with the options applied
};

// Its link is for the scheduler's list of peers with something to send.
// NOLINTBEGIN(misc-non-private-member-variables-in-classes): the public members are parts that keep their own state.
class peer : public link {
 public:
  peer(int position, int its_rank, bool from_outside = false) noexcept
      : link{this, this}, index(position), rank(its_rank), added_(from_outside) {}

  // A shorter message may be written straight to the transport.
  [[nodiscard]] std::size_t direct_below() const noexcept { return direct_below_; }
  // Whether a receive may take the next frame straight from the transport.
  [[nodiscard]] bool peekable() const noexcept { return peekable_; }

  [[nodiscard]] const connection& path() const noexcept { return connection_; }
  [[nodiscard]] std::uint8_t route() const noexcept { return connection_.route; }
  [[nodiscard]] const limits& link_limits() const noexcept { return connection_.link; }
  [[nodiscard]] std::uint64_t id() const noexcept { return id_; }
  [[nodiscard]] const std::string& host() const noexcept { return host_; }
  // Stands for the name of the host that it first had, on which ranks agree even if a resume comes between their calls.
  [[nodiscard]] std::uint64_t first_host() const noexcept { return first_host_; }
  [[nodiscard]] bool added() const noexcept { return added_; }
  [[nodiscard]] peer* next_endpoint() const noexcept { return next_endpoint_; }

  void name(std::uint64_t id, const std::string& host) {
    id_ = id;
    host_ = host;
    if (first_host_ == 0) first_host_ = fnv_hash(host);
  }
  // For a rank that joins others, which may have moved since they first met.
  void assume_first_host(std::uint64_t theirs) noexcept { first_host_ = theirs; }
  void start_credit(const credit_terms& theirs, credit_pool& mine) noexcept {
    credit = send_credit(theirs);
    budget = receive_credit(mine);
  }
  void follow_with(peer& endpoint) noexcept { next_endpoint_ = &endpoint; }
  void connect(const connection& made, std::uint32_t first_number) noexcept {
    connection_ = made;
    next_number_ = first_number;
    refresh();
  }
  // The number of the next frame on an unordered transport. Segments do not use one up.
  [[nodiscard]] std::uint32_t frame_number(bool uses_up) noexcept { return uses_up ? next_number_++ : next_number_; }

  // A lost peer is cut once the transport has been told and its operations have failed.
  [[nodiscard]] bool lost() const noexcept { return health_ != health::live; }
  [[nodiscard]] bool cut() const noexcept { return health_ == health::cut; }
  // Its place in the order of the engine's losses.
  [[nodiscard]] std::size_t loss_number() const noexcept { return loss_number_; }
  [[nodiscard]] const std::string& cause() const noexcept { return cause_; }

  [[gnu::cold]] void mark_lost(std::string_view cause, std::size_t number) noexcept {
    loss_number_ = number;
    health_ = health::lost;
    watched_ = report_due_ = false;
    if (incoming.held != nullptr) incoming.held->head.broken = true;
    incoming = {};
    partial = {};
    refresh();
    try {
      cause_.append(cause);
    } catch (const std::bad_alloc&) {
      cause_ = "out of memory";  // short enough to need none
    }
  }
  // Also frees the frames that were kept for it.
  [[gnu::cold]] void mark_cut(block_pool& pool) noexcept {
    health_ = health::cut;
    drop_frames(pool);
  }
  [[gnu::cold]] void drop_frames(block_pool& pool) noexcept {
    order.clear(pool);
    while (!control.empty()) control.pop(pool);
  }

  // Whether anything has come from it, and whether anything has gone either way. Both cost the direct paths nothing.
  [[nodiscard]] bool has_spoken() const noexcept { return heard_ || !budget.owed().empty() || !budget.held().empty(); }
  [[nodiscard]] bool has_traffic() const noexcept { return addressed_ || has_spoken(); }
  void note_heard() noexcept { heard_ = true; }
  void note_addressed() noexcept { addressed_ = true; }

  // It is closing in order. `failed` is the job's first rank that it knew to have failed, or -1.
  void note_goodbye(int failed, bool unwinding) noexcept {
    said_goodbye_ = true;
    unwound_ = unwinding;
    reported_failure_ = failed;
  }
  // The transport has reported its end, so it does not touch what it had mapped again.
  void note_ended() noexcept { ended_ = true; }
  [[nodiscard]] bool ended() const noexcept { return ended_; }
  [[nodiscard]] bool said_goodbye() const noexcept { return said_goodbye_; }
  [[nodiscard]] bool unwound() const noexcept { return unwound_; }
  // The rank to which its loss goes back, which may be its own. -1 if it closed with nothing amiss.
  [[nodiscard]] int first_failure() const noexcept {
    return reported_failure_ >= 0 || (said_goodbye_ && !unwound_) ? reported_failure_ : rank;
  }

  // False if the last revocation that it is known to have heard of is that one already.
  [[nodiscard]] bool learns_revocation_of(label context) noexcept {
    return std::exchange(known_revocation_, context) != context;
  }

  // Whether the peer is live, and its transport has been or will be asked to report its end.
  [[nodiscard]] bool watched() const noexcept { return watched_; }
  void mark_watched() noexcept { watched_ = true; }

  // While a peer is gated, no message to it opens.
  [[nodiscard]] bool gated() const noexcept { return gated_; }
  void set_gated(bool gated) noexcept {
    gated_ = gated;
    refresh();
  }

  // The last step of a suspend that the peer has announced, or 0.
  [[nodiscard]] std::uint8_t marker() const noexcept { return marker_; }
  void note_marker(std::uint8_t step) noexcept { marker_ = step; }
  void suspend() noexcept {
    suspended_ = true;
    refresh();
  }
  void resume() noexcept {
    suspended_ = gated_ = watched_ = false;
    marker_ = 0;
    backlogs.retry();
    refresh();
  }

  // An unresponsive peer has let a cancellation time out, so the next one does not wait.
  [[nodiscard]] bool unresponsive() const noexcept { return unresponsive_; }
  void set_unresponsive(bool silent) noexcept { unresponsive_ = silent; }

  // The slot of a pinned peer is not used again, since something outside the engine points at it.
  [[nodiscard]] bool pinned() const noexcept { return pins_ != 0; }
  void pin() noexcept { ++pins_; }
  void unpin() noexcept { --pins_; }

  [[nodiscard]] bool report_due() const noexcept { return report_due_; }
  void plan_report() noexcept { report_due_ = true; }
  void note_reported() noexcept {
    report_due_ = false;
    heard_ = has_spoken();
    budget.note_reported();
  }

  // Sends that have not opened, in the order of their calls. Only the first can be at stage::opening.
  [[nodiscard]] operation* first_send() const noexcept { return sends_.empty() ? nullptr : &sends_.front(); }
  void queue_send(operation& send) noexcept {
    direct_below_ = 0;
    sends_.push_back(send);
  }
  void queue_send_first(operation& send) noexcept { sends_.push_front(send); }
  // Openings have taken all the room since bulk last moved.
  [[nodiscard]] bool bulk_overtaken() const noexcept { return bulk_overtaken_; }
  void set_bulk_overtaken(bool overtaken) noexcept { bulk_overtaken_ = overtaken; }
  // Until the next refresh(). Frames wait for room, and direct sends could take all of it for ever.
  void hold_direct_sends() noexcept { direct_below_ = 0; }

  // Recomputes direct_below() and peekable(). The outbox calls it, since sends leave their queues by themselves.
  void refresh() noexcept {
    peekable_ = connection_.peeks && !lost() && !suspended_;
    const bool clear = sends_.empty() && backlogs.empty() && watched_ && !gated_ && !suspended_;
    direct_below_ = clear ? connection_.direct_limit : 0;
  }

 private:
  enum class health : std::uint8_t { live, lost, cut };

  // The direct paths read only the first cache lines.
  std::size_t direct_below_ = 0;
  bool peekable_ = false;
  bool watched_ = false;
  health health_ = health::live;
  std::uint32_t next_number_ = 0;

 public:
  const int index;  // its number in the transports
  const int rank;
  send_credit credit;
  receive_credit budget;
  assembly incoming;
  partial_frame partial;
  sequencer order;

  // These leave in this order, with new sends between the backlogs and the bulk.
  control_queue control;
  list<operation> replies;
  backlog_set backlogs;
  list<operation> bulk;

 private:
  list<operation> sends_;
  connection connection_;
  bool added_;
  bool gated_ = false;
  bool suspended_ = false;
  bool unresponsive_ = false;
  bool bulk_overtaken_ = false;
  bool report_due_ = false;
  bool heard_ = false;
  bool addressed_ = false;
  bool said_goodbye_ = false;
  bool unwound_ = false;
  bool ended_ = false;
  std::uint8_t marker_ = 0;
  int reported_failure_ = -1;
  label known_revocation_ = unmatched_context;
  std::size_t pins_ = 0;
  std::size_t loss_number_ = 0;
  peer* next_endpoint_ = nullptr;  // of the same rank
  std::uint64_t id_ = 0;
  std::uint64_t first_host_ = 0;
  std::string host_;
  std::string cause_;
};
// NOLINTEND(misc-non-private-member-variables-in-classes)

// Keeps a peer's slot from being used again.
class peer_pin {
 public:
  explicit peer_pin(peer& kept) noexcept : kept_(kept) { kept_.pin(); }
  peer_pin(const peer_pin&) = delete;
  peer_pin& operator=(const peer_pin&) = delete;
  ~peer_pin() { kept_.unpin(); }

 private:
  peer& kept_;
};

[[nodiscard]] inline bool rank_is_lost(const peer& first_endpoint) noexcept {
  const peer* each = &first_endpoint;
  while (each != nullptr && each->lost()) each = each->next_endpoint();
  return each == nullptr;
}

}  // namespace sennit::detail
