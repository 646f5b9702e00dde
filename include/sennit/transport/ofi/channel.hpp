// The libfabric transport itself. ofi<Traits> adds only a name and a profile, so every such type shares this code.
//
// libfabric neither tells when an injected packet is safe nor fails a receive whose sender has died. So flushed() asks
// each peer for a receipt, and a lifeline reports deaths.
#pragma once

#include <sennit/os/lifeline.hpp>
#include <sennit/transport/ofi/gather.hpp>
#include <sennit/transport/ofi/landing.hpp>
#include <sennit/transport/ofi/outages.hpp>
#include <sennit/transport/ofi/outbox.hpp>
#include <sennit/transport/ofi/peering.hpp>
#include <sennit/transport/ofi/roster.hpp>
#include <sennit/transport/ofi/sleeper.hpp>
#include <sennit/transport/reconnection.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sennit::detail {

class ofi_channel {
 public:
  // Even FI_ORDER_SAS does not order completions.
  static constexpr bool ordered = false;
  static constexpr bool reuses_numbers = true;

  [[gnu::cold, gnu::noinline]] ofi_channel(const transport_setup& setup, const ofi_profile& profile,
                                           std::size_t rail = 0)
      : self_(setup.self),
        settings_(setup.settings),
        profile_(profile),
        lifeline_(std::in_place, setup.settings, setup.self, setup.loopback_only, rail),
        port_(setup, profile, rail),
        own_(ofi_address_of(port_, lifeline_->describe())),
        outbox_(port_, links_, setup.settings.ofi),
        landing_(port_, outbox_, links_),
        roster_(port_, links_, outbox_, lifeline_, saturated(setup.settings.cancel_timeout)),
        outages_(port_, links_, outbox_, lifeline_),
        sleeper_(port_.domain(), port_.lane(), lifeline_->fd(), setup.settings.ofi.wait_descriptor),
        window_(ofi_window(port_.domain().habits(), setup)),
        contexts_(setup.contexts) {}
  ofi_channel(const ofi_channel&) = delete;
  ofi_channel& operator=(const ofi_channel&) = delete;
  ~ofi_channel() {
    // A lane of a scalable endpoint would otherwise stay open, with the caller's memory.
    for (const ofi_link& link : links_) {
      if (link.borrowers != 0) port_.shut();
    }
  }

  [[nodiscard]] std::string describe() const { return own_.encode(); }

  [[nodiscard, gnu::cold, gnu::noinline]] std::string refusal(const peer_card& card) const {
    const std::optional<ofi_address> other = ofi_address::decode(card.address);
    return other ? ofi_refusal(own_, *other, self_.where.same_host(card.who.where)) : std::string();
  }

  [[gnu::cold, gnu::noinline]] void connect(int peer, const peer_card& card) {
    const std::optional<ofi_address> other = ofi_address::decode(card.address);
    if (!other || other->lane >= ofi_domain::lane_limit(port_.domain().info())) {
      fail(errc::mismatch, {"peer ", peer, " gave a malformed libfabric address"});
    }
    if (const std::string why = refusal(card); !why.empty()) fail(errc::unreachable, {"libfabric ", why});
    if (port_.is_shut() || !lifeline_) fail(errc::invalid_state, {"libfabric: the endpoint has been closed"});
    roster_.vacate(peer);
    lifeline_->learn(peer, card.who, other->lifeline);
    if (const auto path = ip_endpoint_of(other->name); path && reconnects_) lifeline_->pin_address(peer, path->address);
    const limits bounds = ofi_limits(port_.domain(), profile_, own_, *other);
    std::string shared_file = ofi_shared_file(*other, card.who.where.process);
    roster_.add({.ticket = ofi_ticket(self_.id, card.who.id, card.who.secret),
                 .address = port_.domain().resolve(other->name, other->lane),
                 .peer = peer,
                 .state = ofi_link::phase::fresh,
                 .real_writes = own_.real_writes && other->real_writes,
                 .long_frames = own_.long_frames && other->long_frames,
                 .bundle_bytes = std::min(settings_.ofi.bundle_bytes, bounds.frame_bytes + ofi_overhead),
                 .window = window_,
                 .bounds = bounds,
                 .stamps = {other->stamps_address, other->stamps_key, 0},
                 .own_ticket = ofi_ticket(card.who.id, self_.id, self_.secret),
                 .listener = port_.domain().habits().severable ? ip_endpoint_of(other->name) : std::nullopt,
                 .shared_file = std::move(shared_file)});
  }

  [[nodiscard]] const limits& limits_to(int peer) noexcept { return link(peer).bounds; }

  template <class Fill>
  post try_send(int peer, std::size_t size, Fill&& fill) {
    ofi_link& to = link(peer);
    std::byte* const frame = outbox_.extend(to, size);
    if (frame == nullptr) return refuse(to);
    fill(frame);
    if (std::exchange(to.last_step, steps_) != steps_ || to.bundle->bytes + size >= to.bundle_bytes) {
      outbox_.seal(to);
    } else {
      outbox_.list(to);
    }
    return post::done;
  }

  template <class Build>
  post try_gather(int peer, transfer_token token, Build&& build) {
    ofi_link& to = link(peer);
    ofi_operation* const work = outbox_.begin(to, ofi_operation::kind::packet);
    if (work == nullptr) return refuse(to);
    const bool may_cut = to.long_frames && outbox_.has_spare();
    const std::size_t packet_room = to.bounds.frame_bytes;
    batch frame = ofi_lend_batch(port_, *work, packet_room, may_cut ? to.bounds.gather_bytes : packet_room);
    build(frame);
    work->token = token;
    // A frame of short pieces is likely to be received into short pieces, where nothing can land.
    const std::size_t in_place = frame.bytes() - frame.bounced_bytes();
    if (may_cut && (in_place >= port_.domain().habits().long_from || frame.bytes() > packet_room)) {
      outbox_.submit_long(to, *work, frame);
      return post::pending;
    }
    const bool borrows = ofi_finish_batch(port_.memory(), *work, frame);
    ++to.sent;
    outbox_.submit(to, *work);
    return borrows ? post::pending : post::done;
  }

  void flush() {
    if (!outbox_.listed().empty()) outbox_.push();
  }

  template <class Sink>
  bool poll(Sink& sink) {
    if (!step()) return false;
    deliver(sink);
    flush();
    return true;
  }

  template <class Sink>
  bool service(Sink& sink) {
    port_.inbox().service();
    if (port_.domain().habits().needs_event_queue) read_events();
    const bool losses = roster_.service(steps_, idle_steps_);
    bool changed = false;
    if constexpr (reconnecting_sink<Sink>) changed = outages_.service(sink);
    if (!losses) return changed;
    deliver(sink);
    while (ofi_link* const lost = roster_.next_loss()) sink.on_peer_error(lost->peer, lost->cause);
    return true;
  }

  [[nodiscard]] duration arm() {
    flush();
    port_.inbox().widen();
    if (outbox_.has_news()) return duration::zero();
    const duration longest = sleeper_.arm(outbox_.outstanding() || port_.inbox().lacks());
    return outbox_.doomed().empty() ? longest : std::min(longest, ofi_roster::drain_step);
  }

  [[nodiscard]] int wait_fd() const noexcept { return sleeper_.fd(); }

  [[nodiscard]] bool flushed() { return roster_.confirm_all(); }
  [[nodiscard]] bool flushed_to(int peer) { return roster_.confirm(link(peer)); }

  void watch(int peer) { roster_.watch(peer); }

  void abort(int peer) {
    outages_.before_cut(peer);
    roster_.cut(link(peer));
  }

  bool expose(int peer, mutable_bytes near, access_rights rights, region& own) {
    return may_expose(link(peer), rights) && port_.memory().expose(near, rights, own);
  }
  bool expose_device(int peer, mutable_bytes near, access_rights rights, region& own, device_interface driver,
                     int device) {
    const ofi_placement where{ofi_interface_of(driver), device};
    return where.interface != FI_HMEM_SYSTEM && may_expose(link(peer), rights) &&
           port_.memory().expose(near, rights, own, where);
  }
  void conceal(int /*peer*/, region& own, bool early) noexcept { port_.memory().conceal(own, early); }

  // A software provider goes on with a put whose region has been closed. verbs stops it, but only by breaking the
  // connection for good.
  [[nodiscard]] bool late_writes(int /*peer*/) noexcept { return !port_.domain().habits().refuses_cleanly(); }

  post get(int peer, mutable_bytes near, const region& own, const remote_key& far, std::uint64_t offset,
           transfer_token token) {
    return transfer(ofi_operation::kind::get, link(peer), near, own, far, offset, token);
  }
  post put(int peer, mutable_bytes near, const region& own, const remote_key& far, std::uint64_t offset,
           transfer_token token) {
    return transfer(ofi_operation::kind::put, link(peer), near, own, far, offset, token);
  }

  [[nodiscard, gnu::cold, gnu::noinline]] std::string devices() {
    return text({"provider ", own_.kind, " on ", ofi_domain_name(port_.domain().info()), ", ", port_.reason()});
  }

  [[nodiscard, gnu::cold, gnu::noinline]] std::string report(int peer) {
    const ofi_domain& domain = port_.domain();
    const ofi_link& to = link(peer);
    std::string words = text({devices(), ", "});
    if (domain.scalable()) {
      append(words, {"context ", own_.lane, " of a scalable endpoint of ", domain.lanes()});
    } else {
      append(words, {contexts_ > 1 ? "one endpoint for each context" : "one endpoint"});
    }
    append(words, {", packets of ", to.bounds.frame_bytes + ofi_overhead, " bytes (", to.sent, " sent, ", to.received,
                   " received), ", to.bounds.rma_bytes != 0 ? "" : "no ", "RMA, ", to.operations, " in flight"});
    if (to.pinned_bodies != 0) append(words, {", ", to.pinned_bodies, " long frames landed in place"});
    if (to.state == ofi_link::phase::greeting) words += ", connecting, which may need the peer to make a call";
    if (to.state == ofi_link::phase::open && !to.parked.empty()) words += ", waiting for room in the provider";
    if (to.down) words += ", its path is silent";
    if (to.asked > to.confirmed) words += ", waiting for a receipt";
    if (events_ != 0) append(words, {", ", events_, " errors of no operation, the last: ", ofi_message(last_event_)});
    return words;
  }

  // For resilient<T> and striped: see reconnection.hpp. The provider makes its connections again by itself, and the
  // lifeline tells of a silent host. A long frame may be lost after the sink has taken its head.
  static constexpr bool drops_unnoticed = true;
  void enable_reconnect() noexcept {
    reconnects_ = true;
    lifeline_->enable_reconnect();
    if (port_.domain().habits().drops_silently) outbox_.tolerate_loss();
  }
  [[nodiscard]] link_state state_of(int peer) const noexcept { return outages_.state_of(peer); }

 private:
  ofi_link& link(int peer) noexcept { return links_[static_cast<std::size_t>(peer)]; }

  static bool may_expose(const ofi_link& to, access_rights rights) noexcept {
    return to.bounds.rma_bytes != 0 &&
           (to.real_writes || rights == access_rights::local || rights == access_rights::read);
  }

  // An event names no peer. Most come from one that has died, which its lifeline tells too. After a shortage, any
  // peer's packet may have been dropped.
  [[gnu::noinline]] void read_events() {
    for (int error = 0; (error = port_.domain().take_event()) != 0; ++events_) {
      last_event_ = error;
      if (error == FI_ENOMEM || error == FI_ENOBUFS) outbox_.shut(text({"libfabric failed: ", ofi_message(error)}));
    }
  }

  [[gnu::noinline]] post refuse(const ofi_link& to) {
    // A dead peer never makes room.
    if (to.state == ofi_link::phase::open) roster_.watch(to.peer);
    return to.alive() ? post::again : post::failed;
  }

  [[gnu::noinline]] bool step() {
    ++steps_;
    flush();
    if (port_.inbox().lacks()) {
      if (const long result = port_.inbox().replenish(); result != 0)
        outbox_.shut(text({"fi_recv failed: ", ofi_message(result)}));
    }
    outbox_.reap();
    if (!outbox_.take_news()) {
      ++idle_steps_;
      return false;
    }
    sleeper_.moved();
    return true;
  }

  template <class Sink>
  void deliver(Sink& sink) {
    while (!port_.inbox().empty()) deliver(port_.inbox().take(), sink);
    if (!outbox_.landed().empty()) landing_.deliver(sink);
    for (const ofi_outbox::outcome& ended : outbox_.outcomes()) sink.on_done(ended.token, ended.ok);
    outbox_.outcomes().clear();
  }

  template <class Sink>
  void deliver(const ofi_operation& packet, Sink& sink) {
    ofi_link* const from = roster_.sender(packet);
    if (from == nullptr) return landing_.discard(packet);
    if (from->body.bytes != 0 && !landing_.catch_up(*from, sink)) {
      if (!outbox_.tolerates_loss()) roster_.reject(*from, ofi_roster::dropped);
      return landing_.discard(packet);
    }
    const bytes_view frames = roster_.open(*from, packet);
    if (frames.empty()) return landing_.discard(packet);
    bytes_view rest = frames;
    while (const std::optional<bytes_view> frame = take_ofi_frame(rest)) sink.on_frame(from->peer, *frame);
    if (rest.empty()) return;
    const std::optional<ofi_long_frame> frame = from->long_frames ? read_ofi_long_frame(frames) : std::nullopt;
    frame ? landing_.begin(*from, *frame, sink) : roster_.reject(*from);
  }

  [[gnu::noinline]] post transfer(ofi_operation::kind what, ofi_link& to, mutable_bytes near, const region& own,
                                  const remote_key& far, std::uint64_t offset, transfer_token token) {
    if (near.empty()) return post::done;
    // Without a stamp, nothing would check a transfer on a software provider.
    if (near.size() > to.bounds.rma_bytes || (far.extra == 0 && !port_.domain().habits().checks_keys)) {
      return post::failed;
    }
    ofi_operation* const work = outbox_.begin(to, what);
    if (work == nullptr) return refuse(to);
    work->step = far.extra != 0 ? ofi_operation::stage::check : ofi_operation::stage::move;
    work->bytes = near.size();
    work->pieces[0] = {near.data(), near.size()};
    work->descriptors[0] = port_.memory().descriptor(own);
    work->far = far;
    work->offset = offset;
    work->token = token;
    outbox_.submit(to, *work);
    return post::pending;
  }

  const identity& self_;
  const options& settings_;
  ofi_profile profile_;
  // Before the port, so that peers hear of this rank's end only once its endpoint has closed.
  std::optional<lifeline> lifeline_;
  ofi_port port_;
  ofi_address own_;
  std::vector<ofi_link> links_;
  ofi_outbox outbox_;
  ofi_landing landing_;
  ofi_roster roster_;
  ofi_outages outages_;
  ofi_sleeper sleeper_;
  std::uint64_t steps_ = 1;
  std::uint64_t idle_steps_ = 0;
  std::uint64_t events_ = 0;
  int last_event_ = 0;
  std::uint64_t window_;
  int contexts_;
  bool reconnects_ = false;
};

}  // namespace sennit::detail
