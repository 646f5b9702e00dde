// Turns a link into entries. A link is made from the trial, afresh for each case.
#pragma once

#include "harness/registry.hpp"
#include "workloads/messages.hpp"
#include "workloads/resources.hpp"

namespace bench {

// `like` gives all the fields but the two that name the workload.
template <class Link, void (*Workload)(trial&, Link&)>
entry entry_for(const char* workload, entry like) {
  like.workload = workload;
  like.run = [](trial& run) {
    Link link(run);
    Workload(run, link);
  };
  return like;
}

// All that a link with only send and recv can do.
template <class Link>
std::vector<entry> ping_pong_entries(const entry& like) {
  return {entry_for<Link, latency>("latency", like), entry_for<Link, fresh>("fresh", like)};
}

template <class Link>
std::vector<entry> all_entries(const entry& like) {
  return {entry_for<Link, latency>("latency", like),
          entry_for<Link, fresh>("fresh", like),
          entry_for<Link, owned>("owned", like),
          entry_for<Link, stream>("stream", like),
          entry_for<Link, depth>("depth", like),
          entry_for<Link, strided>("strided", like),
          entry_for<Link, pieces>("pieces", like),
          entry_for<Link, flood<true>>("flood", like),
          entry_for<Link, flood<false>>("flood-isend", like),
          entry_for<Link, idle>("idle", like),
          entry_for<Link, token>("token", like),
          entry_for<Link, crowd>("crowd", like)};
}

}  // namespace bench
