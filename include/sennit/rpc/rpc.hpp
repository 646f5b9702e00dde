// Typed procedures between the ranks of a communicator and its added peers. Either end may both serve and call.
#pragma once

#include <sennit/any_communicator.hpp>
#include <sennit/os/overrides.hpp>
#include <sennit/rpc/call_plan.hpp>
#include <sennit/rpc/handler.hpp>
#include <sennit/rpc/service.hpp>

#include <chrono>
#include <concepts>
#include <memory>
#include <new>
#include <tuple>
#include <utility>

namespace sennit {

class async_communicator;

// At most one for a communicator at a time, which it keeps open. Making it is not collective: calls that come first
// wait for it. Destroying it cancels its own pending calls; replies that are under way still leave.
class rpc {
 public:
  explicit rpc(const any_communicator& comm, const rpc_options& limits = {})
      : comm_(comm),
        service_(detail::call_service::attach(detail::communicator_access::ranks(comm),
                                              detail::overridden("rpc", limits))) {}
  // Its asynchronous calls and its coroutine handlers then run on that loop.
  template <std::same_as<async_communicator> Async>
  explicit rpc(const Async& async, const rpc_options& limits = {})
      : rpc(detail::call_loop<Async>::communicator_of(async), limits) {
    loop_ = detail::call_loop<Async>::link_to(async);
  }
  rpc(const rpc&) = delete;
  rpc& operator=(const rpc&) = delete;
  ~rpc() { service_.detach(); }

  // The handler takes the arguments and returns the result, or an asio::awaitable of it, or it takes a reply<Result>
  // before them. It runs during any wait or progress on the communicator, and never inside another handler.
  // `place`, given the number of elements in the last argument, returns the range that they land in and that the
  // handler gets.
  template <class Result, class... Parameters, std::move_constructible Handler,
            std::move_constructible Place = detail::no_placement>
  void define(const procedure<Result(Parameters...)>& what, Handler handler, Place place = {}) {
    if constexpr (can_travel<Result, Parameters...>) {
      using definition = detail::typed_definition<Handler, Place, Result, std::remove_cvref_t<Parameters>...>;
      auto made =
          std::make_shared<definition>(detail::communicator_access::state(comm_), std::move(handler), std::move(place));
      const detail::guard held(service_.engine());
      if constexpr (definition::is_coroutine) made->run_on(loop_);
      service_.server.definitions().add(what.name(), what.key(), std::move(made));
    }
  }

  // The rank whose call the running handler serves.
  [[nodiscard]] int caller() const {
    const detail::guard held(service_.engine());
    const detail::incoming_call* const call = service_.server.running();
    if (call == nullptr) detail::fail(errc::invalid_state, {"caller: no handler is running"});
    return call->origin().rank;
  }

  // Returns the result. With std::nothrow after the arguments, it returns a call_result, or for void a status.
  template <class Result, class... Parameters, class... Given>
  [[gnu::always_inline]] auto call(const procedure<Result(Parameters...)>& what, call_destination where,
                                   Given&&... given) {
    constexpr bool throws = sizeof...(Given) == sizeof...(Parameters);
    if constexpr (std::is_void_v<Result>) {
      const status outcome = block("call", what, where, {}, detail::call_part::call, std::forward<Given>(given)...);
      if constexpr (!throws) return outcome;
    } else if constexpr (throws) {
      Result result{};
      call(what, where, into(result), std::forward<Given>(given)...);
      return result;
    } else {
      call_result<Result> outcome;
      static_cast<status&>(outcome) = call(what, where, into(outcome.value), std::forward<Given>(given)...);
      return outcome;
    }
  }

  // The status has the length of the result.
  template <class Result, class... Parameters, class Place, class... Given>
  [[gnu::always_inline]] status call(const procedure<Result(Parameters...)>& what, call_destination where,
                                     detail::result_place<Place> result, Given&&... given) {
    return block("call", what, where, sink_for<Result>(result), detail::call_part::call, std::forward<Given>(given)...);
  }

  // Variables and views among the arguments must stay until the request has completed; temporaries need not.
  template <class Result, class... Parameters, class Place, class... Given>
  request icall(const procedure<Result(Parameters...)>& what, call_destination where,
                detail::result_place<Place> result, Given&&... given) {
    return start("icall", what, where, sink_for<Result>(result), std::forward<Given>(given)...);
  }
  // Drops the result, if there is one.
  template <class Result, class... Parameters, class... Given>
  request icall(const procedure<Result(Parameters...)>& what, call_destination where, Given&&... given) {
    return start("icall", what, where, {}, std::forward<Given>(given)...);
  }

  // Needs <sennit/asio.hpp>. After the arguments comes a completion token, whose signature is void(error_code, Result),
  // or void(error_code, status) for void and with into(). What must stay is as for icall.
  template <class Result, class... Parameters, class... Given>
  auto async_call(const procedure<Result(Parameters...)>& what, call_destination where, Given&&... given) {
    using value = std::conditional_t<std::is_void_v<Result>, status, Result>;
    return initiate<value>(what, where, std::tuple<>(), std::forward<Given>(given)...);
  }
  template <class Result, class... Parameters, class Place, class... Given>
  auto async_call(const procedure<Result(Parameters...)>& what, call_destination where,
                  detail::result_place<Place> result, Given&&... given) {
    return initiate<status>(what, where, std::tuple(result), std::forward<Given>(given)...);
  }

  // Like a send, it returns once the arguments have left. Neither the result nor a failure at the server comes back.
  template <class Result, class... Parameters, class... Given>
  status notify(const procedure<Result(Parameters...)>& what, call_destination where, Given&&... given) {
    return block("notify", what, where, {}, detail::call_part::notification, std::forward<Given>(given)...);
  }

  // Waits, and so serves, until `done()`, which is asked whenever something has happened. False if `patience` ran out.
  template <std::predicate Done>
  bool serve_until(Done done, std::chrono::nanoseconds patience = detail::forever) {
    detail::condition_of wanted(std::ref(done));
    return service_.serve(wanted, patience);
  }
  void serve_for(std::chrono::nanoseconds time) {
    serve_until([] { return false; }, time);
  }

 private:
  template <class Result, class... Parameters>
  static constexpr bool can_travel =  // NOLINTNEXTLINE(misc-redundant-expression): two of the types may be the same
      (detail::check_value<Result>() && ... && detail::check_value<std::remove_cvref_t<Parameters>>());

  template <class Result, class Place>
  [[gnu::always_inline]] static detail::result_sink sink_for(detail::result_place<Place>& result) noexcept {
    static_assert(!std::is_void_v<Result>, "sennit: this procedure has no result to put into() anything.");
    if constexpr (!std::is_void_v<Result> && can_travel<Result>) return detail::result_sink::of<Result>(result.place);
    return {};
  }

  // Lays out as many of `given` as there are parameters.
  template <bool Waits, class Result, class... Parameters, class Send, class... Given>
  [[gnu::always_inline]] static auto encode(const procedure<Result(Parameters...)>& what, detail::call_part kind,
                                            Send send, Given&&... given) {
    return [&]<std::size_t... Position>(std::index_sequence<Position...>) __attribute__((always_inline)) {
      [[maybe_unused]] std::tuple<Given&&...> all(std::forward<Given>(given)...);
      constexpr bool lasts = Waits || (detail::outlives_call<std::remove_cvref_t<Parameters>,
                                                             std::tuple_element_t<Position, std::tuple<Given...>>> &&
                                       ...);
      return detail::lay_out<std::remove_cvref_t<Parameters>...>(
          what.name(), what.key(), kind, lasts, send,
          // NOLINTNEXTLINE(bugprone-use-after-move): each takes another element
          detail::wire_form<std::remove_cvref_t<Parameters>>(std::get<Position>(std::move(all)))...);
    }(std::index_sequence_for<Parameters...>{});
  }

  template <class Result, class... Parameters, class... Given>
  [[gnu::always_inline]] status block(const char* function, const procedure<Result(Parameters...)>& what,
                                      const call_destination& where, const detail::result_sink& sink,
                                      detail::call_part kind, Given&&... given) {
    using last = std::remove_cvref_t<std::tuple_element_t<sizeof...(Given), std::tuple<void*, Given...>>>;
    constexpr bool throws = !std::same_as<last, std::nothrow_t>;
    constexpr bool fits = sizeof...(Given) == sizeof...(Parameters) + (throws ? 0 : 1);
    static_assert(fits, "sennit: the call has another number of arguments than its procedure has parameters.");
    if constexpr (fits && can_travel<Result, Parameters...>) {
      const auto send = [&](const detail::outgoing_call& call) __attribute__((always_inline)) {
        return service_.client.call(throws ? function : nullptr, call, where, sink);
      };
      return encode<true>(what, kind, send, std::forward<Given>(given)...);
    }
    return {};
  }

  template <class Result, class... Parameters, class... Given>
  request start(const char* function, const procedure<Result(Parameters...)>& what, const call_destination& where,
                const detail::result_sink& sink, Given&&... given) {
    constexpr bool fits = sizeof...(Given) == sizeof...(Parameters);
    static_assert(fits, "sennit: the call has another number of arguments than its procedure has parameters.");
    if constexpr (fits && can_travel<Result, Parameters...>) {
      const auto send = [&](const detail::outgoing_call& call) {
        return service_.client.start(function, call, where, sink);
      };
      return encode<false>(what, detail::call_part::call, send, std::forward<Given>(given)...);
    }
    return {};
  }

  // The handler gets a `Value`, which is the result unless that is void or has a place.
  template <class Value, class Result, class... Parameters, class... Place, class... Given>
  auto initiate(const procedure<Result(Parameters...)>& what, call_destination where, std::tuple<Place...> place,
                Given&&... given) {
    static_assert(sizeof...(Given) == sizeof...(Parameters) + 1,
                  "sennit: async_call takes the procedure's arguments, and then a completion token.");
    using loop = detail::call_loop<Value>;
    static_assert(requires { sizeof(loop); }, "sennit: async_call needs <sennit/asio.hpp>.");
    std::tuple<Given&&...> all(std::forward<Given>(given)...);
    const auto make_plan = [&]<std::size_t... Position>(std::index_sequence<Position...>) {
      using called = procedure<Result(Parameters...)>;
      using types = std::tuple<Given...>;
      using plan = detail::call_plan<rpc, called, Place...,
                                     detail::kept_argument<Parameters, std::tuple_element_t<Position, types>>...>;
      // NOLINTNEXTLINE(bugprone-use-after-move): each element is moved once
      plan made{this, what, where, {std::get<Place>(place)..., std::get<Position>(std::move(all))...}};
      if constexpr (std::is_void_v<Result> || sizeof...(Place) != 0) {
        return made;
      } else {
        return detail::returning_plan<Result, plan>{std::move(made)};
      }
    };
    return loop::template initiate<Value>(loop_, comm_, make_plan(std::index_sequence_for<Parameters...>{}),
                                          std::get<sizeof...(Parameters)>(std::move(all)));
  }

  any_communicator comm_;
  detail::call_service& service_;
  std::shared_ptr<void> loop_;  // call_loop knows its type
};

}  // namespace sennit
