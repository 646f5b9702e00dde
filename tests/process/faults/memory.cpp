// What a rank allocates: nothing in steady state, a bounded amount under a flood, and no crash when there is no more.
#include "heap.hpp"
#include "rig.hpp"
#include "support/descriptors.hpp"

namespace sennit::test {
namespace {

void flood(int messages, std::size_t budget) {
  const shared_counter sent;
  run_ranks(4, [&](job& ranks) {
    any_communicator comm = open_default(ranks, {.unexpected_bytes = budget});
    if (comm.rank() != 0) {
      for (std::int64_t number = 0; number < messages; ++number, sent.add()) comm.send(number, {.to = 0});
      return;
    }
    const std::size_t before = heap().live_bytes;
    // Each sender ends up in a send that it had to offer.
    const auto fits = static_cast<int>(3 * (budget / 3 / (8 + detail::message_charge)));
    keep_moving_until(comm, [&] { return sent.value() >= fits; });
    for (int step = 0; step < 200; ++step) {
      if (!comm.progress()) ::usleep(100);
    }
    EXPECT_EQ(sent.value(), fits);
    EXPECT(heap().live_bytes - before <= budget + 64 * kib);
    std::array<std::int64_t, 4> next{};
    for (int count = 0; count < 3 * messages; ++count) {
      std::int64_t number = -1;
      const auto from = static_cast<std::size_t>(comm.recv(number).source);
      EXPECT_EQ(number, next[from]++);
    }
    EXPECT(heap().live_bytes - before <= budget + 64 * kib);
  });
}

TEST_CASE("a flood stops at the receiver's budget, and then arrives in order") { flood(10'000, 1 * mib); }

TEST_CASE("three floods of a million messages stop at the default budget", "[.long]") {
  flood(1'000'000, options{}.unexpected_bytes);
}

TEST_CASE("steady traffic stops allocating, whatever its size, mode and order") {
  run_ranks(2, [](job& ranks) {
    any_communicator comm = open_default(ranks);
    const int other = 1 - comm.rank();
    words out(64 * kib);
    words in(out.size());
    std::uint64_t ready = 0;
    const auto round = [&] {
      for (const std::size_t count : {std::size_t{1}, kib, 16 * kib, out.size()}) {
        for (const send_mode mode : {send_mode::standard, send_mode::synchronous, send_mode::buffered}) {
          for (const bool arrives_first : {true, false}) {
            std::array<request, 2> both;
            if (!arrives_first) both[0] = comm.irecv(std::span(in).first(count), {.tag = 1});
            comm.sendrecv(out[0], {.to = other, .tag = 2}, ready, {.from = other, .tag = 2});
            both[1] = comm.isend(std::span(out).first(count), {.to = other, .tag = 1, .mode = mode});
            if (arrives_first) {
              comm.probe({.tag = 1});
              both[0] = comm.irecv(std::span(in).first(count), {.tag = 1});
            }
            wait_all(both);
          }
        }
      }
    };
    for (int warm = 0; warm < 20; ++warm) round();
    const std::size_t before = heap().allocations;
    for (int again = 0; again < 50; ++again) round();
    // A rare interleaving may need one more block at once than any before it. One for each message would be 2,400.
    EXPECT(heap().allocations - before <= 4);
  });
}

TEST_CASE("32,768 communicators live at once on the same descriptors, and each keeps its own message") {
  run_ranks(2, [](job& ranks) {
    constexpr int count = 32'768;
    any_communicator first = open_default(ranks);
    const int descriptors = open_descriptors();
    std::vector<any_communicator> all;
    all.reserve(count);
    for (int index = 0; index < count; ++index) all.push_back(first.dup());
    EXPECT(open_descriptors() <= descriptors + 3);
    for (int index = 0; index < count && first.rank() == 0; ++index) {
      all[static_cast<std::size_t>(index)].send(index, {.to = 1});
    }
    for (int index = count - 1, got = -1; index >= 0 && first.rank() == 1; --index) {
      all[static_cast<std::size_t>(index)].recv(got);
      EXPECT_EQ(got, index);
    }
  });
}

TEST_CASE("a receiver with no memory for a message loses that sender, and says why") {
  const shared_flag starving;
  run_ranks(3, [&](job& ranks) {
    any_communicator comm = open_default(ranks);
    words data(kib);
    if (comm.rank() != 0) {
      EXPECT_EQ(swap_checked(comm, 0, 8, 1), errc::ok);
      if (comm.rank() == 2) return EXPECT_EQ(swap_checked(comm, 0, mib, 2), errc::ok);
      starving.wait();
      comm.send(data, {.to = 0, .tag = 2});
      return EXPECT_EQ(comm.recv(data, {.from = 0}, std::nothrow).error, errc::peer_lost);
    }
    EXPECT_EQ(swap_checked(comm, 1, 8, 1), errc::ok);
    request other_tag = comm.irecv(data, {.from = 1, .tag = 3});
    EXPECT(!comm.iprobe({.from = 1}));
    comm.send(0, {.to = 0, .tag = 9});
    comm.recv(data, {.from = 0, .tag = 9});  // has passed the posted receive by, so the matcher has its table
    EXPECT_EQ(swap_checked(comm, 2, 8, 1), errc::ok);
    comm.probe({.from = 2});
    {
      const famine from_now(0);
      starving.set();
      EXPECT(other_tag.wait(std::nothrow).error == errc::peer_lost);
    }
    EXPECT_ERROR(errc::peer_lost, "out of memory", other_tag.wait());
    EXPECT_EQ(swap_checked(comm, 2, mib, 2), errc::ok);
  });
}

TEST_CASE("dropping a claimed message needs no memory, and its sender hears of it") {
  run_ranks(2, [](job& ranks) {
    any_communicator comm = open_default(ranks);
    EXPECT_EQ(swap_checked(comm, 1 - comm.rank(), 8, 1), errc::ok);
    const int value = 0;
    if (comm.rank() == 1) {
      EXPECT_EQ(comm.send(value, {.to = 0, .mode = send_mode::synchronous}, std::nothrow).error, errc::peer_lost);
    } else {
      std::optional<claimed_message> message = comm.claim({.from = 1});
      std::array<int, 16> unused{};
      std::vector<request> fill_the_slab;
      while (fill_the_slab.size() < 16) fill_the_slab.push_back(comm.irecv(unused[fill_the_slab.size()], {.tag = 9}));
      const famine from_now(0);
      message.reset();
    }
    EXPECT_EQ(swap_checked(comm, 1 - comm.rank(), 8, 2), errc::ok);
  });
}

// Offers, held messages, a half-sent message and posted receives, all dropped while they are pending.
void start_much_and_drop_it(any_communicator& comm, std::vector<request>& pending, words& data) {
  try {
    for (int tag = 0; tag < 40; ++tag) {
      const destination where{.to = tag % 5 == 0 ? 0 : 1, .tag = tag, .mode = static_cast<send_mode>(tag % 3)};
      pending.push_back(comm.isend(std::span(data).first(tag % 2 == 0 ? 1 : 4 * kib), where));
      pending.push_back(comm.irecv(data.back(), {.from = 1, .tag = 100 + tag}));
      comm.progress();
    }
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): one of the two right outcomes
  } catch (const error& failure) {
    EXPECT(failure.code() == errc::limit_exceeded);
  }
  pending.clear();
}

TEST_CASE("memory may run out at any allocation: requests still end, the peer does not hang, and nothing leaks") {
  run_ranks(2, [](job& ranks) {
    words data(8 * kib);
    std::vector<request> pending;
    pending.reserve(80);
    for (std::size_t allocations = 0; allocations < 60; ++allocations) {
      const std::size_t before = heap().live_bytes;
      std::optional comm = open_default(ranks, {.shm = {.ring_bytes = 16 * kib}});
      if (allocations % 2 != 0) comm = comm->dup();
      if (ranks.rank() == 1) {
        for (int tag = 0; tag < 4; ++tag) comm->send(tag, {.to = 0, .tag = tag}, std::nothrow);
        EXPECT_EQ(comm->recv(data, {.from = 0, .tag = 99}, std::nothrow).error, errc::peer_lost);
        continue;
      }
      const famine soon(allocations);
      start_much_and_drop_it(*comm, pending, data);
      comm.reset();
      EXPECT_EQ(heap().live_bytes, before);
    }
  });
}

TEST_CASE("blocking and persistent collectives stop allocating") {
  run_ranks(3, [](job& ranks) {
    any_communicator comm = open_default(ranks);
    words out(3 * 48 * kib);
    words in(out.size());
    const std::array<int, 1> next{(comm.rank() + 1) % 3};
    received_parts<std::uint64_t> heard;
    std::array prepared{allreduce_init(comm, out, std::plus<>{}), barrier_init(comm)};
    const auto round = [&] {
      for (const std::size_t count : {std::size_t{3}, 3 * kib, out.size()}) {
        const std::span all = std::span(out).first(count);
        allreduce(comm, all, std::plus<>{});
        scan(comm, all, std::plus<>{});
        broadcast(comm, all, 1);
        alltoall(comm, all, std::span(in).first(count));
        allgather(comm, all.first(count / 3), std::span(in).first(count));
        reduce_scatter(comm, all, std::span(in).first(count / 3), std::plus<>{});
        sparse_alltoall(comm, all, next, heard);
      }
      start_all(prepared);
      wait_all(prepared);
    };
    // The pool grows until it has met the most messages that come early, which timing decides.
    int quiet_rounds = 0;
    for (int rounds = 0; quiet_rounds < 5; ++rounds) {
      EXPECT(rounds < 200);
      const std::size_t before = heap().allocations;
      round();
      std::size_t made = heap().allocations - before;
      allreduce(comm, made, std::plus<>{});
      quiet_rounds = made == 0 ? quiet_rounds + 1 : 0;
    }
  });
}

TEST_CASE("a rank that runs out of memory in dup leaves nobody waiting for it") {
  for (std::size_t allowed = 0; allowed < 10; ++allowed) {
    const shared_counter tried;
    const shared_counter ended;
    run_ranks(3, [&](job& ranks) {
      any_communicator comm = open_default(ranks);
      std::optional<any_communicator> copy;
      try {
        const famine hunger(comm.rank() == 1 ? allowed : std::size_t{1} << 30);
        copy = comm.dup();
      } catch (const std::bad_alloc&) {
        EXPECT_EQ(comm.rank(), 1);
      } catch (const error& failure) {
        EXPECT_EQ(failure.code(), errc::peer_lost);
      }
      tried.add();
      keep_moving_until(comm, [&] { return tried.value() == 3; });
      // One of the other two may have the copy alone. As after a death, revoking the parent frees it.
      if (!copy && comm.rank() != 1) comm.revoke();
      const errc outcome = copy ? barrier(*copy, std::nothrow).error : errc::ok;
      EXPECT(outcome == errc::ok || outcome == errc::peer_lost);
      ended.add();
      keep_moving_until(comm, [&] { return ended.value() == 3; });
    });
  }
}

TEST_CASE("a rank that runs out of memory in a collective passes that on, and the next one works") {
  const shared_counter failures;
  for (std::size_t allowed = 0; allowed < 8; ++allowed) {
    run_ranks(3, [&](job& ranks) {
      any_communicator first = open_default(ranks);
      any_communicator comm = first.dup();
      words data(40 * kib, 1);
      errc outcome = errc::ok;
      {
        const famine hunger(comm.rank() == 1 ? allowed : std::size_t{1} << 30);
        outcome = allowed % 2 == 0 ? allreduce(comm, data, std::plus<>{}, std::nothrow).error
                                   : iallreduce(comm, data, std::plus<>{}, std::nothrow).wait(std::nothrow).error;
      }
      if (outcome == errc::limit_exceeded) failures.add();
      // With no memory for a peer's message, a rank cuts that peer off.
      EXPECT(outcome == errc::ok ? data == words(data.size(), 3)
                                 : outcome == errc::limit_exceeded || outcome == errc::peer_lost);
      int one = 1;
      const errc next = allreduce(comm, one, std::plus<>{}, std::nothrow).error;
      EXPECT(next == errc::ok ? one == 3 : next == errc::peer_lost);
    });
  }
  CHECK(failures.value() >= 3);
}

TEST_CASE("a collective with no memory for its list of ranks still counts, so the next one works") {
  run_ranks(2, [](job& ranks) {
    any_communicator comm = open_default(ranks);
    barrier(comm);
    const std::array other{1 - comm.rank()};
    const int out = 1;
    int in = 0;
    request exchange;
    {
      const famine hunger(comm.rank() == 1 ? 0 : std::size_t{1} << 30);
      if (comm.rank() == 0) comm.probe({.from = 1});
      exchange = ineighbor_alltoall(comm, out, other, in, other, std::nothrow);
    }
    if (comm.rank() == 1) comm.send(out, {.to = 0});
    EXPECT_EQ(exchange.wait(std::nothrow).error, errc::limit_exceeded);
    in = 1;
    allreduce(comm, in, std::plus<>{});
    EXPECT_EQ(in, 2);
  });
}

}  // namespace
}  // namespace sennit::test
