// Prefix reductions, on the pipelined tree. The order of the operations depends only on the rank count.
#pragma once

#include <sennit/collective/reduction.hpp>
#include <sennit/collective/tree.hpp>

namespace sennit {
namespace detail::collective {

task scan_among(call& current, team ranks, mutable_bytes data, reduction op);
task exscan(call& current, operands data);

inline task scan(call& current, const operands& data) {
  current.sign(data.out.size());
  if (check_sizes(current, data)) copy_own(current, data.in, data.out);
  return scan_among(current, current.everyone(), data.out, data.op);
}

#if SENNIT_DEFINITIONS

// Subtrees' totals go up, and then each subtree is sent the total of all the ranks before it.
SENNIT_DECL task scan_among(call& current, team ranks, mutable_bytes data, reduction op) {
  const tree_node node = place_in_tree(ranks, ranks.size / 2);
  const int left = node.children[0];
  const int right = node.children[1];
  // Nobody needs a total that includes the last rank, and nothing comes before the first.
  tree_node upward = node;
  if (node.last == ranks.size) upward.parent = upward.children[1] = nobody;
  co_await flow_up(current, upward, data, op, true);
  const bool preceded = node.first != 0;

  const std::size_t step = std::min(data.size(), op.whole_elements(pipeline_segment_bytes));
  const scratch before(current, preceded && left != nobody ? step : 0);
  for (segments walk(current, data.size(), step); walk.next();) {
    if (preceded && left == nobody) current.combine(op, node.parent, side::left, walk.of(data), walk.of(data));
    if (preceded && left != nobody) {
      const mutable_bytes prefix = before.part(0, walk.size());
      current.receive(prefix, node.parent);
      co_await current.round();
      current.send(prefix, left);
      current.apply({&op, side::left, walk.of(data).data(), walk.of(data).data()}, prefix);
    }
    co_await current.round();
    if (right != nobody) current.send(walk.of(data), right);
  }
  co_await current.round();
}

// Each rank passes its data to the next, and those then scan it.
SENNIT_DECL task exscan(call& current, operands data) {
  const int rank = current.rank();
  current.sign(data.in.size());
  if (rank != 0) check_sizes(current, data);
  if (rank != 0 && shifted(data.in, data.out)) copy_own(current, std::exchange(data.in, data.out), data.out);
  const bool in_place = data.in.data() == data.out.data() && rank != 0;
  const scratch leaving(current, in_place ? std::min(data.in.size(), pipeline_segment_bytes) : 0);
  for (segments walk(current, data.in.size(), pipeline_segment_bytes); walk.next();) {
    const bytes_view mine = in_place ? leaving.part(0, walk.size()) : walk.of(data.in);
    copy_own(current, walk.of(data.in), mine);
    if (rank + 1 != current.size()) current.send(mine, rank + 1);
    if (rank != 0) current.receive(walk.of(data.out), rank - 1);
    co_await current.round();
  }
  const team later{current.size() - 1, rank - 1, 1};
  if (rank != 0) co_await scan_among(current, later, data.out, data.op);
}

#endif

template <use Reading, class In, class Out, class Op>
[[nodiscard, gnu::always_inline]] inline auto plan_scan(In& in, Out& out, Op& op) {
  return plan_reduction<kind::scan, scan, Reading, In, Out>(in, out, op);
}

template <use Reading, class In, class Out, class Op>
[[nodiscard, gnu::always_inline]] inline auto plan_exscan(In& in, Out& out, Op& op) {
  return plan_reduction<kind::exscan, exscan, Reading, In, Out>(in, out, op);
}

}  // namespace detail::collective

// Each rank's data becomes the reduction of the ranks from 0 to itself.
template <class Data, class Op, detail::collective::nothrow_tag... Nothrow>
status scan(any_communicator& comm, Data&& data, Op op, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::run<Nothrow...>(comm, inner::plan_scan<inner::use::read_now, Data, Data>(data, data, op));
}

template <class Data, class Op, detail::collective::nothrow_tag... Nothrow>
request iscan(any_communicator& comm, Data&& data, Op op, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::start<Nothrow...>(comm, inner::plan_scan<inner::use::read_later, Data, Data>(data, data, op));
}

template <class Data, class Op, detail::collective::nothrow_tag... Nothrow>
persistent_request scan_init(any_communicator& comm, Data&& data, Op op, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::init<Nothrow...>(comm, inner::plan_scan<inner::use::read_later, Data, Data>(data, data, op));
}

// The same out of place.
template <class In, class Out, detail::collective::operator_argument Op, detail::collective::nothrow_tag... Nothrow>
status scan(any_communicator& comm, In&& in, Out&& out, Op op, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::run<Nothrow...>(comm, inner::plan_scan<inner::use::read_now, In, Out>(in, out, op));
}

template <class In, class Out, detail::collective::operator_argument Op, detail::collective::nothrow_tag... Nothrow>
request iscan(any_communicator& comm, In&& in, Out&& out, Op op, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::start<Nothrow...>(comm, inner::plan_scan<inner::use::read_later, In, Out>(in, out, op));
}

template <class In, class Out, detail::collective::operator_argument Op, detail::collective::nothrow_tag... Nothrow>
persistent_request scan_init(any_communicator& comm, In&& in, Out&& out, Op op, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::init<Nothrow...>(comm, inner::plan_scan<inner::use::read_later, In, Out>(in, out, op));
}

// Each rank's data becomes the reduction of the ranks before it. That of rank 0 is left as it was.
template <class Data, class Op, detail::collective::nothrow_tag... Nothrow>
status exscan(any_communicator& comm, Data&& data, Op op, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::run<Nothrow...>(comm, inner::plan_exscan<inner::use::read_now, Data, Data>(data, data, op));
}

template <class Data, class Op, detail::collective::nothrow_tag... Nothrow>
request iexscan(any_communicator& comm, Data&& data, Op op, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::start<Nothrow...>(comm, inner::plan_exscan<inner::use::read_later, Data, Data>(data, data, op));
}

template <class Data, class Op, detail::collective::nothrow_tag... Nothrow>
persistent_request exscan_init(any_communicator& comm, Data&& data, Op op, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::init<Nothrow...>(comm, inner::plan_exscan<inner::use::read_later, Data, Data>(data, data, op));
}

// The same out of place.
template <class In, class Out, detail::collective::operator_argument Op, detail::collective::nothrow_tag... Nothrow>
status exscan(any_communicator& comm, In&& in, Out&& out, Op op, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::run<Nothrow...>(comm, inner::plan_exscan<inner::use::read_now, In, Out>(in, out, op));
}

template <class In, class Out, detail::collective::operator_argument Op, detail::collective::nothrow_tag... Nothrow>
request iexscan(any_communicator& comm, In&& in, Out&& out, Op op, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::start<Nothrow...>(comm, inner::plan_exscan<inner::use::read_later, In, Out>(in, out, op));
}

template <class In, class Out, detail::collective::operator_argument Op, detail::collective::nothrow_tag... Nothrow>
persistent_request exscan_init(any_communicator& comm, In&& in, Out&& out, Op op, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::init<Nothrow...>(comm, inner::plan_exscan<inner::use::read_later, In, Out>(in, out, op));
}

}  // namespace sennit
