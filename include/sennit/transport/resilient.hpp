// A transport whose links heal. It numbers frames and keeps each until the peer confirms it. When a connection to a
// live peer breaks, the transport below makes it again, and what was lost is sent once more.
//
//   communicator<shm, resilient<tcp>>     or resilient<tls>, or resilient<ofi<>>
//
// Gets and puts cannot be repeated safely, so it offers none. docs/healing.md has the promises and the cost.
#pragma once

#include <sennit/base/error.hpp>
#include <sennit/base/type_list.hpp>
#include <sennit/iov/copy.hpp>
#include <sennit/transport/resilient/retransmitter.hpp>
#include <sennit/transport/resilient/sink.hpp>
#include <sennit/transport/wrapping.hpp>
#include <sennit/wire/record.hpp>

#include <string>
#include <string_view>

namespace sennit {
namespace detail {
inline constexpr std::string_view resilient_word = "resilient";
}

template <transport Transport>
class resilient : public detail::first_aggregation<Transport> {
  static_assert(!simulated_transport<Transport>, "sennit: a simulated transport has no connections to make again");

 public:
  static constexpr std::string_view name = detail::nested_name<detail::resilient_word, Transport>::value;
  static constexpr bool ordered = Transport::ordered;
  static constexpr bool reuses_numbers = renumbering_transport<Transport>;
  using inner_policies = type_list<Transport>;

  [[gnu::cold]] explicit resilient(const transport_setup& setup, std::size_t rail = 0)
      : window_(window_of(setup.settings.resilient.resend_bytes)),
        peer_timeout_(detail::saturated(setup.settings.peer_timeout)),
        wire_(detail::open_on_rail<Transport>(setup, rail)) {
    if (window_ == 0) {
      detail::fail(errc::invalid_argument, {"options.resilient.resend_bytes is ", setup.settings.resilient.resend_bytes,
                                            ", but must be from 256 KiB to 1 GiB"});
    }
    if constexpr (detail::reconnecting_transport<Transport>) wire_.enable_reconnect();
  }

  [[nodiscard, gnu::cold]] std::string describe() {
    return detail::record_writer().number(window_).string(wire_.describe()).bytes();
  }

  [[nodiscard, gnu::cold]] std::string refusal(const peer_card& card)
    requires selective_transport<Transport>
  {
    detail::record_reader address(card.address);
    static_cast<void>(address.number<std::uint32_t>());
    return wire_.refusal({card.who, address.string()});
  }

  [[gnu::cold]] void connect(int peer, const peer_card& card) {
    detail::record_reader address(card.address);
    const std::uint32_t window = window_of(address.number<std::uint32_t>() * detail::kib);
    const std::string_view below = address.string();
    if (window == 0 || !address.finished()) detail::fail(errc::mismatch, {"peer ", peer, " gave a malformed address"});
    wire_.connect(peer, {card.who, below});
    table_.links.resize(std::max(table_.links.size(), static_cast<std::size_t>(peer) + 1));
    link& to = table_.at(peer);
    to.log = detail::resend_log(window_);
    to.seen = detail::arrivals(window);
    to.open = to.accepts = true;
    to.bounds = narrowed(wire_.limits_to(peer));
  }

  [[nodiscard]] const limits& limits_to(int peer) noexcept { return table_.at(peer).bounds; }

  template <class Fill>
  post try_send(int peer, std::size_t size, Fill&& fill) {
    link& to = table_.at(peer);
    if (!to.accepts || !to.log.has_room(size)) [[unlikely]]
      return refuse(peer);
    std::byte* const kept = to.log.reserve(size, table_.chunks);
    const post answer = wire_.try_send(peer, header::bytes + size, [&](std::byte* frame) {
      fill(kept);
      table::stamp(to, header::kind::frame, to.log.next()).write(frame);
      detail::copy_small(frame + header::bytes, kept, size);
    });
    if (answer != post::done) [[unlikely]]
      return post::again;  // the link may yet reconnect
    to.log.append(size);
    note_sent(peer, to);
    return post::done;
  }

  template <class Build>
    requires gathering_transport<Transport>
  post try_gather(int peer, transfer_token token, Build&& build) {
    link& to = table_.at(peer);
    if (!to.accepts || !to.log.has_room(to.bounds.gather_bytes)) return refuse(peer);
    const mutable_bytes record(to.log.reserve(to.bounds.frame_bytes, table_.chunks), to.bounds.frame_bytes);
    detail::gathered_frame& gather = table_.gathers.vacant();
    const post answer = wire_.try_gather(peer, transfer_token{gather.index}, [&](batch& frame) {
      table::stamp(to, header::kind::frame, to.log.next()).write(frame.bounce(header::bytes));
      frame.limit(to.bounds.gather_bytes);
      frame.nest(build);
      table_.gathers.open(peer, token, frame, header::bytes, record);
    });
    if (gather.peer < 0) return post::again;
    to.log.append(gather.size, gather.kept ? gather.index : detail::resend_log::no_gather);
    note_sent(peer, to);
    return table_.gathers.start(gather, answer);
  }

  void flush()
    requires bundling_transport<Transport>
  {
    wire_.flush();
  }

  // Only the expected frame is shown. poll() deals with the rest.
  [[nodiscard]] bytes_view peek(int peer)
    requires peeking_transport<Transport> && ordered
  {
    const link& from = table_.at(peer);
    const bytes_view frame = from.open && from.partial.size == 0 ? wire_.peek(peer) : bytes_view();
    if (frame.size() <= header::bytes) return {};
    const header head = header::read(frame.data());
    const bool sound = head.what == header::kind::frame && head.expected - from.log.next() <= 0;
    return sound && head.serial == from.seen.expected() ? frame.subspan(header::bytes) : bytes_view();
  }

  void consume(int peer, bytes_view frame)
    requires peeking_transport<Transport> && ordered
  {
    link& from = table_.at(peer);
    const bytes_view whole(frame.data() - header::bytes, header::bytes + frame.size());
    static_cast<void>(table_.take_ack(peer, from, header::read(whole.data())));
    wire_.consume(peer, whole);
    from.seen.take(frame.size());
    table_.on_arrival(peer, from);
    if (table_.urgent) [[unlikely]]
      slow_path().send_due();
  }

  template <class Sink>
  bool poll(Sink& sink) {
    bool moved = !table_.due.empty() && slow_path().send_due();
    detail::resilient_sink<Sink, ordered> relay(sink, table_);
    moved |= wire_.poll(relay);
    return table_.urgent || table_.gathers.any_waiting() ? follow_up(sink, moved) : moved;
  }

  template <class Sink>
  bool service(Sink& sink) {
    bool moved = false;
    if constexpr (serviced_transport<Transport>) {
      detail::resilient_sink<Sink, ordered> relay(sink, table_);
      moved = wire_.service(relay);
    }
    if (table_.next_timer != detail::never) {
      if (const detail::instant now = detail::clock::now(); now >= table_.next_timer)
        slow_path().run_timers(now, peer_timeout_);
    }
    table_.urgent |= !table_.due.empty();
    return table_.urgent ? follow_up(sink, moved, /*may_copy=*/false) : moved;
  }

  [[nodiscard]] std::chrono::nanoseconds arm() {
    // The transport below must have refused what is due, or it would not wake this rank when there is room.
    const bool moved = !table_.due.empty() && slow_path().send_due();
    const detail::duration longest = wire_.arm();
    if (moved || table_.urgent || table_.gathers.has_completions() || table_.gathers.next_to_copy() != nullptr)
      return {};
    const detail::instant wake = std::min(table_.next_timer, std::exchange(closing_timer_, detail::never));
    return wake == detail::never ? longest
                                 : std::clamp<detail::duration>(wake - detail::clock::now(), {}, std::max(longest, {}));
  }

  [[nodiscard]] int wait_fd() noexcept { return wire_.wait_fd(); }

  [[nodiscard]] bool flushed() { return slow_path().confirm(closing_timer_); }

  // See stalled_peer.hpp.
  [[nodiscard]] bool flushed_to(int peer) { return slow_path().confirm(closing_timer_, peer); }
  template <class Sink>
  [[gnu::cold]] bool reclaim_gathers(int peer, Sink& sink) {
    if (!table_.at(peer).open) return false;
    detail::resilient_sink<Sink, ordered> relay(sink, table_);
    detail::reclaim_gathers(wire_, peer, relay);
    table_.gathers.copy_all_to(peer);
    if (!table_.gathers.has_completions()) return false;
    table_.gathers.report(sink);
    return true;
  }

  void watch(int peer)
    requires watching_transport<Transport>
  {
    slow_path().watch(peer);
  }

  void abort(int peer) {
    slow_path().drop(peer, [](transfer_token /*token*/, bool /*ok*/) {});
  }

  [[nodiscard, gnu::cold]] std::string report(int peer) {
    const link& to = table_.at(peer);
    if (!to.open) return "closed";
    std::string words;
    if constexpr (reporting_transport<Transport>) words = wire_.report(peer) + "; ";
    detail::append(words, {to.log.next() - to.log.oldest(), " frames unconfirmed, ", to.breaks, " breaks, ", to.resent,
                           " frames resent"});
    return words;
  }

  [[nodiscard, gnu::cold]] std::string devices()
    requires requires(Transport& wire) { wire.devices(); }
  {
    return wire_.devices();
  }

  [[nodiscard]] auto keys()
    requires detail::encrypting_transport<Transport>
  {
    return wire_.keys();
  }

 private:
  using header = detail::resend_header;
  using table = detail::resilient_table;
  using link = detail::resilient_link;

  // A rank that polls without rest still copies a frame now and then, or its send would wait for a peer that computes.
  static constexpr unsigned busy_polls_per_copy = 64;
  // An ack may come meanwhile, and save the rest.
  static constexpr std::size_t copy_step = 64 * detail::kib;

  // 0 if it is out of range.
  static std::uint32_t window_of(std::size_t bytes) noexcept {
    return bytes >= 256 * detail::kib && bytes <= 1024 * detail::mib ? static_cast<std::uint32_t>(bytes / detail::kib)
                                                                     : 0;
  }

  [[nodiscard]] limits narrowed(limits below) const noexcept {
    const auto inside = [](std::size_t bytes, std::size_t most) {
      return std::min(bytes - std::min(bytes, header::bytes), most);
    };
    const std::size_t longest = std::min(window_ * detail::kib / 4 + min_frame_bytes, detail::resend_gather_bytes);
    below.frame_bytes = inside(below.frame_bytes, detail::resend_frame_bytes);
    below.gather_bytes = inside(below.gather_bytes, longest);
    below.gather_from = std::min(below.gather_from, below.frame_bytes);
    below.rma_bytes = 0;
    return below;
  }

  detail::retransmitter<Transport> slow_path() noexcept { return {wire_, table_}; }

  // A dead peer never makes room.
  [[gnu::noinline]] post refuse(int peer) {
    slow_path().watch(peer);
    return table_.at(peer).open ? post::again : post::failed;
  }

  void note_sent(int peer, link& to) {
    if (detail::dropping_transport<Transport> && !to.timed) table_.start_timer(peer);
    if (std::exchange(to.flush_next, false)) [[unlikely]]
      slow_path().flush();
  }

  template <class Sink>
  [[gnu::noinline]] bool follow_up(Sink& sink, bool moved, bool may_copy = true) {
    if (table_.urgent) {
      moved |= slow_path().report_losses(sink);
      moved |= slow_path().send_due();
    }
    if (may_copy && (!moved || ++busy_polls_ % busy_polls_per_copy == 0)) {
      if (detail::gathered_frame* const gather = table_.gathers.next_to_copy()) {
        table_.gathers.copy_out(*gather, copy_step);
        moved = true;
      }
    }
    if (!table_.gathers.has_completions()) return moved;
    table_.gathers.report(sink);
    return true;
  }

  std::uint32_t window_;  // in the units of resend_charge()
  detail::duration peer_timeout_;
  detail::instant closing_timer_ = detail::never;
  unsigned busy_polls_ = 0;
  table table_{window_ * detail::kib, detail::dropping_transport<Transport>};
  Transport wire_;  // last, since it may hold the table's memory
};

}  // namespace sennit
