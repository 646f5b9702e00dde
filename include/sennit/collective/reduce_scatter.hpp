// Recursive halving, in the order of operations that allreduce has, so a rank's part has the bits that allreduce gives.
#pragma once

#include <sennit/collective/butterfly.hpp>
#include <sennit/collective/reduction.hpp>

#include <algorithm>

namespace sennit {
namespace detail::collective {

task reduce_scatter(call& current, const division& all, buffer output, reduction op);

#if SENNIT_DEFINITIONS

// The member whose parts lie at `position`. Near partners come first, so the lowest bit of a member's number decides
// the half that its parts are in.
[[nodiscard]] inline int member_at(int position, int width) noexcept {
  int member = 0;
  for (int bit = 1; bit < width; bit *= 2) member = 2 * member + ((position & bit) != 0 ? 1 : 0);
  return member;
}

// Packs a segment of every part, so that each step of the halving sends one run.
inline void pack_segments(call& current, const butterfly& net, const shares& places, const segments& walk,
                          run_table& packed) noexcept {
  for (int position = 0; position < net.width(); ++position) {
    const int member = member_at(position, net.width());
    std::size_t bytes = 0;
    for (int rank = net.first_place(member); rank < net.first_place(member + 1) && !current.spoiled(); ++rank) {
      const buffer part = walk.within(places.of(rank));
      packed.set_size(position, bytes += part.size());
      copy_own(current, part, packed.runs(position, position + 1).last(part.size()));
    }
  }
}

SENNIT_DECL task reduce_scatter(call& current, const division& all, buffer output, reduction op) {
  const team& ranks = current.everyone();
  const butterfly net(ranks);
  protect_tables(current, all, output);
  const shares places(current, all);
  current.sign(places.digest(ranks.size));
  if (places.of(ranks.place).size() != output.size()) copy_own(current, places.of(ranks.place), output);
  const std::size_t step = op.whole_elements(std::max(512 * kib / static_cast<std::size_t>(ranks.size), 16 * kib));
  std::size_t longest = 0;
  std::size_t room = 0;
  bool overwrites = false;  // a segment of the result would land on one that is still to be read
  for (int rank = 0; rank < ranks.size; ++rank) {
    const std::size_t bytes = places.of(rank).size();
    if (bytes % op.element_bytes != 0)
      current.spoil(errc::invalid_argument, {"the part of rank ", rank, " is not whole elements"});
    longest = std::max(longest, bytes);
    room += std::min(step, bytes);
    overwrites = overwrites || (bytes > step && shifted(places.of(rank).bytes, output.bytes));
  }
  const scratch aside(current, overwrites ? output.size() : 0);
  const buffer mine = overwrites ? buffer(aside.all()) : output;
  run_table packed(current, net.width());
  const scratch memory(current, room);
  packed.place_in(memory.all());
  for (segments walk(current, longest, step); walk.next();) {
    pack_segments(current, net, places, walk, packed);
    int first = 0;
    int last = net.width();
    if (net.helps()) {
      co_await help(current, net.mate(), packed.runs(first, last), walk.within(mine));
      continue;
    }
    if (net.paired()) current.combine(op, net.mate(), side::right, packed.runs(first, last), packed.runs(first, last));
    co_await current.round();
    for (int bit = 1; bit < net.width(); bit *= 2) {
      const int middle = first + (last - first) / 2;
      const bool keeps_lower = net.side_of_partner(bit) == side::right;
      current.send(keeps_lower ? packed.runs(middle, last) : packed.runs(first, middle), net.partner(bit));
      (keeps_lower ? last : first) = middle;
      current.combine(op, net.partner(bit), net.side_of_partner(bit), packed.runs(first, last),
                      packed.runs(first, last));
      co_await current.round();
    }
    const mutable_bytes totals = packed.runs(first, last);
    const std::size_t own = std::min(walk.within(mine).size(), totals.size());
    if (net.paired()) current.send(totals.subspan(own), net.mate());
    copy_own(current, totals.first(own), walk.within(mine));
    co_await current.round();
  }
  if (overwrites) copy_own(current, mine, output);
}

#endif

template <use Reading, class All, class Mine, class Op>
[[nodiscard]] auto plan_reduce_scatter(All& all, Mine& mine, Op& op) {
  if constexpr (!check_receivable<Mine>()) {
    return no_plan();
  } else if constexpr (check_operands<All, Mine, Op>() && check_parts<All, Reading>()) {
    return plan{kind::reduce_scatter, 0,
                [all = division_of(all), mine = buffer_of(mine), op = std::move(op)](call& current) mutable {
                  using element = operand<Mine>;
                  if (all.varying && (all.element_bytes != sizeof(element) || all.elements != encoding_of<element>)) {
                    current.spoil(errc::invalid_argument,
                                  {"its input and its output have elements of different types"});
                  }
                  return reduce_scatter(current, all, mine, reduction_of<element>(op));
                }};
  } else {
    return no_plan();
  }
}

}  // namespace detail::collective

// Rank r's `mine` becomes the reduction of every rank's part r of `all`. The two may overlap.
template <class All, class Mine, class Op, detail::collective::nothrow_tag... Nothrow>
status reduce_scatter(any_communicator& comm, All&& all, Mine&& mine, Op op, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::run<Nothrow...>(comm, inner::plan_reduce_scatter<inner::use::read_now, All, Mine>(all, mine, op));
}

template <class All, class Mine, class Op, detail::collective::nothrow_tag... Nothrow>
request ireduce_scatter(any_communicator& comm, All&& all, Mine&& mine, Op op, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::start<Nothrow...>(comm, inner::plan_reduce_scatter<inner::use::read_later, All, Mine>(all, mine, op));
}

template <class All, class Mine, class Op, detail::collective::nothrow_tag... Nothrow>
persistent_request reduce_scatter_init(any_communicator& comm, All&& all, Mine&& mine, Op op,
                                       Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::init<Nothrow...>(comm, inner::plan_reduce_scatter<inner::use::read_later, All, Mine>(all, mine, op));
}

}  // namespace sennit
