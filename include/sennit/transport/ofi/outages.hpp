// Follows the links whose lifeline has broken, under resilient<T> and striped.
//
// The provider never tells that a path has gone silent. It keeps the caller's memory, and retries ever more rarely. So
// while a lifeline gets no answer, the link takes nothing and the provider's connections to that peer are ended.
#pragma once

#include <sennit/os/lifeline.hpp>
#include <sennit/transport/ofi/outbox.hpp>
#include <sennit/transport/ofi/sever.hpp>
#include <sennit/transport/reconnection.hpp>

#include <algorithm>
#include <chrono>
#include <optional>
#include <vector>

namespace sennit::detail {

class ofi_outages {
 public:
  ofi_outages(ofi_port& port, std::vector<ofi_link>& links, ofi_outbox& outbox, std::optional<lifeline>& line) noexcept
      : port_(port), links_(links), outbox_(outbox), lifeline_(line) {}

  [[nodiscard]] link_state state_of(int peer) const noexcept {
    return lifeline_ ? lifeline_->state_of(peer) : link_state::up;
  }

  // Call it after the lifeline's service(). Tells whether anything changed.
  template <reconnecting_sink Sink>
  bool service(Sink& sink) {
    bool changed = false;
    for (int peer = 0; lifeline_ && (peer = lifeline_->next_break()) >= 0; changed = true) {
      std::erase_if(outages_, [&](const outage& old) { return old.peer == peer; });
      outages_.push_back({peer, clock::now() + grace});
      if (link(peer).alive()) sink.on_break(peer);
    }
    return (!outages_.empty() && follow()) || changed;
  }

  // Call it before the peer is cut off. A provider that cannot be severed moves nothing more for a silent host.
  void before_cut(int peer) noexcept {
    ofi_link& gone = link(peer);
    gone.ended |= gone.down && !gone.listener;
  }

 private:
  // A lifeline that was only reset has its answer well within this time.
  static constexpr duration grace = std::chrono::milliseconds(300);

  struct outage {
    int peer;
    instant down_from;
  };

  ofi_link& link(int peer) noexcept { return links_[static_cast<std::size_t>(peer)]; }

  [[gnu::cold, gnu::noinline]] bool follow() {
    const instant now = clock::now();
    bool changed = false;
    std::erase_if(outages_, [&](outage& one) {
      ofi_link& to = link(one.peer);
      const link_state state = state_of(one.peer);
      if (state != link_state::silent) one.down_from = now + grace;
      if (lifeline_ && !to.alive()) lifeline_->limit_silence(one.peer);
      if (const bool down = to.alive() && now >= one.down_from; std::exchange(to.down, down) != down) {
        if (down) take_down(to);
        changed = true;
      }
      return state == link_state::up;
    });
    return changed;
  }

  void take_down(ofi_link& to) {
    outbox_.withdraw(to);
    if (to.state == ofi_link::phase::greeting) to.state = ofi_link::phase::fresh;
    const std::optional<ip_endpoint> own = ip_endpoint_of(port_.domain().name());
    if (!own || !to.listener) return;
    // Other peers at that address are behind the same silent path.
    shut_down_connections(grace, [&](const ip_endpoint& near, const ip_endpoint& far) {
      const bool accepted = near.address == own->address && near.port == own->port;
      return far.address == to.listener->address && (accepted || far.port == to.listener->port);
    });
  }

  ofi_port& port_;
  std::vector<ofi_link>& links_;
  ofi_outbox& outbox_;
  std::optional<lifeline>& lifeline_;
  std::vector<outage> outages_;
};

}  // namespace sennit::detail
