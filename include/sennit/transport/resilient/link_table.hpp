// What a resilient transport knows of its peers, whatever lies under it: their logs, the control frames that are
// due, and the timers. It does no I/O.
//
// Every frame carries an ack. One goes by itself only when much is unacknowledged, after a quiet moment, or when asked
// for.
#pragma once

#include <sennit/base/clock.hpp>
#include <sennit/transport/pinning.hpp>
#include <sennit/transport/resilient/arrivals.hpp>
#include <sennit/transport/resilient/log.hpp>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace sennit::detail {

// The long frame that an ordered transport is handing over in parts. After a break it comes again from its start.
struct frame_in_parts {
  std::size_t size = 0;           // of the expected frame, once some of it has come
  std::size_t given = 0;          // how much of that the sink has, or `head`
  std::size_t repeat = 0;         // the bytes still to come that the sink must not get
  std::vector<std::byte> head{};  // while it is too short for the sink
};

// The expected frame, of which an unordered transport has given the sink the head. If the rest is lost, the sink keeps
// waiting for it, and so no other frame is taken until this one has come again.
struct frame_landing {
  std::size_t size = 0;
  std::size_t given = 0;
  pinned_place rest{};
};

struct resilient_link {
  resend_log log{};
  arrivals seen{};
  std::uint32_t ack_threshold = 0;  // on_arrival() does nothing while less is unacknowledged
  bool open = false;                // and not failing
  bool accepts = false;             // new frames may go
  bool flush_next = false;          // a control frame has taken the turn of a frame that should leave at once

  bool listed = false;  // in `due`
  bool timed = false;   // in `timed`
  bool watched = false;
  bool ack_due = false;
  bool request_due = false;
  bool nack_due = false;
  bool stalled = false;  // the transport below had too little room to resend, until the peer answers
  std::optional<frame_serial> peer_request{};  // an ack request waits for the frames before this
  std::optional<frame_serial> requested{};     // the last ack request of a closing rank
  instant requested_at{};

  frame_in_parts partial{};
  std::optional<frame_landing> landing{};
  limits bounds{};
  std::string cause{};  // why it is failing

  bool reconnecting = false;
  duration silence{};          // since it broke, not counting this rank's computing
  instant timer_from{};        // when the timer last ran
  duration interval{};         // until it runs next
  frame_serial last_oldest{};  // the oldest in the log, at that time
  std::uint64_t breaks = 0;
  std::uint64_t resent = 0;
};

class resilient_table {
 public:
  using kind = resend_header::kind;

  static constexpr std::chrono::milliseconds tick{10};

  // NOLINTBEGIN(misc-non-private-member-variables-in-classes): parts that keep their own state.
  chunk_pool chunks;
  gather_table gathers{chunks};
  std::vector<resilient_link> links;
  std::vector<int> due;    // peers with something to send or to report
  std::vector<int> timed;  // peers whose timer is running
  instant next_timer = never;
  bool urgent = false;  // something in `due` should not wait for the next poll
  // NOLINTEND(misc-non-private-member-variables-in-classes)

  // `drops` tells that frames may vanish with no on_break.
  resilient_table(std::size_t resend_bytes, bool drops) noexcept : chunks(2 * resend_bytes), drops_(drops) {}

  [[nodiscard]] resilient_link& at(int peer) noexcept { return links[static_cast<std::size_t>(peer)]; }

  [[nodiscard]] static resend_header stamp(resilient_link& to, kind what, frame_serial serial) noexcept {
    to.seen.on_ack_sent();
    to.ack_threshold = to.peer_request ? 0 : delayed_ack_from;
    return {what, serial, to.seen.expected()};
  }

  // Takes the ack of any header. False if nothing more from this peer may be used.
  [[nodiscard]] bool take_ack(int peer, resilient_link& from, const resend_header& header) {
    if (!from.open) [[unlikely]]
      return false;
    if (from.log.confirm(header.expected, chunks, gathers)) [[likely]]
      return true;
    return fail(peer, "it confirmed a frame that was never sent"), false;
  }

  [[nodiscard]] static bool ack_overdue(const resilient_link& to) noexcept {
    return to.seen.unacked() >= to.seen.window() / 8;
  }

  // After a frame has come whole.
  void on_arrival(int peer, resilient_link& from) {
    if (from.seen.unacked() >= from.ack_threshold) [[unlikely]]
      schedule_ack(peer, from);
  }

  [[gnu::noinline]] void on_control(int peer, const resend_header& control) {
    resilient_link& from = at(peer);
    if (control.what == kind::ack_request && control.serial - from.seen.expected() > 0) {
      from.peer_request = control.serial;
      from.ack_threshold = 0;
      from.nack_due = drops_;
    } else if (control.what == kind::ack_request) {
      from.ack_due = true;
    } else if (control.what == kind::nack) {
      rewind(from);
    }
    from.stalled = false;
    list_urgent(peer);
  }

  // The peer resends what it need not, so an ack will save it some work.
  [[gnu::cold]] void on_repeat(int peer) {
    at(peer).ack_due = true;
    list(peer);
  }

  [[gnu::cold, gnu::noinline]] void on_break(int peer) {
    resilient_link& link = at(peer);
    if (!link.open) return;
    if (!std::exchange(link.reconnecting, true)) {
      ++link.breaks;
      link.silence = {};
      link.timer_from = clock::now();
    }
    link.partial.repeat = 0;
    link.ack_due = true;
    link.stalled = false;
    rewind(link);
    link.interval = tick;
    start_timer(peer);
    list_urgent(peer);
  }

  [[gnu::cold, gnu::noinline]] void fail(int peer, std::string_view cause) {
    resilient_link& link = at(peer);
    if (!link.open) return;
    link.open = link.accepts = false;
    link.cause = cause;
    list_urgent(peer);
  }

  void list(int peer) {
    if (!std::exchange(at(peer).listed, true)) due.push_back(peer);
  }
  void list_urgent(int peer) {
    list(peer);
    urgent = true;
  }

  [[gnu::noinline]] void start_timer(int peer) {
    resilient_link& link = at(peer);
    const instant now = clock::now();
    next_timer = std::min(next_timer, now + tick);
    if (std::exchange(link.timed, true)) return;
    timed.push_back(peer);
    link.timer_from = now;
    link.interval = tick;
    link.last_oldest = link.log.oldest();
  }

  // For a link that is not reconnecting. Tells whether the timer must run again.
  bool on_timer(int peer) {
    resilient_link& link = at(peer);
    link.ack_due |= link.seen.unacked() >= delayed_ack_from;
    const bool waits = drops_ && !link.log.empty();
    const bool stuck = waits && std::exchange(link.last_oldest, link.log.oldest()) == link.log.oldest();
    link.request_due |= stuck;
    // A peer that computes should not come back to a heap of ack requests.
    link.interval = stuck ? std::min<duration>(2 * link.interval, std::chrono::seconds(1)) : tick;
    if (link.ack_due || link.request_due) list_urgent(peer);
    return waits;
  }

 private:
  static constexpr std::uint32_t delayed_ack_from = 64;

  static void rewind(resilient_link& link) noexcept {
    link.log.rewind();
    link.accepts = false;
    link.requested.reset();
  }

  // A reply often follows at once, and carries the ack for nothing. But the caller may compute instead, so the
  // sender must be left room for its longest frame.
  [[gnu::noinline]] void schedule_ack(int peer, resilient_link& from) {
    const std::uint32_t unacked = from.seen.unacked();
    const std::uint32_t large = from.seen.window() / 8;
    const bool answers = from.peer_request && from.seen.expected() - *from.peer_request >= 0;
    if (answers) from.peer_request.reset();
    from.ack_threshold = from.peer_request            ? 0
                         : unacked < delayed_ack_from ? delayed_ack_from
                         : unacked < large            ? large
                                                      : 4 * large;
    if (answers || unacked >= 4 * large) {
      from.ack_due = true;
      list_urgent(peer);
    } else if (unacked >= large) {
      list(peer);
    } else if (unacked >= delayed_ack_from && !from.timed) {
      start_timer(peer);
    }
  }

  bool drops_;
};

}  // namespace sennit::detail
