// One communicator's backlog holds up no other, and budget goes to the peers that use it.
#include "simulate.hpp"
#include "support/ranks.hpp"
#include "support/shm_stack.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

namespace sennit::test {
namespace {

using namespace std::chrono_literals;

class flood {
 public:
  flood(any_communicator& comm, int to, std::size_t count) : numbers_(count) {
    std::iota(numbers_.begin(), numbers_.end(), 0);
    for (const int& number : numbers_) sends_.push_back(comm.isend(number, {.to = to}));
  }

  [[nodiscard]] std::ptrdiff_t completed() const { return std::ranges::count_if(sends_, &request::done); }
  void finish() { wait_all(sends_); }

 private:
  std::vector<int> numbers_;
  std::vector<request> sends_;
};

void receive_flood(any_communicator& comm, int from, int count) {
  for (int next = 0, got = -1; next < count; ++next) EXPECT_EQ((comm.recv(got, {.from = from}), got), next);
}

constexpr std::int64_t int_charge = detail::charge_for(sizeof(int));

TEST_CASE("400,000 unmatched sends do not hold up a barrier") {
  run_ranks(2, [](job& ranks) {
    any_communicator comm = communicator<shm>(ranks);
    constexpr int count = 400'000;
    flood sends(comm, 1, comm.rank() == 0 ? count : 0);
    barrier(comm);
    if (comm.rank() == 1) receive_flood(comm, 0, count);
    sends.finish();
  });
}

TEST_CASE("collectives and other communicators go on past a backlog in both directions") {
  for (const int ranks : {2, 6}) {
    simulate({.ranks = ranks, .numbers = {.unexpected_bytes = 40'000, .unmatched_offers = 400}},
             [](any_communicator& comm, testing::network&) {
               any_communicator other = comm.dup();
               const int partner = comm.rank() ^ 1;
               flood sends(comm, partner, 1000);
               int sum = 1;
               allreduce(comm, sum, std::plus<>{});
               EXPECT_EQ(sum, comm.size());
               EXPECT(sends.completed() < 1000);
               // Both send first, which works only if the message is carried and not offered.
               other.send(sum, {.to = partner});
               other.recv(sum, {.from = partner});
               std::vector<request> tagged(30);
               for (int tag = 0; tag < 30; ++tag) tagged[std::size_t(tag)] = other.isend(sum, {partner, tag});
               for (int tag = 29, got = 0; tag >= 0; --tag) EXPECT_EQ(other.recv(got, {partner, tag}).tag, tag);
               wait_all(tagged);
               any_communicator third = comm.split(0);
               barrier(third);
               receive_flood(comm, partner, 1000);
               sends.finish();
             });
  }
}

TEST_CASE("one sender among many borrows about half of the budget, and the next gets it when the first is done") {
  constexpr std::int64_t budget = 256 * 1024;
  simulate({.ranks = 32, .numbers = {.unexpected_bytes = budget}, .seeds = 1},
           [](any_communicator& comm, testing::network& net) {
             for (const int sender : {1, 2}) {
               flood sends(comm, 0, comm.rank() == sender ? 2000 : 0);
               if (comm.rank() < 3) progress_for(comm, net, 20ms);
               if (comm.rank() == sender) {
                 EXPECT(sends.completed() * int_charge > budget * (sender == 1 ? 4 : 3) / 10);
                 EXPECT(sends.completed() * int_charge < budget * 6 / 10);
               }
               barrier(comm);
               if (comm.rank() == 0) receive_flood(comm, sender, 2000);
               sends.finish();
               barrier(comm);
             }
           });
}

TEST_CASE("senders that all borrow stay within the budget together") {
  constexpr std::int64_t budget = 64 * 1024;
  simulate({.ranks = 12, .numbers = {.unexpected_bytes = budget, .unmatched_offers = 200}, .seeds = 2},
           [](any_communicator& comm, testing::network& net) {
             flood sends(comm, 0, comm.rank() != 0 ? 600 : 0);
             progress_for(comm, net, 10ms);
             std::int64_t carried = sends.completed() * int_charge;
             allreduce(comm, carried, std::plus<>{});
             EXPECT(carried > budget * 9 / 10 && carried <= budget);
             for (int from = 1; from < comm.size() && comm.rank() == 0; ++from) receive_flood(comm, from, 600);
             sends.finish();
           });
}

TEST_CASE("a message larger than a share, but not than a loan, completes before its receive is posted") {
  simulate({.ranks = 16, .numbers = {.unexpected_bytes = 64 * 1024}, .seeds = 1},
           [](any_communicator& comm, testing::network&) {
             std::vector<char> data(4000);
             comm.send(data, {.to = comm.rank() ^ 1});
             EXPECT_EQ(comm.recv(data, {.from = comm.rank() ^ 1}).bytes, data.size());
           });
}

TEST_CASE("cancelling the first send of a backlog lets the next one ask for itself") {
  simulate({.numbers = {.unexpected_bytes = 0, .unmatched_offers = 2}},
           [](any_communicator& comm, testing::network& net) {
             flood sends(comm, 1, comm.rank() == 0 ? 2 : 0);
             int late = 2;
             request first = comm.rank() == 0 ? comm.isend(late, {.to = 1, .tag = 1}) : request();
             request second = comm.rank() == 0 ? comm.isend(late, {.to = 1}) : request();
             progress_for(comm, net, 1ms);
             first.cancel();
             EXPECT_EQ(first.wait(std::nothrow).error, comm.rank() == 0 ? errc::cancelled : errc::ok);
             barrier(comm);
             if (comm.rank() == 1) receive_flood(comm, 0, 3);
             second.wait();
             sends.finish();
           });
}

}  // namespace
}  // namespace sennit::test
