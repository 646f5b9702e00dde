// An exchange with a few ranks that each rank knows: one round, whatever the size of the job.
#pragma once

#include <sennit/collective/forms.hpp>
#include <sennit/collective/parts.hpp>

#include <algorithm>
#include <new>
#include <span>
#include <type_traits>
#include <vector>

namespace sennit {
namespace detail::collective {

task neighbor_alltoall(call& current, const division& out, std::span<const int> to, const division& in,
                       std::span<const int> from);

// Spoils the call if an entry is no rank.
void check_ranks(call& current, std::span<const int> ranks) noexcept;

#if SENNIT_DEFINITIONS

SENNIT_DECL void check_ranks(call& current, std::span<const int> ranks) noexcept {
  for (const int rank : ranks) {
    if (current.log().ranks->is_member(rank)) continue;
    current.spoil(errc::invalid_argument, {"there is no rank ", rank, "; the ranks are 0 to ", current.size() - 1});
  }
}

// Only the parts count: a halo exchange names the same array on both sides.
[[nodiscard]] inline bool overlaps_any(const buffer& part, const shares& others, std::size_t count) noexcept {
  for (std::size_t at = 0; at < count; ++at) {
    if (overlap(part.bytes, others.of(static_cast<int>(at)).bytes)) return true;
  }
  return false;
}

SENNIT_DECL task neighbor_alltoall(call& current, const division& out, std::span<const int> to, const division& in,
                                   std::span<const int> from) {
  check_ranks(current, to);
  check_ranks(current, from);
  if (std::count(to.begin(), to.end(), current.rank()) != std::count(from.begin(), from.end(), current.rank())) {
    current.spoil(errc::invalid_argument, {"this rank is not as often among its destinations as among its sources"});
  }
  protect_tables(current, in, in.data);
  protect_list(current, from, in.data);
  const shares leaving(current, out, to.size());
  const shares arriving(current, in, from.size());
  // A part that a receive would overwrite is sent from a copy.
  const bool shared = overlap(out.data.bytes, in.data.bytes);
  std::size_t copied = 0;
  for (std::size_t at = 0; shared && at < to.size(); ++at) {
    const buffer part = leaving.of(static_cast<int>(at));
    if (overlaps_any(part, arriving, from.size())) copied += part.size();
  }
  const scratch copies(current, copied);
  for (std::size_t at = 0; at < to.size(); ++at) {
    buffer part = leaving.of(static_cast<int>(at));
    if (copied != 0 && overlaps_any(part, arriving, from.size())) {
      const buffer copy = copies.part(copied - part.size(), part.size());
      copied -= part.size();
      copy_own(current, std::exchange(part, copy), copy);
    }
    if (current.log().ranks->is_member(to[at])) current.send(part, to[at]);
  }
  for (std::size_t at = 0; at < from.size(); ++at) current.receive(arriving.of(static_cast<int>(at)), from[at]);
  co_await current.round();
}

#endif

// A call that does not block keeps a copy of its list of ranks. With no memory for that the call still takes its
// number, and fails as one that has begun.
template <use Reading>
class rank_list {
 public:
  explicit rank_list(std::span<const int> ranks) noexcept : size_(ranks.size()) {
    try {
      ranks_ = {ranks.begin(), ranks.end()};
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the sizes then differ
    }
  }

  [[nodiscard]] std::span<const int> of(call& current) const noexcept {
    if (ranks_.size() != size_) current.spoil(errc::limit_exceeded, {"this rank ran out of memory"});
    return ranks_;
  }

 private:
  std::conditional_t<Reading == use::read_now, std::span<const int>, std::vector<int>> ranks_;
  std::size_t size_;
};

template <use Reading, class Out, class In>
[[nodiscard]] auto plan_neighbor_alltoall(Out& out, std::span<const int> to, In& in, std::span<const int> from) {
  if constexpr (check_parts<Out, Reading>() && check_parts<In, use::write>()) {
    return plan{
        kind::neighbor_alltoall, 0,
        [out = division_of(out), to = rank_list<Reading>(to), in = division_of(in), from = rank_list<Reading>(from)](
            call& current) { return neighbor_alltoall(current, out, to.of(current), in, from.of(current)); }};
  } else {
    return no_plan();
  }
}

}  // namespace detail::collective

// Part i of `out` goes to rank to[i], and part i of `in` comes from rank from[i]. The parts between one pair of ranks
// keep their order.
template <class Out, class In, detail::collective::nothrow_tag... Nothrow>
status neighbor_alltoall(any_communicator& comm, Out&& out, std::span<const int> to, In&& in, std::span<const int> from,
                         Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::run<Nothrow...>(comm, inner::plan_neighbor_alltoall<inner::use::read_now, Out, In>(out, to, in, from));
}

template <class Out, class In, detail::collective::nothrow_tag... Nothrow>
request ineighbor_alltoall(any_communicator& comm, Out&& out, std::span<const int> to, In&& in,
                           std::span<const int> from, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::start<Nothrow...>(comm,
                                  inner::plan_neighbor_alltoall<inner::use::read_later, Out, In>(out, to, in, from));
}

template <class Out, class In, detail::collective::nothrow_tag... Nothrow>
persistent_request neighbor_alltoall_init(any_communicator& comm, Out&& out, std::span<const int> to, In&& in,
                                          std::span<const int> from, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::init<Nothrow...>(comm,
                                 inner::plan_neighbor_alltoall<inner::use::read_later, Out, In>(out, to, in, from));
}

}  // namespace sennit
