// Who is there: it tells which peer a packet came from, answers notices, and decides when a lost peer is reported.
//
// A report waits until the peer's packets are drained, and until the provider has let go of the caller's memory or the
// peer's endpoint is known to have ended.
#pragma once

#include <sennit/os/lifeline.hpp>
#include <sennit/transport/ofi/outbox.hpp>
#include <sennit/transport/ofi/sever.hpp>

#include <sched.h>
#include <sys/mman.h>

#include <chrono>
#include <cstdint>
#include <cstring>
#include <optional>
#include <unordered_map>
#include <vector>

namespace sennit::detail {

class ofi_roster {
 public:
  // The longest sleep while a peer is being drained.
  static constexpr duration drain_step = std::chrono::milliseconds(1);

  ofi_roster(ofi_port& port, std::vector<ofi_link>& links, ofi_outbox& outbox, std::optional<lifeline>& line,
             duration patience)
      : port_(port), links_(links), outbox_(outbox), lifeline_(line), patience_(patience) {}

  // Ends what is left of the peer that had this number, if any did. It was cut off long ago.
  [[gnu::cold, gnu::noinline]] void vacate(int peer) {
    if (static_cast<std::size_t>(peer) >= links_.size() || link(peer).peer != peer) return;
    ofi_link& former = link(peer);
    ignore(former);
    if (lifeline_) lifeline_->forget(peer);
    const bool idle = outbox_.erase(former);
    if (former.ended && idle) port_.domain().forget(former.address);
    former = {};
  }

  [[gnu::cold]] void add(ofi_link&& fresh) {
    const auto index = static_cast<std::size_t>(fresh.peer);
    if (index >= links_.size()) links_.resize(index + 1);
    peers_[fresh.own_ticket] = fresh.peer;
    links_[index] = std::move(fresh);
  }

  void watch(int peer) {
    if (lifeline_) lifeline_->watch(peer);
  }

  // Null for a stranger's packet.
  [[nodiscard]] ofi_link* sender(const ofi_operation& packet) noexcept {
    if (const auto ticket = load_little<std::uint64_t>(packet.space); ticket != last_ticket_) {
      const auto found = peers_.find(ticket);
      last_ticket_ = ticket;
      last_peer_ = found != peers_.end() ? found->second : -1;
    }
    if (last_peer_ >= 0) return &link(last_peer_);
    last_ticket_ = 0;  // it may be known by the next time
    return nullptr;
  }

  // Takes in a packet, and gives its frames, if any. They stay until the next step.
  [[nodiscard]] bytes_view open(ofi_link& from, const ofi_operation& packet) {
    if (from.state == phase::gone) return dismiss(from), bytes_view();
    if (packet.damaged || packet.bytes < ofi_overhead) {
      if (!outbox_.tolerates_loss()) outbox_.doom(from, "a packet from it was cut short");
      return {};
    }
    if (from.state < phase::open) from.state = phase::open;
    if (load_little<std::uint32_t>(packet.space + ofi_ticket_bytes) == ofi_notice::mark) {
      heed(from, packet);
      return {};
    }
    if (++from.received == from.receipt_at) answer(from);
    return {packet.space + ofi_ticket_bytes, packet.bytes - ofi_ticket_bytes};
  }

  static constexpr const char* dropped = "packets from it were lost with a broken connection";

  // Nothing more is taken from a peer whose frames cannot be followed.
  [[gnu::cold, gnu::noinline]] void reject(ofi_link& from, const char* cause = "it sent a malformed packet") {
    outbox_.doom(from, cause);
    ignore(from);
  }

  // Tells whether next_loss() has any.
  [[gnu::noinline]] bool service(std::uint64_t steps, std::uint64_t idle_steps) {
    for (const int peer : outbox_.listed()) {
      if (++link(peer).stalls == stalls_before_watching) watch(peer);
    }
    if (port_.domain().habits().drops_silently) audit();
    look();
    // Taking memory back may doom further peers.
    for (std::size_t index = 0; index < outbox_.doomed().size(); ++index) {
      const int peer = outbox_.doomed()[index];
      ofi_link& lost = link(peer);
      if (!lost.ended) watch(peer);
      if (!quiet(lost, steps, idle_steps) || !let_go(lost)) continue;
      retire(lost);
      losses_.push_back(peer);
    }
    std::erase_if(outbox_.doomed(), [&](int peer) { return link(peer).state == phase::gone; });
    return !losses_.empty();
  }

  ofi_link* next_loss() noexcept {
    if (losses_.empty()) return nullptr;
    ofi_link& lost = link(losses_.back());
    losses_.pop_back();
    return &lost;
  }

  // Asks for the receipts that are missing, and tells whether none is.
  [[gnu::noinline]] bool confirm_all() {
    bool all = true;
    for (ofi_link& to : links_) all = ask_for_receipt(to) && all;
    outbox_.push();
    return all;
  }
  [[gnu::noinline]] bool confirm(ofi_link& to) {
    const bool confirmed = ask_for_receipt(to);
    outbox_.push();
    return confirmed;
  }

  [[gnu::cold, gnu::noinline]] void cut(ofi_link& lost) {
    if (lost.state == phase::gone) return;
    if (lost.state == phase::fresh && !port_.domain().habits().safe_strangers) {
      lost.state = phase::gone;  // it may never have heard of this rank, so the disconnect notice waits until it speaks
      return;
    }
    if (lost.bundle != nullptr) outbox_.seal(lost);
    outbox_.doom(lost, {});
    settle(lost);
    if (port_.is_shut()) lifeline_.reset();
    retire(lost);
    std::erase(outbox_.doomed(), lost.peer);
    std::erase(outbox_.landed(), lost.peer);
    std::erase_if(outbox_.outcomes(), [&](const ofi_outbox::outcome& ended) { return ended.peer == lost.peer; });
    outbox_.push();
  }

 private:
  // True if none is needed.
  bool ask_for_receipt(ofi_link& to) {
    if (to.bundle != nullptr) outbox_.seal(to);
    if (!to.alive() || to.confirmed == to.sent) return true;
    if (std::exchange(to.asked, to.sent) != to.sent) outbox_.notify(to, ofi_notice::question);
    watch(to.peer);
    return false;
  }

  using phase = ofi_link::phase;

  // How long a lost peer must have been silent. Its last packets may take a slower way than the news of its end.
  static constexpr duration quiet_time = std::chrono::milliseconds(10);
  // For the provider to read what a severed socket still holds.
  static constexpr duration severing_time = std::chrono::milliseconds(200);
  static constexpr duration audit_period = std::chrono::seconds(1);
  static constexpr std::uint32_t stalls_before_watching = 16;

  ofi_link& link(int peer) noexcept { return links_[static_cast<std::size_t>(peer)]; }

  void ignore(const ofi_link& from) noexcept {
    peers_.erase(from.own_ticket);
    last_ticket_ = 0;
    last_peer_ = -1;
  }

  [[gnu::noinline]] void heed(ofi_link& from, const ofi_operation& packet) {
    ofi_notice notice;
    std::memcpy(&notice, packet.space, sizeof notice);
    // A packet that has been written off may still come, and is then counted twice.
    const bool overcounts = notice.received > from.sent && !outbox_.tolerates_loss();
    if (packet.bytes != sizeof notice || overcounts) return reject(from);
    from.confirmed = std::clamp<std::uint64_t>(notice.received, from.confirmed, from.sent);
    if (notice.source_port != 0) from.source_port = notice.source_port;
    if ((notice.kinds & ofi_notice::disconnect) != 0) {
      from.knows = true;
      outbox_.doom(from, "it has cut this rank off");
    } else if ((notice.kinds & ofi_notice::question) != 0) {
      from.receipt_at = std::max<std::uint64_t>(from.receipt_at, notice.sent);
      if (outbox_.tolerates_loss()) from.received = std::max<std::uint64_t>(from.received, notice.sent);
      if (from.received >= notice.sent) return answer(from);
      const ofi_habits& habits = port_.domain().habits();
      if (habits.drops_silently && port_.packet_bytes() <= habits.in_order_bytes) {
        outbox_.doom(from, dropped);
      }
    }
  }

  [[gnu::noinline]] void answer(ofi_link& from) {
    if (from.alive()) outbox_.notify(from, ofi_notice::receipt);
  }

  // Asks until a receipt covers everything, since a question or its answer can be lost too.
  void audit() {
    const instant now = clock::now();
    if (now < next_audit_) return;
    next_audit_ = now + audit_period;
    for (ofi_link& to : links_) {
      if (to.alive() && to.confirmed != to.sent) outbox_.notify(to, ofi_notice::question);
      // Only a write finds out that a connection was reset unheard. Until then the provider turns the peer's new one
      // away.
      if (to.state == phase::open && outbox_.tolerates_loss()) answer(to);
    }
  }

  void look() {
    // With the endpoint closed, no disconnect notice can leave. Peers learn of it from the lifeline's end.
    if (port_.is_shut()) lifeline_.reset();
    if (!lifeline_) return;
    lifeline_->service([this](int peer, std::string_view cause) {
      ofi_link& lost = link(peer);
      outbox_.doom(lost, {});
      outbox_.withdraw(lost);
      // It says more than the failed send that often comes first.
      if (!lost.knows) lost.cause = cause;
      lost.ended = true;
      if (!lost.shared_file.empty()) ::shm_unlink(lost.shared_file.c_str());
    });
  }

  bool quiet(ofi_link& lost, std::uint64_t steps, std::uint64_t idle_steps) const noexcept {
    const instant now = clock::now();
    if (lost.heard_at == never || lost.heard != lost.received) {
      lost.heard = lost.received;
      lost.heard_at = now;
      lost.heard_step = steps;
      lost.heard_idle = idle_steps;
    }
    // Other peers may keep the queue from ever running dry.
    const bool passed_over = idle_steps - lost.heard_idle >= 4 || steps - lost.heard_step >= 256;
    return passed_over && now - lost.heard_at >= quiet_time && port_.inbox().empty();
  }

  // What a peer sent before its end may still arrive, so the place of a body is not safe even then.
  [[nodiscard]] bool holds_memory(const ofi_link& lost) const noexcept {
    return lost.borrowers != 0 && !port_.is_shut() && (!lost.ended || lost.body.receive != nullptr);
  }

  void cancel_body(const ofi_link& lost) const noexcept {
    if (lost.body.receive != nullptr) port_.cancel(*lost.body.receive);
  }

  // Tells whether the provider has let go of all that it held for a quiet peer.
  bool let_go(ofi_link& lost) {
    if (!holds_memory(lost)) return outbox_.landed().empty();
    if (lost.ended) cancel_body(lost);
    if (lost.listener && clock::now() - lost.heard_at >= patience_) seize(lost);
    return false;
  }

  // Tells whether the provider let go in time.
  bool wait_for_memory(ofi_link& lost, duration patience) {
    for (const instant deadline = after(clock::now(), patience); holds_memory(lost);) {
      if (outbox_.reap()) continue;
      if (clock::now() >= deadline) return false;
      look();
      if (lost.ended) cancel_body(lost);
      ::sched_yield();
    }
    return true;
  }

  // libfabric cannot withdraw an operation that is under way. So its connection must go, or else the whole endpoint.
  void seize(ofi_link& lost) {
    cancel_body(lost);
    if (wait_for_memory(lost, duration::zero())) return;
    const std::optional<ip_endpoint> own = ip_endpoint_of(port_.domain().name());
    std::vector<std::uint16_t> spared;
    for (const ofi_link& other : links_) {
      const bool neighbour = other.listener && lost.listener && other.listener->address == lost.listener->address;
      if (neighbour && other.alive()) spared.push_back(other.source_port);
    }
    for (const ofi_connection which : {ofi_connection::made, ofi_connection::accepted}) {
      const bool severed = own && lost.listener && ofi_sever(which, *own, *lost.listener, spared, patience_ / 2);
      if (severed && wait_for_memory(lost, severing_time)) return;
    }
    outbox_.shut("the libfabric endpoint was closed to take memory back from another peer, which had stalled");
  }

  void settle(ofi_link& lost) {
    if (lost.borrowers != 0) watch(lost.peer);
    if (!wait_for_memory(lost, patience_)) seize(lost);
  }

  void retire(ofi_link& lost) {
    lost.state = phase::gone;
    outbox_.disown(lost);
    lost.body = {};
    dismiss(lost);
  }

  [[gnu::cold, gnu::noinline]] void dismiss(ofi_link& lost) {
    ignore(lost);
    if (!lost.ended && !lost.knows) return outbox_.notify(lost, ofi_notice::disconnect);
    if (lifeline_) lifeline_->forget(lost.peer);
  }

  ofi_port& port_;
  std::vector<ofi_link>& links_;
  ofi_outbox& outbox_;
  std::optional<lifeline>& lifeline_;
  duration patience_;
  instant next_audit_ = clock::now() + audit_period;
  std::unordered_map<std::uint64_t, int> peers_;  // by the ticket on their packets
  std::uint64_t last_ticket_ = 0;
  int last_peer_ = -1;
  std::vector<int> losses_;
};

}  // namespace sennit::detail
