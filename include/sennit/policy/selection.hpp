// Turns the arguments of communicator<...> and route<...> into one canonical stack, with one sentence for each mistake.
// After a mistake the stack falls back to a valid one, so that no other error follows the sentence.
#pragma once

#include <sennit/base/type_list.hpp>
#include <sennit/iov/concept.hpp>
#include <sennit/iov/pack.hpp>
#include <sennit/policy/diagnosis.hpp>
#include <sennit/policy/endpoint.hpp>
#include <sennit/policy/locking.hpp>
#include <sennit/policy/observer.hpp>
#include <sennit/policy/waiting.hpp>
#include <sennit/protocol/eager.hpp>
#include <sennit/protocol/first_of.hpp>
#include <sennit/protocol/rdma_get.hpp>
#include <sennit/protocol/rdma_put.hpp>
#include <sennit/protocol/rdma_split.hpp>
#include <sennit/protocol/rendezvous.hpp>
#include <sennit/protocol/stream.hpp>
#include <sennit/transport/concept.hpp>
#include <sennit/transport/reconnection.hpp>
#include <sennit/transport/shm.hpp>

#include <type_traits>

namespace sennit {

// A transport with its protocols and its aggregation, in any order. Those left out are the transport's best.
template <class... Parts>
struct route {};

namespace detail {

template <class Transport, class Protocols, class Aggregation>
struct resolved_route {
  using transport_type = Transport;
  using protocols = Protocols;
  using aggregation_type = Aggregation;
};

template <class Routes, class Endpoint, class Waiting, class Locking, class Observer>
struct stack {
  using routes = Routes;
  using endpoint = Endpoint;
  using waiting = Waiting;
  using locking = Locking;
  using observer = Observer;
};

template <class Transport>
using best_protocols =
    first_of<eager,
             std::conditional_t<mapping_transport<Transport>, rendezvous<rdma_split, where_faster<rdma_get>, stream>,
                                std::conditional_t<rma_transport<Transport>,
                                                   rendezvous<where_faster<rdma_get>, where_faster<rdma_put>, stream>,
                                                   rendezvous<stream>>>>;

template <class Transport>
struct best_aggregation {
  using type = pack;
};
template <class Transport>
  requires aggregation<typename Transport::aggregation>
struct best_aggregation<Transport> {
  using type = typename Transport::aggregation;
};

template <class Protocol>
concept only_rma = Protocol::needs_rma;

template <class... Protocols>
consteval bool any_needs_rma(type_list<Protocols...> /*protocols*/) {
  return (... || only_rma<Protocols>);
}

template <class... Parts>
struct route_resolver {
  using transports = joined<list_if<transport<Parts>, Parts>...>;
  using choices = joined<list_if<is_choice<Parts>, Parts>...>;
  using aggregations = joined<list_if<aggregation<Parts>, Parts>...>;

  static constexpr bool has_mover = (mover<Parts> || ...);
  static constexpr bool all_known = transports::size + choices::size + aggregations::size == sizeof...(Parts);
  static_assert(!has_mover,
                "sennit: rdma_get, rdma_put and stream are movers, not protocols. Put them in rendezvous<...>.");
  static_assert(
      has_mover || known_or_diagnosed<all_known, Parts...>(),
      "sennit: route<...> takes a transport, a protocol and an aggregation policy, and one of these arguments is "
      "none of them. static_assert(sennit::transport<T>) or sennit::protocol<T> tells what a type lacks.");
  static_assert(!all_known || transports::size >= 1,
                "sennit: this route has no transport. Name one, such as route<shm, ...>.");
  static_assert(transports::size <= 1, "sennit: this route has several transports. Give each a route of its own.");
  static_assert(choices::size <= 1, "sennit: this route has several protocols. Put them in order in first_of<...>.");
  static_assert(aggregations::size <= 1, "sennit: this route has several aggregation policies. Keep one.");

  using chosen_transport = front_or<transports, shm>;
  using choice = flattened<front_or<choices, best_protocols<chosen_transport>>>;
  static_assert(choice::valid || choice::diagnosed,
                "sennit: first_of<...> and upto<...> take one or more protocols, such as eager and rendezvous<...>.");
  static_assert(rma_transport<chosen_transport> || !any_needs_rma(typename choice::type{}),
                "sennit: this transport has no RDMA, so no mover of its rendezvous could ever run. Add stream.");

  using type =
      resolved_route<chosen_transport, std::conditional_t<choice::valid, typename choice::type, type_list<eager>>,
                     front_or<aggregations, typename best_aggregation<chosen_transport>::type>>;
};

// The route that an argument of communicator<...> stands for, if any.
template <class Argument>
struct routes_in {
  using type = type_list<>;
};
template <transport Transport>
struct routes_in<Transport> {
  using type = type_list<typename route_resolver<Transport>::type>;
};
template <class... Parts>
struct routes_in<route<Parts...>> {
  using type = type_list<typename route_resolver<Parts...>::type>;
};

template <class... Routes>
consteval bool transports_differ(type_list<Routes...> /*routes*/) {
  std::size_t position = 0;
  return (... &&
          (index_in<typename Routes::transport_type>(type_list<typename Routes::transport_type...>{}) == position++));
}

template <class... Routes>
consteval bool any_simulated(type_list<Routes...> /*routes*/) {
  return (... || simulated_transport<typename Routes::transport_type>);
}

template <class... Routes>
consteval bool encryption_comes_last(type_list<Routes...> /*routes*/) {
  bool seen = false;
  return (... && (!std::exchange(seen, encrypting_transport<typename Routes::transport_type>) || seen));
}

template <class... Arguments>
struct stack_resolver {
  using routes = joined<typename routes_in<Arguments>::type...>;
  using endpoints = joined<list_if<endpoint_policy<Arguments>, Arguments>...>;
  using waitings = joined<list_if<waiting_policy<Arguments>, Arguments>...>;
  using lockings = joined<list_if<locking_policy<Arguments>, Arguments>...>;
  using observers = joined<list_if<observer_policy<Arguments>, Arguments>...>;

  static constexpr bool has_route_part = (... || (is_choice<Arguments> || mover<Arguments> || aggregation<Arguments>));
  static constexpr bool all_known =
      routes::size + endpoints::size + waitings::size + lockings::size + observers::size == sizeof...(Arguments);
  static_assert(
      !has_route_part,
      "sennit: a protocol or aggregation policy belongs to one transport. Write route<shm, ...> around them.");
  static_assert(has_route_part || known_or_diagnosed<all_known, Arguments...>(),
                "sennit: an argument of communicator<...> is not a transport, a route or a policy. "
                "static_assert(sennit::transport<T>) tells what a transport lacks.");
  static_assert(!all_known || routes::size >= 1,
                "sennit: this communicator has no transport. Name one, such as communicator<shm>.");
  static_assert(transports_differ(routes{}),
                "sennit: a transport appears in two routes, and the second could never be chosen. Keep one.");
  static_assert(routes::size <= 1 || !any_simulated(routes{}),
                "sennit: a simulated transport keeps its own time, so it must be the only route.");
  static_assert(encryption_comes_last(routes{}),
                "sennit: a route after tls would be a fallback to plain text. Put tls last.");
  static_assert(endpoints::size <= 1, "sennit: this communicator has several endpoint policies. Keep one.");
  static_assert(waitings::size <= 1, "sennit: this communicator has several waiting policies. Keep one.");
  static_assert(lockings::size <= 1, "sennit: this communicator has several locking policies. Keep one.");
  static_assert(observers::size <= 1, "sennit: this communicator has several observers. Keep one.");

  using type = stack<std::conditional_t<routes::size != 0 && transports_differ(routes{}), routes, routes_in<shm>::type>,
                     front_or<endpoints, single_endpoint>, front_or<waitings, spin_then_sleep>,
                     front_or<lockings, unlocked>, front_or<observers, no_observer>>;
};

}  // namespace detail
}  // namespace sennit
