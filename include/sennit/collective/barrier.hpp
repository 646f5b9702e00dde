// No rank leaves a barrier before every rank has entered it. Dissemination: one message a rank in each of log2(size)
// rounds.
#pragma once

#include <sennit/collective/forms.hpp>
#include <sennit/collective/team.hpp>

#include <cstdint>

namespace sennit {
namespace detail::collective {

// Afterwards every rank has heard, at some remove, from every other.
task disseminate(call& current);

#if SENNIT_DEFINITIONS

SENNIT_DECL task disseminate(call& current) {
  for (std::int64_t reach = 1; reach < current.size(); reach *= 2) {
    current.send(buffer(), team::of_all(current).neighbour(static_cast<int>(reach)));
    current.receive(buffer(), team::of_all(current).neighbour(-static_cast<int>(reach)));
    co_await current.round();
  }
}

#endif

[[nodiscard]] inline auto plan_barrier() noexcept {
  return plan{kind::barrier, 0, [](call& current) { return disseminate(current); }};
}

}  // namespace detail::collective

inline status barrier(any_communicator& comm) {
  return detail::collective::run(comm, detail::collective::plan_barrier());
}

template <detail::collective::nothrow_tag Nothrow>
status barrier(any_communicator& comm, Nothrow /*no_exceptions*/) {
  return detail::collective::run<Nothrow>(comm, detail::collective::plan_barrier());
}

template <detail::collective::nothrow_tag... Nothrow>
request ibarrier(any_communicator& comm, Nothrow... /*no_exceptions*/) {
  return detail::collective::start<Nothrow...>(comm, detail::collective::plan_barrier());
}

template <detail::collective::nothrow_tag... Nothrow>
persistent_request barrier_init(any_communicator& comm, Nothrow... /*no_exceptions*/) {
  return detail::collective::init<Nothrow...>(comm, detail::collective::plan_barrier());
}

}  // namespace sennit
