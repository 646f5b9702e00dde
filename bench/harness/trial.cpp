#include "harness/trial.hpp"

#include <sched.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <fstream>
#include <stdexcept>
#include <string>

namespace bench {
namespace {

void give_up(int) {
  constexpr std::string_view message = "a rank has not finished its case within --timeout\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, message.data(), message.size());
  _exit(1);
}

}  // namespace

trial::trial(board& shared, std::size_t index, int rank, int ranks, sennit::job* job, const sennit::options* options)
    : board_(shared), index_(index), rank_(rank), ranks_(ranks), job_(job), options_(options) {
  std::signal(SIGALRM, give_up);
  alarm(board_.timeout_s);
  if (!board_.shared) return;  // the launcher has placed the ranks
  const placement where = board_.assignments[index].where;
  cpu_set_t allowed;
  CPU_ZERO(&allowed);
  for (std::size_t nth = 0; nth < cpus().size(); ++nth) {
    const std::size_t mine = where == placement::apart ? static_cast<std::size_t>(rank) % cpus().size() : 0;
    if (where == placement::free || nth == mine) CPU_SET(static_cast<std::size_t>(cpus()[nth]), &allowed);
  }
  check(sched_setaffinity(0, sizeof allowed, &allowed) == 0, "cannot run on the CPUs given by --cpus");
}

trial::~trial() { alarm(0); }

void trial::fail(std::string_view complaint) const {
  throw std::runtime_error(std::string(workload()) + ':' + std::to_string(size()) + ": " + std::string(complaint));
}

double trial::agree(double value) {
  if (ranks_ == 1) return value;
  if (!board_.shared) {
    check(relay_ != nullptr, "this workload cannot run under a launcher");
    return relay_(value);
  }
  // No rank leaves a meeting before all have arrived, so the count of arrivals tells which meeting this is. A value
  // stays in place until the meeting after the next, by which time everyone has read it.
  const auto ranks = static_cast<std::uint64_t>(ranks_);
  const std::uint64_t meeting = board_.arrivals.value.load() / ranks;
  if (rank_ == 0) board_.agreed[meeting % 2] = value;
  board_.arrivals.value.fetch_add(1);
  const bool crowded = ranks > cpus().size() || board_.assignments[index_].where != placement::apart;
  while (board_.arrivals.value.load() < (meeting + 1) * ranks) {
    if (progress) progress();
    if (crowded) sched_yield();
  }
  return board_.agreed[meeting % 2];
}

// A bare ping-pong. The cores of a virtual machine drift between near and far placements, which changes every figure
// severalfold, so only rounds with like stamps can be compared.
double trial::line_ns() {
  if (!board_.shared || ranks_ != 2 || cpus().size() < 2 || board_.assignments[index_].where != placement::apart) {
    return 0;
  }
  constexpr std::uint64_t trips = 8 * board::stamp_lines;
  auto& mine = board_.lines[rank_ == 0 ? 0 : 1];
  auto& theirs = board_.lines[rank_ == 0 ? 1 : 0];
  const std::uint64_t first = mine.back().value.load() + 1;
  const double start = now_ns();
  for (std::uint64_t trip = 0; trip < trips; ++trip) {
    const std::size_t line = trip % board::stamp_lines;
    if (rank_ == 0) mine[line].value.store(first + trip, std::memory_order_release);
    while (theirs[line].value.load(std::memory_order_acquire) != first + trip) {
    }
    if (rank_ == 1) mine[line].value.store(first + trip, std::memory_order_release);
  }
  return (now_ns() - start) / (2 * trips);
}

void trial::time_rounds(double operations, std::size_t bytes, const std::function<void(long)>& repeat) {
  constexpr double least_round_ns = 4e6;  // long beside a meeting, short beside a drift of the cores
  const auto round = [&](long repeats) {
    agree();
    const double start = now_ns();
    repeat(repeats);
    return agree(now_ns() - start);
  };

  // Connections are made and pages first touched in these steps, which would otherwise end the search below early.
  round(2);
  long repeats = 1;
  for (int long_rounds = 0; long_rounds < 2;) {  // one might be long only because it was interrupted
    long_rounds = round(repeats) >= least_round_ns ? long_rounds + 1 : 0;
    if (long_rounds == 0) repeats *= 2;
  }

  double before = line_ns();
  for (int done = 0; done < board_.rounds; ++done) {
    const double ns = round(repeats) / (static_cast<double>(repeats) * operations);
    const double after = line_ns();
    add({index_, label("time"), label("ns"), ns, static_cast<double>(bytes), {before, after}});
    before = after;
  }
}

void trial::record(std::string_view metric, double value, std::string_view unit) {
  add({index_, label(metric), label(unit), value});
}

void trial::add(const sample& figure) {
  if (rank_ != 0) return;
  check(board_.sample_count < board_.samples.size(), "too many figures for one run");
  board_.samples[board_.sample_count++] = figure;
}

double now_ns() noexcept {
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double proc_figure(const char* path, std::string_view key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(key)) return std::stod(line.substr(key.size()));
  }
  throw std::runtime_error("this kernel's " + std::string(path) + " has no " + std::string(key));
}

}  // namespace bench
