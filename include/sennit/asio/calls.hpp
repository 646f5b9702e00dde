// Remote calls on an Asio loop: rpc::async_call, and handlers that are coroutines. All of it is templates that only
// <sennit/rpc.hpp> instantiates.
#pragma once

#include <sennit/asio/async_communicator.hpp>
#include <sennit/rpc/event_loop.hpp>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/system_executor.hpp>

#include <exception>
#include <memory>
#include <type_traits>
#include <utility>

namespace sennit::detail {

template <class T>
inline constexpr bool is_awaitable<boost::asio::awaitable<T>> = true;

struct loop_link {
  std::shared_ptr<pump> home;
  bool chosen;  // by the program, and not taken from a handler
};

template <class Dependent>
struct call_loop {
  [[nodiscard]] static std::shared_ptr<void> link_to(const async_communicator& async) {
    return std::make_shared<loop_link>(loop_link{pump_of(async), true});
  }

  [[nodiscard]] static any_communicator communicator_of(const async_communicator& async) {
    std::shared_ptr<communicator_state> state = pump_of(async)->communicator();
    if (!state) fail(errc::invalid_state, {"rpc: ", was_closed});
    return communicator_access::adopt(std::move(state));
  }

  // `link` is the rpc's. The handler gets the plan's result, if it has one, and otherwise the status.
  template <class Result, class Plan, class Token>
  static auto initiate(std::shared_ptr<void>& link, const any_communicator& comm, Plan plan, Token&& token) {
    using traits = token_traits<Token>;
    using outcome = typename traits::outcome;
    const auto start = [&link, &comm, timeout = traits::timeout(token)]<class Handler>(Handler&& handler, Plan own) {
      const loop_link loop = loop_for(link, comm, boost::asio::get_associated_executor(handler));
      handler_task<Plan, std::decay_t<Handler>, outcome>::launch(loop.home, std::move(own),
                                                                 std::forward<Handler>(handler), "async_call", timeout);
    };
    return boost::asio::async_initiate<typename traits::inner, void(outcome, Result)>(start, traits::unwrap(token),
                                                                                      std::move(plan));
  }

  // `handler` shares in whatever owns it, since a lambda's captures must outlast its coroutine.
  template <class Handler, class Reply, class... Values>
  static void spawn(const std::shared_ptr<void>& link, std::shared_ptr<Handler> handler, Reply answer,
                    Values&&... values) {
    boost::asio::co_spawn(static_cast<loop_link*>(link.get())->home->executor(),
                          serve(std::move(handler), std::move(answer), std::forward<Values>(values)...),
                          boost::asio::detached);
  }

  [[nodiscard]] static bool is_chosen(const std::shared_ptr<void>& link) noexcept {
    return link && static_cast<loop_link*>(link.get())->chosen;
  }

 private:
  [[nodiscard]] static const std::shared_ptr<pump>& pump_of(const async_communicator& async) {
    if (!async.pump_) fail(errc::invalid_state, {"rpc: this async_communicator was moved from"});
    return async.pump_;
  }

  // An rpc that was made from a plain communicator runs on the execution context of its handlers.
  template <class Executor>
  [[nodiscard]] static loop_link loop_for(std::shared_ptr<void>& link, const any_communicator& comm,
                                          const Executor& handlers) {
    const guard held(*communicator_access::ranks(comm).home);
    auto* loop = static_cast<loop_link*>(link.get());
    if constexpr (!std::is_same_v<Executor, boost::asio::system_executor>) {
      const boost::asio::any_io_executor& wanted = handlers;
      const auto context_of = [](const auto& one) { return &boost::asio::query(one, boost::asio::execution::context); };
      if (loop == nullptr ||
          (!loop->chosen && (!loop->home->has_loop() || context_of(loop->home->executor()) != context_of(wanted)))) {
        link = std::make_shared<loop_link>(loop_link{pump_service::make(wanted, comm), false});
        loop = static_cast<loop_link*>(link.get());
      }
    } else if (loop == nullptr || !loop->chosen) {
      fail(errc::invalid_state,
           {"async_call: its handler has no executor. Bind one to it, or make the rpc from an async_communicator."});
    }
    return *loop;
  }

  // The values live in this frame, so the handler may take them by reference.
  template <class Handler, class Reply, class... Values>
  static boost::asio::awaitable<void> serve(std::shared_ptr<Handler> handler, Reply answer, Values... values) {
    try {
      if constexpr (requires { answer.send(); }) {
        co_await (*handler)(std::move(values)...);
        answer.send();
      } else {
        auto result = co_await (*handler)(std::move(values)...);
        answer.send(std::move(result));
      }
    } catch (...) {
      answer.fail(std::current_exception());
    }
  }
};

}  // namespace sennit::detail
