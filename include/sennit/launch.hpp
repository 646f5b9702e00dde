// Runs one function as every rank of a job.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/base/compilation.hpp>
#include <sennit/bootstrap/launch_options.hpp>
#include <sennit/bootstrap/rank_body.hpp>
#if SENNIT_DEFINITIONS
#include <sennit/base/settings.hpp>
#include <sennit/bootstrap/join.hpp>
#include <sennit/bootstrap/local.hpp>
#include <sennit/os/overrides.hpp>
#endif

#include <exception>

namespace sennit {
namespace detail {

[[gnu::cold]] int launch(int ranks, const launch_options& settings, rank_body body);

#if SENNIT_DEFINITIONS
SENNIT_COLD_BEGIN

// It takes ownership of `launcher`.
[[gnu::cold]] inline int run_joined_rank(process_exchange* launcher, const launch_options& settings, rank_body body) {
  // The body's job only borrows the exchange, so that the goodbye does not depend on what the body did with it.
  job owner = job_of(launcher);
  job joined(owner.rank(), owner.size(), [&](std::string_view mine) { return owner.all_gather(mine); });
  lifetime_of(joined) = lifetime_of(owner);
  const int status = body.run(joined);
  const bool stops_others = status != 0 && !settings.keep_going;
  if (stops_others && lifetime_of(owner)) lifetime_of(owner)->note_failure();
  if (stops_others && !launcher->leave(saturated(settings.grace_period))) launcher->stop_job(status);
  return status;
}

[[gnu::noinline]] SENNIT_DECL int launch(int ranks, const launch_options& settings, rank_body body) {
  try {
    if (settings.grace_period.count() < 0 || settings.timeout.count() < 0 || settings.tolerated_deaths < 0) {
      fail(errc::invalid_argument, {"launch: grace_period, timeout and tolerated_deaths must not be negative"});
    }
    if (process_exchange* launcher = join_launcher()) {
      return run_joined_rank(launcher, overridden("launch", settings), body);
    }
    if (const std::string_view typed = setting("SENNIT_LOCAL_RANKS"); !typed.empty()) {
      ranks = static_cast<int>(parse_integer("SENNIT_LOCAL_RANKS", typed, 1, max_local_ranks));
    }
    if (ranks < 1 || ranks > max_local_ranks) {
      fail(errc::invalid_argument,
           {"launch: cannot start ", ranks, " local ranks; the range is 1 to ", max_local_ranks});
    }
    return run_local_ranks(board(ranks), overridden("launch", settings), body);
  } catch (const std::exception& failure) {
    report({failure.what()});
    return 1;
  }
}

SENNIT_COLD_END
#endif

}  // namespace detail

// Under a launcher, runs `body` as this process's rank. Otherwise forks `ranks` processes that each run it.
// Returns an exit status for main, which is 0 only on success. Failures are printed on standard error, not thrown.
template <rank_function Body>
int launch(int ranks, const launch_options& settings, Body&& body) {
  auto call = [&body](job& joined) { return body(joined); };
  return detail::launch(ranks, settings, detail::rank_body(&call));
}

template <rank_function Body>
int launch(int ranks, Body&& body) {
  return sennit::launch(ranks, {}, body);
}

}  // namespace sennit
