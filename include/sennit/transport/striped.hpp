// A transport made of others, its rails. Small frames take the first; long ones are spread over all, by weight.
//
//   communicator<striped<tcp, tcp>>                    with SENNIT_INTERFACE="eth0 | eth1"
//   communicator<striped<rail<tcp, 4>, rail<tcp, 1>>>  four fifths on the first
//
// Rails add bandwidth, not redundancy: a peer that one rail loses is lost. Gets and puts are not striped.
#pragma once

#include <sennit/os/epoll_set.hpp>
#include <sennit/transport/striped/ledger.hpp>
#include <sennit/transport/striped/rail.hpp>
#include <sennit/wire/record.hpp>

#include <string>
#include <string_view>
#include <utility>

namespace sennit {

template <class... Rails>
class striped : public detail::first_aggregation<typename detail::as_rail<Rails>::type...> {
  static_assert(sizeof...(Rails) >= 2, "sennit: striped<...> needs at least two rails");

  template <class Rail>
  using wire_of = typename detail::as_rail<Rail>::type;
  static constexpr auto& letters = detail::striped_name<wire_of<Rails>...>;

 public:
  static constexpr std::string_view name{letters.data(), letters.size() - 1};
  static constexpr bool ordered = false;

  [[gnu::cold]] explicit striped(const transport_setup& setup) : rails_(setup) {
    rails_.each([&](auto& wire, std::size_t rail) {
      if (wire.wait_fd() >= 0 && !events_.add(wire.wait_fd(), EPOLLIN, rail)) {
        detail::fail_system("striped: cannot wait on a rail");
      }
    });
  }

  [[nodiscard, gnu::cold]] std::string describe() {
    detail::record_writer addresses;
    rails_.each([&](auto& wire, std::size_t /*rail*/) { addresses.string(wire.describe()); });
    return addresses.bytes();
  }

  [[nodiscard, gnu::cold]] std::string refusal(const peer_card& card) {
    std::string why;
    detail::record_reader addresses(card.address);
    rails_.each([&]<class Wire>([[maybe_unused]] Wire& wire, [[maybe_unused]] std::size_t rail) {
      [[maybe_unused]] const peer_card part{card.who, addresses.string()};
      if constexpr (selective_transport<Wire>) {
        const std::string own = wire.refusal(part);
        if (why.empty() && !own.empty()) why = detail::text({own, " (on rail ", rail, ")"});
      }
    });
    return why;
  }

  [[gnu::cold]] void connect(int peer, const peer_card& card) {
    std::array<std::string_view, rail_count> parts;
    detail::record_reader addresses(card.address);
    for (std::string_view& part : parts) part = addresses.string();
    if (!addresses.finished()) detail::fail(errc::mismatch, {name, ": peer ", peer, " gave a malformed address"});
    ledger_.peers.resize(std::max(ledger_.peers.size(), static_cast<std::size_t>(peer) + 1));
    detail::striped_peer& to = ledger_.at(peer);
    to.bounds = {
        .frame_bytes = detail::stripe_bytes, .gather_bytes = detail::stripe_bytes, .eager_bytes = detail::unlimited};
    to.lanes.resize(rail_count);
    rails_.each([&]<class Wire>(Wire& wire, std::size_t rail) {
      wire.connect(peer, {card.who, parts[rail]});
      to.narrow(wire.limits_to(peer), gathering_transport<Wire>);
    });
  }

  [[nodiscard]] const limits& limits_to(int peer) noexcept { return ledger_.at(peer).bounds; }

  template <class Fill>
  post try_send(int peer, std::size_t size, Fill&& fill) {
    detail::striped_peer& to = ledger_.at(peer);
    if (!to.usable()) return post::failed;
    const bool spread = size >= std::min(spread_from, to.bounds.frame_bytes / 2);
    const std::size_t chosen = spread ? to.next_rail() : 0;
    post answer = post::failed;
    rails_.each([&](auto& wire, std::size_t rail) {
      if (rail == chosen) answer = wire.try_send(peer, size, fill);
    });
    if (spread && answer == post::done) to.charge(chosen, size, weights[chosen]);
    return answer;
  }

  template <class Build>
    requires(gathering_transport<wire_of<Rails>> && ...)
  post try_gather(int peer, transfer_token token, Build&& build) {
    detail::striped_peer& to = ledger_.at(peer);
    if (!to.usable()) return post::failed;
    const std::size_t chosen = to.next_rail();
    const auto build_stripe = [&](batch& frame) {
      frame.limit(to.bounds.gather_bytes);
      build(frame);
      to.charge(chosen, frame.bytes(), weights[chosen]);
    };
    post answer = post::failed;
    rails_.each([&](auto& wire, std::size_t rail) {
      if (rail == chosen) answer = wire.try_gather(peer, token, build_stripe);
    });
    if (answer == post::pending) ledger_.pending.push_back({token, peer});
    return answer;
  }

  void flush()
    requires(bundling_transport<wire_of<Rails>> || ...)
  {
    rails_.each([]<class Wire>([[maybe_unused]] Wire& wire, std::size_t /*rail*/) {
      if constexpr (bundling_transport<Wire>) wire.flush();
    });
  }

  template <class Sink>
  bool poll(Sink& sink) {
    bool moved = false;
    rails_.each([&](auto& wire, std::size_t rail) {
      detail::rail_sink<Sink> relay(sink, ledger_, rail);
      moved |= wire.poll(relay);
    });
    if (!ledger_.failing.empty()) [[unlikely]] {
      moved |= settle_losses(sink, /*quiet=*/false);
    }
    return moved;
  }

  template <class Sink>
  bool service(Sink& sink) {
    bool moved = false;
    rails_.each([&]<class Wire>([[maybe_unused]] Wire& wire, [[maybe_unused]] std::size_t rail) {
      if constexpr (serviced_transport<Wire>) {
        detail::rail_sink<Sink> relay(sink, ledger_, rail);
        moved |= wire.service(relay);
      }
    });
    if (ledger_.failing.empty()) return moved;
    moved |= poll(sink);
    return settle_losses(sink, /*quiet=*/true) || moved;
  }

  [[nodiscard]] std::chrono::nanoseconds arm() {
    detail::duration longest = ledger_.failing.empty() ? detail::forever : last_words_grace / 8;
    rails_.each([&](auto& wire, std::size_t /*rail*/) { longest = std::min<detail::duration>(longest, wire.arm()); });
    return longest;
  }

  [[nodiscard]] int wait_fd() const noexcept { return events_.fd(); }

  [[nodiscard]] bool flushed() {
    bool all = true;
    rails_.each([&](auto& wire, std::size_t /*rail*/) { all &= wire.flushed(); });
    return all;
  }

  void watch(int peer) {
    detail::striped_peer& to = ledger_.at(peer);
    if (to.lanes.empty() || std::exchange(to.watched, true)) return;
    rails_.each([&]<class Wire>([[maybe_unused]] Wire& wire, [[maybe_unused]] std::size_t rail) {
      if constexpr (watching_transport<Wire>) {
        if (!to.lanes[rail].lost) wire.watch(peer);
      }
    });
  }

  void abort(int peer) {
    detail::striped_peer& gone = ledger_.at(peer);
    if (gone.lanes.empty()) return;
    rails_.each([&](auto& wire, std::size_t /*rail*/) { wire.abort(peer); });
    gone = {.bounds = gone.bounds};
    std::erase_if(ledger_.pending, [&](const detail::striped_ledger::gather& one) { return one.peer == peer; });
    std::erase(ledger_.failing, peer);
  }

  [[nodiscard, gnu::cold]] std::string report(int peer) {
    const detail::striped_peer& to = ledger_.at(peer);
    if (to.lanes.empty()) return "closed";
    std::string words;
    rails_.each([&]<class Wire>([[maybe_unused]] Wire& wire, std::size_t rail) {
      detail::append(words, {rail == 0 ? "" : "; ", "rail ", rail, " (", Wire::name, ", weight ", weights[rail], ", ",
                             to.lanes[rail].bytes, " bytes of long frames sent)"});
      if constexpr (reporting_transport<Wire>) detail::append(words, {": ", wire.report(peer)});
    });
    return words;
  }

 private:
  static constexpr std::size_t rail_count = sizeof...(Rails);
  static constexpr std::array<unsigned, rail_count> weights{detail::as_rail<Rails>::weight...};
  static constexpr std::size_t spread_from = 8 * detail::kib;
  // How long the other rails may stay quiet after one has lost a peer, before they too are given up.
  static constexpr detail::duration last_words_grace = std::chrono::milliseconds(400);

  // Reports peers that every rail has lost. With `quiet`, when all have just had their turn, also those gone silent.
  template <class Sink>
  [[gnu::cold, gnu::noinline]] bool settle_losses(Sink& sink, bool quiet) {
    const detail::instant now = detail::clock::now();
    bool reported = false;
    for (const int peer : std::vector<int>(ledger_.failing)) {
      detail::striped_peer& from = ledger_.at(peer);
      watch(peer);
      if (std::exchange(from.heard, false)) from.last_word = now;
      const bool all_lost = std::all_of(from.lanes.begin(), from.lanes.end(), [](auto& one) { return one.lost; });
      if (!all_lost && !(quiet && now - from.last_word >= last_words_grace)) continue;
      const std::string cause = std::move(from.cause);
      const std::vector<detail::striped_ledger::gather> pending = ledger_.pending;
      abort(peer);
      for (const detail::striped_ledger::gather& one : pending) {
        if (one.peer == peer) sink.on_done(one.token, false);
      }
      sink.on_peer_error(peer, cause);
      reported = true;
    }
    return reported;
  }

  detail::rail_set<std::index_sequence_for<Rails...>, wire_of<Rails>...> rails_;
  detail::epoll_set events_;
  detail::striped_ledger ledger_;
};

}  // namespace sennit
