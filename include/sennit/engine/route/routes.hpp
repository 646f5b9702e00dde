// A core with its stack's routes: the only part that knows their types. One branch picks a peer's route, and a stack of
// one route has none.
#pragma once

#include <sennit/engine/core.hpp>
#include <sennit/engine/recovery/revocation.hpp>
#include <sennit/engine/route/open_route.hpp>
#include <sennit/transport/reconnection.hpp>

#include <algorithm>
#include <string>
#include <type_traits>

namespace sennit::detail {

template <class Stack>
[[nodiscard]] constexpr const char* name_of_type() noexcept {
  return __PRETTY_FUNCTION__;
}

template <class Stack, class Routes = typename Stack::routes>
class routed_core;

template <class Stack, class... Routes>
class routed_core<Stack, type_list<Routes...>> : public core, private open_route<Routes>... {
  static_assert(sizeof...(Routes) <= max_routes, "sennit: a communicator may have at most 8 routes.");

  using observer_type = typename Stack::observer;

 public:
  static constexpr stack_facts type_facts{
      .routes = sizeof...(Routes),
      .sleeps = Stack::waiting::sleeps,
      .simulated = (simulated_transport<typename Routes::transport_type> || ...),
      .bundles = (open_route<Routes>::bundles || ...),
      .encrypts = (encrypting_transport<typename Routes::transport_type> || ...),
      .maps = (mapping_transport<typename Routes::transport_type> || ...),
      .observed = !std::is_same_v<observer_type, no_observer>,
      .thread_safe = Stack::locking::thread_safe,
      .reuses_numbers = (renumbering_transport<typename Routes::transport_type> && ...),
      .type = name_of_type<Stack>()};
  static constexpr bool inlines = (open_route<Routes>::inlines || ...);

  [[gnu::cold]] explicit routed_core(const options& numbers)
      : core(numbers, type_facts), open_route<Routes>(static_cast<core&>(*this))... {
    if constexpr (configurable<observer_type>)
      observer_.configure(settings.policies.get<typename observer_type::options>());
  }

  [[nodiscard]] bool may_hold_bundles() const noexcept { return type_facts.bundles && work.unflushed(); }
  [[nodiscard]] observer_type& observer() noexcept { return observer_; }

  [[gnu::noinline]] bool push() final {
    bool moved = false;
    do {
      if (work.has_faults()) moved = handle_faults(*this);
      while (work.has_runnable()) {
        operation& op = work.next_runnable();
        with_route(op.other->route(), [&](auto& route) { route.outbox_to(*this, *op.other).run(op); });
        moved = true;
      }
      work.drain_each([&](peer& to) {
        bool finished = to.cut() || to.route() == no_route || life.offline();
        if (finished) return true;
        with_route(to.route(), [&](auto& route) {
          auto out = route.outbox_to(*this, to);
          finished = out.drain();
          if (!out.moved()) return;
          route.mark_active();
          moved = true;
        });
        return finished;
      });
    } while (work.has_runnable() || work.has_faults());
    if (work.has_work()) gate.close();
    return moved;
  }

  bool poll() final { return poll_routes(false); }

  [[gnu::noinline]] bool service(instant now) final {
    while (const peer* const other = peers.next_to_watch(now)) {
      with_route(other->route(), [&]<class Route>(Route& route) {
        if constexpr (watching_transport<typename Route::transport_type>) {
          if (!other->lost()) route.transport().watch(other->index);
        }
      });
    }
    bool moved = false;
    each_in_use([&](auto& route) { moved = route.service() || moved; });
    if (moved) announce_unexpected();
    return (work.has_work() && push()) || moved;
  }

  [[gnu::noinline]] void flush() final {
    work.note_flushed();
    (open_route<Routes>::flush(), ...);
  }

  duration arm(std::span<int, max_routes> descriptors) final {
    duration patience = forever;
    std::fill(descriptors.begin(), descriptors.end(), -1);
    auto next = descriptors.begin();
    each_in_use([&](auto& route) {
      patience = std::min<duration>(patience, route.transport().arm());
      *next++ = route.transport().wait_fd();
    });
    return patience;
  }

  [[nodiscard]] bool sees_every_frame() const noexcept final {
    return inlines && ((open_route<Routes>::scans || !open_route<Routes>::in_use()) && ...);
  }

  [[nodiscard]] instant now() final {
    if constexpr (type_facts.simulated) {
      return only_route().is_open() ? only_route().transport().now() : closed_at_;
    } else {
      return clock::now();
    }
  }

  void sleep_in_simulation(instant deadline, std::string (*explain)(core&)) final {
    if constexpr (type_facts.simulated) only_route().transport().sleep_until(deadline, [&] { return explain(*this); });
  }

  [[nodiscard, gnu::cold]] std::string fingerprint() const final {
    std::string out;
    ((append(out, {out.empty() ? "" : "; ", Routes::transport_type::name,
                   Routes::transport_type::ordered ? ":" : " unordered:"}),
      open_route<Routes>::table::describe(out)),
     ...);
    return out;
  }

  [[gnu::cold]] std::string open_transport(std::size_t index, const transport_setup& setup) final {
    std::string address;
    with_route(index, [&]<class Route>(Route& route) {
      address = route.open(setup);
      if constexpr (encrypting_transport<typename Route::transport_type>) local.keys = route.transport().keys();
      if constexpr (requires { route.transport().devices(); }) {
        if (settings.report)
          append(local.devices, {"  ", route_name(index), " uses ", route.transport().devices(), "\n"});
      }
    });
    return address;
  }

  [[gnu::cold]] std::string connect_route(std::size_t index, int number, const peer_card& card,
                                          connection& made) final {
    std::string refusal;
    with_route(index, [&](auto& route) { refusal = route.connect(settings, number, card, made); });
    several_in_use_ = (int{open_route<Routes>::in_use()} + ...) > 1;
    all_costly_ = ((open_route<Routes>::bundles || !open_route<Routes>::in_use()) && ...);
    return refusal;
  }

  [[nodiscard, gnu::cold]] bool flushed() final {
    bool all = true;
    each_in_use([&](auto& route) { all = all && route.transport().flushed(); });
    return all;
  }

  [[nodiscard, gnu::cold]] bool flushed_to(const peer& other) final {
    bool all = true;
    with_route(other.route(), [&](auto& route) { all = detail::flushed_to(route.transport(), other.index); });
    return all;
  }

  [[gnu::cold]] bool reclaim_gathers(const peer& other) final {
    bool any = false;
    with_route(other.route(), [&](auto& route) { any = route.reclaim_gathers(other.index); });
    return any;
  }

  [[gnu::cold]] void abort(const peer& gone) final {
    with_route(gone.route(), [&](auto& route) { route.transport().abort(gone.index); });
  }

  [[gnu::cold]] void close_routes() noexcept final {
    closed_at_ = now();
    queries.close();
    work.note_flushed();
    (open_route<Routes>::close(), ...);
  }

  [[nodiscard]] std::string_view route_name(std::size_t index) const noexcept final {
    constexpr std::array<std::string_view, sizeof...(Routes)> names{Routes::transport_type::name...};
    return names[index];
  }

  [[nodiscard]] std::string_view protocol_name(std::size_t index, std::size_t protocol) const noexcept final {
    constexpr std::array<std::span<const std::string_view>, sizeof...(Routes)> names{
        open_route<Routes>::table::names...};
    return protocol < names[index].size() ? names[index][protocol] : std::string_view();
  }

  [[nodiscard, gnu::cold]] std::string report(const peer& other) final {
    std::string words;
    with_route(other.route(), [&]<class Route>(Route& route) {
      if constexpr (reporting_transport<typename Route::transport_type>) words = route.transport().report(other.index);
    });
    return words;
  }

  [[gnu::noinline]] void conceal(operation& op) noexcept final {
    op.exposed = false;
    if (registrations && registrations->take_back(op)) return;
    with_route(op.exposed_to->route(), [&]<class Route>(Route& route) {
      if constexpr (rma_transport<typename Route::transport_type>) {
        route.transport().conceal(op.exposed_to->index, op.memory, op.withdrawn);
      }
    });
  }

  post call_memory(const peer& other, memory_call& call) final {
    post outcome = post::failed;
    with_route(other.route(), [&](auto& route) {
      outcome = dispatch(route.transport(), other.index, call);
      route.mark_active();
    });
    return outcome;
  }

  void record(const event& completed) noexcept final { observer_.record(completed); }

 protected:
  template <class Visit>
  [[gnu::always_inline]] void with_route([[maybe_unused]] std::size_t index, Visit visit) {
    if constexpr (sizeof...(Routes) == 1) {
      visit(only_route());
    } else {
      static_cast<void>(((index-- == 0 && (visit(static_cast<open_route<Routes>&>(*this)), true)) || ...));
    }
  }

  // The number of a peer whose next frame can be taken in place, or -1.
  [[nodiscard, gnu::always_inline]] int next_sender() {
    int found = -1;
    static_cast<void>((((found = open_route<Routes>::next_sender()) >= 0) || ...));
    return found;
  }

  [[nodiscard]] bool several_in_use() const noexcept { return sizeof...(Routes) > 1 && several_in_use_; }
  // Every poll costs a system call.
  [[nodiscard]] bool all_costly() const noexcept { return type_facts.bundles && all_costly_; }

  [[gnu::noinline]] bool poll_routes(bool let_rest) {
    bool moved = false;
    work.set_sated(false);
    if (may_hold_bundles()) flush();
    each_in_use([&]<class Route>(Route& route) __attribute__((always_inline)) {
      if (Route::bundles && let_rest && route.rests()) return;
      if (!route.poll()) return;
      if constexpr (Route::bundles) route.mark_active();
      moved = true;
    });
    if (moved) announce_unexpected();
    if (!work.has_work()) return moved;
    moved = push() || moved;
    if (may_hold_bundles()) flush();
    return moved;
  }

  [[gnu::always_inline]] void announce_unexpected() noexcept {
    if (!unexpected.empty()) extensions.for_each([](extension& each) { each.on_unexpected(); });
  }

 private:
  // A route with no peers is never touched.
  template <class Visit>
  [[gnu::always_inline]] void each_in_use(Visit visit) {
    ((open_route<Routes>::in_use() ? visit(static_cast<open_route<Routes>&>(*this)) : void()), ...);
  }

  auto& only_route() noexcept { return static_cast<open_route<front<type_list<Routes...>>>&>(*this); }

  bool several_in_use_ = false;
  bool all_costly_ = false;
  instant closed_at_{};
  [[no_unique_address]] observer_type observer_;
};

}  // namespace sennit::detail
