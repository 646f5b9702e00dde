// A procedure's definition with its types: it reads the arguments, runs the handler and sends the result.
#pragma once

#include <sennit/rpc/definitions.hpp>
#include <sennit/rpc/event_loop.hpp>
#include <sennit/rpc/parameters.hpp>
#include <sennit/rpc/reply.hpp>

#include <functional>
#include <memory>
#include <tuple>
#include <utility>

namespace sennit::detail {

// Stands for the lack of a function that names memory.
struct no_placement {};

// `Place` takes the arguments before the last, if it wants them, and then the number of the last one's elements.
template <class Place, class... Parameters, std::size_t... Earlier>
[[nodiscard]] auto name_memory(Place& place, const call_reader<Parameters...>& reader, const incoming_call& call,
                               std::index_sequence<Earlier...> /*positions*/) {
  using types = std::tuple<Parameters...>;
  using last = std::tuple_element_t<sizeof...(Earlier), types>;
  static_assert(plain_sequence<last>, "sennit: memory can be named only for a last parameter that is a sequence.");
  const std::size_t count = reader.length(sizeof...(Earlier)) / sizeof(value_of<last>);
  if constexpr (std::invocable<Place&, std::size_t>) {
    return place(count);
  } else {
    static_assert((small_plain<std::tuple_element_t<Earlier, types>> && ...),
                  "sennit: the function that names memory can take the earlier arguments only if all are small plain "
                  "data. Otherwise it takes the count alone.");
    [[maybe_unused]] const auto read = [&]<class T>(slot<T> one, std::size_t index) {
      one.assign(reader.bytes(index));
      return one.take(call);
    };
    return place(read(slot<std::tuple_element_t<Earlier, types>>{}, Earlier)..., count);
  }
}

template <class Handler, class Place, class Result, class... Parameters>
class typed_definition final : public definition {
  using reader = call_reader<Parameters...>;
  using positions = std::index_sequence_for<Parameters...>;
  static constexpr bool places = !std::same_as<Place, no_placement>;
  static constexpr std::size_t last = sizeof...(Parameters) - 1;
  // A head cannot hold these, and neither should the stack.
  static constexpr bool always_has_body = ((plain_element<Parameters> && sizeof(Parameters) > inline_bytes) || ...);

  template <std::size_t Position, class Parameter>
  static auto slot_at(Place& place, const reader& head, const incoming_call& call) {
    if constexpr (places && Position == last) {
      using room = decltype(name_memory(place, head, call, std::make_index_sequence<last>{}));
      static_assert(range_of<room, value_of<Parameter>> && is_writable<room&>(),
                    "sennit: the function that names memory must return a writable range of the argument's elements.");
      return std::type_identity<placed_slot<room>>{};
    } else {
      return std::type_identity<slot<Parameter>>{};
    }
  }
  template <std::size_t... Position>
  static auto slots_at(std::index_sequence<Position...>)
      -> std::tuple<typename decltype(slot_at<Position, Parameters>(std::declval<Place&>(), std::declval<reader>(),
                                                                    std::declval<incoming_call&>()))::type...>;
  using slots = decltype(slots_at(positions{}));

  template <class... Slots>
  static constexpr bool returns_awaitable(std::tuple<Slots...>* /*slots*/) noexcept {
    return requires(Handler& handler, const incoming_call& call, Slots&... each) {
      requires is_awaitable<decltype(handler(each.take(call)...))>;
    };
  }
  template <class... Slots>
  static constexpr bool borrows_from_call(std::tuple<Slots...>* /*slots*/) noexcept {
    return ((plain_view<Parameters> && std::same_as<Slots, slot<Parameters>>) || ...);
  }

 public:
  static constexpr bool is_coroutine = returns_awaitable(static_cast<slots*>(nullptr));

  typed_definition(const std::shared_ptr<communicator_state>& state, Handler handler, Place place)
      : state_(state), handler_(std::move(handler)), place_(std::move(place)) {}

  void run_on(const std::shared_ptr<void>& loop) {
    static_assert(!borrows_from_call(static_cast<slots*>(nullptr)),
                  "sennit: a coroutine outlasts the memory that a view among its arguments points to. Name a container "
                  "in the server's signature, which callers cannot tell from a view.");
    if (!call_loop<Handler>::is_chosen(loop))
      fail(errc::invalid_state, {"define: a coroutine needs an rpc that was made from an async_communicator"});
    loop_ = loop;
  }

  std::unique_ptr<landing> start(incoming_call& call, bytes_view head) override {
    return start(call, reader(head), positions{});
  }

 private:
  // NOLINTBEGIN(misc-non-private-member-variables-in-classes)
  struct typed_landing final : landing {
    explicit typed_landing(typed_definition& of) : home(of) {}

    cursor room() noexcept override { return {ranges.data(), ranges.size(), bytes}; }
    void run(incoming_call& call) override { home.invoke(call, arguments, positions{}); }

    typed_definition& home;
    slots arguments;
    std::array<iovec, call_layout<Parameters...>::ranges> ranges{};
    std::size_t bytes = 0;
  };
  // NOLINTEND(misc-non-private-member-variables-in-classes)

  template <std::size_t... Position>
  [[gnu::always_inline]] std::unique_ptr<landing> start(incoming_call& call, const reader& head,
                                                        std::index_sequence<Position...> all) {
    if constexpr (call_layout<Parameters...>::ranges != 0) {
      if (head.range_bytes() > call.limits().max_bytes) refuse_length(head.range_bytes(), call.limits());
      if (always_has_body || head.has_body()) return land(call, head, all);
    }
    if constexpr (!always_has_body) {
      slots arguments;
      place(call, head, arguments);
      (std::get<Position>(arguments).assign(head.bytes(Position)), ...);
      invoke(call, arguments, all);
    }
    return nullptr;
  }

  [[noreturn, gnu::cold]] static void refuse_length(std::size_t bytes, const rpc_options& limits) {
    fail(errc::limit_exceeded,
         {"its arguments have ", bytes, " bytes, and that rank's rpc_options::max_bytes is ", limits.max_bytes});
  }

  void place([[maybe_unused]] const incoming_call& call, [[maybe_unused]] const reader& head,
             [[maybe_unused]] slots& arguments) {
    if constexpr (places) {
      std::get<last>(arguments).place(name_memory(place_, head, call, std::make_index_sequence<last>{}),
                                      head.length(last));
    }
  }

  template <std::size_t... Position>
  [[gnu::noinline]] std::unique_ptr<landing> land(incoming_call& call, const reader& head,
                                                  std::index_sequence<Position...> /*all*/) {
    std::unique_ptr<typed_landing> made(new (call.engine()) typed_landing(*this));
    place(call, head, made->arguments);
    made->bytes = head.range_bytes();
    std::size_t count = 0;
    const auto prepare = [&]<class Parameter>(auto& one, std::size_t position) {
      if constexpr (small_plain<Parameter>) {
        one.assign(head.bytes(position));
      } else {
        const mutable_bytes room = one.reserve(call, head.length(position));
        made->ranges[count++] = {room.data(), room.size()};
      }
    };
    (prepare.template operator()<Parameters>(std::get<Position>(made->arguments), Position), ...);
    return made;
  }

  template <std::size_t... Position>
  [[gnu::always_inline]] void invoke(incoming_call& call, [[maybe_unused]] slots& arguments,
                                     std::index_sequence<Position...> /*all*/) {
    run_handler(call, std::get<Position>(arguments).take(call)...);
  }

  template <class... Values>
  [[gnu::always_inline]] void run_handler(incoming_call& call, Values&&... values) {
    call.enter_handler();
    if constexpr (is_coroutine) {
      call_loop<Handler>::spawn(loop_, std::shared_ptr<Handler>(shared_from_this(), &handler_),
                                reply<Result>(state_.lock(), call.open()), std::forward<Values>(values)...);
    } else if constexpr (std::invocable<Handler&, Values...>) {
      if constexpr (std::is_void_v<Result>) {
        std::invoke(handler_, std::forward<Values>(values)...);
        call.reply({});
      } else {
        send_result<Result>(call, std::invoke(handler_, std::forward<Values>(values)...));
      }
    } else {
      static_assert(
          std::invocable<Handler&, reply<Result>, Values...>,
          "sennit: the handler takes neither the procedure's parameters, nor a sennit::reply and then those.");
      std::invoke(handler_, reply<Result>(state_.lock(), call.open()), std::forward<Values>(values)...);
    }
  }

  std::weak_ptr<communicator_state> state_;
  std::shared_ptr<void> loop_;
  Handler handler_;
  [[no_unique_address]] Place place_;
};

}  // namespace sennit::detail
