// A reduction to one rank, on the pipelined tree. The order of the operations depends only on the rank count and the
// root.
#pragma once

#include <sennit/collective/reduction.hpp>
#include <sennit/collective/scan.hpp>  // whoever includes this file alone has scan too
#include <sennit/collective/tree.hpp>

namespace sennit {
namespace detail::collective {

inline task reduce(call& current, const operands& data) {
  const placement* const hosts = data.op.any_order ? hosts_of(current) : nullptr;
  current.sign(data.in.size() + (hosts != nullptr ? hosts->digest : 0));
  const bool gets_result = current.rank() == data.root && check_sizes(current, data);
  if (gets_result) copy_own(current, data.in, data.out);
  return flow_up(current, place_in_tree(current, hosts, data.root), gets_result ? data.out : buffer(data.in).bytes,
                 data.op, false);
}

template <use Reading, class In, class Out, class Op>
[[nodiscard, gnu::always_inline]] inline auto plan_reduce(In& in, Out& out, Op& op, int root) {
  return plan_reduction<kind::reduce, reduce, Reading, In, Out>(in, out, op, root);
}

}  // namespace detail::collective

// The root's data becomes op(rank 0's, rank 1's, ...), element by element. The other ranks' is left as it was.
template <class Data, class Op, detail::collective::nothrow_tag... Nothrow>
status reduce(any_communicator& comm, Data&& data, Op op, int root, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::run<Nothrow...>(comm, inner::plan_reduce<inner::use::read_now, Data, Data>(data, data, op, root));
}

template <class Data, class Op, detail::collective::nothrow_tag... Nothrow>
request ireduce(any_communicator& comm, Data&& data, Op op, int root, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::start<Nothrow...>(comm, inner::plan_reduce<inner::use::read_later, Data, Data>(data, data, op, root));
}

template <class Data, class Op, detail::collective::nothrow_tag... Nothrow>
persistent_request reduce_init(any_communicator& comm, Data&& data, Op op, int root, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::init<Nothrow...>(comm, inner::plan_reduce<inner::use::read_later, Data, Data>(data, data, op, root));
}

// The same out of place. Away from the root, `out` is not looked at.
template <class In, class Out, detail::collective::operator_argument Op, detail::collective::nothrow_tag... Nothrow>
status reduce(any_communicator& comm, In&& in, Out&& out, Op op, int root, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::run<Nothrow...>(comm, inner::plan_reduce<inner::use::read_now, In, Out>(in, out, op, root));
}

template <class In, class Out, detail::collective::operator_argument Op, detail::collective::nothrow_tag... Nothrow>
request ireduce(any_communicator& comm, In&& in, Out&& out, Op op, int root, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::start<Nothrow...>(comm, inner::plan_reduce<inner::use::read_later, In, Out>(in, out, op, root));
}

template <class In, class Out, detail::collective::operator_argument Op, detail::collective::nothrow_tag... Nothrow>
persistent_request reduce_init(any_communicator& comm, In&& in, Out&& out, Op op, int root,
                               Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::init<Nothrow...>(comm, inner::plan_reduce<inner::use::read_later, In, Out>(in, out, op, root));
}

}  // namespace sennit
