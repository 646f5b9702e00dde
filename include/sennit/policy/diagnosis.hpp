// Names the member that keeps a type from being the policy that it resembles.
#pragma once

#include <sennit/base/complaint.hpp>
#include <sennit/iov/concept.hpp>
#include <sennit/policy/observer.hpp>
#include <sennit/protocol/diagnosis.hpp>
#include <sennit/transport/concept.hpp>

#include <chrono>
#include <concepts>
#include <string>
#include <type_traits>

namespace sennit::detail {

template <class T>
concept records = requires(T& observer, const event& completed) { observer.record(completed); };

template <class T>
concept resembles_observer = records<T> || requires { &T::record; };

template <class T>
concept resembles_aggregation = requires { &T::plan; } || requires(cursor& data, batch& out) { T::plan(data, out); };

template <class T>
concept resembles_transport = requires { T::ordered; } || requires { &T::limits_to; } || requires { &T::wait_fd; };

SENNIT_COMPLAINT(observer_record, "this observer needs `void record(const event&) noexcept`.");
SENNIT_COMPLAINT(observer_constructor, "this observer needs a default constructor.");
SENNIT_COMPLAINT(observer_noexcept, "this observer's `record` must be noexcept.");

template <class T>
void complain_of_observer() {
  if constexpr (!records<T>) {
    static_cast<void>(observer_record<T>);
  } else if constexpr (!std::default_initializable<T>) {
    static_cast<void>(observer_constructor<T>);
  } else {
    static_cast<void>(observer_noexcept<T>);
  }
}

SENNIT_COMPLAINT(aggregation_name,
                 "this aggregation policy needs a `name`: add `static constexpr std::string_view name`.");
SENNIT_COMPLAINT(aggregation_plan, "this aggregation policy needs `static void plan(cursor&, batch&)`.");

template <class T>
void complain_of_aggregation() {
  if constexpr (!named<T>) {
    static_cast<void>(aggregation_name<T>);
  } else {
    static_cast<void>(aggregation_plan<T>);
  }
}

SENNIT_COMPLAINT(transport_name, "this transport needs a `name`: add `static constexpr std::string_view name`.");
SENNIT_COMPLAINT(transport_ordered, "this transport needs `static constexpr bool ordered`.");
SENNIT_COMPLAINT(transport_constructor, "this transport needs a constructor from `const transport_setup&`.");
SENNIT_COMPLAINT(transport_describe, "this transport needs `std::string describe()`.");
SENNIT_COMPLAINT(transport_connect, "this transport needs `void connect(int peer, const peer_card&)`.");
SENNIT_COMPLAINT(transport_limits_to, "this transport needs `const limits& limits_to(int peer)`.");
SENNIT_COMPLAINT(transport_try_send, "this transport needs `post try_send(int peer, std::size_t size, auto&& fill)`.");
SENNIT_COMPLAINT(transport_poll, "this transport needs `bool poll(auto& sink)`.");
SENNIT_COMPLAINT(transport_arm, "this transport needs `std::chrono::nanoseconds arm()`.");
SENNIT_COMPLAINT(transport_wait_fd, "this transport needs `int wait_fd()`.");
SENNIT_COMPLAINT(transport_flushed, "this transport needs `bool flushed()`.");
SENNIT_COMPLAINT(transport_abort, "this transport needs `void abort(int peer)`.");

template <class T>
void complain_of_transport() {
  if constexpr (!named<T>) {
    static_cast<void>(transport_name<T>);
  } else if constexpr (!requires { typename std::bool_constant<T::ordered>; }) {
    static_cast<void>(transport_ordered<T>);
  } else if constexpr (!std::constructible_from<T, const transport_setup&>) {
    static_cast<void>(transport_constructor<T>);
  } else if constexpr (!requires(T& t) {
                         { t.describe() } -> std::convertible_to<std::string>;
                       }) {
    static_cast<void>(transport_describe<T>);
  } else if constexpr (!requires(T& t, const peer_card& card) { t.connect(0, card); }) {
    static_cast<void>(transport_connect<T>);
  } else if constexpr (!requires(T& t) {
                         { t.limits_to(0) } -> std::same_as<const limits&>;
                       }) {
    static_cast<void>(transport_limits_to<T>);
  } else if constexpr (!requires(T& t, std::size_t size, fill_archetype fill) {
                         { t.try_send(0, size, fill) } -> std::same_as<post>;
                       }) {
    static_cast<void>(transport_try_send<T>);
  } else if constexpr (!requires(T& t, sink_archetype& sink) {
                         { t.poll(sink) } -> std::same_as<bool>;
                       }) {
    static_cast<void>(transport_poll<T>);
  } else if constexpr (!requires(T& t) {
                         { t.arm() } -> std::convertible_to<std::chrono::nanoseconds>;
                       }) {
    static_cast<void>(transport_arm<T>);
  } else if constexpr (!requires(T& t) {
                         { t.wait_fd() } -> std::same_as<int>;
                       }) {
    static_cast<void>(transport_wait_fd<T>);
  } else if constexpr (!requires(T& t) {
                         { t.flushed() } -> std::same_as<bool>;
                       }) {
    static_cast<void>(transport_flushed<T>);
  } else {
    static_cast<void>(transport_abort<T>);
  }
}

// Tells whether it has given an error. It is silent about a type that is whole, or resembles nothing.
template <class T>
consteval bool diagnose() {
  if constexpr (transport<T> || observer_policy<T> || aggregation<T>) {
    return false;
  } else if constexpr (resembles_transport<T>) {
    return complains_with(complain_of_transport<T>);
  } else if constexpr (resembles_observer<T>) {
    return complains_with(complain_of_observer<T>);
  } else if constexpr (resembles_aggregation<T>) {
    return complains_with(complain_of_aggregation<T>);
  } else {
    return diagnose_protocol_part<T>();
  }
}

// A stack without a mistake costs the compiler none of this.
template <bool AllKnown, class... Arguments>
consteval bool known_or_diagnosed() {
  if constexpr (!AllKnown) return (diagnose<Arguments>() || ...);
  return true;
}

}  // namespace sennit::detail
