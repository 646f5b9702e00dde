// Whether the cost of a poll, of a client, of draining requests and of a suspend grows with the peers or requests, on
// real ranks.
#include <sennit/membership.hpp>
#include <sennit/sennit.hpp>

#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <random>
#include <vector>

#include "harness/registry.hpp"

namespace bench {
namespace {

using shm_stack = sennit::communicator<sennit::shm>;

// Every other rank speaks to rank 0 once, and then sleeps. The first round lets their rings go dormant.
void idle_peers(trial& run) {
  constexpr int polls = 2'000'000;
  shm_stack comm{run.job(), run.options()};
  int word = 0;
  if (comm.rank() != 0) return static_cast<void>(comm.sendrecv(0, {.to = 0}, word, {.from = 0}));
  for (int peer = 1; peer < comm.size(); ++peer) comm.recv(word);
  double least = 1e18;
  for (int round = 0; round < 5; ++round) {
    const double start = now_ns();
    for (int poll = 0; poll < polls; ++poll) comm.progress();
    least = std::min(least, (now_ns() - start) / polls);
  }
  run.record("one progress()", least, "ns");
  for (int peer = 1; peer < comm.size(); ++peer) comm.send(0, {.to = peer});
}

std::vector<int> shuffled_tags(std::size_t count) {
  std::vector<int> tags(count);
  std::iota(tags.begin(), tags.end(), 0);
  std::shuffle(tags.begin(), tags.end(), std::minstd_rand(1));
  return tags;
}

void drain(trial& run) {
  shm_stack comm{run.job(), run.options()};
  std::vector<int> tags = shuffled_tags(run.size());
  sennit::request_set set;
  for (std::size_t tag = 0; tag < tags.size() && comm.rank() == 0; ++tag) {
    set.add(comm.irecv(tags[tag], {.from = 1, .tag = static_cast<int>(tag)}), tag);
  }
  sennit::barrier(comm);
  const double start = now_ns();
  for (std::size_t nth = 0; nth < tags.size() && comm.rank() == 1; ++nth)
    comm.send(tags[nth], {.to = 0, .tag = tags[nth]});
  while (const auto next = set.wait_next()) {
    run.check(tags[next->key] == static_cast<int>(next->key), "a message met the wrong receive");
  }
  run.record("time each", (now_ns() - start) / static_cast<double>(tags.size()), "ns");
}

// Half of the operations are posted receives, and half are sends that no receive has matched.
void suspend(trial& run) {
  shm_stack comm{run.job(), run.options()};
  std::vector<int> words(run.size());
  std::vector<sennit::request> pending;
  pending.reserve(words.size());
  const int other = 1 - comm.rank();
  sennit::barrier(comm);
  for (int& word : words) {
    pending.push_back(pending.size() % 2 == 0 ? comm.irecv(word, {.from = other, .tag = 1})
                                              : comm.isend(word, {other, 2, sennit::send_mode::synchronous}));
  }
  const double start = now_ns();
  comm.suspend();
  run.record("time each", (now_ns() - start) / static_cast<double>(words.size()), "ns");
  comm.resume(run.job());
}

// Rank 0 serves. The others share the clients between them, and all are connected at once.
void clients(trial& run) {
  rlimit descriptors{};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &descriptors);
  sennit::options settings = run.options();
  settings.max_added_peers = run.size();
  const auto open = [&] {
    sennit::job alone = sennit::job::alone();
    return shm_stack(alone, settings);
  };
  int word = 0;
  if (run.rank() != 0) {
    const std::string address = run.job().all_gather("")[0];
    std::vector<shm_stack> own;
    for (auto client = static_cast<std::size_t>(run.rank() - 1); client < run.size();
         client += static_cast<std::size_t>(run.ranks() - 1)) {
      sennit::membership peers{own.emplace_back(open())};
      const int server = peers.add(address);
      own.back().sendrecv(1, {.to = server}, word, {.from = server});
    }
    return static_cast<void>(run.job().all_gather(""));
  }
  shm_stack comm = open();
  sennit::membership peers{comm};
  std::size_t gone = 0;
  peers.on_lost([&](int /*rank*/, std::string_view /*cause*/) { ++gone; });
  const double kib_before = proc_figure("/proc/self/status", "VmRSS:");
  run.job().all_gather(peers.address());
  const double start = now_ns();
  for (std::size_t client = 0; client < run.size(); ++client) comm.send(1, {.to = comm.recv(word).source});
  const double kib = proc_figure("/proc/self/status", "VmRSS:") - kib_before;
  run.job().all_gather("");
  comm.progress_until([&] { return gone == run.size(); });
  run.record("time each", (now_ns() - start) / static_cast<double>(run.size()), "ns");
  run.record("server's memory each", kib / static_cast<double>(run.size()), "KiB");
}

workload pending_requests(const char* name, const char* help) {
  return {.name = name,
          .group = "scaling",
          .help = help,
          .sizes = {5000, 50'000},
          .least = 1,
          .most = 500'000,
          .once = true};
}

const std::array engine_cases{
    enlist(workload{.name = "idle-peers",
                    .group = "scaling",
                    .help = "one progress() among N ranks whose others have spoken once, and sleep",
                    .sizes = {3, 64},
                    .least = 2,
                    .most = board::max_ranks,
                    .ranks = workload::size_is_ranks,
                    .where = placement::free,
                    .once = true}),
    enlist(workload{.name = "clients",
                    .group = "scaling",
                    .help = "for each of N clients that connect to one server, trade a message, and at last all leave",
                    .sizes = {50},
                    .least = 1,
                    .most = 20'000,
                    .ranks = 5,
                    .where = placement::free,
                    .once = true}),
    enlist(pending_requests("drain", "for each of N receives that a request_set yields in shuffled order")),
    enlist(pending_requests("suspend", "for each of N operations that are pending in a suspend")),
    enlist(std::vector<entry>{
        {.workload = "idle-peers", .column = "shm", .local_only = true, .run = idle_peers},
        {.workload = "clients", .column = "shm", .local_only = true, .run = clients},
        {.workload = "drain", .column = "shm", .local_only = true, .run = drain},
        {.workload = "suspend", .column = "shm", .local_only = true, .run = suspend},
    }),
};

}  // namespace
}  // namespace bench
