// Handlers never nest, and one that blocks still gets all that its wait needs.
#include "simulate.hpp"
#include "support/ranks.hpp"
#include "support/shm_stack.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <vector>

namespace sennit::test {
namespace {

TEST_CASE("a completion's handler runs once, may replace its request, and ends a wait for a condition") {
  simulate({}, [](any_communicator& comm, testing::network& net) {
    if (comm.rank() == 1) {
      for (const int number : {1, 2, 3}) net.compute(std::chrono::milliseconds(1)), comm.send(number, {.to = 0});
      return barrier(comm), void();
    }
    int number = 0;
    int sum = 0;
    request pending = comm.irecv(number);
    std::function<void()> add_up = [&] {
      do {
        sum += number;
        pending = sum != 6 ? comm.irecv(number) : request();
      } while (sum != 6 && !pending.on_completion(add_up));
    };
    EXPECT(pending.on_completion(add_up));
    EXPECT(!comm.progress_until([&] { return sum == 6; }, std::chrono::microseconds(10)));
    EXPECT(comm.progress_until([&] { return sum == 6; }));
    EXPECT(!pending.on_completion(add_up));
    pending = comm.irecv(number, {.tag = 1});
    EXPECT(pending.on_completion(add_up));
    pending = {};
    barrier(comm);
    EXPECT_EQ(sum, 6);
  });
}

TEST_CASE("a handler that answers 60,000 requests with blocking sends is never entered twice") {
  run_ranks(2, [](job& ranks) {
    any_communicator comm = communicator<shm>(ranks);
    constexpr int count = 60'000;
    std::array<int, 64> answer{};
    if (comm.rank() == 1) {
      for (int number = 0; number < count; ++number) comm.send(number, {.to = 0});
      for (int number = 0; number < count; ++number) EXPECT_EQ((comm.recv(answer, {.from = 0}), answer[0]), number);
      return;
    }
    std::vector<std::int64_t> buffer(count);
    int depth = 0;
    int deepest = 0;
    const auto serve = [&](const status& from, mutable_bytes question) {
      deepest = std::max(deepest, ++depth);
      std::memcpy(answer.data(), question.data(), question.size());
      comm.send(answer, {.to = from.source});
      --depth;
    };
    comm.irecv_many(buffer, {}, serve).wait();
    EXPECT_EQ(deepest, 1);
  });
}

TEST_CASE("the handlers of two multi-receives do not run inside each other, whatever they call") {
  simulate({}, [](any_communicator& comm, testing::network&) {
    for (int number = 0; number < 20 && comm.rank() == 1; ++number) comm.send(number, {.to = 0, .tag = number % 2});
    for (int number = 0, got = 0; number < 20 && comm.rank() == 1; ++number) comm.recv(got, {.from = 0});
    if (comm.rank() == 1) return;
    int depth = 0;
    int calls = 0;
    const auto serve = [&](const status& /*from*/, mutable_bytes /*question*/) {
      EXPECT_EQ(++depth, 1);
      comm.progress();
      EXPECT(!comm.iprobe({.tag = 5}));
      comm.send(++calls, {.to = 1, .mode = send_mode::synchronous});
      --depth;
    };
    std::array<std::array<std::int64_t, 10>, 2> buffers{};
    std::array both{comm.irecv_many(buffers[0], {.tag = 0}, serve), comm.irecv_many(buffers[1], {.tag = 1}, serve)};
    wait_all(both);
    EXPECT_EQ(calls, 20);
  });
}

TEST_CASE("a handler may wait for a one-sided access, while its own window is accessed") {
  simulate({}, [](any_communicator& comm, testing::network&) {
    std::array<std::int64_t, 1> counter{};
    window win{comm, counter};
    const int other = 1 - comm.rank();
    std::array<std::int64_t, 1> buffer{};
    request served = comm.irecv_many(buffer, {}, [&](const status& /*from*/, mutable_bytes /*question*/) {
      EXPECT_EQ(win.fetch_add(5, {.to = other}), 0);
    });
    comm.send(0, {.to = other});
    served.wait();
    barrier(comm);
    EXPECT_EQ(counter[0], 5);
  });
}

TEST_CASE("a handler that waits for a multi-receive gets an error instead of a hang") {
  for (any_communicator comm : {any_communicator(communicator<shm>(job::alone())),
                                any_communicator(communicator<shm, progress_thread>(job::alone()))}) {
    std::array<std::int64_t, 1> buffer{};
    request whole;
    std::atomic<errc> outcome = errc::ok;
    whole = comm.irecv_many(buffer, {}, [&](const status& /*from*/, mutable_bytes /*message*/) {
      try {
        whole.wait();
      } catch (const error& refused) {
        outcome = refused.code();
      }
    });
    comm.send(0, {.to = 0});
    while (outcome == errc::ok) comm.progress();
    CHECK(outcome == errc::invalid_state);
    CHECK(whole.wait().error == errc::ok);
  }
}

}  // namespace
}  // namespace sennit::test
