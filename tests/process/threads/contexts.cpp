// scalable<N>: addressing, refusals, loss and closing.
#include <sennit/sennit.hpp>

#include "fixtures.hpp"
#include "support/contexts.hpp"

#include <optional>

namespace sennit::test {
namespace {

TEST_CASE("every pair of context counts reaches only its targets") {
  for (const named_stack& stack : scalable_stacks()) {
    INFO(stack.name);
    exchange_for_all_counts(stack.open, {});
  }
}

TEST_CASE("a context out of range, and a collective call beyond the first, are clear errors") {
  on_stacks(scalable_stacks(), 2, {.contexts = 3}, [](any_communicator& comm) {
    EXPECT_ERROR(errc::invalid_argument, "has no context 3; its contexts are 0 to 2", comm.context(3));
    EXPECT_ERROR(errc::invalid_argument, "has no context -1", comm.context(-1));
    EXPECT_ERROR(errc::invalid_argument, "rank 1 has no context -1", comm.send(0, {.to = 1, .context = -1}));
    EXPECT_ERROR(errc::invalid_argument, "no rank 2", comm.contexts(2));
    any_communicator last = comm.context(2);
    EXPECT_ERROR(errc::invalid_state, "context 0", barrier(last));
    EXPECT_ERROR(errc::invalid_state, "context 0", last.dup());
    EXPECT(last.dump().starts_with(detail::text({"rank ", comm.rank(), " (context 2 of 3)"})));
    any_communicator twin = last.context(0).dup();
    EXPECT_EQ(twin.contexts() + twin.contexts(1), 2);
    EXPECT_ERROR(errc::invalid_argument, "dup or split", twin.send(0, {.to = 1, .context = 1}));
    barrier(twin);
  });
}

TEST_CASE("asking for more contexts than the stack allows fails on every rank") {
  run_ranks(2, [](job& ranks) {
    const options settings{.contexts = ranks.rank() == 0 ? 9U : 2U};
    EXPECT_ERROR(errc::invalid_argument, "contexts is 9, but the stack allows 8",
                 scalable_stacks()[0].open(ranks, settings));
  });
}

TEST_CASE("closing delivers sends that cross between contexts which no thread serves any more") {
  for (const auto& stacks : {scalable_stacks(), locked_stacks()}) {
    on_stacks(stacks, 2, {.contexts = 2}, [](any_communicator& comm) {
      const std::vector<int> sent = counting(many_ints, 0);
      for (const int from : {0, 1}) {
        for (const int rank : {0, 1}) {
          comm.context(from).send(sent, {.to = rank, .mode = send_mode::buffered, .context = 1 - from});
        }
      }
    });
  }
}

TEST_CASE("a completed send from any context can be received after its rank has begun to close") {
  const shared_counter closing;
  for (const named_stack& stack : scalable_stacks()) {
    const int before = closing.value();
    run_ranks(2, [&](job& ranks) {
      any_communicator last = stack.open(ranks, {.contexts = 3}).context(2);
      const std::vector<int> sent = counting(many_ints, 5);
      if (ranks.rank() == 0) {
        for (const int from : {0, 1, 2}) {
          last.context(from).send(sent, {.to = 1, .tag = from, .mode = send_mode::buffered, .context = 2});
        }
        closing.add();
        return;
      }
      closing.wait_for(before + 1);
      for (const int from : {2, 0, 1}) {
        std::vector<int> got(many_ints);
        last.recv(got, {.from = 0, .tag = from});
        EXPECT(got == sent);
      }
    });
  }
}

TEST_CASE("requests of every context are cancelled by closing, and outlive it") {
  run_ranks(1, [](job& ranks) {
    std::optional<any_communicator> comm = scalable_stacks()[0].open(ranks, {.contexts = 2});
    const std::vector<int> sent = counting(many_ints, 0);
    int got = 0;
    std::array<request, 2> pending{comm->context(1).irecv(got, {.tag = 9}),
                                   comm->isend(sent, {.to = 0, .tag = 1, .context = 1})};
    comm.reset();
    for (request& each : pending) EXPECT(each.wait(std::nothrow).error != errc::ok);
  });
}

TEST_CASE("a revocation from any context reaches each context of every rank") {
  on_stacks(scalable_stacks(), 2, {.contexts = 3}, [](any_communicator& comm) {
    in_threads(3, [&](int index) {
      any_communicator own = comm.context(index);
      if (comm.rank() == 1 && index == 2) own.revoke();
      int value = 0;
      EXPECT_ERROR(errc::revoked, "rank 1 revoked", own.recv(value));
      if (index != 0) EXPECT_ERROR(errc::invalid_state, "context 0 only", own.shrink());
    });
    EXPECT_EQ(comm.shrink().contexts(), 1);
  });
}

TEST_CASE("a rank's death reaches each context of its peer") {
  on_stacks(scalable_stacks(), 2, {.contexts = 3},
            [](any_communicator& comm) {
              if (comm.rank() == 1) die();
              in_threads(3, [&](int index) {
                int value = 0;
                EXPECT_ERROR(errc::peer_lost, "rank 1", comm.context(index).recv(value, {.from = 1}));
              });
            },
            {.killed = {1}});
}

}  // namespace
}  // namespace sennit::test
