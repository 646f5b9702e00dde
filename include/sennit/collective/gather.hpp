// gather and scatter. Short equal parts go along a binomial tree, so the root handles log2(size) messages. Long ones go
// straight between each rank and the root, so each byte moves once, and so do varying ones, whose sizes only it knows.
#pragma once

#include <sennit/collective/forms.hpp>
#include <sennit/collective/parts.hpp>

#include <array>
#include <cstddef>

namespace sennit {
namespace detail::collective {

// In a gather, data goes from `mine` to `all`.
task move_parts(call& current, buffer mine, const division& all, int root, bool gathers);

#if SENNIT_DEFINITIONS

// From this length on, a part costs more to pass along than its own message does.
inline constexpr std::size_t long_part_bytes = 8 * kib;

// A rank answers for a run of ranks, and hands the half that it is not in to that half's first rank, again and again.
struct bisection {
  struct branch {
    int first;
    int last;
  };

  bisection(int rank, int size, int root) noexcept : own{0, size} {  // NOLINT(*-member-init): filled as far as `count`
    for (branch run = own; run.last - run.first > 1;) {
      const int middle = run.first + (run.last - run.first) / 2;
      const branch lower{run.first, middle};
      const branch upper{middle, run.last};
      const branch away = root < middle ? upper : lower;
      run = rank < middle ? lower : upper;
      if (rank == root) {
        children[count++] = away;
      } else if (run.first == away.first) {
        parent = std::exchange(root, away.first);
        own = away;
      }
    }
  }

  branch own;
  int parent = nobody;
  std::size_t count = 0;
  std::array<branch, 32> children;  // the largest first
};

inline void pass(call& current, const buffer& data, int other, bool outward) noexcept {
  outward ? current.send(data, other) : current.receive(data, other);
}

inline task move_own(call& current, buffer mine, int other, bool outward) {
  pass(current, mine, other, outward);
  co_await current.round();
}

inline task move_directly(call& current, buffer mine, const division& all, bool gathers) {
  const team& ranks = current.everyone();
  if (gathers) protect_tables(current, all, all.data);
  const shares places(current, all);
  if (gathers) copy_own(current, mine, places.of(ranks.place));
  for (int step = 1; step < ranks.size; ++step) {
    pass(current, places.of(ranks.around(step)), ranks.neighbour(step), !gathers);
    if (step % ranks_at_once == 0) co_await current.round();
  }
  co_await current.round();
  if (!gathers) copy_own(current, places.of(ranks.place), mine);
}

// The equal parts of one rank's run: in the caller's data at the root, and elsewhere in memory of their own.
class relay {
 public:
  relay(call& current, const bisection& tree, const buffer& all, std::size_t part_bytes) noexcept
      : call_(current),
        first_(tree.own.first),
        each_(part_bytes),
        held_(current, tree.parent == nobody ? 0 : static_cast<std::size_t>(tree.own.last - first_) * each_),
        data_(tree.parent == nobody ? all : buffer(held_.all())) {}

  [[nodiscard]] buffer of(bisection::branch run) const noexcept {
    if (call_.spoiled()) return {};
    return data_.subspan(static_cast<std::size_t>(run.first - first_) * each_,
                         static_cast<std::size_t>(run.last - run.first) * each_);
  }

 private:
  const call& call_;
  int first_;
  std::size_t each_;
  scratch held_;
  buffer data_;
};

inline task move_along_tree(call& current, buffer mine, const division& all, int root, bool gathers) {
  const int rank = current.rank();
  const bisection tree(rank, current.size(), root);
  if (rank != root && tree.count == 0) {
    co_await move_own(current, mine, tree.parent, gathers);
    co_return;
  }
  const relay places(current, tree, all.data, mine.size());
  if (gathers) copy_own(current, mine, places.of({rank, rank + 1}));
  if (!gathers && rank != root) current.receive(places.of(tree.own), tree.parent);
  co_await current.round();
  for (std::size_t at = 0; at < tree.count; ++at) {
    const bisection::branch child = tree.children[gathers ? tree.count - 1 - at : at];
    pass(current, places.of(child), child.first, !gathers);
  }
  co_await current.round();
  if (gathers && rank != root) current.send(places.of(tree.own), tree.parent);
  if (!gathers) copy_own(current, places.of({rank, rank + 1}), mine);
  co_await current.round();
}

SENNIT_DECL task move_parts(call& current, buffer mine, const division& all, int root, bool gathers) {
  const bool is_root = current.rank() == root;
  current.sign(all.varying ? varying_size : mine.size());
  if (is_root && !all.varying && all.data.size() != static_cast<std::size_t>(current.size()) * mine.size()) {
    current.spoil(errc::invalid_argument, {"the root's data has ", all.data.size(), " bytes, but ", current.size(),
                                           " parts like its own have ", mine.size(), " each"});
  }
  if (!all.varying && mine.size() < long_part_bytes) return move_along_tree(current, mine, all, root, gathers);
  return is_root ? move_directly(current, mine, all, gathers) : move_own(current, mine, root, gathers);
}

#endif

template <kind Which, use ForMine, use ForAll, class Mine, class All>
[[nodiscard]] auto plan_parts(Mine& mine, All& all, int root) {
  if constexpr (check_part<Mine, ForMine>() && check_parts<All, ForAll>()) {
    return plan{Which, root, [mine = buffer_of(mine), all = division_of(all), root](call& current) {
                  return move_parts(current, mine, all, root, Which == kind::gather);
                }};
  } else {
    return no_plan();
  }
}

template <use Reading, class Mine, class All>
[[nodiscard]] auto plan_gather(Mine& mine, All& all, int root) {
  return plan_parts<kind::gather, Reading, use::write, Mine, All>(mine, all, root);
}

template <use Reading, class All, class Mine>
[[nodiscard]] auto plan_scatter(All& all, Mine& mine, int root) {
  return plan_parts<kind::scatter, use::write, Reading, Mine, All>(mine, all, root);
}

}  // namespace detail::collective

// Each rank's `mine` goes to its part of the root's `all`. Elsewhere `all` is not looked at, but it has to be parts()
// on every rank or on none.
template <class Mine, class All, detail::collective::nothrow_tag... Nothrow>
status gather(any_communicator& comm, Mine&& mine, All&& all, int root, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::run<Nothrow...>(comm, inner::plan_gather<inner::use::read_now, Mine, All>(mine, all, root));
}

template <class Mine, class All, detail::collective::nothrow_tag... Nothrow>
request igather(any_communicator& comm, Mine&& mine, All&& all, int root, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::start<Nothrow...>(comm, inner::plan_gather<inner::use::read_later, Mine, All>(mine, all, root));
}

template <class Mine, class All, detail::collective::nothrow_tag... Nothrow>
persistent_request gather_init(any_communicator& comm, Mine&& mine, All&& all, int root, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::init<Nothrow...>(comm, inner::plan_gather<inner::use::read_later, Mine, All>(mine, all, root));
}

// The reverse of gather.
template <class All, class Mine, detail::collective::nothrow_tag... Nothrow>
status scatter(any_communicator& comm, All&& all, Mine&& mine, int root, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::run<Nothrow...>(comm, inner::plan_scatter<inner::use::read_now, All, Mine>(all, mine, root));
}

template <class All, class Mine, detail::collective::nothrow_tag... Nothrow>
request iscatter(any_communicator& comm, All&& all, Mine&& mine, int root, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::start<Nothrow...>(comm, inner::plan_scatter<inner::use::read_later, All, Mine>(all, mine, root));
}

template <class All, class Mine, detail::collective::nothrow_tag... Nothrow>
persistent_request scatter_init(any_communicator& comm, All&& all, Mine&& mine, int root,
                                Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::init<Nothrow...>(comm, inner::plan_scatter<inner::use::read_later, All, Mine>(all, mine, root));
}

}  // namespace sennit
