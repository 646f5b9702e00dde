// What a striped transport knows of its peers, whatever the rails' types: whose turn it is, frames that are arriving in
// parts, pending gathers, and losses that not every rail has reported yet.
#pragma once

#include <sennit/base/clock.hpp>
#include <sennit/base/text.hpp>
#include <sennit/transport/reconnection.hpp>

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

namespace sennit::detail {

// The longest frame on a rail. It is the grain of the striping, and the size of a buffer for each rail of each peer.
inline constexpr std::size_t stripe_bytes = 256 * kib + min_frame_bytes;

// One rail to one peer.
struct lane {
  std::uint64_t load = 0;  // bytes over weight
  std::uint64_t bytes = 0;
  std::unique_ptr<std::byte[]> buffer{};  // an unordered transport must hand over whole frames
  cursor assembly{};                      // over `buffer` while a frame is arriving
  bool lost = false;
  bool down = false;  // it has broken, and takes nothing until it has reconnected
};

struct striped_peer {
  limits bounds{};
  std::vector<lane> lanes{};  // empty unless it is connected
  bool watched = false;
  std::string cause{};        // set by the first rail that loses it
  bool heard = false;         // a rail has brought something since the last look at `last_word`
  instant last_word = never;  // once it has a cause

  [[nodiscard]] bool usable() const noexcept { return !lanes.empty() && cause.empty(); }

  // These two give the number of rails if all are down.
  [[nodiscard]] std::size_t first_rail() const noexcept {
    std::size_t rail = 0;
    while (rail < lanes.size() && lanes[rail].down) ++rail;
    return rail;
  }

  // The rail that is furthest behind its share.
  [[nodiscard]] std::size_t next_rail() const noexcept {
    std::size_t best = first_rail();
    for (std::size_t rail = best + 1; rail < lanes.size(); ++rail) {
      if (!lanes[rail].down && lanes[rail].load < lanes[best].load) best = rail;
    }
    return best;
  }

  void charge(std::size_t rail, std::size_t bytes, unsigned weight) noexcept {
    lanes[rail].bytes += bytes;
    lanes[rail].load += bytes * 1024 / weight;
    const std::uint64_t least = lanes[next_rail()].load;
    for (lane& each : lanes) each.load -= std::min(each.load, least);
  }

  // Narrows `bounds` to what one more rail can do.
  void narrow(const limits& rail, bool gathers) noexcept {
    bounds.frame_bytes = std::min(bounds.frame_bytes, rail.frame_bytes);
    bounds.gather_bytes = std::min(bounds.gather_bytes, gathers ? rail.gather_bytes : 0);
    bounds.gather_from = std::max(bounds.gather_from, rail.gather_from);
    bounds.eager_bytes = std::min(bounds.eager_bytes, rail.eager_bytes);
  }
};

struct striped_ledger {
  struct gather {
    transfer_token token;
    int peer;
  };

  [[nodiscard]] striped_peer& at(int peer) noexcept { return peers[static_cast<std::size_t>(peer)]; }

  std::vector<striped_peer> peers;
  std::vector<gather> pending;
  std::vector<int> failing;       // peers that have a cause
  std::vector<int> reconnecting;  // peers with a rail that is down
};

// The sink of one rail. It joins the parts of a frame, and holds back a loss until the other rails have run dry.
template <class Sink>
class rail_sink {
 public:
  rail_sink(Sink& sink, striped_ledger& ledger, std::size_t rail) noexcept
      : sink_(sink), ledger_(ledger), rail_(rail) {}

  void on_frame(int peer, bytes_view frame) {
    if (at(peer).lanes[rail_].lost) return;
    at(peer).heard = true;
    sink_.on_frame(peer, frame);
  }

  void on_frame_head(int peer, bytes_view head, std::size_t frame_bytes) {
    lane& from = at(peer).lanes[rail_];
    if (from.lost || frame_bytes > stripe_bytes) return on_peer_error(peer, "it sent a frame longer than a stripe");
    if (!from.buffer) from.buffer = std::make_unique_for_overwrite<std::byte[]>(stripe_bytes);
    from.assembly.reset(from.buffer.get(), frame_bytes);
    on_frame_part(peer, head);
  }

  void on_frame_part(int peer, bytes_view part) {
    if (landing(peer) == nullptr) return;
    at(peer).lanes[rail_].assembly.write(part.data(), part.size());
    on_landed(peer, 0);
  }

  [[nodiscard]] const cursor* landing(int peer) noexcept {
    const cursor& assembly = at(peer).lanes[rail_].assembly;
    return assembly.remaining() != 0 ? &assembly : nullptr;
  }

  void on_landed(int peer, std::size_t bytes) {
    at(peer).heard = true;
    cursor& assembly = at(peer).lanes[rail_].assembly;
    assembly.advance(bytes);
    if (assembly.remaining() == 0) sink_.on_frame(peer, {assembly.base(), assembly.size()});
  }

  void on_done(transfer_token token, bool ok) {
    std::erase_if(ledger_.pending, [&](const striped_ledger::gather& one) { return one.token == token; });
    sink_.on_done(token, ok);
  }

  void on_peer_error(int peer, std::string_view cause) {
    striped_peer& from = at(peer);
    from.lanes[rail_].lost = true;
    if (!from.cause.empty()) return;
    from.cause = text({cause, " (on rail ", rail_, ")"});
    from.heard = true;
    ledger_.failing.push_back(peer);
  }

  // A rail that is down already has lost nothing more.
  void on_break(int peer) {
    lane& broken = at(peer).lanes[rail_];
    broken.assembly.reset(nullptr, 0);
    if (std::exchange(broken.down, true)) return;
    if (std::find(ledger_.reconnecting.begin(), ledger_.reconnecting.end(), peer) == ledger_.reconnecting.end()) {
      ledger_.reconnecting.push_back(peer);
    }
    sink_.on_break(peer);
  }

  [[nodiscard]] bool sated() { return sink_.sated(); }

 private:
  striped_peer& at(int peer) noexcept { return ledger_.at(peer); }

  Sink& sink_;
  striped_ledger& ledger_;
  std::size_t rail_;
};

}  // namespace sennit::detail
