// One rank's view of one case. Every rank of the case must make the same calls to measure() and agree().
#pragma once

#include <sennit/base/options.hpp>

#include <cstddef>
#include <functional>
#include <span>
#include <string_view>

#include "harness/board.hpp"

namespace sennit {
class job;
}  // namespace sennit

namespace bench {

class trial {
 public:
  // Pins the process and starts the case's deadline. The last two arguments are null in an MPI program.
  trial(board& shared, std::size_t index, int rank, int ranks, sennit::job* job, const sennit::options* options);
  trial(const trial&) = delete;
  trial& operator=(const trial&) = delete;
  ~trial();

  [[nodiscard]] std::string_view workload() const noexcept { return board_.assignments[index_].workload.view(); }
  [[nodiscard]] std::size_t size() const noexcept { return board_.assignments[index_].size; }
  [[nodiscard]] int rank() const noexcept { return rank_; }
  [[nodiscard]] int ranks() const noexcept { return ranks_; }
  [[nodiscard]] sennit::job& job() const noexcept { return *job_; }
  [[nodiscard]] const sennit::options& options() const noexcept { return *options_; }
  [[nodiscard]] std::span<const int> cpus() const noexcept { return {board_.cpus.data(), board_.cpu_count}; }
  [[nodiscard]] double host_shmem_kib_at_start() const noexcept { return board_.host_shmem_kib; }

  // Zeroed memory that all ranks share, for an entry that is `local_only`.
  [[nodiscard]] std::span<std::byte> scratch() const noexcept { return board_.scratch; }

  // Keeps a communicator moving while this rank waits for the others, and lets them meet through it across hosts.
  template <class Communicator>
  void attach(Communicator& comm) {
    progress = [&comm] { comm.progress(); };
    relay_ = [&comm](double value) {
      constexpr int tag = 31000;
      const std::span<std::byte> word = std::as_writable_bytes(std::span(&value, 1));
      if (comm.rank() != 0) comm.send(word.first(0), {.to = 0, .tag = tag});
      if (comm.rank() != 0) comm.recv(word, {.from = 0, .tag = tag});
      const int others_end = comm.rank() == 0 ? comm.size() : 1;
      for (int peer = 1; peer < others_end; ++peer) comm.recv(word.first(0), {.from = peer, .tag = tag});
      for (int peer = 1; peer < others_end; ++peer) comm.send(word, {.to = peer, .tag = tag});
      return value;
    };
  }

  // Times rounds of `step`, and records the time of one operation. A step does `operations` of `bytes` each.
  template <class Step>
  void measure(double operations, std::size_t bytes, Step step) {
    time_rounds(operations, bytes, [&step](long repeats) {
      for (long done = 0; done < repeats; ++done) step();
    });
  }

  // Records rank 0's figure for something other than a timed round. Less is better.
  void record(std::string_view metric, double value, std::string_view unit);

  // Returns rank 0's value once every rank has arrived.
  double agree(double value = 0);

  // Fails the case, so that no figure is reported for wrong results.
  void check(bool holds, const char* complaint) const {
    if (!holds) fail(complaint);
  }
  [[noreturn]] void fail(std::string_view complaint) const;

  std::function<void()> progress;

 private:
  void time_rounds(double operations, std::size_t bytes, const std::function<void(long)>& repeat);
  void add(const sample& figure);
  double line_ns();

  board& board_;
  std::size_t index_;
  int rank_, ranks_;
  sennit::job* job_;
  const sennit::options* options_;
  std::function<double(double)> relay_;
};

[[nodiscard]] double now_ns() noexcept;

// The number after `key` in a file such as /proc/self/status.
[[nodiscard]] double proc_figure(const char* path, std::string_view key);

}  // namespace bench
