// Short equal parts among many ranks travel by Bruck's algorithm, in log2(size) rounds. All others go straight to
// their ranks, a few ranks at a time, so that each byte moves once.
#pragma once

#include <sennit/collective/forms.hpp>
#include <sennit/collective/parts.hpp>

#include <algorithm>
#include <cstdint>

namespace sennit {
namespace detail::collective {

// The rounds in which each part goes straight to its rank. `Parts` gives a rank's part of one side.
template <class Parts>
class direct_exchange {
 public:
  [[gnu::always_inline]] direct_exchange(const Parts& out, const Parts& in) noexcept : out_(out), in_(in) {}

  // Posts the next round on a call or a shortcut. False if there is none.
  [[gnu::always_inline]] bool post(auto& current) {
    const team& ranks = current.everyone();
    if (done_ == ranks.size) return false;
    const int first = std::max(done_, 1);
    const int last = first + std::min(ranks_at_once, ranks.size - first);
    for (int step = first; step < last; ++step) current.send(out_.of(ranks.around(step)), ranks.around(step));
    // The first messages travel meanwhile.
    if (std::exchange(done_, last) == 0) copy_own(current, out_.of(ranks.place), in_.of(ranks.place));
    for (int step = first; step < last; ++step) current.receive(in_.of(ranks.around(-step)), ranks.around(-step));
    return true;
  }

 private:
  const Parts& out_;
  const Parts& in_;
  int done_ = 0;
};

struct equal_parts {
  std::byte* first;
  std::size_t each;

  [[nodiscard, gnu::always_inline]] buffer of(int rank) const noexcept {
    return mutable_bytes(first + static_cast<std::size_t>(rank) * each, each);
  }
};

task alltoall(call& current, const division& from, const division& to);

struct start_alltoall {
  division out;
  division in;

  task operator()(call& current) const { return alltoall(current, out, in); }

  [[gnu::always_inline]] bool operator()(shortcut& current) const {
    const auto ranks = static_cast<std::size_t>(current.everyone().size);
    const std::size_t each = in.data.size() / ranks;
    const bool plain = !out.varying && !in.varying && out.data.on_host() && in.data.on_host() &&
                       !overlap(out.data.bytes, in.data.bytes);
    return plain && ranks <= ranks_at_once && in.data.size() == each * ranks && out.data.size() == each * ranks &&
           current.sign(each) &&
           current.play(
               direct_exchange(equal_parts{out.data.bytes.data(), each}, equal_parts{in.data.bytes.data(), each}));
  }
};

#if SENNIT_DEFINITIONS

// Bruck's algorithm moves a part log2(size) / 2 times, which pays only up to this length.
inline constexpr std::size_t short_part_bytes = 256;

// A part that has `distance` places to go makes one hop for each bit of that number. On the way it rests in the place
// of `in` where the part that ends here after that distance belongs.
inline task exchange_in_hops(call& current, const shares& out, const shares& in) {
  const team& ranks = current.everyone();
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
  const team& ranks = current.everyone();
  protect_tables(current, from, to.data);
  protect_tables(current, to, to.data);
  const shares out(current, from);
  const shares in(current, to);
  const bool varying = from.varying || to.varying;
  const bool hops = !varying && ranks.size > ranks_at_once && in.of(0).size() <= short_part_bytes;
  current.sign(varying ? varying_size : in.of(0).size());
  if (hops && !(from.data.on_host() && to.data.on_host())) {
    co_await exchange_staged(current, from, to);
  } else if (overlap(from.data.bytes, to.data.bytes)) {
    co_await exchange_in_place(current, from, to);
  } else if (hops) {
    co_await exchange_in_hops(current, out, in);
  } else {
    // Parts of two sizes are this rank's own mistake, which it must find before any other rank does.
    if (out.of(ranks.place).size() != in.of(ranks.place).size())
      copy_own(current, out.of(ranks.place), in.of(ranks.place));
    for (direct_exchange rounds(out, in); rounds.post(current);) co_await current.round();
  }
}

#endif

template <use Reading, class Out, class In>
[[nodiscard, gnu::always_inline]] inline auto plan_alltoall(Out& out, In& in) {
  if constexpr (check_parts<Out, Reading>() && check_parts<In, use::write>()) {
    return plan{kind::alltoall, 0, start_alltoall{division_of(out), division_of(in)}};
  } else {
    return no_plan();
  }
}

}  // namespace detail::collective

// Part r of this rank's `out` goes to rank r, and part r of `in` comes from there. The two may overlap.
// If one rank passes parts(), all must.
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
