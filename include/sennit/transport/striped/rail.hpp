// One rail of a striped transport: a transport, and its share of the long frames.
#pragma once

#include <sennit/transport/wrapping.hpp>

#include <array>
#include <cstddef>

namespace sennit {

// striped<rail<tcp, 4>, rail<tcp, 1>> sends four fifths of a long message on the first. A bare transport weighs 1.
template <transport Transport, unsigned Weight = 1>
struct rail {
  static_assert(Weight >= 1 && Weight <= 1000, "sennit: a rail's weight is from 1 to 1000");
  static_assert(!simulated_transport<Transport>, "sennit: a simulated transport keeps its own time, so it is no rail");

  using type = Transport;
  static constexpr unsigned weight = Weight;
};

namespace detail {

template <class Type>
struct as_rail : rail<Type> {};
template <class Transport, unsigned Weight>
struct as_rail<rail<Transport, Weight>> : rail<Transport, Weight> {};

template <std::size_t Index, class Transport>
struct rail_holder {
  static constexpr std::size_t index = Index;

  rail_holder(transport_setup setup, std::shared_ptr<void>* slots) : wire(open(setup, slots)) {}

  static Transport open(transport_setup& setup, std::shared_ptr<void>* slots) {
    setup.shared = slots != nullptr ? slots + Index : nullptr;
    return open_on_rail<Transport>(setup, Index);
  }

  Transport wire;
};

template <class Indices, class... Transports>
struct rail_set;

template <std::size_t... Index, class... Transports>
struct rail_set<std::index_sequence<Index...>, Transports...> : rail_holder<Index, Transports>... {
  explicit rail_set(const transport_setup& setup) : rail_holder<Index, Transports>(setup, slots_in(setup.shared))... {}

  // Calls visit(transport, index) for each in order.
  template <class Visit>
  void each(Visit&& visit) {
    (visit(rail_holder<Index, Transports>::wire, Index), ...);
  }

  // A route has one slot that its contexts share. Each rail gets its own inside it.
  static std::shared_ptr<void>* slots_in(std::shared_ptr<void>* shared) {
    using slots = std::array<std::shared_ptr<void>, sizeof...(Index)>;
    if (shared == nullptr) return nullptr;
    if (!*shared) *shared = std::make_shared<slots>();
    return static_cast<slots*>(shared->get())->data();
  }
};

}  // namespace detail
}  // namespace sennit
