// Recursive doubling for short data; for long data, recursive halving and then doubling (Rabenseifner), in which a rank
// sends its data less than twice. A few ranks of one host reduce long data in shared memory. All three combine the same
// values in the same order, so the result has the same bits on every rank, at every length and on every transport.
#pragma once

#include <sennit/collective/butterfly.hpp>
#include <sennit/collective/reduction.hpp>
#include <sennit/collective/shared_block.hpp>
#include <sennit/collective/tree.hpp>

#include <array>

namespace sennit {
namespace detail::collective {

// Below this, the second pass of the long algorithm costs more than it saves.
inline constexpr std::size_t long_allreduce_bytes = 16 * kib;
// What halving leaves each rank of a block. Half of this makes a long allreduce on tcp 10 to 20% slower.
inline constexpr std::size_t halved_slice_bytes = 512 * kib;

// The rounds of recursive doubling, for a member of a butterfly.
class doubling {
 public:
  [[gnu::always_inline]] doubling(const butterfly& net, bytes_view mine, mutable_bytes out,
                                  const reduction& op) noexcept
      : net_(net), mine_(mine), out_(out), op_(op) {}

  // Posts the next round on a call or a shortcut. False if there is none.
  [[gnu::always_inline]] bool post(auto& current) {
    if (bit_ == net_.width()) return false;
    const int partner = net_.partner(bit_);
    current.send(mine_, partner);
    current.combine(op_, partner, net_.side_of_partner(bit_), mine_, out_);
    mine_ = out_;
    bit_ *= 2;
    return true;
  }

 private:
  const butterfly& net_;
  bytes_view mine_;
  mutable_bytes out_;
  const reduction& op_;
  int bit_ = 1;
};

task allreduce_among(call& current, const team& ranks, const operands& data);
task allreduce_by_host(call& current, const placement& hosts, operands data);
task allreduce_shifted(call& current, operands data);
task allreduce_shared(call& current, const operands& data);

struct start_allreduce {
  task operator()(call& current, const operands& data) const {
    const placement* const hosts = data.op.any_order ? hosts_of(current) : nullptr;
    current.sign(data.out.size() + (hosts != nullptr ? hosts->digest : 0));
    check_sizes(current, data);
    if (current.size() == 1) return copy_own(current, data.in, data.out), task();
    if (hosts != nullptr) return allreduce_by_host(current, *hosts, data);
    if (shifted(data.in, data.out)) return allreduce_shifted(current, data);
    const bool is_long = data.out.size() >= long_allreduce_bytes || !fits_head(current.engine(), data.out.size());
    return is_long && shared_block::suits(current, data.op) ? allreduce_shared(current, data)
                                                            : allreduce_among(current, current.everyone(), data);
  }

  [[gnu::always_inline]] bool operator()(shortcut& current, const operands& data) const {
    const team ranks = current.everyone();
    if ((ranks.size & (ranks.size - 1)) != 0) return false;
    const butterfly net(ranks, ranks.size);
    return !data.op.any_order && data.in.size() == data.out.size() && data.out.size() < long_allreduce_bytes &&
           !shifted(data.in, data.out) && current.sign(data.out.size()) &&
           current.play(doubling(net, data.in, data.out, data.op));
  }
};

#if SENNIT_DEFINITIONS

[[nodiscard]] inline std::size_t offset_in(bytes_view whole, bytes_view part) noexcept {
  return static_cast<std::size_t>(part.data() - whole.data());
}

inline task halve_and_double(call& current, const butterfly& net, bytes_view mine, mutable_bytes kept,
                             const reduction& op) {
  std::array<mutable_bytes, 32> given;
  std::size_t level = 0;
  for (int bit = 1; bit < net.width(); bit *= 2, ++level) {
    const mutable_bytes whole = kept;
    kept = whole.first(whole.size() / op.element_bytes / 2 * op.element_bytes);
    given[level] = whole.subspan(kept.size());
    if (net.side_of_partner(bit) == side::left) std::swap(kept, given[level]);
    current.send(mine.subspan(offset_in(whole, given[level]), given[level].size()), net.partner(bit));
    current.combine(op, net.partner(bit), net.side_of_partner(bit), mine.subspan(offset_in(whole, kept), kept.size()),
                    kept);
    mine = kept;
    co_await current.round();
  }
  for (int bit = net.width() / 2; bit != 0; bit /= 2) {
    const mutable_bytes theirs = given[--level];
    current.send(kept, net.partner(bit));
    current.receive(theirs, net.partner(bit));
    kept = {std::min(kept.data(), theirs.data()), kept.size() + theirs.size()};
    co_await current.round();
  }
}

// It goes block by block, so that the way back up finds its data in the cache.
SENNIT_DECL task allreduce_among(call& current, const team& ranks, const operands& data) {
  const butterfly net(ranks);
  const bool halves = data.out.size() >= long_allreduce_bytes;
  const std::size_t block =
      halves ? data.op.whole_elements(static_cast<std::size_t>(net.width()) * halved_slice_bytes) : unlimited;
  for (segments walk(current, data.out.size(), block); walk.next();) {
    const mutable_bytes out = walk.of(data.out);
    bytes_view mine = data.in.size() == data.out.size() ? walk.of(data.in) : out;
    if (net.helps()) {
      co_await help(current, net.mate(), mine, out);
      continue;
    }
    if (net.paired()) current.combine(data.op, net.mate(), side::right, std::exchange(mine, out), out);
    co_await current.round();
    if (halves) {
      co_await halve_and_double(current, net, mine, out, data.op);
    } else {
      for (doubling rounds(net, mine, out, data.op); rounds.post(current);) co_await current.round();
    }
    if (net.paired()) current.send(out, net.mate());
    co_await current.round();
  }
}

// An input that overlaps the output moves there first, and is then in place. The other ranks know nothing of
// that, so the algorithm is chosen as theirs is.
SENNIT_DECL task allreduce_shifted(call& current, operands data) {
  copy_own(current, std::exchange(data.in, data.out), data.out);
  co_await start_allreduce{}(current, data);
}

// Whatever cannot be reduced in the shared buffers goes by messages.
SENNIT_DECL task allreduce_shared(call& current, const operands& data) {
  const bytes_view in = data.in.size() == data.out.size() ? data.in : data.out;
  for (segments walk(current, data.out.size(), shared_block::most_bytes(current, data.op)); walk.next();) {
    shared_block block(current, {walk.of(in), walk.of(data.out), data.op, 0});
    block.exchange_keys();
    co_await current.round();
    if (current.spoiled()) break;
    if (!block.all_have_offered()) {
      block.withdraw();
      const operands rest{in.subspan(walk.offset()), data.out.subspan(walk.offset()), data.op, 0};
      co_await allreduce_among(current, current.everyone(), rest);
      break;
    }
    block.reduce_own_slice();
    co_await current.round();
    for (int rank = 0; rank < current.size() && !current.spoiled(); ++rank) {
      if (block.collect(rank)) continue;
      const operands slice = block.slice_of(rank);
      co_await allreduce_among(current, current.everyone(), slice);
    }
  }
  // There is no telling which way the others have gone on, so each is sent the fault.
  for (int step = 1; step < current.size() && current.spoiled(); ++step) {
    current.send(buffer(), current.everyone().neighbour(step));
  }
}

SENNIT_DECL task allreduce_by_host(call& current, const placement& hosts, operands data) {
  const host_teams teams(hosts, current.rank(), 0);
  const tree_node node = place_in_tree(teams.local, teams.leader);
  copy_own(current, std::exchange(data.in, data.out), data.out);
  co_await flow_up(current, node, data.out, data.op, false);
  if (teams.leaders.place != nobody) co_await allreduce_among(current, teams.leaders, data);
  co_await flow_down(current, node, data.out);
}

#endif

template <use Reading, class In, class Out, class Op>
[[nodiscard, gnu::always_inline]] inline auto plan_allreduce(In& in, Out& out, Op& op) {
  return plan_reduction<kind::allreduce, start_allreduce{}, Reading, In, Out>(in, out, op);
}

}  // namespace detail::collective

// Every rank's data becomes op(rank 0's, rank 1's, ...), element by element.
template <class Data, class Op, detail::collective::nothrow_tag... Nothrow>
status allreduce(any_communicator& comm, Data&& data, Op op, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::run<Nothrow...>(comm, inner::plan_allreduce<inner::use::read_now, Data, Data>(data, data, op));
}

template <class Data, class Op, detail::collective::nothrow_tag... Nothrow>
request iallreduce(any_communicator& comm, Data&& data, Op op, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::start<Nothrow...>(comm, inner::plan_allreduce<inner::use::read_later, Data, Data>(data, data, op));
}

template <class Data, class Op, detail::collective::nothrow_tag... Nothrow>
persistent_request allreduce_init(any_communicator& comm, Data&& data, Op op, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::init<Nothrow...>(comm, inner::plan_allreduce<inner::use::read_later, Data, Data>(data, data, op));
}

// The same out of place.
template <class In, class Out, detail::collective::operator_argument Op, detail::collective::nothrow_tag... Nothrow>
status allreduce(any_communicator& comm, In&& in, Out&& out, Op op, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::run<Nothrow...>(comm, inner::plan_allreduce<inner::use::read_now, In, Out>(in, out, op));
}

template <class In, class Out, detail::collective::operator_argument Op, detail::collective::nothrow_tag... Nothrow>
request iallreduce(any_communicator& comm, In&& in, Out&& out, Op op, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::start<Nothrow...>(comm, inner::plan_allreduce<inner::use::read_later, In, Out>(in, out, op));
}

template <class In, class Out, detail::collective::operator_argument Op, detail::collective::nothrow_tag... Nothrow>
persistent_request allreduce_init(any_communicator& comm, In&& in, Out&& out, Op op, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::init<Nothrow...>(comm, inner::plan_allreduce<inner::use::read_later, In, Out>(in, out, op));
}

}  // namespace sennit
