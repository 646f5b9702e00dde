// The workloads of remote calls on sennit::rpc.
#include <sennit/membership.hpp>
#include <sennit/rpc.hpp>
#include <sennit/sennit.hpp>

#include <optional>

#include "calls/entries.hpp"
#include "calls/workloads.hpp"

namespace bench::calls {
namespace {

constexpr sennit::procedure<std::uint64_t(std::uint64_t)> next{"next"};
constexpr sennit::procedure<std::uint64_t(sennit::bytes_view)> next_of_first{"next of first"};

// Two ranks are a job. A crowd's clients come from outside, as a service's do.
class sennit_service {
 public:
  sennit_service(trial& run, int server, opener open)
      : comm_(open_for(run, server, open)), calls_(comm_), where_{.to = server} {
    calls_.define(next, [this](std::uint64_t word) { return ++served_, word + 1; });
    calls_.define(next_of_first, [this](sennit::bytes_view data) { return ++served_, first_word(data.data()) + 1; });
    if (comm_.size() != 1) {
      run.attach(comm_);
      return;
    }
    const std::string address = run.job().all_gather(run.rank() == server ? peers_.emplace(comm_).address() : "")[0];
    if (run.rank() != server) where_.to = peers_.emplace(comm_).add(address);
  }

  [[nodiscard]] std::uint64_t served() const noexcept { return served_; }
  void serve_until(auto done) {
    while (!calls_.serve_until(done, std::chrono::milliseconds(10))) continue;
  }

  std::uint64_t call(std::uint64_t word) { return calls_.call(next, where_, word); }
  std::uint64_t call_with(bytes data) { return calls_.call(next_of_first, where_, data); }
  void start(std::size_t slot, std::uint64_t word) {
    requests_[slot] = calls_.icall(next, where_, sennit::into(results_[slot]), word);
  }
  std::uint64_t finish(std::size_t slot) { return requests_[slot].wait(), results_[slot]; }

 private:
  static sennit::any_communicator open_for(trial& run, int server, opener open) {
    if (server != 0) return open(run.job(), run.options());
    sennit::options settings = run.options();
    settings.max_added_peers = std::max(settings.max_added_peers, static_cast<std::size_t>(run.ranks() - 1));
    sennit::job alone = sennit::job::alone();
    return open(alone, settings);
  }

  sennit::any_communicator comm_;
  std::optional<sennit::membership> peers_;
  sennit::rpc calls_;
  sennit::call_destination where_;
  std::uint64_t served_ = 0;
  std::array<std::uint64_t, most_in_flight> results_{};
  std::array<sennit::request, most_in_flight> requests_;
};

enlist describe(workload details) {
  run_on_sennit = run_workload<sennit_service, opener>;
  details.group = "calls";
  return enlist(details);
}

[[maybe_unused]] const std::array described{
    describe({.name = "call",
              .help = "a call with an argument and a result of 8 bytes, beside a round trip of messages",
              .sizes = {8},
              .least = 8,
              .most = 8}),
    describe({.name = "call-bytes",
              .help = "a call with an argument of N bytes",
              .sizes = {4096, 1 << 20},
              .least = 8,
              .most = 128 << 20}),
    describe({.name = "call-window",
              .help = "8-byte calls, N in flight",
              .sizes = {64},
              .least = 1,
              .most = most_in_flight}),
    describe({.name = "call-clients",
              .help = "8-byte calls to one of N processes from all the others, each with one in flight",
              .sizes = {257},
              .least = 2,
              .most = board::max_ranks,
              .ranks = workload::size_is_ranks,
              .where = placement::free,
              .once = true})};

}  // namespace
}  // namespace bench::calls
