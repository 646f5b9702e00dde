// No rank leaves a barrier before every rank has entered it. Dissemination: one message a rank in each of log2(size)
// rounds.
#pragma once

#include <sennit/collective/forms.hpp>

#include <cstdint>

namespace sennit {
namespace detail::collective {

// The rounds after which every rank has heard, at some remove, from every other.
class dissemination {
 public:
  // Posts the next round on a call or a shortcut. False if there is none.
  [[gnu::always_inline]] bool post(auto& current) {
    const team& ranks = current.everyone();
    if (reach_ >= ranks.size) return false;
    current.send(buffer(), ranks.neighbour(static_cast<int>(reach_)));
    current.receive(buffer(), ranks.neighbour(-static_cast<int>(reach_)));
    reach_ *= 2;
    return true;
  }

 private:
  std::int64_t reach_ = 1;
};

task disseminate(call& current);

#if SENNIT_DEFINITIONS

SENNIT_DECL task disseminate(call& current) {
  for (dissemination rounds; rounds.post(current);) co_await current.round();
}

#endif

struct start_barrier {
  task operator()(call& current) const { return disseminate(current); }
  [[gnu::always_inline]] bool operator()(shortcut& current) const { return current.play(dissemination()); }
};

[[nodiscard]] inline plan<start_barrier> plan_barrier() noexcept { return {kind::barrier, 0, {}}; }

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
