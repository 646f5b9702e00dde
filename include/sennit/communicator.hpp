// A communicator whose stack is known, so that its sends and receives compile down to the transport's own code.
#pragma once

#include <sennit/any_communicator.hpp>
#include <sennit/bootstrap/job.hpp>
#include <sennit/engine/engine.hpp>
#include <sennit/messaging/contexts.hpp>
#include <sennit/policy/selection.hpp>

#include <new>
#include <utility>

namespace sennit {

template <class Stack>
class basic_communicator : public any_communicator {
 public:
  // Collective. The job is not needed afterwards.
  explicit basic_communicator(job& ranks, const options& settings = {})
      : any_communicator(detail::open_contexts<Stack>(ranks, settings)) {}
  explicit basic_communicator(job&& ranks, const options& settings = {}) : basic_communicator(ranks, settings) {}

  basic_communicator(basic_communicator&&) noexcept = default;
  basic_communicator& operator=(basic_communicator&&) noexcept = default;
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

  [[nodiscard]] basic_communicator context(int index) const {
    return basic_communicator(any_communicator::context(index));
  }
  [[nodiscard]] basic_communicator dup() { return basic_communicator(any_communicator::dup()); }
  [[nodiscard]] basic_communicator split(int color, int key = 0) {
    return basic_communicator(any_communicator::split(color, key));
  }
  [[nodiscard]] basic_communicator split_by_host(int key = 0) {
    return basic_communicator(any_communicator::split_by_host(key));
  }

  // Each context has its own, which it shares with the communicators that are split from this one.
  [[nodiscard]] typename Stack::observer& observer() const noexcept { return engine().observer(); }

 private:
  using engine_type = detail::engine<Stack>;

  explicit basic_communicator(any_communicator&& same_stack) noexcept : any_communicator(std::move(same_stack)) {}

  [[nodiscard]] engine_type& engine() const noexcept { return static_cast<engine_type&>(any_communicator::engine()); }
};

// Routes or bare transports in order of preference, and other policies in any order. Equal stacks are one type.
template <class... Policies>
using communicator = basic_communicator<typename detail::stack_resolver<Policies...>::type>;

}  // namespace sennit
