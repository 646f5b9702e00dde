// The slow work of a resilient transport: it sends the notes that are due, resends after a break, keeps the timers, and
// gives up on a peer. Nothing new is sent to a peer until all that it may have missed has been.
#pragma once

#include <sennit/base/text.hpp>
#include <sennit/transport/mending.hpp>
#include <sennit/transport/resilient/ledger.hpp>

#include <algorithm>
#include <cstring>

namespace sennit::detail {

template <transport Transport>
class courier {
 public:
  using kind = resend_header::kind;

  courier(Transport& wire, resilient_ledger& ledger) noexcept : wire_(wire), ledger_(ledger) {}

  void flush() {
    if constexpr (bundling_transport<Transport>) wire_.flush();
  }

  void watch(int peer) {
    if constexpr (watching_transport<Transport>) {
      resilient_link& link = ledger_.at(peer);
      if (link.open && !std::exchange(link.watched, true)) wire_.watch(peer);
    }
  }

  // Sends what is due, as far as there is room. Tells whether anything left.
  [[gnu::noinline]] bool send_due() {
    ledger_.urgent = false;
    std::erase_if(ledger_.due, [&](int peer) {
      resilient_link& to = ledger_.at(peer);
      to.listed = to.open ? !send_due(peer, to) : !to.cause.empty();
      ledger_.urgent |= !to.cause.empty();
      return !to.listed;
    });
    if (moved_) flush();
    return moved_;
  }

  // Asks for the receipts that are missing, and tells whether the frames are safe. A peer that computes gives none, and
  // after a while it is enough that a sound link has delivered them. `look` is when that could be.
  [[gnu::noinline]] bool confirm_all(instant& look) {
    const instant now = clock::now();
    bool sound = true;
    instant last_question = instant::min();
    for (int peer = 0; peer < std::ssize(ledger_.links); ++peer) {
      resilient_link& to = ledger_.at(peer);
      if (!to.open || to.log.empty()) continue;
      if (to.asked != to.log.next()) {
        to.asked = to.log.next();
        to.asked_at = now;
        to.question_due = true;
        ledger_.list(peer);
        watch(peer);
      }
      sound &= to.accepts && !to.mending;
      last_question = std::max(last_question, to.asked_at);
    }
    send_due();
    if (last_question == instant::min()) return true;
    if (now < last_question + closing_grace) look = last_question + closing_grace;
    return !dropping_transport<Transport> && sound && now >= last_question + closing_grace && wire_.flushed();
  }

  // Tells the sink of each peer that is failing, and whether there was one.
  template <class Sink>
  [[gnu::noinline]] bool report_losses(Sink& sink) {
    bool reported = false;
    for (const int peer : ledger_.due) {
      if (ledger_.at(peer).cause.empty()) continue;
      const std::string cause = ledger_.at(peer).cause;
      drop(peer, [&](transfer_token token, bool ok) { sink.on_done(token, ok); });
      sink.on_peer_error(peer, cause);
      reported = true;
    }
    return reported;
  }

  // Calls ended(token, ok) for each of its pending gathers. The lists forget it by themselves.
  template <std::invocable<transfer_token, bool> Ended>
  [[gnu::cold]] void drop(int peer, Ended&& ended) {
    resilient_link& link = ledger_.at(peer);
    if (!link.open && link.cause.empty()) return;
    wire_.abort(peer);
    ledger_.loans.close(peer, ended);
    link.log.clear(ledger_.chunks);
    link = {.listed = link.listed, .timed = link.timed, .bounds = link.bounds};
  }

  // Call it at the ledger's next_look.
  [[gnu::noinline]] void keep_time(instant now, duration peer_timeout) {
    ledger_.next_look = never;
    std::erase_if(ledger_.timed, [&](int peer) {
      resilient_link& link = ledger_.at(peer);
      if (!link.open) {
        link.timed = false;
      } else if (const duration passed = now - link.looked_at; passed >= link.patience) {
        link.looked_at = now;
        link.timed = (link.mending && still_mending(peer, passed, peer_timeout)) || ledger_.look_after(peer);
      }
      if (link.timed) ledger_.next_look = std::min(ledger_.next_look, link.looked_at + link.patience);
      return !link.timed;
    });
  }

 private:
  // A longer gap between two looks was this rank's computing, in which it tried nothing.
  static constexpr duration longest_look = std::chrono::milliseconds(500);
  // A break that the peer has seen is heard of here well within this time.
  static constexpr duration closing_grace = std::chrono::milliseconds(200);
  // Other peers get their turn.
  static constexpr int resends_per_step = 256;

  // True if nothing is left.
  bool send_due(int peer, resilient_link& to) {
    const bool receipt = to.receipt_due || resilient_ledger::owes_much(to);
    if (to.gap_due && !send_note(peer, to, kind::gap)) return false;
    if (receipt && !send_note(peer, to, kind::receipt)) return false;
    for (int turn = 0; to.log.resending(); ++turn) {
      ledger_.urgent |= turn == resends_per_step;
      if (turn == resends_per_step || to.stalled || !resend(peer, to)) return false;
    }
    to.accepts = true;
    return !to.question_due || send_note(peer, to, kind::question);
  }

  bool send_note(int peer, resilient_link& to, kind what) {
    const auto fill = [&](std::byte* note) { resilient_ledger::stamp(to, what, to.log.next()).write(note); };
    if (!accepted(to, wire_.try_send(peer, resend_header::bytes, fill))) return false;
    (what == kind::gap ? to.gap_due : what == kind::question ? to.question_due : to.receipt_due) = false;
    return true;
  }

  bool resend(int peer, resilient_link& to) {
    const resend_log::frame old = to.log.again();
    const auto fill = [&](std::byte* frame) {
      resilient_ledger::stamp(to, kind::frame, old.serial).write(frame);
      std::memcpy(frame + resend_header::bytes, old.bytes, old.entry.size);
    };
    const post answer = old.entry.loan == resend_log::no_loan
                            ? wire_.try_send(peer, resend_header::bytes + old.entry.size, fill)
                            : resend_gathered(peer, to, old.serial, ledger_.loans.at(old.entry.loan));
    if (!accepted(to, answer) || to.stalled) return false;
    to.log.pass_again();
    ++to.resent;
    return true;
  }

  // A connection that is not yet made may lend too short a batch. That then asks for a receipt, to learn when it is.
  post resend_gathered(int peer, resilient_link& to, frame_serial serial, lent_frame& loan) {
    post answer = post::failed;
    if constexpr (gathering_transport<Transport>) {
      ledger_.loans.redeem(loan);
      answer = wire_.try_gather(peer, transfer_token{loan.index}, [&](batch& frame) {
        std::byte* const header = frame.bounce(resend_header::bytes);
        to.stalled = !loan_book::replay(loan, frame);
        resilient_ledger::stamp(to, to.stalled ? kind::question : kind::frame, to.stalled ? to.log.oldest() : serial)
            .write(header);
      });
      if (answer == post::pending || !to.stalled) loan_book::note_sending(loan, answer);
    }
    return answer;
  }

  bool accepted(resilient_link& to, post answer) noexcept {
    if (answer != post::done && answer != post::pending) return false;
    moved_ = to.hurries = true;
    return true;
  }

  bool still_mending(int peer, duration passed, duration peer_timeout) {
    resilient_link& link = ledger_.at(peer);
    if constexpr (mending_transport<Transport>) {
      const link_state state = wire_.state_of(peer);
      link.mending = state != link_state::up;
      link.silence = state == link_state::silent ? link.silence + std::min(passed, longest_look) : duration();
      link.patience = std::min<duration>(2 * link.patience, longest_look / 4);
      // It may have been silent for break_timeout before it broke.
      if (link.silence >= std::max<duration>(peer_timeout - break_timeout, break_timeout / 2))
        give_up(peer, peer_timeout);
    }
    return link.mending;
  }

  [[gnu::cold]] void give_up(int peer, duration peer_timeout) {
    const auto seconds =
        std::chrono::duration_cast<std::chrono::seconds>(std::max<duration>(peer_timeout, break_timeout));
    std::string cause = text({"its host has not answered for ", seconds.count(), " s (options.peer_timeout)"});
    if constexpr (reporting_transport<Transport>) append(cause, {"; ", wire_.report(peer)});
    ledger_.fail(peer, cause);
  }

  Transport& wire_;
  resilient_ledger& ledger_;
  bool moved_ = false;
};

}  // namespace sennit::detail
