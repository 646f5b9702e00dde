// A core with its stack's routes. One branch picks a peer's route, and a stack of one route has none.
#pragma once

#include <sennit/engine/core.hpp>
#include <sennit/engine/loss.hpp>
#include <sennit/engine/open_route.hpp>
#include <sennit/engine/progress.hpp>

#include <algorithm>
#include <string>
#include <type_traits>

namespace sennit::detail {

template <class Stack, class Routes = typename Stack::routes>
class engine;

template <class Stack, class... Routes>
class engine<Stack, type_list<Routes...>> final : public core, private open_route<Routes>... {
  static_assert(sizeof...(Routes) <= max_routes, "sennit: a communicator may have at most 8 routes.");

  using observer_type = typename Stack::observer;

 public:
  static constexpr int most_contexts = Stack::endpoint::contexts;
  static constexpr stack_facts type_facts{.routes = sizeof...(Routes),
                                          .sleeps = Stack::waiting::sleeps,
                                          .simulated = (simulated_transport<typename Routes::transport_type> || ...),
                                          .bundles = (open_route<Routes>::bundles || ...),
                                          .observed = !std::is_same_v<observer_type, no_observer>,
                                          .thread_safe = Stack::locking::thread_safe};
  static constexpr bool has_quick_paths = !type_facts.observed && !type_facts.thread_safe;

  [[gnu::cold]] explicit engine(const options& numbers)
      : core(numbers, type_facts), open_route<Routes>(static_cast<core&>(*this))... {}

  [[nodiscard]] bool may_hold_bundles() const noexcept { return type_facts.bundles && unflushed; }
  [[nodiscard]] observer_type& observer() noexcept { return observer_; }

  [[gnu::noinline]] bool quick_send(const member& to, int tag, bytes_view data, bool blocking) override {
    return send_within<reach::short_frames>(to, tag, data, blocking) ||
           send_within<reach::any_frame>(to, tag, data, blocking);
  }
  [[gnu::noinline]] bool quick_receive(peer& from, label wanted, mutable_bytes buffer, status& result) override {
    return receive_within<reach::any_frame>(from, wanted, buffer, result);
  }

  template <reach How>
  [[gnu::always_inline]] bool send_within(const member& to, int tag, bytes_view data, bool blocking) {
    if constexpr (!has_quick_paths) return false;
    peer& other = *to.first_context;
    const std::int64_t credit_left = other.credit.bytes - charge_for(data.size());
    if (data.size() >= other.quick_below || credit_left < 0) [[unlikely]] {
      return false;
    }
    bool sent = false;
    with_route(other.route, [&]<class Route>(Route& route) __attribute__((always_inline)) {
      other.credit.bytes = credit_left;
      sent = route.template quick_send<How>(other, with_tag(to.context, tag), data);
      if constexpr (Route::bundles && How == reach::any_frame) {
        route.stir();
        unflushed = true;
      }
    });
    if (!sent) [[unlikely]] {
      other.credit.bytes += charge_for(data.size());
      return false;
    }
    if (--until_tick < 0) [[unlikely]] {
      tick(*this);  // a rank that only sends must still hear of a peer's end, and let others connect
    }
    if (type_facts.bundles && blocking && unflushed) flush();
    return true;
  }

  template <reach How>
  [[gnu::always_inline]] bool receive_within(peer& from, label wanted, mutable_bytes buffer, status& result) {
    if constexpr (!has_quick_paths) return false;
    if (--quick_receives < 0) [[unlikely]] {
      return false;
    }
    if (type_facts.bundles && unflushed) flush();
    bool received = false;
    with_route(from.route, [&](auto& route) __attribute__((always_inline)) {
      received = route.template quick_receive<How>(from, wanted, buffer, result);
    });
    if (!received) [[unlikely]] {
      return false;
    }
    // What starves a peer is held here, and a quick receive passes by nothing that is held.
    if (from.until_report < 0) [[unlikely]] {
      report_now(from);
    }
    return true;
  }

  [[gnu::noinline]] bool push() override {
    bool moved = false;
    do {
      if (losses) moved = cut_lost_peers();
      while (!runnable.empty()) {
        operation& op = runnable.pop_front();
        with_route(op.other->route, [&](auto& route) { route.outbox_to(*this, *op.other).run(op); });
        moved = true;
      }
      busy.for_each([&](peer& to) {
        with_route(to.route, [&](auto& route) {
          auto out = route.outbox_to(*this, to);
          if (to.cut || offline || out.drain()) to.unlink();
          if (!out.moved()) return;
          route.stir();
          moved = true;
        });
      });
    } while (!runnable.empty());
    return moved;
  }

  bool poll() override { return poll_routes(false); }

  [[gnu::noinline]] bool spin(const operation* awaited) override {
    const bool due = --until_tick < 0;
    if (!due && awaited != nullptr && receive_alone(*awaited)) return true;
    bool moved = due && tick(*this);
    if (awaited != nullptr && awaited->now == stage::posted && awaited->key.source != any_source && several_in_use_) {
      with_route(peer_at(awaited->key.source).route, [](auto& route) { route.stir(); });
    }
    for (int round = crowded || contended != 0 || type_facts.simulated ? 1 : spin_rounds_; round != 0; --round) {
      if (!poll_routes(several_in_use_)) {
        relax();
        continue;
      }
      moved = true;
      if (awaited == nullptr || awaited->now == stage::done || !ready.empty()) break;
    }
    return moved;
  }

  [[gnu::noinline]] bool service(bool watch) override {
    for (; watch && !to_watch.empty(); to_watch.pop_back()) {
      const peer& other = *to_watch.back();
      with_route(other.route, [&]<class Route>(Route& route) {
        if constexpr (watching_transport<typename Route::transport_type>) {
          if (!other.lost) route.transport().watch(other.index);
        }
      });
    }
    bool moved = false;
    each_in_use([&](auto& route) { moved = route.service() || moved; });
    if (moved) alert_lookout();
    return (has_work() && push()) || moved;
  }

  [[gnu::noinline]] void flush() override {
    unflushed = false;
    (open_route<Routes>::flush(), ...);
  }

  duration arm(std::span<int, max_routes> descriptors) override {
    duration patience = forever;
    std::fill(descriptors.begin(), descriptors.end(), -1);
    auto next = descriptors.begin();
    each_in_use([&](auto& route) {
      patience = std::min<duration>(patience, route.transport().arm());
      *next++ = route.transport().wait_fd();
    });
    return patience;
  }

  [[nodiscard]] instant now() override {
    if constexpr (type_facts.simulated) {
      if (only_route().is_open()) return only_route().transport().now();
      return last_tick;
    } else {
      return clock::now();
    }
  }

  void sleep_in_simulation(instant deadline, const std::function<std::string()>& explain) override {
    if constexpr (type_facts.simulated) only_route().transport().sleep_until(deadline, explain);
  }

  [[nodiscard, gnu::cold]] std::string fingerprint() const override {
    std::string out;
    ((append(out, {out.empty() ? "" : "; ", Routes::transport_type::name,
                   Routes::transport_type::ordered ? ":" : " unordered:"}),
      open_route<Routes>::table::describe(out)),
     ...);
    return out;
  }

  [[gnu::cold]] std::string open_transport(std::size_t index, const transport_setup& setup) override {
    std::string address;
    with_route(index, [&](auto& route) { address = route.open(setup); });
    return address;
  }

  [[gnu::cold]] std::string connect_route(std::size_t index, peer& other, const peer_card& card) override {
    std::string refusal;
    with_route(index, [&](auto& route) { refusal = route.connect(*this, other, card); });
    several_in_use_ = (int{open_route<Routes>::in_use()} + ...) > 1;
    if (!slow_release) slow_release = ((open_route<Routes>::bundles && open_route<Routes>::in_use()) || ...);
    const bool all_costly = ((open_route<Routes>::bundles || !open_route<Routes>::in_use()) && ...);
    spin_rounds_ = all_costly ? 32 : 128;
    return refusal;
  }

  [[nodiscard, gnu::cold]] bool flushed() override {
    bool all = true;
    each_in_use([&](auto& route) { all = all && route.transport().flushed(); });
    return all;
  }

  [[gnu::cold]] void close_routes() noexcept override {
    last_tick = now();
    (open_route<Routes>::close(), ...);
  }

  [[nodiscard]] std::string_view route_name(std::size_t index) const noexcept override {
    constexpr std::array<std::string_view, sizeof...(Routes)> names{Routes::transport_type::name...};
    return names[index];
  }

  [[nodiscard]] std::string_view protocol_name(std::size_t index, std::size_t protocol) const noexcept override {
    constexpr std::array<std::span<const std::string_view>, sizeof...(Routes)> names{
        open_route<Routes>::table::names...};
    return protocol < names[index].size() ? names[index][protocol] : std::string_view();
  }

  [[nodiscard, gnu::cold]] std::string report(const peer& other) override {
    std::string words;
    with_route(other.route, [&]<class Route>(Route& route) {
      if constexpr (reporting_transport<typename Route::transport_type>) words = route.transport().report(other.index);
    });
    return words;
  }

  [[gnu::noinline]] void conceal(operation& op) noexcept override {
    op.exposed = false;
    if (registrations && registrations->take_back(op)) return;
    with_route(op.exposed_to->route, [&]<class Route>(Route& route) {
      if constexpr (rma_transport<typename Route::transport_type>) {
        route.transport().conceal(op.exposed_to->index, op.memory, op.withdrawn);
      }
    });
  }

  post call_memory(const peer& other, memory_call& call) override {
    post outcome = post::failed;
    with_route(other.route, [&](auto& route) {
      outcome = dispatch(route.transport(), other.index, call);
      route.stir();
    });
    return outcome;
  }

  void record(const event& completed) noexcept override { observer_.record(completed); }

 private:
  template <class Visit>
  [[gnu::always_inline]] void with_route([[maybe_unused]] std::size_t index, Visit visit) {
    if constexpr (sizeof...(Routes) == 1) {
      visit(only_route());
    } else {
      static_cast<void>(((index-- == 0 && (visit(static_cast<open_route<Routes>&>(*this)), true)) || ...));
    }
  }

  // A route with no peers is never touched.
  template <class Visit>
  [[gnu::always_inline]] void each_in_use(Visit visit) {
    ((open_route<Routes>::in_use() ? visit(static_cast<open_route<Routes>&>(*this)) : void()), ...);
  }

  auto& only_route() noexcept { return static_cast<open_route<front<type_list<Routes...>>>&>(*this); }

  // With nothing else to do, a wait for the only posted receive looks at its peer's link alone, like a blocking one.
  [[gnu::always_inline]] bool receive_alone(const operation& awaited) {
    if constexpr (!has_quick_paths) return false;
    if (!posted.holds_only(awaited) || awaited.key.source == any_source || careful || contended != 0 || has_work() ||
        may_hold_bundles()) {
      return false;
    }
    peer& from = peer_at(awaited.key.source);
    bool received = false;
    with_route(from.route,
               [&](auto& route) __attribute__((always_inline)) { received = route.take_plain(*this, from); });
    if (received && has_work()) push();
    return received;
  }

  [[gnu::noinline]] bool poll_routes(bool let_rest) {
    bool moved = false;
    sated = false;
    if (type_facts.bundles && unflushed) flush();
    each_in_use([&]<class Route>(Route& route) __attribute__((always_inline)) {
      if (Route::bundles && let_rest && route.rests()) return;
      if (!route.poll()) return;
      if constexpr (Route::bundles) route.stir();
      moved = true;
    });
    if (moved) alert_lookout();
    if (!has_work()) return moved;
    moved = push() || moved;
    if (type_facts.bundles && unflushed) flush();
    return moved;
  }

  [[gnu::noinline]] void report_now(peer& to) {
    plan_report(*this, to);
    push();
    if (type_facts.bundles) flush();
  }

  [[gnu::cold, gnu::noinline]] bool cut_lost_peers() {
    losses = false;
    for (const auto& each : peers) {
      if (!each->lost || each->cut) continue;
      if (each->route != no_route) with_route(each->route, [&](auto& route) { route.transport().abort(each->index); });
      fail_operations(*this, *each);
    }
    return true;
  }

  bool several_in_use_ = false;
  int spin_rounds_ = 1;
  [[no_unique_address]] observer_type observer_;
};

}  // namespace sennit::detail
