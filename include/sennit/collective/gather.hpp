// gather and scatter. Equal parts go along a binomial tree, so the root handles log2(size) messages and each byte once.
// Varying parts go straight between each rank and the root, which alone knows their sizes.
#pragma once

#include <sennit/collective/parts.hpp>

#include <array>
#include <cstddef>

namespace sennit {
namespace detail::collective {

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
  int parent = -1;
  std::size_t count = 0;
  std::array<branch, 32> children;  // the largest first
};

// The equal parts of one rank's run: in the caller's data at the root, and elsewhere in memory of their own.
class relay {
 public:
  relay(call& current, const bisection& tree, mutable_bytes all, std::size_t part_bytes)
      : first_(tree.own.first),
        each_(part_bytes),
        held_(current, tree.parent < 0 ? 0 : static_cast<std::size_t>(tree.own.last - first_) * each_),
        bytes_(tree.parent < 0 ? all : held_.all()) {
    if (tree.parent >= 0 || all.size() == static_cast<std::size_t>(current.size()) * each_) return;
    bytes_ = {};
    current.spoil(errc::invalid_argument, {"the root's data has ", all.size(), " bytes, but ", current.size(),
                                           " parts like its own have ", each_, " each"});
  }

  [[nodiscard]] mutable_bytes of(bisection::branch run) const noexcept {
    if (bytes_.empty()) return {};
    return bytes_.subspan(static_cast<std::size_t>(run.first - first_) * each_,
                          static_cast<std::size_t>(run.last - run.first) * each_);
  }

 private:
  int first_;
  std::size_t each_;
  scratch held_;
  mutable_bytes bytes_;
};

[[gnu::noinline]] inline void gather(any_communicator& comm, bytes_view mine, const division& all, int root) {
  call current(comm, kind::gather, root);
  const int rank = current.rank();
  const bisection tree(rank, current.size(), root);
  if (rank != root && (all.varying || tree.count == 0)) {
    current.send(mine, all.varying ? root : tree.parent);
  } else if (all.varying) {
    const shares places(current, all);
    copy_own(current, mine, places.of(rank));
    for (int step = 1; step < current.size(); ++step) {
      current.receive(places.of(current.neighbour(step)), current.neighbour(step));
    }
  } else {
    const relay places(current, tree, all.bytes, mine.size());
    copy_own(current, mine, places.of({rank, rank + 1}));
    for (std::size_t at = tree.count; at-- != 0;)
      current.receive(places.of(tree.children[at]), tree.children[at].first);
    if (rank != root) current.send(places.of(tree.own), tree.parent);
  }
  current.finish();
}

[[gnu::noinline]] inline void scatter(any_communicator& comm, const division& all, mutable_bytes mine, int root) {
  call current(comm, kind::scatter, root);
  const int rank = current.rank();
  const bisection tree(rank, current.size(), root);
  if (rank != root && (all.varying || tree.count == 0)) {
    current.receive(mine, all.varying ? root : tree.parent);
  } else if (all.varying) {
    const shares places(current, all);
    for (int step = 1; step < current.size(); ++step) {
      current.send(places.of(current.neighbour(step)), current.neighbour(step));
    }
    copy_own(current, places.of(rank), mine);
  } else {
    const relay places(current, tree, all.bytes, mine.size());
    if (rank != root) current.receive(places.of(tree.own), tree.parent);
    for (std::size_t at = 0; at < tree.count; ++at) current.send(places.of(tree.children[at]), tree.children[at].first);
    copy_own(current, places.of({rank, rank + 1}), mine);
  }
  current.finish();
}

}  // namespace detail::collective

// Each rank's `mine` goes to its part of the root's `all`. Elsewhere `all` is not looked at, but it has to be parts()
// on every rank or on none.
template <class Mine, class All, detail::collective::nothrow_tag... Nothrow>
status gather(any_communicator& comm, Mine&& mine, All&& all, int root, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::outcome_of<Nothrow...>([&] {
    if constexpr (inner::check_part<Mine, false>() && inner::check_parts<All, true>()) {
      inner::gather(comm, detail::bytes_of(mine), inner::division_of(all), root);
    }
  });
}

// The reverse of gather.
template <class All, class Mine, detail::collective::nothrow_tag... Nothrow>
status scatter(any_communicator& comm, All&& all, Mine&& mine, int root, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::outcome_of<Nothrow...>([&] {
    if constexpr (inner::check_parts<All, false>() && inner::check_part<Mine, true>()) {
      inner::scatter(comm, inner::division_of(all), detail::bytes_of(mine), root);
    }
  });
}

}  // namespace sennit
