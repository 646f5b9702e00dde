// Short equal parts among many ranks travel by Bruck's algorithm, in log2(size) rounds. All others go straight to
// their ranks, a few ranks at a time, so that each byte moves once.
#pragma once

#include <sennit/collective/barrier.hpp>
#include <sennit/collective/parts.hpp>

#include <algorithm>
#include <array>
#include <cstdint>

namespace sennit {
namespace detail::collective {

// Bruck's algorithm moves a part log2(size) / 2 times, which pays only up to this length.
inline constexpr std::size_t short_part_bytes = 256;
// The ranks that one exchanges with at a time. A job of no more than this is done in one round.
inline constexpr int ranks_at_once = 8;

inline void exchange_directly(call& current, const shares& out, const shares& in) {
  copy_own(current, out.of(current.rank()), in.of(current.rank()));
  for (int done = 1, count = 0; done < current.size(); done += count) {
    count = std::min(ranks_at_once, current.size() - done);
    std::array<request, ranks_at_once> receiving;
    std::array<request, ranks_at_once> sending;
    for (int step = 0; step < count; ++step) {
      const int from = current.neighbour(-done - step);
      const int to = current.neighbour(done + step);
      receiving[static_cast<std::size_t>(step)] = current.irecv(in.of(from), from);
      sending[static_cast<std::size_t>(step)] = current.isend(out.of(to), to);
    }
    for (int step = 0; step < count; ++step) {
      const int from = current.neighbour(-done - step);
      current.check(receiving[static_cast<std::size_t>(step)].wait(std::nothrow), in.of(from).size(), from);
      current.settle(sending[static_cast<std::size_t>(step)], current.neighbour(done + step));
    }
  }
}

// A part that has `distance` places to go makes one hop for each bit of that number. On the way it rests in the place
// of `in` where the part that ends here after that distance belongs.
inline void exchange_in_hops(call& current, const shares& out, const shares& in) {
  const int size = current.size();
  const std::size_t each = out.of(0).size();
  const scratch leaving(current, static_cast<std::size_t>(size / 2) * each);
  const scratch arriving(current, static_cast<std::size_t>(size / 2) * each);
  const auto resting = [&](int distance) { return in.of(current.neighbour(-distance)); };
  for (int distance = 0; distance < size; ++distance) {
    copy_own(current, out.of(current.neighbour(distance)), resting(distance));
  }
  for (std::int64_t reach = 1; reach < size; reach *= 2) {
    const int hop = static_cast<int>(reach);
    std::size_t bytes = 0;
    for (int distance = hop; distance < size; distance = (distance + 1) | hop, bytes += each) {
      copy_own(current, resting(distance), leaving.part(bytes, each));
    }
    current.exchange(leaving.part(0, bytes), current.neighbour(hop), arriving.part(0, bytes), current.neighbour(-hop));
    bytes = 0;
    for (int distance = hop; distance < size; distance = (distance + 1) | hop, bytes += each) {
      copy_own(current, arriving.part(bytes, each), resting(distance));
    }
  }
}

[[gnu::noinline]] inline void alltoall(any_communicator& comm, division from, const division& to) {
  call current(comm, kind::alltoall);
  const bool in_place = from.bytes.data() == to.bytes.data();
  const scratch copy(current, in_place ? from.bytes.size() : 0);
  if (in_place) copy_own(current, std::exchange(from.bytes, copy.all()), copy.all());
  const shares out(current, from);
  const shares in(current, to);
  if (from.varying || to.varying || current.size() <= ranks_at_once) {
    exchange_directly(current, out, in);
  } else if (out.of(0).size() <= short_part_bytes) {
    exchange_in_hops(current, out, in);
  } else {
    // These rounds meet those of a rank whose parts are short by mistake, and then every rank knows to stop.
    disseminate(current, true);
    if (!current.spoiled() || current.fault() == errc::peer_lost) exchange_directly(current, out, in);
  }
  current.finish();
}

}  // namespace detail::collective

// Part r of this rank's `out` goes to rank r, and part r of `in` comes from there. The two are either the same data or
// apart. If one rank passes parts(), all must.
template <class Out, class In, detail::collective::nothrow_tag... Nothrow>
status alltoall(any_communicator& comm, Out&& out, In&& in, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::outcome_of<Nothrow...>([&] {
    if constexpr (inner::check_parts<Out, false>() && inner::check_parts<In, true>()) {
      inner::alltoall(comm, inner::division_of(out), inner::division_of(in));
    }
  });
}

}  // namespace sennit
