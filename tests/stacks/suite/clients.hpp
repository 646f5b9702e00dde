// A server whose clients come and go.
#pragma once

#include <sennit/membership.hpp>

#include "stack.hpp"

#include <functional>
#include <string>

namespace sennit::test {

// Rank 0 serves. Rank 1 is one client after another, and each leaves when its visit returns. `steps` counts
// those that the server has seen leave.
inline void serve_in_turn(const rank_run& run, int clients, const std::function<void(any_communicator&, int)>& visit,
                          const std::function<void(any_communicator&)>& serve) {
  if (run.ranks.rank() == 0) {
    suite_communicator comm = run.open_alone();
    membership peers{comm};
    peers.on_lost([&](int /*rank*/, std::string_view /*cause*/) { run.steps.add(); });
    static_cast<void>(run.ranks.all_gather(peers.address()));
    return serve(comm);
  }
  const std::string address = run.ranks.all_gather("")[0];
  for (int client = 0; client < clients; ++client) {
    run.steps.wait_for(client + 1 - static_cast<int>(run.settings.max_added_peers));
    suite_communicator comm = run.open_alone();
    membership peers{comm};
    peers.add(address);
    visit(comm, client);
  }
}

}  // namespace sennit::test
