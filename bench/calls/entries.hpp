// Joins the workloads of remote calls to their contestants. An rpc needs only an any_communicator, so each stack lends
// the one that it has compiled already.
#pragma once

#include <sennit/base/options.hpp>

#include <vector>

#include "harness/registry.hpp"

namespace sennit {
class any_communicator;
}  // namespace sennit

namespace bench::calls {

using opener = sennit::any_communicator (*)(sennit::job&, const sennit::options&);

// calls/cases.cpp sets it. Without that part the workloads do not exist.
inline void (*run_on_sennit)(trial&, opener) = nullptr;

inline std::vector<entry> entries(const entry& like) {
  std::vector<entry> all;
  for (const char* name : {"call", "call-bytes", "call-window", "call-clients"}) {
    all.emplace_back(like).workload = name;
    all.back().local_only = like.local_only || all.back().workload == "call-clients";
  }
  return all;
}

}  // namespace bench::calls
