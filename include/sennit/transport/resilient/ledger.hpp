// What a resilient transport knows of its peers, whatever lies under it: their logs, the notes that are due, and the
// timers. It does no I/O.
//
// Every frame carries a receipt. One goes by itself only when much is owed, after a quiet moment, or when asked for.
#pragma once

#include <sennit/base/clock.hpp>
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

struct resilient_link {
  resend_log log{};
  arrivals seen{};
  std::uint32_t notice_from = 0;  // owing this much makes owe() worth calling
  bool open = false;              // and not failing
  bool accepts = false;           // new frames may go
  bool hurries = false;           // a note has taken the turn of a frame that should leave at once

  bool listed = false;  // in `due`
  bool timed = false;   // in `timed`
  bool watched = false;
  bool receipt_due = false;
  bool question_due = false;
  bool gap_due = false;
  bool stalled = false;                    // the transport below had too little room to resend, until the peer answers
  std::optional<frame_serial> asked_of{};  // a question waits for the frames before this
  std::optional<frame_serial> asked{};     // the last question of a closing rank
  instant asked_at{};

  frame_in_parts partial{};
  limits bounds{};
  std::string cause{};  // why it is failing

  bool mending = false;
  duration silence{};      // since it broke, as far as this rank has been there to see
  instant looked_at{};     // by the timer
  duration patience{};     // until the timer's next look
  frame_serial unmoved{};  // the oldest in the log, at that look
  std::uint64_t breaks = 0;
  std::uint64_t resent = 0;
};

class resilient_ledger {
 public:
  using kind = resend_header::kind;

  static constexpr std::chrono::milliseconds tick{10};

  // NOLINTBEGIN(misc-non-private-member-variables-in-classes): parts that keep their own state.
  chunk_pool chunks;
  loan_book loans{chunks};
  std::vector<resilient_link> links;
  std::vector<int> due;    // peers with something to send or to report
  std::vector<int> timed;  // peers that the timer looks at
  instant next_look = never;
  bool urgent = false;  // something in `due` should not wait for the next poll
  // NOLINTEND(misc-non-private-member-variables-in-classes)

  // `drops` tells that frames may vanish with no on_break.
  explicit resilient_ledger(bool drops) noexcept : drops_(drops) {}

  [[nodiscard]] resilient_link& at(int peer) noexcept { return links[static_cast<std::size_t>(peer)]; }

  [[nodiscard]] static resend_header stamp(resilient_link& to, kind what, frame_serial serial) noexcept {
    to.seen.note_receipt();
    to.notice_from = to.asked_of ? 0 : small_debt;
    return {what, serial, to.seen.expected()};
  }

  // Takes the receipt of any header. False if nothing more from this peer may be used.
  [[nodiscard]] bool heed(int peer, resilient_link& from, const resend_header& header) {
    if (!from.open) [[unlikely]]
      return false;
    if (from.log.confirm(header.expected, chunks, loans)) [[likely]]
      return true;
    return fail(peer, "it confirmed a frame that was never sent"), false;
  }

  [[nodiscard]] static bool owes_much(const resilient_link& to) noexcept {
    return to.seen.owed() >= to.seen.window() / 8;
  }

  // After a frame has come whole.
  void owe(int peer, resilient_link& from) {
    if (from.seen.owed() >= from.notice_from) [[unlikely]]
      review_debt(peer, from);
  }

  [[gnu::noinline]] void on_note(int peer, const resend_header& note) {
    resilient_link& from = at(peer);
    if (note.what == kind::question && note.serial - from.seen.expected() > 0) {
      from.asked_of = note.serial;
      from.notice_from = 0;
      from.gap_due = drops_;
    } else if (note.what == kind::question) {
      from.receipt_due = true;
    } else if (note.what == kind::gap) {
      rewind(from);
    }
    from.stalled = false;
    hasten(peer);
  }

  // The peer resends what it need not, so a receipt will save it some work.
  [[gnu::cold]] void on_repeat(int peer) {
    at(peer).receipt_due = true;
    list(peer);
  }

  [[gnu::cold, gnu::noinline]] void on_break(int peer) {
    resilient_link& link = at(peer);
    if (!link.open) return;
    if (!std::exchange(link.mending, true)) {
      ++link.breaks;
      link.silence = {};
      link.looked_at = clock::now();
    }
    link.partial.repeat = 0;
    link.receipt_due = true;
    link.stalled = false;
    rewind(link);
    link.patience = tick;
    time(peer);
    hasten(peer);
  }

  [[gnu::cold, gnu::noinline]] void fail(int peer, std::string_view cause) {
    resilient_link& link = at(peer);
    if (!link.open) return;
    link.open = link.accepts = false;
    link.cause = cause;
    hasten(peer);
  }

  void list(int peer) {
    if (!std::exchange(at(peer).listed, true)) due.push_back(peer);
  }
  void hasten(int peer) {
    list(peer);
    urgent = true;
  }

  [[gnu::noinline]] void time(int peer) {
    resilient_link& link = at(peer);
    const instant now = clock::now();
    next_look = std::min(next_look, now + tick);
    if (std::exchange(link.timed, true)) return;
    timed.push_back(peer);
    link.looked_at = now;
    link.patience = tick;
    link.unmoved = link.log.oldest();
  }

  // The timer's look at a link that is not mending. Tells whether it needs another.
  bool look_after(int peer) {
    resilient_link& link = at(peer);
    link.receipt_due |= link.seen.owed() >= small_debt;
    const bool waits = drops_ && !link.log.empty();
    const bool stuck = waits && std::exchange(link.unmoved, link.log.oldest()) == link.log.oldest();
    link.question_due |= stuck;
    // A peer that computes should not come back to a heap of questions.
    link.patience = stuck ? std::min<duration>(2 * link.patience, std::chrono::seconds(1)) : tick;
    if (link.receipt_due || link.question_due) hasten(peer);
    return waits;
  }

 private:
  static constexpr std::uint32_t small_debt = 64;

  static void rewind(resilient_link& link) noexcept {
    link.log.rewind();
    link.accepts = false;
    link.asked.reset();
  }

  // A reply often follows at once, and carries the receipt for nothing. But the caller may compute instead, so the
  // sender must be left room for its longest frame.
  [[gnu::noinline]] void review_debt(int peer, resilient_link& from) {
    const std::uint32_t owed = from.seen.owed();
    const std::uint32_t large = from.seen.window() / 8;
    const bool answers = from.asked_of && from.seen.expected() - *from.asked_of >= 0;
    if (answers) from.asked_of.reset();
    from.notice_from = from.asked_of ? 0 : owed < small_debt ? small_debt : owed < large ? large : 4 * large;
    if (answers || owed >= 4 * large) {
      from.receipt_due = true;
      hasten(peer);
    } else if (owed >= large) {
      list(peer);
    } else if (owed >= small_debt && !from.timed) {
      time(peer);
    }
  }

  bool drops_;
};

}  // namespace sennit::detail
