// The slow work of a resilient transport: it sends the control frames that are due, resends after a break, runs the
// timers, and gives up on a peer. Nothing new is sent to a peer until all that it may have missed has been.
#pragma once

#include <sennit/base/text.hpp>
#include <sennit/transport/reconnection.hpp>
#include <sennit/transport/resilient/link_table.hpp>
#include <sennit/transport/stalled_peer.hpp>

#include <algorithm>
#include <cstring>
#include <optional>

namespace sennit::detail {

template <transport Transport>
class retransmitter {
 public:
  using kind = resend_header::kind;

  retransmitter(Transport& wire, resilient_table& table) noexcept : wire_(wire), table_(table) {}

  void flush() {
    if constexpr (bundling_transport<Transport>) wire_.flush();
  }

  void watch(int peer) {
    if constexpr (watching_transport<Transport>) {
      resilient_link& link = table_.at(peer);
      if (link.open && !std::exchange(link.watched, true)) wire_.watch(peer);
    }
  }

  // Sends what is due, as far as there is room. Tells whether anything left.
  [[gnu::noinline]] bool send_due() {
    table_.urgent = false;
    std::erase_if(table_.due, [&](int peer) {
      resilient_link& to = table_.at(peer);
      to.listed = to.open ? !send_due(peer, to) : !to.cause.empty();
      table_.urgent |= !to.cause.empty();
      return !to.listed;
    });
    if (moved_) flush();
    return moved_;
  }

  // Asks for the acks that are missing, and tells whether the frames are safe. A peer that computes gives none, and
  // after a while it is enough that a sound link has delivered them. `wake` is when that could be. It looks at
  // `only` that peer, if one is given.
  [[gnu::noinline]] bool confirm(instant& wake, std::optional<int> only = {}) {
    const instant now = clock::now();
    bool sound = true;
    instant last_request = instant::min();
    for (int peer = only.value_or(0); peer < (only ? *only + 1 : std::ssize(table_.links)); ++peer) {
      resilient_link& to = table_.at(peer);
      if (!to.open || to.log.empty()) continue;
      if (to.requested != to.log.next()) {
        to.requested = to.log.next();
        to.requested_at = now;
        to.request_due = true;
        table_.list(peer);
        watch(peer);
      }
      sound &= to.accepts && !to.reconnecting;
      last_request = std::max(last_request, to.requested_at);
    }
    send_due();
    if (last_request == instant::min()) return true;
    if (now < last_request + closing_grace) wake = last_request + closing_grace;
    return !dropping_transport<Transport> && sound && now >= last_request + closing_grace &&
           (only ? flushed_to(wire_, *only) : wire_.flushed());
  }

  // Tells the sink of each peer that is failing, and whether there was one.
  template <class Sink>
  [[gnu::noinline]] bool report_losses(Sink& sink) {
    bool reported = false;
    for (const int peer : table_.due) {
      if (table_.at(peer).cause.empty()) continue;
      const std::string cause = table_.at(peer).cause;
      drop(peer, [&](transfer_token token, bool ok) { sink.on_done(token, ok); });
      sink.on_peer_error(peer, cause);
      reported = true;
    }
    return reported;
  }

  // Calls ended(token, ok) for each of its pending gathers, and for a pinned place. The lists forget it by themselves.
  template <std::invocable<transfer_token, bool> Ended>
  [[gnu::cold]] void drop(int peer, Ended&& ended) {
    resilient_link& link = table_.at(peer);
    if (!link.open && link.cause.empty()) return;
    wire_.abort(peer);
    table_.gathers.close(peer, ended);
    if (link.landing && link.landing->rest.place != nullptr) ended(link.landing->rest.token, false);
    link.log.clear(table_.chunks);
    link = {.listed = link.listed, .timed = link.timed, .bounds = link.bounds};
  }

  // Call it at the table's next_timer.
  [[gnu::noinline]] void run_timers(instant now, duration peer_timeout) {
    table_.next_timer = never;
    std::erase_if(table_.timed, [&](int peer) {
      resilient_link& link = table_.at(peer);
      if (!link.open) {
        link.timed = false;
      } else if (const duration passed = now - link.timer_from; passed >= link.interval) {
        link.timer_from = now;
        link.timed = (link.reconnecting && still_reconnecting(peer, passed, peer_timeout)) || table_.on_timer(peer);
      }
      if (link.timed) table_.next_timer = std::min(table_.next_timer, link.timer_from + link.interval);
      return !link.timed;
    });
  }

 private:
  // A longer gap between two runs of the timer was this rank's computing, in which it tried nothing.
  static constexpr duration longest_interval = std::chrono::milliseconds(500);
  // A break that the peer has seen is heard of here well within this time.
  static constexpr duration closing_grace = std::chrono::milliseconds(200);
  // Other peers get their turn.
  static constexpr int resends_per_step = 256;

  // True if nothing is left.
  bool send_due(int peer, resilient_link& to) {
    const bool ack = to.ack_due || resilient_table::ack_overdue(to);
    if (to.nack_due && !send_control(peer, to, kind::nack)) return false;
    if (ack && !send_control(peer, to, kind::ack)) return false;
    for (int turn = 0; to.log.resending(); ++turn) {
      table_.urgent |= turn == resends_per_step;
      if (turn == resends_per_step || to.stalled || !resend(peer, to)) return false;
    }
    to.accepts = true;
    return !to.request_due || send_control(peer, to, kind::ack_request);
  }

  bool send_control(int peer, resilient_link& to, kind what) {
    if constexpr (dropping_transport<Transport>) watch(peer);  // or no break would be heard of
    const auto fill = [&](std::byte* control) { resilient_table::stamp(to, what, to.log.next()).write(control); };
    if (!accepted(to, wire_.try_send(peer, resend_header::bytes, fill))) return false;
    (what == kind::nack ? to.nack_due : what == kind::ack_request ? to.request_due : to.ack_due) = false;
    return true;
  }

  bool resend(int peer, resilient_link& to) {
    const resend_log::frame old = to.log.again();
    const auto fill = [&](std::byte* frame) {
      resilient_table::stamp(to, kind::frame, old.serial).write(frame);
      std::memcpy(frame + resend_header::bytes, old.bytes, old.entry.size);
    };
    const post answer = old.entry.gather == resend_log::no_gather
                            ? wire_.try_send(peer, resend_header::bytes + old.entry.size, fill)
                            : resend_gathered(peer, to, old.serial, table_.gathers.at(old.entry.gather));
    if (!accepted(to, answer) || to.stalled) return false;
    to.log.pass_again();
    ++to.resent;
    return true;
  }

  // A connection that is not yet made may offer too short a batch. An ack request then takes the frame's place, and its
  // answer tells that the connection is there.
  post resend_gathered(int peer, resilient_link& to, frame_serial serial, gathered_frame& gather) {
    post answer = post::failed;
    if constexpr (gathering_transport<Transport>) {
      table_.gathers.copy_out(gather);
      answer = wire_.try_gather(peer, transfer_token{gather.index}, [&](batch& frame) {
        std::byte* const header = frame.bounce(resend_header::bytes);
        to.stalled = !gather_table::replay(gather, frame);
        resilient_table::stamp(to, to.stalled ? kind::ack_request : kind::frame, to.stalled ? to.log.oldest() : serial)
            .write(header);
      });
      if (answer == post::pending || !to.stalled) gather_table::note_sending(gather, answer);
    }
    return answer;
  }

  bool accepted(resilient_link& to, post answer) noexcept {
    if (answer != post::done && answer != post::pending) return false;
    moved_ = to.flush_next = true;
    return true;
  }

  bool still_reconnecting(int peer, duration passed, duration peer_timeout) {
    resilient_link& link = table_.at(peer);
    if constexpr (reconnecting_transport<Transport>) {
      const link_state state = wire_.state_of(peer);
      link.reconnecting = state != link_state::up;
      link.silence = state == link_state::silent ? link.silence + std::min(passed, longest_interval) : duration();
      link.interval = std::min<duration>(2 * link.interval, longest_interval / 4);
      // It may have been silent for break_timeout before it broke.
      if (link.silence >= std::max<duration>(peer_timeout - break_timeout, break_timeout / 2))
        give_up(peer, peer_timeout);
    }
    return link.reconnecting;
  }

  [[gnu::cold]] void give_up(int peer, duration peer_timeout) {
    const auto seconds =
        std::chrono::duration_cast<std::chrono::seconds>(std::max<duration>(peer_timeout, break_timeout));
    std::string cause = text({"its host has not answered for ", seconds.count(), " s (options.peer_timeout)"});
    if constexpr (reporting_transport<Transport>) append(cause, {"; ", wire_.report(peer)});
    table_.fail(peer, cause);
  }

  Transport& wire_;
  resilient_table& table_;
  bool moved_ = false;
};

}  // namespace sennit::detail
