// reduce and scan, on the pipelined tree. The order of the operations depends only on the rank count and the root.
#pragma once

#include <sennit/collective/pipeline.hpp>
#include <sennit/collective/reduction.hpp>
#include <sennit/collective/scratch.hpp>

namespace sennit {
namespace detail::collective {

// Sends the parent what the whole subtree comes to. With `in_place`, the data takes in the left subtree, and also the
// right one if there is no parent; otherwise it is only read.
inline void flow_up(call& current, const tree_node& node, mutable_bytes data, const reduction& op, bool in_place) {
  const std::size_t step = std::min(data.size(), op.whole_elements(pipeline_segment_bytes));
  const scratch lower(current, node.left != nobody ? step : 0, op.alignment);
  const scratch upper(current, node.right != nobody ? step : 0, op.alignment);
  inflow left(current, node.left);
  inflow right(current, node.right);
  outflow parent(current, node.parent);
  for (segments walk(data, step); walk.next();) {
    mutable_bytes sum = walk.now();
    if (const mutable_bytes theirs = lower.part(0, sum.size()); left.receive(theirs, walk.more())) {
      op.apply(current, theirs, walk.now(), sum = in_place ? walk.now() : theirs);
    }
    if (const mutable_bytes theirs = upper.part(0, sum.size()); right.receive(theirs, walk.more())) {
      const mutable_bytes out = node.parent == nobody ? walk.now() : theirs;
      op.apply(current, sum, theirs, out);
      sum = out;
    }
    parent.send(sum, walk.more());
    parent.settle();
  }
  left.finish();
  right.finish();
}

[[gnu::noinline]] inline void reduce(any_communicator& comm, mutable_bytes data, const reduction& op, int root) {
  call current(comm, kind::reduce, root);
  flow_up(current, place_in_tree(current.rank(), current.size(), root), data, op, current.rank() == root);
  current.finish();
}

// Subtrees' totals go up, and then each subtree is sent the total of all the ranks before it.
[[gnu::noinline]] inline void scan(any_communicator& comm, mutable_bytes data, const reduction& op) {
  call current(comm, kind::scan);
  const tree_node node = place_in_tree(current.rank(), current.size(), current.size() / 2);
  // Nobody needs a total that includes the last rank, and nothing comes before the first.
  flow_up(current, node.last == current.size() ? tree_node{.left = node.left} : node, data, op, true);
  const bool preceded = node.first != 0;

  const std::size_t step = std::min(data.size(), op.whole_elements(pipeline_segment_bytes));
  const scratch before(current, preceded ? step : 0, op.alignment);
  inflow parent(current, preceded ? node.parent : nobody);
  outflow left(current, preceded ? node.left : nobody);
  outflow right(current, node.right);
  for (segments walk(data, step); walk.next();) {
    const mutable_bytes prefix = before.part(0, walk.now().size());
    const bool came = parent.receive(prefix, walk.more());
    left.send(prefix, walk.more());
    if (came) op.apply(current, prefix, walk.now(), walk.now());
    right.send(walk.now(), walk.more());
    left.settle();
  }
  parent.finish();
  right.settle();
  current.finish();
}

}  // namespace detail::collective

// The root's data becomes op(rank 0's, rank 1's, ...), element by element. The other ranks' is left as it was.
template <class Data, class Op, detail::collective::nothrow_tag... Nothrow>
status reduce(any_communicator& comm, Data&& data, Op op, int root, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::outcome_of<Nothrow...>([&] {
    if constexpr (inner::check_reducible<Data, Op>()) {
      inner::reduce(comm, detail::bytes_of(data), inner::reduction_of<Data>(op), root);
    }
  });
}

// Each rank's data becomes the reduction of the ranks from 0 to itself.
template <class Data, class Op, detail::collective::nothrow_tag... Nothrow>
status scan(any_communicator& comm, Data&& data, Op op, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::outcome_of<Nothrow...>([&] {
    if constexpr (inner::check_reducible<Data, Op>()) {
      inner::scan(comm, detail::bytes_of(data), inner::reduction_of<Data>(op));
    }
  });
}

}  // namespace sennit
