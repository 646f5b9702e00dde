// Collectives as requests: several at once, and each thing that can happen to a request.
#include "simulate.hpp"

#include <chrono>
#include <functional>
#include <memory>
#include <stdexcept>

namespace sennit::test::collectives {

TEST_CASE("many pending collectives advance together, and end in any order") {
  for (std::uint64_t seed = 1; seed <= 6; ++seed) {
    testing::network net{testing::conditions::harsh(seed)};
    simulate(net, 2 + static_cast<int>(seed), [&](counted& comm) {
      // The numbers wrap in the tags on the way.
      detail::communicator_access::state(comm)->log().begun = detail::collective::number_mask - 5;
      std::vector<words> data(12);
      for (std::size_t at = 0; at < data.size(); ++at) data[at] = words_of(comm.rank(), at % 4 == 0 ? 2'100 : at);
      request_set pending;
      for (std::size_t at = 0; at < data.size(); ++at) {
        pending.add(at % 3 == 0 ? ibroadcast(comm, data[at], 1) : iallreduce(comm, data[at], compose), at);
        if (at == 5) check_scan(comm, 3, 0);
      }
      while (const std::optional<completed_request> next = pending.wait_next()) {
        const std::size_t count = data[next->key].size();
        EXPECT(data[next->key] == (next->key % 3 == 0 ? words_of(1, count) : composed(comm.size(), count)));
      }
    });
  }
}

TEST_CASE("a later collective can end while an earlier one waits for a late rank") {
  simulate(3, [](counted& comm) {
    int value = comm.rank();
    int go = 0;
    if (comm.rank() == 2) comm.recv(go, {.from = 1});
    std::array all{ibarrier(comm), ibroadcast(comm, value, 1)};
    if (comm.rank() == 0) {
      EXPECT(wait_any(all) == 1U && value == 1);
      EXPECT_ERROR(errc::timed_out, "the barrier, collective number 0", all[0].wait_for(std::chrono::seconds(1)));
      EXPECT(!all[0].test());
      comm.send(go, {.to = 1});
    }
    if (comm.rank() == 1) comm.recv(go, {.from = 0}), comm.send(go, {.to = 2});
    wait_all(all);
  });
}

TEST_CASE("a wait for a message advances the pending collectives") {
  simulate(4, [](counted& comm) {
    words data = words_of(comm.rank(), 70'000);
    request sum = iallreduce(comm, data, compose);
    int go = 0;
    if (comm.rank() != 0) comm.recv(go, {.from = comm.rank() - 1});
    sum.wait();
    if (comm.rank() != 3) comm.send(go, {.to = comm.rank() + 1});
    EXPECT(data == composed(4, data.size()));
  });
}

TEST_CASE("a persistent collective reads its data afresh at each start, and keeps its operator") {
  simulate(5, [](counted& comm) {
    int mine = 0;
    int total = 0;
    const auto add = [zero = std::make_shared<int>(0)](int left, int right) { return left + right + *zero; };
    persistent_request sum = allreduce_init(comm, mine, total, add);
    EXPECT(sum.test());
    for (mine = 1; mine < 4; ++mine) {
      sum.start();
      if (!sum.done()) EXPECT_ERROR(errc::invalid_state, "still active", sum.start());
      sum.wait();
      EXPECT_EQ(total, 5 * mine);
    }
  });
}

TEST_CASE("cancelling or destroying a request needs no other rank, and fails those that depend on it") {
  for (const std::size_t count : {std::size_t{1}, std::size_t{40'000}}) {
    for (const bool destroys : {false, true}) {
      testing::network net;
      bool given_up = false;
      simulate(net, 5, [&](counted& comm) {
        words data(count);
        if (comm.rank() == 2) {
          auto own = std::make_unique<words>(count);
          request sum = iallreduce(comm, *own, compose);
          if (!destroys) {
            sum.cancel();
            EXPECT_ERROR(errc::cancelled, "wait: allreduce: it was cancelled", sum.wait());
          }
          sum = {};
          own.reset();
          given_up = true;
        } else {
          while (!given_up) net.compute(std::chrono::milliseconds(100));
          // Those that have all of its data already may still get the result.
          const errc outcome = code_of([&] { allreduce(comm, data, compose); });
          EXPECT(outcome == errc::cancelled || (outcome == errc::ok && count == 1 && comm.rank() >= 3));
        }
        expect_nothing_left_over(comm);
      });
    }
  }
}

TEST_CASE("a cancellation at any moment leaves each rank with the right result or cancelled") {
  for (std::uint64_t seed = 1; seed <= 40; ++seed) {
    testing::network net{testing::conditions::harsh(seed)};
    simulate(net, 5, [&](counted& comm) {
      const std::size_t count = seed % 3 == 0 ? 2 : 2'100;
      words data = words_of(comm.rank(), count);
      request sum = seed % 2 == 0 ? iallreduce(comm, data, compose) : ibroadcast(comm, data, 3);
      if (comm.rank() == static_cast<int>(seed % 5)) {
        sum.wait_for(std::chrono::microseconds(seed * seed / 8), std::nothrow);
        sum.cancel();
      }
      const errc outcome = sum.wait(std::nothrow).error;
      if (outcome != errc::cancelled) EXPECT_EQ(outcome, errc::ok);
      EXPECT(outcome != errc::ok || data == (seed % 2 == 0 ? composed(5, count) : words_of(3, count)));
      expect_nothing_left_over(comm);
    });
  }
}

TEST_CASE("a detached collective ends by itself, and closing its communicator cancels a pending one") {
  simulate(3, [](counted& comm) {
    int value = 1;
    iallreduce(comm, value, std::plus<>{}).detach();
    while (value != 3) comm.progress();  // NOLINT(bugprone-infinite-loop): the collective writes it
    request orphan;
    persistent_request unstarted;
    {
      counted other = comm.dup();
      unstarted = barrier_init(other);
      if (comm.rank() == 0) orphan = ibarrier(other), ibarrier(other).detach();
    }
    EXPECT_EQ(orphan.wait(std::nothrow).error, comm.rank() == 0 ? errc::cancelled : errc::ok);
    EXPECT_ERROR(errc::invalid_state, "its communicator was closed", unstarted.start());
    barrier(comm);
  });
}

TEST_CASE("revoking a communicator ends its pending and later collectives") {
  simulate(4, [](counted& comm) {
    counted other = comm.dup();
    words data(40'000);
    received_parts<int> heard;
    persistent_request later = barrier_init(other);
    std::vector<request> pending;
    if (comm.rank() != 0) {
      pending.push_back(iallreduce(other, data, compose));
      pending.push_back(isparse_alltoall(other, std::span<int>(), {}, heard));
    }
    barrier(comm);
    if (comm.rank() == 0) other.revoke();
    for (request& each : pending) EXPECT_ERROR(errc::revoked, "rank 0 revoked", each.wait());
    later.start();
    EXPECT_EQ(later.wait(std::nothrow).error, errc::revoked);
    EXPECT_EQ(barrier(other, std::nothrow).error, errc::revoked);
    barrier(comm);
  });
}

TEST_CASE("a request reports a refusal or its operator's exception") {
  simulate(2, [](counted& comm) {
    int value = 0;
    EXPECT_ERROR(errc::invalid_argument, "the root 2 is no rank", ibroadcast(comm, value, 2));
    EXPECT_EQ(ibroadcast(comm, value, 2, std::nothrow).wait(std::nothrow).error, errc::invalid_argument);
    EXPECT_EQ(broadcast_init(comm, value, 2, std::nothrow).wait(std::nothrow).error, errc::invalid_argument);
    request sum = iallreduce(comm, value, [](int /*left*/, int /*right*/) -> int { throw std::range_error("fussy"); });
    EXPECT_EQ(sum.wait(std::nothrow).error, errc::invalid_argument);
    try {
      sum.wait();
    } catch (const std::range_error&) {
      value = 1;
    }
    EXPECT_EQ(value, 1);
  });
}

}  // namespace sennit::test::collectives
