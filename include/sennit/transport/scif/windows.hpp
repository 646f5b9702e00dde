// Gets and puts over SCIF's registered windows.
//
// A window is whole pages on one connection. Its offset is never used again, and a gap follows it, so a stale key or a
// range that runs over finds nothing. A key holds the offset of the region's first byte, the region's length, and which
// connection has the window. The handle is the region's address.
#pragma once

#include <sennit/transport/scif/link.hpp>

#include <atomic>
#include <cstdint>

namespace sennit::detail {

class scif_windows {
 public:
  explicit scif_windows(const scif_options& settings) noexcept : settings_(settings) {}

  // Whether a fence is still to signal.
  [[nodiscard]] bool busy() const noexcept { return in_flight_ != 0; }

  // The near side of a transfer works without a window too, at the price of pinning its pages each time.
  [[gnu::noinline]] bool expose(scif_link& link, mutable_bytes bytes, access_rights rights,
                                region& made) const noexcept {
    made = {};
    const bool local = rights == access_rights::local;
    const scif_endpoint& line = local ? link.in.endpoint : link.out.endpoint;
    const auto address = reinterpret_cast<std::uintptr_t>(bytes.data());
    const std::size_t skipped = address % page_;
    const std::size_t length = round_up(skipped + bytes.size(), page_);
    const int protection = (rights != access_rights::write ? int{SCIF_PROT_READ} : 0) |
                           (rights != access_rights::read ? int{SCIF_PROT_WRITE} : 0);
    if (!line || bytes.empty() ||
        ::scif_register(line.get(), bytes.data() - skipped, length, static_cast<off_t>(link.next_offset), protection,
                        SCIF_MAP_FIXED) == SCIF_REGISTER_FAILED) {
      return local;
    }
    made = {address, {link.next_offset + skipped, bytes.size(), local ? on_inbound : on_outbound}};
    link.next_offset += length + page_;
    return true;
  }

  // Transfers in flight keep a window alive, so the peer's are waited for. The hardware ends them, not the peer.
  [[gnu::noinline]] void conceal(const scif_link& link, const region& made) const noexcept {
    const scif_endpoint& line = made.key.extra == on_inbound ? link.in.endpoint : link.out.endpoint;
    if (made.key.extra == nowhere || !line) return;
    const std::size_t skipped = made.key.address % page_;
    ::scif_unregister(line.get(), static_cast<off_t>(made.key.address - skipped),
                      round_up(skipped + made.key.key, page_));
    if (made.key.extra == on_outbound) fence(line, SCIF_FENCE_INIT_PEER);
  }

  [[gnu::noinline]] post move(bool outward, scif_link& link, mutable_bytes near, const region& own,
                              const remote_key& far, std::uint64_t offset, transfer_token token) noexcept {
    const scif_endpoint& line = link.in.endpoint;
    if (!line || far.extra != on_outbound || offset > far.key || near.size() > far.key - offset) return post::failed;
    if (near.empty()) return post::done;
    if (link.started - link.finished == scif_link::max_transfers) return post::again;
    const int flags = (settings_.cpu_copy ? SCIF_RMA_USECPU : 0) | (settings_.synchronous ? SCIF_RMA_SYNC : 0);
    const auto there = static_cast<off_t>(far.address + offset);
    const auto here =
        static_cast<off_t>(own.key.address + (reinterpret_cast<std::uintptr_t>(near.data()) - own.handle));
    const int result =
        own.key.extra == on_inbound
            ? (outward ? ::scif_writeto : ::scif_readfrom)(line.get(), here, near.size(), there, flags)
            : (outward ? ::scif_vwriteto : ::scif_vreadfrom)(line.get(), near.data(), near.size(), there, flags);
    if (result != 0) return post::failed;
    if (settings_.synchronous) return post::done;

    const off_t word = link.in.offset + static_cast<off_t>(signal_at(link, link.started));
    if (::scif_fence_signal(line.get(), word, link.started + 1, 0, 0,
                            int{SCIF_FENCE_INIT_SELF} | int{SCIF_SIGNAL_LOCAL}) != 0) {
      if (fence(line, SCIF_FENCE_INIT_SELF)) return post::done;
      // The connection is lost, and only closing it tells that the transfer has ended.
    }
    link.tokens[link.started++ % scif_link::max_transfers] = token;
    ++in_flight_;
    return post::pending;
  }

  // Reports the transfers whose fences have signalled. If the connection has been closed, the rest have failed.
  template <class Sink>
  [[gnu::noinline]] bool reap(scif_link& link, Sink& sink) {
    const std::uint64_t before = link.finished;
    while (link.finished != link.started) {
      const bool ok = hardware_memory::load<ring_access::find_record>(link.in.memory.data() +
                                                                      signal_at(link, link.finished)) > link.finished;
      if (!ok && link.in.endpoint) break;
      --in_flight_;
      sink.on_done(link.tokens[link.finished++ % scif_link::max_transfers], ok);
    }
    return link.finished != before;
  }

  void abandon(const scif_link& link) noexcept { in_flight_ -= link.started - link.finished; }

 private:
  static constexpr std::uint64_t nowhere = 0;
  static constexpr std::uint64_t on_inbound = 1;
  static constexpr std::uint64_t on_outbound = 2;

  static bool fence(const scif_endpoint& line, int whose) noexcept {
    int mark = 0;
    if (::scif_fence_mark(line.get(), whose, &mark) != 0) return false;
    while (::scif_fence_wait(line.get(), mark) != 0) {
      if (errno != EINTR) return false;
    }
    return true;
  }

  // A word for each transfer in flight, since nothing says that signals keep their order.
  [[nodiscard]] std::size_t signal_at(const scif_link& link, std::uint64_t transfer) const noexcept {
    return link.in.memory.size() - page_ + transfer % scif_link::max_transfers * sizeof(std::uint64_t);
  }

  const scif_options& settings_;
  std::size_t page_ = page_size();
  std::uint64_t in_flight_ = 0;
};

}  // namespace sennit::detail
