// The workloads' view of a sennit communicator.
#pragma once

#include <sennit/sennit.hpp>

#include "workloads/entries.hpp"

namespace bench {

template <class Communicator>
class sennit_link {
 public:
  using request = sennit::request;

  explicit sennit_link(trial& run) : comm_{run.job(), run.options()} { run.attach(comm_); }

  void progress() { comm_.progress(); }
  void send(const auto& data, int to, int tag) { comm_.send(data, {.to = to, .tag = tag}); }
  void recv(const auto& data, int from, int tag) { comm_.recv(data, {.from = from, .tag = tag}); }
  request isend(bytes data, int to, int tag) { return comm_.isend(data, {.to = to, .tag = tag}); }
  request irecv(bytes data, int from, int tag) { return comm_.irecv(data, {.from = from, .tag = tag}); }
  static void wait_all(std::vector<request>& requests) { sennit::wait_all(requests); }

  auto allocate(std::size_t size) { return comm_.template allocate<std::byte>(size); }
  static auto strided(std::byte* first, std::size_t count, std::size_t block, std::size_t stride) {
    return sennit::strided(first, {.count = count, .block = block, .stride = stride});
  }
  static auto pieces(const std::vector<iovec>& list) { return sennit::pieces(list); }

 private:
  Communicator comm_;
};

// Every two-sided workload on one stack, which --stack then knows by `name`.
template <class Communicator>
std::vector<entry> stack_entries(const char* name) {
  using link = sennit_link<Communicator>;
  const entry like{.column = name, .stack = name};
  std::vector<entry> all = all_entries<link>(like);
  all.push_back(entry_for<link, allocations>("allocations", like));
  route_tellers()[name] = [](sennit::job& ranks, const sennit::options& settings) {
    return Communicator(ranks, settings).dump();
  };
  return all;
}

}  // namespace bench
