// Several transports as one. Small frames take the first rail that is up; long ones are spread over all that are, by
// weight. A rail that breaks is left out until it has reconnected. What was on it is lost, which on_break tells.
#pragma once

#include <sennit/base/type_list.hpp>
#include <sennit/os/epoll_set.hpp>
#include <sennit/transport/striped/ledger.hpp>
#include <sennit/transport/striped/rail.hpp>
#include <sennit/wire/record.hpp>

#include <string>
#include <string_view>
#include <utility>

namespace sennit::detail {

inline constexpr std::string_view striped_word = "striped";

template <class... Rails>
class rail_bundle : public first_aggregation<typename as_rail<Rails>::type...> {
  static_assert(sizeof...(Rails) >= 2, "sennit: striped<...> needs at least two rails");

  template <class Rail>
  using wire_of = typename as_rail<Rail>::type;
  static constexpr bool encrypts = (encrypting_transport<wire_of<Rails>> && ...);
  static_assert(encrypts || !(encrypting_transport<wire_of<Rails>> || ...),
                "sennit: a plain rail beside tls would be a fallback to plain text. Make every rail tls.");

 public:
  static constexpr std::string_view name = nested_name<striped_word, wire_of<Rails>...>::value;
  static constexpr bool ordered = false;
  static constexpr bool reuses_numbers = (renumbering_transport<wire_of<Rails>> && ...);
  static constexpr bool drops_unnoticed = (dropping_transport<wire_of<Rails>> || ...);
  using inner_policies = type_list<wire_of<Rails>...>;

  [[gnu::cold]] explicit rail_bundle(const transport_setup& setup) : rails_(setup) {
    rails_.each([&](auto& wire, std::size_t rail) {
      if (wire.wait_fd() >= 0 && !events_.add(wire.wait_fd(), EPOLLIN, rail)) {
        fail_system("striped: cannot wait on a rail");
      }
    });
  }

  [[nodiscard, gnu::cold]] std::string describe() {
    record_writer addresses;
    rails_.each([&](auto& wire, std::size_t /*rail*/) { addresses.string(wire.describe()); });
    return addresses.bytes();
  }

  [[nodiscard, gnu::cold]] std::string refusal(const peer_card& card) {
    std::string why;
    record_reader addresses(card.address);
    rails_.each([&]<class Wire>([[maybe_unused]] Wire& wire, [[maybe_unused]] std::size_t rail) {
      [[maybe_unused]] const peer_card part{card.who, addresses.string()};
      if constexpr (selective_transport<Wire>) {
        const std::string own = wire.refusal(part);
        if (why.empty() && !own.empty()) why = text({own, " (on rail ", rail, ")"});
      }
    });
    return why;
  }

  [[gnu::cold]] void connect(int peer, const peer_card& card) {
    std::array<std::string_view, rail_count> parts;
    record_reader addresses(card.address);
    for (std::string_view& part : parts) part = addresses.string();
    if (!addresses.finished()) fail(errc::mismatch, {name, ": peer ", peer, " gave a malformed address"});
    ledger_.peers.resize(std::max(ledger_.peers.size(), static_cast<std::size_t>(peer) + 1));
    striped_peer& to = ledger_.at(peer);
    to.bounds = {.frame_bytes = stripe_bytes, .gather_bytes = stripe_bytes, .eager_bytes = unlimited};
    to.lanes.resize(rail_count);
    std::size_t connected = 0;
    try {
      rails_.each([&]<class Wire>(Wire& wire, std::size_t rail) {
        wire.connect(peer, {card.who, parts[rail]});
        ++connected;
        to.narrow(wire.limits_to(peer), gathering_transport<Wire>);
      });
    } catch (...) {
      rails_.each([&](auto& wire, std::size_t rail) {
        if (rail < connected) wire.abort(peer);
      });
      to = {};
      throw;
    }
  }

  [[nodiscard]] const limits& limits_to(int peer) noexcept { return ledger_.at(peer).bounds; }

  template <class Fill>
  post try_send(int peer, std::size_t size, Fill&& fill) {
    striped_peer& to = ledger_.at(peer);
    if (!to.usable()) return post::failed;
    const bool spread = size >= std::min(spread_from, to.bounds.frame_bytes / 2);
    const std::size_t chosen = spread ? to.next_rail() : to.first_rail();
    post answer = post::again;
    rails_.each([&](auto& wire, std::size_t rail) {
      if (rail == chosen) answer = wire.try_send(peer, size, fill);
    });
    if (spread && answer == post::done) to.charge(chosen, size, weights[chosen]);
    return answer;
  }

  template <class Build>
    requires(gathering_transport<wire_of<Rails>> && ...)
  post try_gather(int peer, transfer_token token, Build&& build) {
    striped_peer& to = ledger_.at(peer);
    if (!to.usable()) return post::failed;
    const std::size_t chosen = to.next_rail();
    const auto build_stripe = [&](batch& frame) {
      frame.limit(to.bounds.gather_bytes);
      build(frame);
      to.charge(chosen, frame.bytes(), weights[chosen]);
    };
    post answer = post::again;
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
      rail_sink<Sink> relay(sink, ledger_, rail);
      moved |= wire.poll(relay);
    });
    if (!ledger_.reconnecting.empty()) [[unlikely]]
      moved |= take_rails_back();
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
        rail_sink<Sink> relay(sink, ledger_, rail);
        moved |= wire.service(relay);
      }
    });
    if (!ledger_.reconnecting.empty()) moved |= take_rails_back();
    if (ledger_.failing.empty()) return moved;
    moved |= poll(sink);
    return settle_losses(sink, /*quiet=*/true) || moved;
  }

  [[nodiscard]] std::chrono::nanoseconds arm() {
    duration longest = ledger_.failing.empty() ? forever : last_words_grace / 8;
    rails_.each([&](auto& wire, std::size_t /*rail*/) { longest = std::min<duration>(longest, wire.arm()); });
    return longest;
  }

  [[nodiscard]] int wait_fd() const noexcept { return events_.fd(); }

  [[nodiscard]] bool flushed() {
    bool all = true;
    rails_.each([&](auto& wire, std::size_t /*rail*/) { all &= wire.flushed(); });
    return all;
  }

  // See stalled_peer.hpp.
  [[nodiscard]] bool flushed_to(int peer) {
    bool all = true;
    rails_.each([&](auto& wire, std::size_t /*rail*/) { all &= detail::flushed_to(wire, peer); });
    return all;
  }
  template <class Sink>
  [[gnu::cold]] bool reclaim_gathers(int peer, Sink& sink) {
    bool any = false;
    rails_.each([&](auto& wire, std::size_t rail) {
      rail_sink<Sink> relay(sink, ledger_, rail);
      any |= detail::reclaim_gathers(wire, peer, relay);
    });
    return any;
  }

  void watch(int peer) {
    striped_peer& to = ledger_.at(peer);
    if (to.lanes.empty() || std::exchange(to.watched, true)) return;
    rails_.each([&]<class Wire>([[maybe_unused]] Wire& wire, [[maybe_unused]] std::size_t rail) {
      if constexpr (watching_transport<Wire>) {
        if (!to.lanes[rail].lost) wire.watch(peer);
      }
    });
  }

  void abort(int peer) {
    striped_peer& gone = ledger_.at(peer);
    if (gone.lanes.empty()) return;
    rails_.each([&](auto& wire, std::size_t /*rail*/) { wire.abort(peer); });
    gone = {.bounds = gone.bounds};
    std::erase_if(ledger_.pending, [&](const striped_ledger::gather& one) { return one.peer == peer; });
    std::erase(ledger_.failing, peer);
    std::erase(ledger_.reconnecting, peer);
  }

  void enable_reconnect() {
    rails_.each([]<class Wire>([[maybe_unused]] Wire& wire, std::size_t /*rail*/) {
      if constexpr (reconnecting_transport<Wire>) wire.enable_reconnect();
    });
  }

  // That of the best rail.
  [[nodiscard]] link_state state_of(int peer) {
    link_state best = link_state::silent;
    rails_.each([&](auto& wire, std::size_t rail) {
      best = std::max(best, ledger_.at(peer).lanes[rail].down ? state_on(wire, peer) : link_state::up);
    });
    return best;
  }

  [[nodiscard]] std::shared_ptr<const keyring> keys()
    requires encrypts
  {
    std::shared_ptr<const keyring> any;
    rails_.each([&](auto& wire, std::size_t /*rail*/) { any = wire.keys(); });
    return any;
  }

  [[nodiscard, gnu::cold]] std::string devices() {
    std::string words;
    rails_.each([&]<class Wire>([[maybe_unused]] Wire& wire, std::size_t rail) {
      append(words, {rail == 0 ? "" : "; ", "for rail ", rail, " ", Wire::name});
      if constexpr (requires { wire.devices(); }) append(words, {" ", wire.devices()});
    });
    return words;
  }

  [[nodiscard, gnu::cold]] std::string report(int peer) {
    const striped_peer& to = ledger_.at(peer);
    if (to.lanes.empty()) return "closed";
    std::string words;
    rails_.each([&]<class Wire>([[maybe_unused]] Wire& wire, std::size_t rail) {
      append(words, {rail == 0 ? "" : "; ", "rail ", rail, " (", Wire::name, ", weight ", weights[rail], ", ",
                     to.lanes[rail].bytes, " bytes of long frames sent", to.lanes[rail].down ? ", down)" : ")"});
      if constexpr (reporting_transport<Wire>) append(words, {": ", wire.report(peer)});
    });
    return words;
  }

 private:
  static constexpr std::size_t rail_count = sizeof...(Rails);
  static constexpr std::array<unsigned, rail_count> weights{as_rail<Rails>::weight...};
  static constexpr std::size_t spread_from = 8 * kib;
  // How long the other rails may stay quiet after one has lost a peer, before they too are given up.
  static constexpr duration last_words_grace = std::chrono::milliseconds(400);

  template <class Wire>
  static link_state state_on([[maybe_unused]] Wire& wire, [[maybe_unused]] int peer) {
    if constexpr (reconnecting_transport<Wire>) return wire.state_of(peer);
    return link_state::up;
  }

  // Tells whether any rail is up again. The others are watched meanwhile, so that a silent host breaks them all at
  // once.
  [[gnu::cold, gnu::noinline]] bool take_rails_back() {
    bool any = false;
    std::erase_if(ledger_.reconnecting, [&](int peer) {
      watch(peer);
      bool all_up = true;
      rails_.each([&](auto& wire, std::size_t rail) {
        lane& one = ledger_.at(peer).lanes[rail];
        const bool restored = one.down && !one.lost && state_on(wire, peer) == link_state::up;
        if (restored) one.down = false;
        any |= restored;
        all_up &= !one.down;
      });
      return all_up;
    });
    return any;
  }

  // Reports peers that every rail has lost. With `quiet`, when all have just had their turn, also those gone silent.
  template <class Sink>
  [[gnu::cold, gnu::noinline]] bool settle_losses(Sink& sink, bool quiet) {
    const instant now = clock::now();
    bool reported = false;
    for (const int peer : std::vector<int>(ledger_.failing)) {
      striped_peer& from = ledger_.at(peer);
      watch(peer);
      if (std::exchange(from.heard, false)) from.last_word = now;
      const bool all_lost = std::all_of(from.lanes.begin(), from.lanes.end(), [](auto& one) { return one.lost; });
      if (!all_lost && !(quiet && now - from.last_word >= last_words_grace)) continue;
      const std::string cause = std::move(from.cause);
      const std::vector<striped_ledger::gather> pending = ledger_.pending;
      abort(peer);
      for (const striped_ledger::gather& one : pending) {
        if (one.peer == peer) sink.on_done(one.token, false);
      }
      sink.on_peer_error(peer, cause);
      reported = true;
    }
    return reported;
  }

  rail_set<std::index_sequence_for<Rails...>, wire_of<Rails>...> rails_;
  epoll_set events_;
  striped_ledger ledger_;
};

}  // namespace sennit::detail
