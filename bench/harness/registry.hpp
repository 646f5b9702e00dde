// What can be measured, and by whom. A source file joins in by defining objects of type `enlist`; nothing lists them.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "harness/trial.hpp"

namespace bench {

struct workload {
  std::string name{};
  std::string group{};               // naming the group runs all of its workloads
  std::string help{};                // one line, which calls the size N
  std::vector<std::size_t> sizes{};  // those that run unless others are asked for
  std::size_t least = 0, most = std::size_t{1} << 30;
  int ranks = 2;  // or `size_is_ranks`
  placement where = placement::apart;
  bool once = false;       // it records figures in place of timing rounds, and needs one run, in fresh processes
  bool whole_job = false;  // the driver also times it from before the ranks start until they have ended
  bool threads = false;    // several threads call the library, so MPI must start with MPI_THREAD_MULTIPLE
  int deaths = 0;          // ranks that it kills

  static constexpr int size_is_ranks = 0;
};

// One way to do a workload, which is one column of the table. An MPI program's entries need only `workload` and `run`.
struct entry {
  std::string workload{};
  std::string column{};
  std::string stack{};      // it runs when --stack names this one; if empty, always
  bool baseline = false;    // it is code without sennit, shown for comparison
  bool local_only = false;  // it needs trial::scratch() or one host for another reason
  void (*run)(trial&) = nullptr;
};

inline std::vector<workload>& workloads() {
  static std::vector<workload> all;
  return all;
}

inline std::vector<entry>& entries() {
  static std::vector<entry> all;
  return all;
}

// By stack: opens its communicator, collectively, and gives what dump() says.
using route_teller = std::string (*)(sennit::job&, const sennit::options&);
inline std::map<std::string, route_teller>& route_tellers() {
  static std::map<std::string, route_teller> all;
  return all;
}

struct enlist {
  explicit enlist(const workload& one) { workloads().push_back(one); }
  explicit enlist(const entry& one) { entries().push_back(one); }
  explicit enlist(const std::vector<entry>& some) { entries().insert(entries().end(), some.begin(), some.end()); }
};

}  // namespace bench
