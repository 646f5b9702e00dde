// A communicator whose stack is known, so that its sends and receives compile down to the transport's own code.
#pragma once

#include <sennit/any_communicator.hpp>
#include <sennit/bootstrap/job.hpp>
#include <sennit/messaging/typed_calls.hpp>
#include <sennit/policy/selection.hpp>

#include <new>
#include <optional>
#include <utility>

namespace sennit {

template <class Stack>
class basic_communicator : public any_communicator {
 public:
  // Collective. The job is not needed afterwards.
  explicit basic_communicator(job& ranks, const options& settings = {})
      : any_communicator(compiled<basic_communicator>::open(ranks, settings)) {
    fix_stack(engine_type::type_facts.type);
  }
  explicit basic_communicator(job&& ranks, const options& settings = {}) : basic_communicator(ranks, settings) {}

  basic_communicator(basic_communicator&& other) noexcept
      : basic_communicator(static_cast<any_communicator&&>(other)) {}
  basic_communicator& operator=(basic_communicator&& other) noexcept {
    take(std::move(other));
    return *this;
  }
  ~basic_communicator() = default;

  template <class Data>
  [[gnu::always_inline]] status send(Data&& data, destination where) {
    return detail::send<Data>(engine(), ranks(), data, where, "send");
  }
  template <class Data>
  [[gnu::always_inline]] status send(Data&& data, destination where, std::nothrow_t /*no_exceptions*/) {
    return detail::send<Data>(engine(), ranks(), data, where, nullptr);
  }
  template <class Data>
  [[gnu::always_inline]] status recv(Data&& data, selector which = {}) {
    return detail::receive<Data>(engine(), ranks(), data, which, "recv");
  }
  template <class Data>
  [[gnu::always_inline]] status recv(Data&& data, selector which, std::nothrow_t /*no_exceptions*/) {
    return detail::receive<Data>(engine(), ranks(), data, which, nullptr);
  }
  template <class Data>
  [[gnu::always_inline]] request isend(Data&& data, destination where) {
    return detail::isend<Data>(engine(), ranks(), data, where);
  }
  template <class Data>
  [[gnu::always_inline]] request irecv(Data&& data, selector which = {}) {
    return detail::irecv<Data>(engine(), ranks(), data, which);
  }

  template <class Out, class In>
  [[gnu::always_inline]] status sendrecv(Out&& out, destination where, In&& in, selector which = {}) {
    return detail::sendrecv<Out, In>(engine(), ranks(), out, where, in, which, "sendrecv");
  }
  template <class Out, class In>
  [[gnu::always_inline]] status sendrecv(Out&& out, destination where, In&& in, selector which,
                                         std::nothrow_t /*no_exceptions*/) {
    return detail::sendrecv<Out, In>(engine(), ranks(), out, where, in, which, nullptr);
  }
  template <class Data>
  [[gnu::always_inline]] status sendrecv_replace(Data&& data, destination where, selector which = {}) {
    return detail::sendrecv<Data, Data>(engine(), ranks(), data, where, data, which, "sendrecv_replace");
  }
  template <class Data>
  [[gnu::always_inline]] status sendrecv_replace(Data&& data, destination where, selector which,
                                                 std::nothrow_t /*no_exceptions*/) {
    return detail::sendrecv<Data, Data>(engine(), ranks(), data, where, data, which, nullptr);
  }

  [[nodiscard]] basic_communicator context(int index) const {
    return basic_communicator(any_communicator::context(index));
  }
  [[nodiscard]] basic_communicator dup() { return basic_communicator(any_communicator::dup()); }
  [[nodiscard]] basic_communicator split(int color, int key = 0) {
    return basic_communicator(any_communicator::split(color, key));
  }
  [[nodiscard]] std::optional<basic_communicator> split(std::optional<int> color, int key = 0) {
    return typed(any_communicator::split(color, key));
  }
  [[nodiscard]] basic_communicator split_by_host(int key = 0) {
    return basic_communicator(any_communicator::split_by_host(key));
  }
  [[nodiscard]] basic_communicator shrink() { return basic_communicator(any_communicator::shrink()); }
  [[nodiscard]] std::optional<basic_communicator> shrink(std::nothrow_t no_exceptions) {
    return typed(any_communicator::shrink(no_exceptions));
  }

  // Each context has its own, which it shares with the communicators that are split from this one.
  [[nodiscard]] typename Stack::observer& observer() const noexcept { return engine().observer(); }

 private:
  using engine_type = detail::engine<Stack>;

  explicit basic_communicator(any_communicator&& same_stack) noexcept : any_communicator(std::move(same_stack)) {
    fix_stack(engine_type::type_facts.type);
  }

  [[nodiscard]] static std::optional<basic_communicator> typed(std::optional<any_communicator> same_stack) noexcept {
    if (!same_stack) return std::nullopt;
    return basic_communicator(std::move(*same_stack));
  }

  [[nodiscard]] engine_type& engine() const noexcept { return static_cast<engine_type&>(any_communicator::engine()); }
};

// Routes or bare transports in order of preference, and other policies in any order. Equal stacks are one type.
template <class... Policies>
using communicator = basic_communicator<typename detail::stack_resolver<Policies...>::type>;

}  // namespace sennit
