// A whole job in one thread: each rank is a fiber, time is virtual, and a seed decides everything else.
//
//   testing::network net{testing::conditions::harsh(seed)};
//   net.kill(2, {.at_step = 40});
//   net.run(4, [](job& ranks) { communicator<testing::sim> comm{ranks}; ... });
#pragma once

#include <sennit/bootstrap/job.hpp>
#include <sennit/transport/sim/transport.hpp>

#include <algorithm>
#include <chrono>
#include <exception>
#include <functional>
#include <string>
#include <vector>

namespace sennit::testing {

// When a fault strikes: at a step of the rank named first (see traffic::steps), counted from 1, or else at once.
struct moment {
  std::uint64_t at_step = 0;
};

class network {
 public:
  static constexpr int max_ranks = 16'384;

  explicit network(const conditions& rules = {}) : world_(checked(rules)) {
    world_.on_kill = [this] { leave(); };
  }
  network(const network&) = delete;
  network& operator=(const network&) = delete;

  // Runs `body` on every rank, once for each network. Throws sennit::error, with the seed, if a rank that was not
  // killed throws, if ranks wait for ever (errc::timed_out, with each one's dump), or if one misuses its transport.
  void run(int ranks, const std::function<void(job&)>& body) {
    if (size_ != 0) detail::fail(errc::invalid_state, {"network::run: a network runs once. Make another."});
    if (ranks < 1 || ranks > max_ranks) {
      detail::fail(errc::invalid_argument, {"network::run: ", ranks, " ranks is not from 1 to ", max_ranks});
    }
    if (std::cmp_greater(world_.ranks.size(), ranks)) {
      detail::fail(errc::invalid_argument,
                   {"network::run: a fault names rank ", world_.ranks.size() - 1, ", but there are ", ranks, " ranks"});
    }
    size_ = ranks;
    world_.ranks.resize(static_cast<std::size_t>(ranks));
    gathering_.resize(world_.ranks.size());
    for (int rank = 0; rank < ranks; ++rank) {
      world_.tasks.spawn(rank, world_.rules.stack_bytes, [this, rank, &body] { live(rank, body); });
    }
    while (!world_.endless() && world_.tasks.advance()) {
    }
    const std::string stuck = describe_stuck();
    dismantle();
    conclude(stuck);
  }

  // The rank stops where it is, and its peers lose it. After the run it is let go with every peer lost, to free its
  // memory; whatever it throws then is ignored.
  void kill(int rank, moment when = {}) {
    if (when.at_step == 0 && running()) return world_.kill(checked(rank));
    state(rank).kill_step = std::max<std::uint64_t>(when.at_step, 1);
  }

  // The link drops everything, both ways, without closing. Each end loses the other after options::peer_timeout.
  void silence(int rank, int other, moment when = {}) {
    (void)state(other);
    if (when.at_step == 0 && running()) return world_.silence(checked(rank), other);
    state(rank).silences.emplace_back(std::max<std::uint64_t>(when.at_step, 1), other);
  }

  // Counted from 1.
  void fail_registration(int rank, std::uint64_t nth) { state(rank).failing_registrations.insert(nth); }

  // From a rank: it computes for a while without calling the library, and the others run.
  void compute(std::chrono::nanoseconds time) {
    if (!running()) detail::fail(errc::invalid_state, {"network::compute: only a rank of a run can call it"});
    world_.step(world_.tasks.current_rank());
    world_.tasks.sleep_until(detail::after(now(), time));
  }

  // From a rank: runs body(0) to body(count - 1) as its threads, and returns when all have ended. Each must keep to a
  // context of its own, since a lock cannot tell fibers apart. An exception that leaves one fails the run.
  void run_threads(int count, const std::function<void(int)>& body) {
    if (!running()) detail::fail(errc::invalid_state, {"network::run_threads: only a rank of a run can call it"});
    const int parent = world_.tasks.current();
    const int rank = world_.tasks.current_rank();
    int left = count;
    for (int index = 0; index < count; ++index) {
      world_.tasks.spawn(rank, world_.rules.stack_bytes, [&, index] {
        guarded(rank, [&] { body(index); });
        if (--left == 0) world_.tasks.wake(parent, now());
      });
    }
    const detail::sim::explanation explain = [] { return std::string("waits for its threads"); };
    while (left > 0) world_.tasks.sleep_until(detail::never, &explain);
  }

  // As if these addresses were unmapped and mapped afresh: what is registered there goes on using the old pages.
  void remap(bytes_view memory) {
    for (detail::sim::endpoint& each : world_.endpoints) each.regions.remap(memory);
  }

  [[nodiscard]] std::chrono::steady_clock::time_point now() const noexcept { return world_.now(); }
  [[nodiscard]] bool killed(int rank) { return state(rank).killed; }
  // True while ranks that were killed or stuck are let go.
  [[nodiscard]] bool over() const noexcept { return world_.dismantling; }
  [[nodiscard]] testing::traffic traffic(int rank) { return state(rank).counts; }

 private:
  static conditions checked(const conditions& rules) {
    const auto need = [](bool kept, const char* rule) {
      if (!kept) detail::fail(errc::invalid_argument, {"network: ", rule});
    };
    need(rules.limits.frame_bytes >= min_frame_bytes, "limits.frame_bytes must be at least 128");
    need(rules.limits.gather_bytes == 0 || rules.limits.gather_bytes >= min_frame_bytes,
         "limits.gather_bytes must be 0 or at least 128");
    need(rules.link_frames >= 1, "link_frames must be at least 1");
    need(rules.gather_pieces >= 2, "gather_pieces must be at least 2");
    need(rules.latency.count() >= 1 && rules.jitter.count() >= 0, "latency must be positive, and jitter not negative");
    need(std::max(rules.latency, rules.jitter) <= std::chrono::hours(1), "latency and jitter may be at most an hour");
    need(rules.refusals < 1, "refusals must be below 1, or nothing is ever sent");
    need(rules.stack_bytes >= 64 * detail::kib, "stack_bytes must be at least 64 KiB");
    return rules;
  }

  [[nodiscard]] int checked(int rank) const {
    if (rank < 0 || rank >= (size_ == 0 ? max_ranks : size_)) {
      detail::fail(errc::invalid_argument, {"network: there is no rank ", rank});
    }
    return rank;
  }

  [[nodiscard]] bool running() const noexcept { return world_.tasks.current() >= 0; }

  detail::sim::rank_state& state(int rank) {
    world_.ranks.resize(std::max(world_.ranks.size(), static_cast<std::size_t>(checked(rank)) + 1));
    return world_.rank(rank);
  }

  void live(int rank, const std::function<void(job&)>& body) noexcept {
    guarded(rank, [&] {
      job ranks(rank, size_, [this, rank](std::string_view mine) { return all_gather(rank, mine); }, &world_);
      body(ranks);
    });
    leave();
  }

  template <class Body>
  void guarded(int rank, Body body) noexcept {
    try {
      body();
    } catch (...) {
      if (!failure_ && !over()) {
        failure_ = std::current_exception();
        failed_rank_ = rank;
      }
    }
  }

  void leave() {
    if (!std::exchange(incomplete_, true)) wake_gatherers();
  }

  void wake_gatherers() {
    for (const int task : std::exchange(gatherers_, {})) world_.tasks.wake(task, now() + world_.travel_time());
  }

  // No rank can end the next round before all have left this one, so one copy of the result serves.
  std::vector<std::string> all_gather(int rank, std::string_view mine) {
    world_.step(rank);
    world_.idle_steps = 0;
    const std::uint64_t round = rounds_;
    gathering_[static_cast<std::size_t>(rank)] = mine;
    if (!incomplete_ && std::cmp_equal(gatherers_.size() + 1, size_)) {
      gathered_ = gathering_;
      ++rounds_;
      wake_gatherers();
    } else if (!incomplete_) {
      gatherers_.push_back(world_.tasks.current());
      const detail::sim::explanation explain = [] { return std::string("waits in job::all_gather"); };
      world_.tasks.sleep_until(detail::never, &explain);
    }
    if (round == rounds_) detail::fail(errc::peer_lost, {"all_gather: a rank has gone without taking part"});
    return gathered_;
  }

  std::string describe_stuck() {
    constexpr int most_described = 32;
    std::string words;
    int stuck = 0;
    int described = 0;
    for (int number = 0; number < world_.tasks.size(); ++number) {
      const detail::sim::scheduler::task& task = world_.tasks[number];
      if (task.context->finished() || killed(task.rank)) continue;
      if (number < size_) ++stuck;
      if (++described > most_described) continue;
      detail::append(words, {number < size_ ? "\n--- rank " : "\n--- a thread of rank ", task.rank, "\n",
                             task.explain != nullptr ? (*task.explain)() : "polls or computes"});
    }
    if (stuck == 0) return words;
    const char* kind = !world_.endless()                       ? "deadlock: nothing can wake "
                       : world_.steps > world_.rules.max_steps ? "livelock: conditions::max_steps passed with work for "
                                                               : "livelock: nothing has moved for a long time for ";
    return detail::text({kind, stuck, " of ", size_, " ranks", words});
  }

  // Every peer is lost to every rank, which ends most waits. A rank that still waits is abandoned.
  void dismantle() {
    world_.dismantling = true;
    world_.steps = world_.idle_steps = 0;
    world_.rules.max_steps = world_.rules.max_idle_steps + 10'000 * world_.ranks.size();
    for (detail::sim::endpoint& each : world_.endpoints) world_.end(each, detail::sim::ending::killed);
    leave();
    for (int number = 0; number < world_.tasks.size(); ++number) {
      detail::sim::scheduler::task& task = world_.tasks[number];
      if (task.context->finished()) continue;
      task.frozen = false;
      task.wake = detail::never;
      world_.tasks.wake(number, now());
    }
    while (!world_.endless() && world_.tasks.advance()) {
    }
  }

  void conclude(const std::string& stuck) const {
    const std::string seed = detail::text({"seed ", world_.rules.seed, ": "});
    if (!world_.first_misuse.empty()) detail::fail(errc::invalid_state, {seed, world_.first_misuse});
    try {
      if (failure_) std::rethrow_exception(failure_);
    } catch (const std::exception& failure) {
      const auto* own = dynamic_cast<const error*>(&failure);
      detail::fail(own != nullptr ? own->code() : errc::invalid_state,
                   {seed, "rank ", failed_rank_, " threw: ", failure.what()});
    }
    if (!stuck.empty()) detail::fail(errc::timed_out, {seed, stuck});
  }

  detail::sim::world world_;
  std::vector<std::string> gathering_;
  std::vector<std::string> gathered_;
  std::vector<int> gatherers_;
  std::uint64_t rounds_ = 0;
  std::exception_ptr failure_;
  int failed_rank_ = 0;
  int size_ = 0;
  bool incomplete_ = false;  // a rank has ended, so no all_gather can
};

}  // namespace sennit::testing
