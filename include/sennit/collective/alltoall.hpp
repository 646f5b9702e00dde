// Short equal parts among many ranks travel by Bruck's algorithm, in log2(size) rounds. All others go straight to
// their ranks, a few ranks at a time, so that each byte moves once.
#pragma once

#include <sennit/collective/forms.hpp>
#include <sennit/collective/parts.hpp>
#include <sennit/collective/team.hpp>

#include <algorithm>
#include <cstdint>

namespace sennit {
namespace detail::collective {

task alltoall(call& current, const division& from, const division& to);

#if SENNIT_DEFINITIONS

// Bruck's algorithm moves a part log2(size) / 2 times, which pays only up to this length.
inline constexpr std::size_t short_part_bytes = 256;

// A part that has `distance` places to go makes one hop for each bit of that number. On the way it rests in the place
// of `in` where the part that ends here after that distance belongs.
inline task exchange_in_hops(call& current, const shares& out, const shares& in) {
  const team ranks = team::of_all(current);
  const std::size_t each = out.of(0).size();
  const scratch leaving(current, static_cast<std::size_t>(ranks.size / 2) * each);
  const scratch arriving(current, static_cast<std::size_t>(ranks.size / 2) * each);
  for (int distance = 0; distance < ranks.size; ++distance) {
    copy_own(current, out.of(ranks.around(distance)), in.of(ranks.around(-distance)));
  }
  for (std::int64_t reach = 1; reach < ranks.size; reach *= 2) {
    const int hop = static_cast<int>(reach);
    std::size_t bytes = 0;
    for (int distance = hop; distance < ranks.size; distance = (distance + 1) | hop, bytes += each) {
      copy_own(current, in.of(ranks.around(-distance)), leaving.part(bytes, each));
    }
    current.send(leaving.part(0, bytes), ranks.neighbour(hop));
    current.receive(arriving.part(0, bytes), ranks.neighbour(-hop));
    co_await current.round();
    bytes = 0;
    for (int distance = hop; distance < ranks.size; distance = (distance + 1) | hop, bytes += each) {
      copy_own(current, arriving.part(bytes, each), in.of(ranks.around(-distance)));
    }
  }
}

// Short parts on a device are staged together, since they move several times.
inline task exchange_staged(call& current, division from, division to) {
  const scratch out(current, from.data.size());
  const scratch in(current, to.data.size());
  const buffer target = std::exchange(to.data, in.all());
  copy_own(current, std::exchange(from.data, out.all()), out.all());
  co_await alltoall(current, from, to);
  copy_own(current, in.all(), target);
}

inline task exchange_in_place(call& current, division from, const division& to) {
  const scratch copy(current, from.data.size());
  copy_own(current, std::exchange(from.data, copy.all()), copy.all());
  co_await alltoall(current, from, to);
}

SENNIT_DECL task alltoall(call& current, const division& from, const division& to) {
  const team ranks = team::of_all(current);
  const shares out(current, from);
  const shares in(current, to);
  const bool varying = from.varying || to.varying;
  const bool hops = !varying && ranks.size > ranks_at_once && in.of(0).size() <= short_part_bytes;
  current.sign(varying ? varying_size : in.of(0).size());
  if (hops && !(from.data.on_host() && to.data.on_host())) {
    co_await exchange_staged(current, from, to);
  } else if (from.data.bytes.data() == to.data.bytes.data() && from.data.size() != 0) {
    co_await exchange_in_place(current, from, to);
  } else if (hops) {
    co_await exchange_in_hops(current, out, in);
  } else {
    if (out.of(ranks.place).size() != in.of(ranks.place).size() || ranks.size == 1) {
      copy_own(current, out.of(ranks.place), in.of(ranks.place));
    }
    for (int done = 1; done < ranks.size; done += ranks_at_once) {
      const int end = done + std::min(ranks_at_once, ranks.size - done);
      for (int step = done; step < end; ++step) current.send(out.of(ranks.around(step)), ranks.around(step));
      // The first messages travel meanwhile.
      if (done == 1) copy_own(current, out.of(ranks.place), in.of(ranks.place));
      for (int step = done; step < end; ++step) current.receive(in.of(ranks.around(-step)), ranks.around(-step));
      co_await current.round();
    }
  }
}

#endif

template <use Reading, class Out, class In>
[[nodiscard, gnu::always_inline]] inline auto plan_alltoall(Out& out, In& in) {
  if constexpr (check_parts<Out, Reading>() && check_parts<In, use::write>()) {
    return plan{kind::alltoall, 0,
                [out = division_of(out), in = division_of(in)](call& current) { return alltoall(current, out, in); }};
  } else {
    return no_plan();
  }
}

}  // namespace detail::collective

// Part r of this rank's `out` goes to rank r, and part r of `in` comes from there. The two are either the same data or
// apart. If one rank passes parts(), all must.
template <class Out, class In, detail::collective::nothrow_tag... Nothrow>
status alltoall(any_communicator& comm, Out&& out, In&& in, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::run<Nothrow...>(comm, inner::plan_alltoall<inner::use::read_now, Out, In>(out, in));
}

template <class Out, class In, detail::collective::nothrow_tag... Nothrow>
request ialltoall(any_communicator& comm, Out&& out, In&& in, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::start<Nothrow...>(comm, inner::plan_alltoall<inner::use::read_later, Out, In>(out, in));
}

template <class Out, class In, detail::collective::nothrow_tag... Nothrow>
persistent_request alltoall_init(any_communicator& comm, Out&& out, In&& in, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::init<Nothrow...>(comm, inner::plan_alltoall<inner::use::read_later, Out, In>(out, in));
}

}  // namespace sennit
