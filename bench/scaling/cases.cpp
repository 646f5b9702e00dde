// How time and memory grow with the ranks, the depth of the queues and the pieces of a message. It all runs in one
// thread on the simulated network, so the times include the simulator's and say nothing of a real link.
#include <sennit/sennit.hpp>
#include <sennit/testing/network.hpp>

#include <algorithm>
#include <array>
#include <numeric>
#include <random>
#include <vector>

#include "harness/registry.hpp"

namespace bench {
namespace {

using simulated = sennit::communicator<sennit::testing::sim>;

// Records the time and the growth of peak memory for each of `units`, from before the job starts until it has ended.
template <class Body>
void simulate(trial& run, int ranks, std::size_t units, Body body) {
  const double memory_before = proc_figure("/proc/self/status", "VmHWM:");
  const double start = now_ns();
  sennit::testing::network().run(ranks, [&](sennit::job& job) {
    simulated comm{job};
    body(comm);
  });
  const auto count = static_cast<double>(units);
  run.record("time each", (now_ns() - start) / count, "ns");
  run.record("memory each", (proc_figure("/proc/self/status", "VmHWM:") - memory_before) * 1024 / count, "bytes");
}

void many_ranks(trial& run) {
  simulate(run, static_cast<int>(run.size()), run.size() * run.size(), [&](simulated& comm) {
    for (int shift = 0; shift < comm.size(); ++shift) {
      const int from = (comm.rank() + comm.size() - shift) % comm.size();
      int got = -1;
      comm.sendrecv(comm.rank(), {.to = (comm.rank() + shift) % comm.size()}, got, {.from = from});
      run.check(got == from, "wrong bytes arrived");
    }
  });
}

// Half of the receives are posted before their messages come, and half find them waiting.
void deep_queues(trial& run) {
  std::vector<int> tags(run.size());
  std::iota(tags.begin(), tags.end(), 0);
  std::shuffle(tags.begin(), tags.end(), std::minstd_rand(1));
  simulate(run, 2, tags.size(), [&](simulated& comm) {
    std::vector<int> got(tags.size());
    std::vector<sennit::request> all(tags.size());
    const auto post = [&](std::size_t first) {
      for (std::size_t tag = first; tag < got.size() && comm.rank() == 1; tag += 2) {
        all[tag] = comm.irecv(got[tag], {.from = 0, .tag = static_cast<int>(tag)});
      }
    };
    post(0);
    sennit::barrier(comm);
    for (std::size_t nth = 0; nth < tags.size() && comm.rank() == 0; ++nth) {
      all[nth] = comm.isend(tags[nth], {.to = 1, .tag = tags[nth]});
    }
    sennit::barrier(comm);
    post(1);
    sennit::wait_all(all);
    for (std::size_t tag = 0; tag < got.size() && comm.rank() == 1; ++tag) {
      run.check(got[tag] == static_cast<int>(tag), "a message met the wrong receive");
    }
  });
}

void many_pieces(trial& run) {
  simulate(run, 2, run.size(), [&](simulated& comm) {
    std::vector<std::size_t> words(2 * run.size());
    std::vector<iovec> list(run.size());
    for (std::size_t nth = 0; nth < list.size(); ++nth) {
      list[nth] = {&words[2 * nth], sizeof(std::size_t)};
      if (comm.rank() == 0) words[2 * nth] = nth;
    }
    comm.rank() == 0 ? comm.send(sennit::pieces(list), {.to = 1}) : comm.recv(sennit::pieces(list));
    for (std::size_t nth = 0; nth < list.size(); ++nth) run.check(words[2 * nth] == nth, "wrong bytes arrived");
  });
}

workload growing(const char* name, const char* help, std::size_t usual, std::size_t most) {
  return {.name = name,
          .group = "scaling",
          .help = help,
          .sizes = {usual, 10 * usual},
          .least = 1,
          .most = most,
          .ranks = 1,
          .once = true};
}

const std::array scaling_cases{
    enlist(growing("sim-ranks", "for each pair of N simulated ranks that talk all-to-all", 64, 2048)),
    enlist(growing("sim-depth", "for each of N queued messages, matched in shuffled order", 20'000, 500'000)),
    enlist(growing("sim-pieces", "for each of a message's N pieces of 8 bytes", 200'000, 50'000'000)),
    enlist(std::vector<entry>{
        {.workload = "sim-ranks", .column = "simulated", .local_only = true, .run = many_ranks},
        {.workload = "sim-depth", .column = "simulated", .local_only = true, .run = deep_queues},
        {.workload = "sim-pieces", .column = "simulated", .local_only = true, .run = many_pieces},
    }),
};

}  // namespace
}  // namespace bench
