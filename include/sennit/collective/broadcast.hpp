// The root's data replaces every other rank's. No rank sends it more than twice.
#pragma once

#include <sennit/collective/pipeline.hpp>
#include <sennit/collective/scratch.hpp>

namespace sennit {
namespace detail::collective {

inline void flow_down(call& current, mutable_bytes data, int root) {
  const tree_node node = place_in_tree(current.rank(), current.size(), root);
  inflow parent(current, node.parent);
  outflow left(current, node.left);
  outflow right(current, node.right);
  // Two ranks have nothing to overlap.
  for (segments walk(data, current.size() > 2 ? pipeline_segment_bytes : unlimited); walk.next();) {
    parent.receive(walk.now(), walk.more());
    left.send(walk.now(), walk.more());
    right.send(walk.now(), walk.more());
  }
  parent.finish();
  left.settle();
  right.settle();
}

[[gnu::noinline]] inline void broadcast(any_communicator& comm, mutable_bytes data, int root) {
  call current(comm, kind::broadcast, root);
  flow_down(current, data, root);
  current.finish();
}

[[gnu::noinline]] inline void broadcast(any_communicator& comm, cursor data, int root) {
  if (data.contiguous()) return broadcast(comm, mutable_bytes(data.base(), data.size()), root);
  call current(comm, kind::broadcast, root);
  const scratch packed(current, data.size());
  if (current.rank() == root) data.read(packed.all().data(), packed.all().size());
  const auto check_copy = [&] {
    if (data.failed()) current.spoil(errc::io_error, {device_copy_failed});
  };
  check_copy();
  flow_down(current, packed.all(), root);
  if (current.rank() != root && !current.spoiled()) data.write(packed.all().data(), packed.all().size());
  if (current.rank() != root) check_copy();
  current.finish();
}

}  // namespace detail::collective

template <class Data, detail::collective::nothrow_tag... Nothrow>
status broadcast(any_communicator& comm, Data&& data, int root, Nothrow... /*no_exceptions*/) {
  return detail::collective::outcome_of<Nothrow...>([&] {
    if constexpr (!detail::check_receivable<Data>()) {
      return;
    } else if constexpr (detail::flat<Data>) {
      detail::collective::broadcast(comm, detail::bytes_of(data), root);
    } else {
      detail::collective::broadcast(comm, detail::cursor_of(data), root);
    }
  });
}

}  // namespace sennit
