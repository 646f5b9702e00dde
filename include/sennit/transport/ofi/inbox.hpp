// The packets that are posted for receiving, and those that have arrived in them.
//
// A provider fills them in turn, so many packets would walk through more memory than the cache holds. Where a message
// can wait for its receive, the number posted therefore shrinks to two while packets come singly or are long. It grows
// when short ones use up all that are posted, or nothing comes: a sender that stops halfway through a packet keeps it.
#pragma once

#include <sennit/transport/ofi/operation.hpp>
#include <sennit/wire/little_endian.hpp>

#include <algorithm>
#include <cstdint>

namespace sennit::detail {

class ofi_inbox {
 public:
  // A `count` of 0 suits the packet size.
  [[gnu::cold]] ofi_inbox(ofi_domain& domain, ofi_lane& lane, std::size_t packet_bytes, std::size_t count)
      : lane_(lane),
        spare_(domain, lane, packet_bytes),
        packet_bytes_(packet_bytes),
        adapts_(domain.habits().waits_for_receives),
        count_(std::min({count != 0 ? count : std::clamp<std::size_t>(2 * mib / packet_bytes, 16, 256),
                         domain.info().rx_attr->size, ofi_domain::max_posted})),
        wanted_(count_) {
    spare_.grow(count_);
    ofi_check(replenish(), "fi_recv");
  }

  void arrive(ofi_operation& packet, std::size_t bytes, bool failed) noexcept {
    packet.bytes = bytes;
    packet.damaged = failed || bytes > packet_bytes_;
    arrivals_.push(packet);
    --posted_;
    silence_ = 0;
    if (!adapts_) return;
    if (bytes > long_bytes) {
      wanted_ = std::max<std::size_t>(wanted_ / 2, 2);
    } else if (posted_ == 0) {
      wanted_ = 2 * wanted_;
    } else if (posted_ + 1 == wanted_ && wanted_ > 2) {
      --wanted_;
    }
    wanted_ = std::min(wanted_, count_);
  }

  [[nodiscard]] bool empty() const noexcept { return arrivals_.empty(); }

  // It stays readable until replenish(), which is left for later so that a reply can leave first.
  const ofi_operation& take() noexcept {
    ofi_operation& packet = arrivals_.pop();
    spare_.give(packet);
    return packet;
  }

  [[nodiscard]] bool lacks() const noexcept {
    return posted_ < wanted_ && !spare_.empty() && lane_.receiver != nullptr;
  }

  // Gives libfabric's error, if any.
  long replenish() noexcept {
    for (; lacks(); ++posted_) {
      ofi_operation& slot = spare_.take();
      slot.what = ofi_operation::kind::receive;
      store_little<std::uint64_t>(slot.space, 0);  // a failed receive must not be laid to the previous sender
      const long result =
          fi_recv(lane_.receiver, slot.space, packet_bytes_, slot.space_descriptor, FI_ADDR_UNSPEC, &slot);
      if (result != 0) {
        spare_.give(slot);
        return result == -FI_EAGAIN ? 0 : result;
      }
    }
    return 0;
  }

  void widen() noexcept { wanted_ = count_; }

  void service() noexcept {
    if (++silence_ == longest_silence) widen();
  }

 private:
  static constexpr std::size_t long_bytes = 64 * kib;
  static constexpr unsigned longest_silence = 16;  // in service steps

  const ofi_lane& lane_;
  ofi_pool spare_;
  ofi_fifo arrivals_;
  std::size_t packet_bytes_;
  bool adapts_;
  std::size_t count_;
  std::size_t wanted_;
  std::size_t posted_ = 0;
  unsigned silence_ = 0;
};

}  // namespace sennit::detail
