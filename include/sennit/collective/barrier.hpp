// No rank leaves a barrier before every rank has entered it. Dissemination: one message a rank in each of log2(size)
// rounds.
#pragma once

#include <sennit/collective/call.hpp>

#include <cstdint>

namespace sennit {
namespace detail::collective {

// Afterwards every rank has heard, at some remove, from every other.
inline void disseminate(call& current, bool more = false) {
  for (std::int64_t reach = 1; reach < current.size(); reach *= 2) {
    const int distance = static_cast<int>(reach);
    current.exchange({}, current.neighbour(distance), {}, current.neighbour(-distance), more);
  }
}

[[gnu::noinline]] inline void barrier(any_communicator& comm) {
  call current(comm, kind::barrier);
  disseminate(current);
  current.finish();
}

}  // namespace detail::collective

inline status barrier(any_communicator& comm) {
  detail::collective::barrier(comm);
  return {};
}

template <detail::collective::nothrow_tag Nothrow>
status barrier(any_communicator& comm, Nothrow /*no_exceptions*/) {
  return detail::collective::outcome_of<Nothrow>([&] { detail::collective::barrier(comm); });
}

}  // namespace sennit
