// A communicator's operations as Asio's. Each takes any completion token, has the signature
// void(boost::system::error_code, status), reports every failure that way, and never completes inside its call.
#pragma once

#include <sennit/any_communicator.hpp>
#include <sennit/asio/collectives.hpp>
#include <sennit/asio/completion_token.hpp>
#include <sennit/asio/handler_task.hpp>
#include <sennit/rma/region.hpp>
#include <sennit/rma/window.hpp>
#include <sennit/rpc/event_loop.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/async_result.hpp>

#include <concepts>
#include <memory>
#include <type_traits>
#include <utility>

namespace sennit {

// It does not keep the communicator open: closing that, or destroying this, cancels what is pending.
class async_communicator : public detail::async_collectives<async_communicator> {
 public:
  using executor_type = boost::asio::any_io_executor;

  async_communicator(const executor_type& executor, any_communicator& comm)
      : executor_(executor), pump_(detail::pump_service::make(executor, comm)) {}
  template <std::derived_from<boost::asio::execution_context> Context>
  async_communicator(Context& context, any_communicator& comm) : async_communicator(context.get_executor(), comm) {}

  async_communicator(async_communicator&&) noexcept = default;
  async_communicator& operator=(async_communicator other) noexcept {
    std::swap(executor_, other.executor_);
    pump_.swap(other.pump_);
    return *this;
  }
  ~async_communicator() { cancel(); }

  [[nodiscard]] executor_type get_executor() const noexcept { return executor_; }

  // Returns when no buffer is in use any more. Handlers get operation_aborted, unless their operation had ended.
  void cancel() noexcept {
    if (pump_) pump_->cancel_all();
  }

  template <class Data, completion_token Token>
  auto async_send(Data&& data, destination where, Token&& token) {
    return initiate<Token>("async_send", detail::send_plan{detail::async_data::source<Data>(data), where}, token);
  }
  template <class Data, completion_token Token>
  auto async_recv(Data&& data, selector which, Token&& token) {
    return initiate<Token>("async_recv", detail::receive_plan{detail::async_data::sink<Data>(data), which}, token);
  }
  template <class Data, completion_token Token>
  auto async_recv(Data&& data, Token&& token) {
    return async_recv(std::forward<Data>(data), selector{}, std::forward<Token>(token));
  }
  template <completion_token Token>
  auto async_probe(selector which, Token&& token) {
    return initiate<Token>("async_probe", detail::probe_plan{which}, token);
  }
  // `into` holds the message once the handler runs.
  template <completion_token Token>
  auto async_claim(claimed_message& into, selector which, Token&& token) {
    return initiate<Token>("async_claim", detail::claim_plan{&into, which}, token);
  }
  template <resizable Container, completion_token Token>
  auto async_recv_sized(Container& container, selector which, std::size_t max_bytes, Token&& token) {
    return initiate<Token>("async_recv_sized", detail::sized_receive_plan{detail::ref_to(container), which, max_bytes},
                           token);
  }

  // Stays pending until it is cancelled. Meanwhile the loop accepts peers, serves their accesses and runs handlers.
  template <completion_token Token>
  auto async_serve(Token&& token) {
    return initiate<Token>("async_serve", detail::serve_plan{}, token);
  }

  // `memory` is a window or a remote_region. A put completes when its bytes are visible at the target.
  template <class Data, completion_token Token>
  auto async_put(remote_memory& memory, Data&& data, remote_target where, Token&& token) {
    return initiate<Token>(
        "async_put",
        detail::access_plan{&memory, detail::access_verb::put, detail::async_data::source<Data>(data), where}, token);
  }
  template <class Data, completion_token Token>
  auto async_put_signal(remote_memory& memory, Data&& data, remote_target where, remote_signal signal, Token&& token) {
    return initiate<Token>("async_put_signal",
                           detail::access_plan{&memory, detail::access_verb::put_signal,
                                               detail::async_data::source<Data>(data), where, signal},
                           token);
  }
  template <class Data, completion_token Token>
  auto async_get(remote_memory& memory, Data&& data, remote_source where, Token&& token) {
    const remote_target place{where.from, where.byte_offset};
    return initiate<Token>(
        "async_get",
        detail::access_plan{&memory, detail::access_verb::get, detail::async_data::sink<Data>(data), place}, token);
  }

  // Destroying the window or region cancels it.
  template <class Memory, completion_token Token>
    requires std::same_as<Memory, window> || std::same_as<Memory, exposed_region>
  auto async_wait_signal(Memory& memory, awaited_signal which, Token&& token) {
    return initiate<Token>("async_wait_signal", detail::signal_plan{detail::rma_access::owner_of(memory), which},
                           token);
  }

 private:
  friend detail::async_collectives<async_communicator>;
  template <class Dependent>
  friend struct detail::call_loop;

  // It may be kept for later, and outlive the async_communicator.
  template <class Outcome>
  class initiation {
   public:
    using executor_type = async_communicator::executor_type;

    initiation(const async_communicator& from, const char* call, detail::duration timeout)
        : pump_(from.pump_), call_(call), timeout_(timeout) {
      if (!pump_) detail::fail(errc::invalid_state, {"this async_communicator was moved from"});
    }

    [[nodiscard]] executor_type get_executor() const noexcept { return pump_->executor(); }

    template <class Handler, class Plan>
    void operator()(Handler&& handler, Plan plan) const {
      detail::handler_task<Plan, std::decay_t<Handler>, Outcome>::launch(
          pump_, std::move(plan), std::forward<Handler>(handler), call_, timeout_);
    }

   private:
    std::shared_ptr<detail::pump> pump_;
    const char* call_;
    detail::duration timeout_;
  };

  template <class Token, class Plan>
  auto initiate(const char* call, Plan plan, Token& token) {
    using traits = detail::token_traits<Token>;
    return boost::asio::async_initiate<typename traits::inner, detail::signature_for<Token>>(
        initiation<typename traits::outcome>(*this, call, traits::timeout(token)), traits::unwrap(token),
        std::move(plan));
  }

  executor_type executor_;
  std::shared_ptr<detail::pump> pump_;
};

}  // namespace sennit
