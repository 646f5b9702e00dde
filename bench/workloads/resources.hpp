// The workloads that watch memory and processor time. Each runs once, in processes of its own.
#pragma once

#include <unistd.h>

#include <ctime>

#include "workloads/messages.hpp"

namespace bench {

inline double resident_mib(std::string_view key = "VmRSS:") { return proc_figure("/proc/self/status", key) / 1024; }

inline double cpu_ns() noexcept {
  timespec used{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
  return static_cast<double>(used.tv_sec) * 1e9 + static_cast<double>(used.tv_nsec);
}

// Rank 0 polls without posting a receive until it has stopped growing, and only then takes the messages.
template <bool Blocking, class Link>
void flood(trial& run, Link& link) {
  constexpr std::size_t words = 1024 / sizeof(std::uint64_t);
  const std::size_t count = run.size();
  if (run.rank() == 1) {
    // Message n is the 1 KiB that starts at word n, so all differ and none needs a buffer of its own.
    std::vector<std::uint64_t> numbers(count + words);
    std::iota(numbers.begin(), numbers.end(), 0);
    std::vector<typename Link::request> requests;
    run.agree();
    for (std::size_t nth = 0; nth < count; ++nth) {
      const bytes message = std::as_writable_bytes(std::span(numbers).subspan(nth, words));
      Blocking ? link.send(message, 0, data_tag) : requests.push_back(link.isend(message, 0, data_tag));
    }
    link.wait_all(requests);
    return;
  }

  const double before = resident_mib();
  run.agree();
  for (double last = 0, now = before; now > last; last = std::exchange(now, resident_mib())) {
    for (const double until = now_ns() + 3e8; now_ns() < until;) link.progress();
  }
  std::array<std::uint64_t, words> message{};
  for (std::size_t nth = 0; nth < count; ++nth) {
    link.recv(bytes_of(message), 1, data_tag);
    run.check(message.front() == nth && message.back() == nth + words - 1, "messages arrived out of order");
  }
  run.record("receiver's growth", resident_mib("VmHWM:") - before, "MiB");
}

template <class Link>
void idle(trial& run, Link& link) {
  run.agree();
  if (run.rank() == 1) {
    usleep(static_cast<useconds_t>(run.size() * 1000));
    link.send(bytes{}, 0, signal_tag);
    return;
  }
  const double start = now_ns(), used = cpu_ns();
  link.recv(bytes{}, 1, signal_tag);
  run.record("CPU while waiting", 100 * (cpu_ns() - used) / (now_ns() - start), "%");
}

// The token counts its hops. Rank 0 makes it negative to end the game.
template <class Link>
void token(trial& run, Link& link) {
  const int ranks = run.ranks(), next = (run.rank() + 1) % ranks, previous = (run.rank() + ranks - 1) % ranks;
  std::int64_t hops = 0;
  const auto pass = [&] {
    ++hops;
    link.send(bytes_of(hops), next, data_tag);
  };
  const auto take = [&] {
    link.recv(bytes_of(hops), previous, data_tag);
    return hops > 0;
  };
  if (run.rank() != 0) {
    while (take()) pass();
    pass();
    return;
  }
  const auto lap = [&] {
    pass();
    take();
  };
  lap();
  const double start = now_ns();
  std::int64_t laps = 0;
  for (; now_ns() < start + 3e8; ++laps) lap();
  run.record("hop", (now_ns() - start) / static_cast<double>(laps * ranks), "ns");
  run.check(hops == (laps + 1) * ranks, "the token missed a rank");
  hops = -2 * std::int64_t{ranks};
  lap();
}

// Pages that are shared count once, through the host's total, so that those reserved but never touched count too.
template <class Link>
void crowd(trial& run, Link& link) {
  const int ranks = run.ranks();
  std::int64_t mine = run.rank();
  std::vector<std::int64_t> theirs(static_cast<std::size_t>(ranks), -1);
  std::vector<typename Link::request> requests;
  for (int step = 1; step < ranks; ++step) {
    const int peer = (run.rank() + step) % ranks;
    requests.push_back(link.irecv(bytes_of(theirs[static_cast<std::size_t>(peer)]), peer, data_tag));
    requests.push_back(link.isend(bytes_of(mine), peer, data_tag));
  }
  link.wait_all(requests);
  for (int peer = 0; peer < ranks; ++peer) {
    run.check(peer == run.rank() || theirs[static_cast<std::size_t>(peer)] == peer,
              "a message came from the wrong rank");
  }

  double kib = proc_figure("/proc/self/smaps_rollup", "Pss_Anon:") + proc_figure("/proc/self/status", "VmPTE:");
  if (run.rank() != 0) {
    link.send(bytes_of(kib), 0, signal_tag);
    link.recv(bytes{}, 0, signal_tag);
    return;
  }
  for (int peer = 1; peer < ranks; ++peer) {
    double share = 0;
    link.recv(bytes_of(share), peer, signal_tag);
    kib += share;
  }
  kib += std::max(0.0, proc_figure("/proc/meminfo", "Shmem:") - run.host_shmem_kib_at_start());
  run.record("memory of all ranks", kib / 1024, "MiB");
  for (int peer = 1; peer < ranks; ++peer) link.send(bytes{}, peer, signal_tag);
}

// How often this thread has called operator new. Only sennit-bench itself counts.
[[nodiscard]] std::uint64_t allocations_so_far() noexcept;

template <class Link>
void allocations(trial& run, Link& link) {
  constexpr int warm_up = 100, windows = 1000;
  window_of_messages window(run, link);
  for (int done = 0; done < warm_up; ++done) window();
  const std::uint64_t before = allocations_so_far();
  for (int done = 0; done < windows; ++done) window();
  std::uint64_t mine = allocations_so_far() - before, theirs = 0;
  run.check(window.intact(), "wrong bytes arrived");
  run.rank() == 0 ? link.recv(bytes_of(theirs), 1, data_tag) : link.send(bytes_of(mine), 0, data_tag);
  run.record("in 1000 windows", static_cast<double>(mine + theirs), "calls");
}

}  // namespace bench
