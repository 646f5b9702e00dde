// Which inbound rings a poll looks at, so that its cost does not depend on how many peers are idle.
//
// A ring is active or dormant. A poll reads every active ring, and one dormant ring in turn. A dormant ring has its
// reader's sleep flag set, so its writer also rings the doorbell, which makes it active again.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace sennit::detail {

class poll_set {
 public:
  // Afterwards no call allocates for a peer below `peers`.
  void reserve(std::size_t peers) {
    if (peers <= place_.size()) return;
    order_.reserve(2 * peers);
    place_.resize(2 * peers, absent);
  }

  [[nodiscard]] std::span<const int> active() const noexcept { return {order_.data(), active_}; }
  // With fewer rings, reading them all costs no more.
  [[nodiscard]] bool worth_resting() const noexcept { return order_.size() > 2; }
  [[nodiscard]] bool has_dormant() const noexcept { return has_dormant_; }
  [[nodiscard]] bool is_dormant(int peer) const noexcept {
    return place_of(peer) != absent && place_of(peer) >= active_;
  }

  // Needs has_dormant().
  [[nodiscard]] int next_dormant() noexcept {
    ++turn_;
    if (turn_ >= order_.size() || turn_ < active_) turn_ = active_;
    return order_[turn_];
  }

  // A new ring is active.
  void add(int peer) noexcept {
    place_[static_cast<std::size_t>(peer)] = order_.size();
    order_.push_back(peer);
    activate(peer);
  }
  void remove(int peer) noexcept {
    if (place_of(peer) == absent) return;
    if (!is_dormant(peer)) deactivate(peer);
    move(peer, order_.size() - 1);
    order_.pop_back();
    place_[static_cast<std::size_t>(peer)] = absent;
    has_dormant_ = active_ != order_.size();
  }

  // These two need a ring of the other kind, and change the order of active().
  void activate(int peer) noexcept { move(peer, active_++); }
  void deactivate(int peer) noexcept { move(peer, --active_); }

 private:
  static constexpr std::size_t absent = SIZE_MAX;

  [[nodiscard]] std::size_t place_of(int peer) const noexcept { return place_[static_cast<std::size_t>(peer)]; }

  void move(int peer, std::size_t to) noexcept {
    const std::size_t from = place_of(peer);
    const int other = order_[from] = order_[to];
    place_[static_cast<std::size_t>(other)] = from;
    order_[to] = peer;
    place_[static_cast<std::size_t>(peer)] = to;
    has_dormant_ = active_ != order_.size();
  }

  std::vector<int> order_;  // the active peers, and then the dormant ones
  std::size_t active_ = 0;
  bool has_dormant_ = false;
  std::size_t turn_ = 0;
  std::vector<std::size_t> place_;  // in order_, by peer
};

}  // namespace sennit::detail
