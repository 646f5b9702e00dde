// Everything that leaves: it bundles frames, bounds the operations in flight, retries what the provider refuses, and
// follows each operation to its end.
//
// A peer with a refused operation takes no new one, so little is ever accepted that has not left. Operations stuck on a
// lost peer stay with the provider, but no longer count against the other peers.
#pragma once

#include <sennit/transport/ofi/gather.hpp>
#include <sennit/transport/ofi/port.hpp>
#include <sennit/transport/ofi/sever.hpp>

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

namespace sennit::detail {

class ofi_outbox {
 public:
  using kind = ofi_operation::kind;
  using phase = ofi_link::phase;

  struct outcome {
    transfer_token token;
    int peer;
    bool ok;
  };

  [[gnu::cold]] ofi_outbox(ofi_port& port, std::vector<ofi_link>& links, const ofi_options& settings)
      : port_(port),
        links_(links),
        pool_(port.domain(), port.lane(), port.packet_bytes()),
        most_(std::clamp<std::size_t>(port.domain().info().tx_attr->size, 1, ofi_domain::max_posted)),
        share_(std::clamp<std::size_t>(std::min(most_ / 4, 16 * mib / port.packet_bytes()), 1, settings.operations)),
        peer_share_(std::min({settings.operations_per_peer, port.domain().habits().peer_operations, share_,
                              std::max<std::size_t>(share_ / 4, 4)})) {
    pool_.grow(growth);
    outcomes_.reserve(most_);
  }

  [[nodiscard]] std::vector<outcome>& outcomes() noexcept { return outcomes_; }
  // The peers whose bodies have come.
  [[nodiscard]] std::vector<int>& landed() noexcept { return landed_; }
  [[nodiscard]] const std::vector<int>& listed() const noexcept { return listed_; }
  [[nodiscard]] std::vector<int>& doomed() noexcept { return doomed_; }
  [[nodiscard]] bool outstanding() const noexcept { return live_ != 0 || !listed_.empty(); }
  // Whether anything has changed that the caller has not been told of.
  [[nodiscard]] bool has_news() const noexcept { return news_; }
  bool take_news() noexcept { return std::exchange(news_, false); }

  // From now on a packet that a broken connection takes with it is left for the caller to miss.
  void tolerate_loss() noexcept { tolerates_loss_ = true; }
  [[nodiscard]] bool tolerates_loss() const noexcept { return tolerates_loss_; }

  // An operation for the peer, or null if there is no room now or the peer is lost.
  [[nodiscard]] ofi_operation* begin(ofi_link& to, kind what) {
    if (to.bundle != nullptr) seal(to);
    if (!admits(to) && !make_room(to)) return nullptr;
    return take(to, what);
  }

  // Whether a packet that begin() has admitted may be followed by a second operation.
  [[nodiscard]] bool has_spare() { return !pool_.empty() || grow(); }

  // Sends the frame that was built in `body` as a long one. It needs has_spare().
  [[gnu::noinline]] void submit_long(ofi_link& to, ofi_operation& body, const batch& frame) {
    ofi_operation& head = *take(to, kind::packet);
    ofi_cut_batch(head, body, frame);
    body.tag = ofi_long_frame::tag(to.ticket, ++to.sent);
    if (tolerates_loss_) store_little(head.space + std::exchange(head.bytes, head.bytes + sizeof to.sent), to.sent);
    dispatch(to, head);
    ++to.sent;
    ++to.borrowers;
    to.alive() ? dispatch(to, body) : finish(body, false);
  }

  // Posts the receive for the body of the packet that came last.
  [[gnu::noinline]] void receive_body(ofi_link& from, std::byte* place) {
    ofi_operation* const work = take(from, kind::body_in);
    if (work == nullptr) return refuse_body(from);
    work->bytes = from.body.bytes;
    work->tag = ofi_long_frame::tag(from.own_ticket, from.received);
    from.body.receive = work;
    ++from.borrowers;
    if (const long result = port_.receive_body(*work, place)) end(*work, static_cast<int>(result));
  }

  [[gnu::cold, gnu::noinline]] void refuse_body(ofi_link& from) {
    fail_body(from);
    doom(from, "this rank ran out of memory for its messages");
  }

  // Takes the next body that has this ticket off its connection, for nobody.
  [[gnu::cold, gnu::noinline]] void discard_body(std::uint64_t ticket, std::byte* place) {
    if (held_ >= most_ / 2 || !has_spare()) return;
    ofi_operation& work = pool_.take();
    ++held_;
    work.what = kind::body_in;
    work.peer = -1;
    work.orphaned = true;
    work.bytes = ofi_long_frame::max_bytes;
    work.tag = ticket;
    if (port_.receive_body(work, place, ofi_long_frame::count_mask) != 0) release(work);
  }

  // Where the bundle's next frame goes, with its length written before it.
  [[nodiscard]] std::byte* extend(ofi_link& to, std::size_t size) {
    if (to.bundle == nullptr || to.bundle->bytes + ofi_length_bytes + size > to.bundle_bytes) {
      ofi_operation* const packet = begin(to, kind::packet);
      if (packet == nullptr) return nullptr;
      to.bundle = packet;
    }
    std::byte* const place = to.bundle->space + to.bundle->bytes;
    store_little(place, static_cast<std::uint32_t>(size));
    to.bundle->bytes += ofi_length_bytes + size;
    return place + ofi_length_bytes;
  }

  // Sends the bundle.
  [[gnu::noinline]] void seal(ofi_link& to) {
    ++to.sent;
    submit(to, *std::exchange(to.bundle, nullptr));
  }

  void submit(ofi_link& to, ofi_operation& work) {
    if (work.borrows()) ++to.borrowers;
    dispatch(to, work);
    // At half the window there is still room to work while the receipt travels.
    if (to.sent - to.asked >= to.window / 2 && to.alive()) {
      to.asked = to.sent;
      notify(to, ofi_notice::question);
    }
    if (to.parked.empty()) return;
    // The caller may make no further call for a long time, and reading completions is often all that was missing.
    reap();
    retry(to);
  }

  void notify(ofi_link& to, ofi_notice::kind notice) {
    if (to.down && to.alive()) return;
    to.notices_due |= notice;
    list(to);
  }

  // The peer has something left to post.
  void list(ofi_link& to) {
    if (!std::exchange(to.listed, true)) listed_.push_back(to.peer);
  }

  // Posts bundles, notices and retries.
  [[gnu::noinline]] void push() {
    // Posting may list further peers.
    for (std::size_t index = 0; index < listed_.size();) {
      ofi_link& to = link(listed_[index]);
      push(to);
      if (to.parked.empty() && to.notices_due == 0) {
        to.listed = false;
        to.stalls = 0;
        listed_[index] = listed_.back();
        listed_.pop_back();
      } else {
        ++index;
      }
    }
  }

  // Tells whether there were completions.
  bool reap() {
    if (port_.is_shut()) return false;
    const long count = port_.reap([this](ofi_operation& work, int error) { end(work, error); });
    if (count < 0) shut(text({"libfabric's completion queue failed: ", ofi_message(count)}));
    news_ = news_ || count != 0;
    return count != 0;
  }

  // The peer takes nothing more, and will be reported once its packets are drained.
  [[gnu::cold, gnu::noinline]] void doom(ofi_link& lost, std::string cause) {
    if (!lost.alive()) return;
    lost.state = phase::doomed;
    lost.cause = std::move(cause);
    lost.heard_at = never;
    doomed_.push_back(lost.peer);
    withdraw(lost);
    news_ = true;
  }

  // Drops what the provider has not taken.
  [[gnu::cold, gnu::noinline]] void withdraw(ofi_link& lost) {
    if (lost.bundle != nullptr) release(*std::exchange(lost.bundle, nullptr));
    while (!lost.parked.empty()) finish(lost.parked.pop(), false);
    lost.notices_due = 0;
  }

  // Stops waiting for what the provider has taken, and calls that a failure.
  [[gnu::cold, gnu::noinline]] void disown(ofi_link& lost) {
    for (ofi_operation* work : pool_.all()) {
      if (work->what == kind::idle || work->orphaned || work->peer != lost.peer) continue;
      if (work->borrows()) report(*work, false);
      work->orphaned = true;
      --live_;
    }
    lost.operations = lost.borrowers = 0;
    news_ = true;
  }

  // Afterwards nothing here names the link. Tells whether the provider holds nothing for it either.
  [[gnu::cold, gnu::noinline]] bool erase(ofi_link& gone) {
    withdraw(gone);
    disown(gone);
    std::erase(listed_, gone.peer);
    return std::none_of(pool_.all().begin(), pool_.all().end(),
                        [&](const ofi_operation* work) { return work->what != kind::idle && work->peer == gone.peer; });
  }

  // Closes the endpoint, and so loses every peer.
  [[gnu::cold, gnu::noinline]] void shut(const std::string& cause) {
    port_.shut();
    for (ofi_link& lost : links_) {
      doom(lost, cause);
      withdraw(lost);
      lost.ended = true;
    }
  }

 private:
  static constexpr std::size_t growth = 16;
  static constexpr int most_failed_greetings = 3;

  ofi_link& link(int peer) noexcept { return links_[static_cast<std::size_t>(peer)]; }

  [[nodiscard]] bool admits(const ofi_link& to) const noexcept {
    return to.state == phase::open && !to.down && to.parked.empty() && to.operations < peer_share_ &&
           (live_ < share_ || to.operations == 0) && held_ < most_ && to.sent - to.confirmed < to.window;
  }

  [[gnu::noinline]] bool make_room(ofi_link& to) {
    if (to.down) return false;
    if (to.state == phase::fresh) {
      to.state = phase::greeting;
      to.connecting = to.listener.has_value();
      notify(to, ofi_notice::receipt);
    }
    if (!to.alive()) return false;
    push(to);
    reap();
    if (to.notices_due != 0) push(to);
    return admits(to);
  }

  ofi_operation* take(ofi_link& to, kind what) {
    if (pool_.empty() && !grow()) return nullptr;
    ofi_operation& work = pool_.take();
    work.what = what;
    work.peer = to.peer;
    work.orphaned = false;
    work.bytes = ofi_ticket_bytes;
    store_little(work.space, to.ticket);
    ++to.operations;
    ++live_;
    ++held_;
    return &work;
  }

  // When the device will register no more, the pool stays as it is.
  [[gnu::cold, gnu::noinline]] bool grow() {
    try {
      pool_.grow(growth);
      return true;
    } catch (const error&) {
      most_ = held_;
      return false;
    }
  }

  void release(ofi_operation& work) noexcept {
    if (!work.orphaned) {
      --link(work.peer).operations;
      --live_;
    }
    --held_;
    pool_.give(work);
  }

  void finish(ofi_operation& work, bool ok) {
    if (work.borrows() && !work.orphaned) {
      --link(work.peer).borrowers;
      report(work, ok);
    }
    release(work);
  }

  void report(const ofi_operation& work, bool ok) {
    news_ = true;
    if (work.what != kind::body_in) return outcomes_.push_back({work.token, work.peer, ok});
    ofi_link& from = link(work.peer);
    from.body.receive = nullptr;
    if (!ok) return fail_body(from);
    ++from.received;
    landed_.push_back(from.peer);
  }

  // The body's size stays, since no later frame of the link can be used.
  void fail_body(ofi_link& from) {
    if (from.body.pin) outcomes_.push_back({*from.body.pin, from.peer, false});
    from.body = {.bytes = from.body.bytes};
  }

  void dispatch(ofi_link& to, ofi_operation& work) {
    if (!to.parked.empty() || !offer(to, work)) {
      to.parked.push(work);
      list(to);
    } else if (port_.domain().habits().defers_sends) {
      reap();
    }
  }

  // False if the provider has no room now.
  bool offer(ofi_link& to, ofi_operation& work) {
    const bool injects = !work.borrows() && work.bytes <= port_.inject_bytes() && to.state != phase::greeting &&
                         to.injected < port_.domain().habits().injected_run;
    const long result = injects ? port_.inject(work, to) : port_.post(work, to);
    // A body that does not follow its head at once might leave on a new connection, and stall it for want of the head.
    if (result == -FI_EAGAIN && tolerates_loss_ && work.what == kind::body_out) return finish(work, false), true;
    if (result == -FI_EAGAIN) return false;
    to.injected = injects ? to.injected + 1 : 0;
    if (result != 0 || injects) end(work, static_cast<int>(result));
    return true;
  }

  void retry(ofi_link& to) {
    for (ofi_fifo waiting = std::exchange(to.parked, {}); !waiting.empty();) {
      const bool doomed_meanwhile = to.state == phase::doomed;
      ofi_operation& work = waiting.pop();
      if (doomed_meanwhile) {
        finish(work, false);
      } else if (to.parked.empty() && offer(to, work)) {
        news_ = true;
      } else {
        to.parked.push(work);
      }
    }
  }

  void push(ofi_link& to) {
    retry(to);
    if (to.bundle != nullptr) seal(to);
    if (to.notices_due == 0 || !to.parked.empty() || held_ >= most_) return;
    if (ofi_operation* const work = take(to, kind::notice)) {
      const ofi_notice notice{
          to.ticket, ofi_notice::mark, std::exchange(to.notices_due, 0), std::exchange(to.own_source_port, 0),
          to.sent,   to.received};
      std::memcpy(work->space, &notice, sizeof notice);
      work->bytes = sizeof notice;
      dispatch(to, *work);
    }
  }

  void end(ofi_operation& work, int error) {
    if (work.orphaned) return release(work);
    ofi_link& to = link(work.peer);
    if (error != 0) return end_badly(to, work, error);
    if (work.what == kind::get || work.what == kind::put) return advance(to, work);
    if (to.state == phase::greeting) to.state = phase::open;
    finish(work, true);
    if (to.connecting) report_source_port(to);
  }

  // It lets the peer tell this rank's connection from those of others on this host: see sever.hpp.
  [[gnu::cold, gnu::noinline]] void report_source_port(ofi_link& to) {
    to.connecting = false;
    to.own_source_port = to.listener ? source_port_to(*to.listener) : 0;
    if (to.own_source_port != 0 && to.alive()) notify(to, ofi_notice::receipt);
  }

  [[gnu::cold, gnu::noinline]] void end_badly(ofi_link& to, ofi_operation& work, int error) {
    const bool transfer = work.what == kind::get || work.what == kind::put;
    const char* const what = work.what == kind::body_in ? "a receive from it" : "a send to it";
    const bool greeted = work.what == kind::notice && to.sent == 0;
    finish(work, false);
    if (transfer && port_.domain().habits().connectionless) return;
    if (tolerates_loss_) {
      if (to.state == phase::greeting) to.state = phase::fresh;  // the next frame greets again
      return;
    }
    if (greeted && to.alive() && port_.domain().habits().crosses_connections &&
        ++to.failed_greetings <= most_failed_greetings)
      return notify(to, ofi_notice::receipt);
    doom(to, text({transfer ? "a get or put to it" : what, " failed in libfabric: ", ofi_message(error)}));
  }

  void advance(ofi_link& to, ofi_operation& work) {
    using stage = ofi_operation::stage;
    const bool gets = work.what == kind::get;
    if (work.step == stage::move) {
      if (!gets || work.far.extra == 0) return finish(work, true);
      work.step = stage::confirm;
    } else {
      const bool allowed = ofi_stamp::allows(work.space, work.far.extra,
                                             gets ? ofi_stamp::readable : ofi_stamp::writable, work.offset, work.bytes);
      if (!allowed || work.step == stage::confirm) return finish(work, allowed);
      work.step = stage::move;
    }
    if (!to.alive()) return finish(work, false);
    store_little<std::uint64_t>(work.space, 0);  // a read that does nothing must not pass for a good stamp
    to.parked.push(work);
    list(to);
  }

  ofi_port& port_;
  std::vector<ofi_link>& links_;
  ofi_pool pool_;
  std::size_t most_;  // what the provider and its completion queue can hold
  std::size_t share_;
  std::size_t peer_share_;
  std::size_t held_ = 0;  // taken from the pool
  std::size_t live_ = 0;  // those of them that are not orphaned
  bool news_ = false;
  bool tolerates_loss_ = false;
  std::vector<int> listed_;
  std::vector<int> landed_;
  std::vector<int> doomed_;
  std::vector<outcome> outcomes_;
};

}  // namespace sennit::detail
