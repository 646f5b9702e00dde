// What launch() does when a rank fails or the job runs long.
#pragma once

#include <sennit/base/option_list.hpp>

#include <chrono>

namespace sennit {

struct launch_options {
  // After a rank fails, how long the others have to notice and finish before they are stopped.
  std::chrono::milliseconds grace_period{5000};
  // Let the others run to their end instead.
  bool keep_going = false;
  // Stop every rank after this long, and return 124. Zero is no limit. Under a launcher, use the launcher's own limit.
  std::chrono::milliseconds timeout{0};
  // This many local ranks may be killed by a signal without failing the job, provided that one succeeds. The others run
  // on. Under a launcher, the launcher decides.
  int tolerated_deaths = 0;

  [[gnu::cold]] void describe(option_list& list) {
    list.add("grace_period", grace_period);
    list.add("keep_going", keep_going);
    list.add("timeout", timeout);
    list.add("tolerated_deaths", tolerated_deaths, {.least = 0});
  }
};

}  // namespace sennit
