// Any ranks die at any step, also during recovery. Survivors never hang, and no two ranks ever decide differently.
#include "simulate.hpp"
#include "support/seeds.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <vector>

namespace sennit::test {
namespace {

struct coverage {
  std::uint64_t kills = 0;
  std::uint64_t kills_in_agree = 0;
  std::uint64_t kills_in_shrink = 0;
  std::uint64_t kills_of_coordinators = 0;  // inside one of those two
  std::uint64_t shrinks = 0;
};

// One job that adds up numbers for some steps, and shrinks whenever a step fails. It checks each rank against the first
// that came to the same point, whether or not that one is still alive.
class summing_job {
 public:
  explicit summing_job(std::uint64_t seed) : dice_(seed), size_(dice_.between(2, 9)), ranks_(index(size_)) {
    const std::uint64_t horizon = dice_.pick<std::uint64_t>({30, 150, 600, 2500});
    for (int victims = dice_.between(1, size_ - 1); victims != 0; --victims) {
      // Low ranks coordinate, so they die more often. Some die soon after their next call of recovery begins.
      rank_state& victim = ranks_[index(dice_.below(dice_.between(1, size_)))];
      victim.dies_after = dice_.below(horizon);
      victim.dies_in_call = dice_.chance(0.6) ? dice_.between(1, 5) : 0;
    }
  }

  [[nodiscard]] int size() const noexcept { return size_; }

  void run(any_communicator& comm, testing::network& net) {
    const int self = comm.rank();
    rank_state& own = ranks_[index(self)];
    if (own.dies_in_call == 0 && own.dies_after != never) kill_after(net, self, own.dies_after);
    std::vector<int> members(index(size_));
    std::iota(members.begin(), members.end(), 0);
    for (int step = 0; step < steps && !net.over();) {
      const bool summed = sum(comm, members, step);
      const bool flag = summed && !comm.revoked();
      const bool knew = !comm.lost_ranks().empty();
      begin_call(net, self, comm, in::agree);
      const bool agreed = agree(comm, flag);
      if (!end_call(net, self, {agreed ? 1 : 0})) return;
      EXPECT(!agreed || (flag && !knew));
      if (agreed) {
        ++step;
        continue;
      }
      const std::vector<int> lost = comm.lost_ranks();
      begin_call(net, self, comm, in::shrink);
      comm = comm.shrink();
      const std::vector<int> before = std::exchange(members, members_of(comm));
      if (!end_call(net, self, members)) return;
      EXPECT(std::is_sorted(members.begin(), members.end()));
      EXPECT_EQ(members[index(comm.rank())], self);
      for (const int rank : lost) EXPECT(!std::binary_search(members.begin(), members.end(), before[index(rank)]));
      for (const int rank : before)
        EXPECT(net.killed(rank) || std::binary_search(members.begin(), members.end(), rank));
    }
    own.finished = true;
  }

  void conclude(coverage& total) const {
    for (const rank_state& each : ranks_) {
      total.kills += each.killed ? 1 : 0;
      total.kills_in_agree += each.killed && each.inside == in::agree ? 1 : 0;
      total.kills_in_shrink += each.killed && each.inside == in::shrink ? 1 : 0;
      total.kills_of_coordinators += each.killed && each.inside != in::nothing && each.coordinates ? 1 : 0;
    }
    total.shrinks += shrinks_;
  }

 private:
  static constexpr int steps = 3;
  static constexpr std::uint64_t never = UINT64_MAX;

  enum class in : std::uint8_t { nothing, agree, shrink };

  struct rank_state {
    std::uint64_t dies_after = never;
    int dies_in_call = 0;
    int calls_begun = 0;
    int calls_ended = 0;
    in inside = in::nothing;
    bool coordinates = false;
    bool killed = false;
    bool finished = false;
  };

  static std::size_t index(int number) noexcept { return static_cast<std::size_t>(number); }

  static std::vector<int> members_of(const any_communicator& comm) {
    std::vector<int> job_ranks;
    for (const detail::member& each : detail::communicator_access::ranks(comm).members) {
      job_ranks.push_back(each.endpoint->rank);
    }
    return job_ranks;
  }

  // A ring of messages, short or long, and an allreduce. False if either failed.
  static bool sum(any_communicator& comm, const std::vector<int>& members, int step) {
    const int previous = (comm.rank() + comm.size() - 1) % comm.size();
    const std::vector<int> out(step == 1 ? 700 : 3, members[index(comm.rank())] + step);
    std::vector<int> got(out.size());
    try {
      comm.sendrecv(out, {.to = (comm.rank() + 1) % comm.size()}, got, {.from = previous});
      EXPECT(got == std::vector<int>(out.size(), members[index(previous)] + step));
      int total = out[0];
      allreduce(comm, total, std::plus<>{});
      EXPECT_EQ(total, std::accumulate(members.begin(), members.end(), step * comm.size()));
      return true;
    } catch (const error& failure) {
      EXPECT(failure.code() == errc::peer_lost || failure.code() == errc::revoked);
      comm.revoke();
      return false;
    }
  }

  void begin_call(testing::network& net, int self, const any_communicator& comm, in call) {
    rank_state& own = ranks_[index(self)];
    if (++own.calls_begun == own.dies_in_call) kill_after(net, self, own.dies_after % 60);
    own.inside = call;
    own.coordinates = comm.rank() == 0;
  }

  // False for a rank that was killed, and is let go after the run.
  bool end_call(testing::network& net, int self, const std::vector<int>& outcome) {
    rank_state& own = ranks_[index(self)];
    if (net.over()) return own.killed = true, false;
    const auto [first, is_first] = outcomes_.emplace(++own.calls_ended, outcome);
    EXPECT_EQ(outcome, first->second);
    shrinks_ += is_first && own.inside == in::shrink ? 1 : 0;
    own.inside = in::nothing;
    // Some leave the library until every other live rank has returned too.
    const auto all_returned = [&] {
      for (int rank = 0; rank < size_; ++rank) {
        if (!net.killed(rank) && ranks_[index(rank)].calls_ended < own.calls_ended) return false;
      }
      return true;
    };
    if (dice_.chance(0.3)) compute_until(net, all_returned);
    return !(own.killed = net.over());
  }

  testing::dice dice_;
  int size_;
  std::vector<rank_state> ranks_;
  std::map<int, std::vector<int>> outcomes_;  // of each call, on the rank that first returned from it
  std::uint64_t shrinks_ = 0;
};

TEST_CASE("whichever ranks die at whichever step, survivors never hang and never disagree", "[kills]") {
  const auto [first, end] = chosen_seeds(300);
  REQUIRE(first < end);
  coverage total;
  for (std::uint64_t seed = first; seed < end; ++seed) {
    summing_job program(seed);
    run_seed(seed, program.size(),
             [&](any_communicator& comm, testing::network& net, std::uint64_t /*seed*/) { program.run(comm, net); });
    program.conclude(total);
  }
  if (end - first < 300) return;
  for (const std::uint64_t count :
       {total.kills, total.kills_in_agree, total.kills_in_shrink, total.kills_of_coordinators, total.shrinks}) {
    CHECK(count > (end - first) / 50);
  }
}

}  // namespace
}  // namespace sennit::test
