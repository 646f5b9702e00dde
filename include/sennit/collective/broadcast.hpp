// The root's data replaces every other rank's. It enters each host once.
#pragma once

#include <sennit/collective/forms.hpp>
#include <sennit/collective/tree.hpp>

namespace sennit {
namespace detail::collective {

inline task broadcast(call& current, const buffer& data, int root, std::size_t bytes) {
  const placement* const hosts = hosts_of(current);
  current.sign(bytes + (hosts != nullptr ? hosts->digest : 0));
  return flow_down(current, place_in_tree(current, hosts, root), data);
}

task broadcast_packed(call& current, cursor data, int root);

#if SENNIT_DEFINITIONS

// A layout is packed once, and device memory crosses its bus once, however many children the rank has.
SENNIT_DECL task broadcast_packed(call& current, cursor data, int root) {
  const scratch packed(current, data.size());
  const cursor flat(packed.all().data(), packed.all().size());
  if (current.rank() == root) copy_any(current, data, flat);
  co_await broadcast(current, packed.all(), root, data.size());
  if (current.rank() != root) copy_any(current, flat, data);
}

#endif

template <class Data>
[[nodiscard]] auto plan_broadcast(Data& data, int root) {
  if constexpr (!check_receivable<Data>()) {
    return no_plan();
  } else if constexpr (flat<Data>) {
    return plan{kind::broadcast, root,
                [data = buffer_of(data), root](call& current) { return broadcast(current, data, root, data.size()); }};
  } else {
    return plan{kind::broadcast, root, [data = cursor_of(data), root](call& current) {
                  return data.contiguous() ? broadcast(current, buffer(data), root, data.size())
                                           : broadcast_packed(current, data, root);
                }};
  }
}

}  // namespace detail::collective

template <class Data, detail::collective::nothrow_tag... Nothrow>
status broadcast(any_communicator& comm, Data&& data, int root, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::run<Nothrow...>(comm, inner::plan_broadcast<Data>(data, root));
}

template <class Data, detail::collective::nothrow_tag... Nothrow>
request ibroadcast(any_communicator& comm, Data&& data, int root, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::start<Nothrow...>(comm, inner::plan_broadcast<Data>(data, root));
}

template <class Data, detail::collective::nothrow_tag... Nothrow>
persistent_request broadcast_init(any_communicator& comm, Data&& data, int root, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::init<Nothrow...>(comm, inner::plan_broadcast<Data>(data, root));
}

}  // namespace sennit
