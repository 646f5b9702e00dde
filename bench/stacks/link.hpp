// The workloads' view of a sennit communicator.
#pragma once

#include <sennit/sennit.hpp>

#include "calls/entries.hpp"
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

// What a remote call is compared with: a message each way.
template <class Link>
void round_trip(trial& run, Link& link) {
  std::uint64_t word = 0;
  run.measure(1, sizeof word, [&] {
    if (run.rank() == 0) link.send(bytes_of(word), 1, data_tag);
    link.recv(bytes_of(word), 1 - run.rank(), data_tag);
    word += static_cast<std::uint64_t>(run.rank());
    if (run.rank() == 1) link.send(bytes_of(word), 0, data_tag);
  });
}

// Every two-sided workload on one stack, which --stack then knows by `name`.
template <class Communicator>
std::vector<entry> stack_entries(const char* name) {
  using link = sennit_link<Communicator>;
  const entry like{.column = name, .stack = name};
  std::vector<entry> all = all_entries<link>(like);
  all.push_back(entry_for<link, allocations>("allocations", like));
  all.push_back(
      entry_for<link, round_trip>("call", {.column = like.column + "-messages", .stack = name, .baseline = true}));
  const auto call = [](trial& run) {
    calls::run_on_sennit(run, [](sennit::job& ranks, const sennit::options& settings) -> sennit::any_communicator {
      return Communicator(ranks, settings);
    });
  };
  for (const entry& one : calls::entries({.column = name, .stack = name, .run = call})) all.push_back(one);
  route_tellers()[name] = [](sennit::job& ranks, const sennit::options& settings) {
    return Communicator(ranks, settings).dump();
  };
  return all;
}

}  // namespace bench
