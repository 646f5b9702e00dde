// A request_set yields each of its requests once, as it completes.
#include "simulate.hpp"
#include "support/ranks.hpp"
#include "support/shm_stack.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

namespace sennit::test {
namespace {

using namespace std::chrono_literals;

TEST_CASE("a set yields its requests in the order in which they complete") {
  simulate({}, [](any_communicator& comm, testing::network&) {
    constexpr int count = 500;
    for (int tag = count - 1; tag >= 0 && comm.rank() == 0; --tag) {
      comm.send(tag, {.to = 1, .tag = tag, .mode = tag % 7 == 0 ? send_mode::synchronous : send_mode::standard});
    }
    if (comm.rank() == 0) return;
    std::vector<int> values(count, -1);
    request_set set;
    for (std::size_t key = 0; key < values.size(); ++key) set.add(comm.irecv(values[key], {0, int(key)}), key);
    for (int tag = count - 1; tag >= 0; --tag) {
      EXPECT_EQ(set.size(), tag + 1);
      completed_request next = set.wait_next().value();
      EXPECT_EQ(next.key, tag);
      EXPECT_EQ(std::pair(next.handle.wait().tag, values[next.key]), std::pair(tag, tag));
    }
    EXPECT(set.empty() && !set.wait_next() && !set.test_next());
  });
}

TEST_CASE("a set takes complete, empty and failed requests, times out, and cancels") {
  simulate({}, [](any_communicator& comm, testing::network&) {
    std::array<int, 2> values{};
    char small = 0;
    request_set set;
    set.add(request(), 1);
    set.add(comm.isend(values[0], {.to = comm.rank(), .tag = 1}), 2);
    set.add(comm.irecv(small, {.tag = 1}), 3);
    set.add(comm.irecv(values[1], {.from = 1 - comm.rank(), .tag = 2}), 4);
    request_set moved = std::move(set);
    for (const std::size_t key : {1U, 2U}) EXPECT_EQ(moved.test_next().value().key, key);
    EXPECT_ERROR(errc::truncated, "was truncated", moved.wait_next(1s).value().handle.wait());
    EXPECT(!moved.test_next());
    EXPECT_ERROR(errc::timed_out, "wait_next: timed out, and left pending the receive", moved.wait_next(5ms));
    moved.cancel();
    EXPECT_EQ(moved.wait_next().value().handle.wait(std::nothrow).error, errc::cancelled);
    moved.add(comm.irecv(values[1], {.tag = 3}));
    moved = {};
    comm.send(8, {.to = comm.rank(), .tag = 3});
    EXPECT_EQ((comm.recv(values[0]), values), std::array{8, 0});
    barrier(comm);
  });
}

TEST_CASE("requests that complete at once do not keep a set from yielding the others") {
  simulate({.ranks = 1, .seeds = 1}, [](any_communicator& comm, testing::network&) {
    int value = 0;
    request_set set;
    set.add(comm.irecv(value), 1);
    comm.send(1, {.to = 0});
    int yields = 0;
    do {
      set.add(request(), 0);
    } while (set.wait_next().value().key != 1 && ++yields < 100);
    EXPECT(yields < 2);
  });
}

TEST_CASE("a set yields the receives that a loss has made hopeless") {
  simulate({.ranks = 3}, [](any_communicator& comm, testing::network& net) {
    if (comm.rank() != 0) return net.compute(comm.rank() * 200ms);
    std::array<int, 3> values{};
    request_set set;
    for (const int from : {any_source, 1, any_source}) set.add(comm.irecv(values.at(set.size()), {from}), set.size());
    std::vector<std::size_t> keys;
    while (std::optional next = set.wait_next()) {
      EXPECT_EQ(next->handle.wait(std::nothrow).error, errc::peer_lost);
      keys.push_back(next->key);
    }
    EXPECT_EQ(keys.size(), 3);
  });
}

TEST_CASE("a set serves separate communicators, a shared one too, and outlives them") {
  run_ranks(2, [](job& ranks) {
    std::array<int, 4> values{};
    request_set set;
    {
      std::array<any_communicator, 2> comms{communicator<shm>(ranks), communicator<shm, progress_thread>(ranks)};
      const int other = 1 - ranks.rank();
      const int sent = 9;
      for (std::size_t key = 0; key < 4; ++key) set.add(comms[key % 2].irecv(values[key], {other, int(key / 2)}), key);
      for (any_communicator& comm : comms) set.add(comm.isend(sent, {.to = other, .mode = send_mode::synchronous}), 9);
      while (set.size() > 2) set.wait_next().value().handle.wait();
      EXPECT_EQ(values, std::array{9, 9, 0, 0});
      ranks.all_gather("");
    }
    for (int left = 2; left != 0; --left) EXPECT(set.wait_next().value().handle.wait(std::nothrow).error != errc::ok);
  });
}

}  // namespace
}  // namespace sennit::test
