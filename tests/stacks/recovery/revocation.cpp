// What revoking ends, whom it reaches, and what it leaves alone.
#include "simulate.hpp"

#include <array>
#include <functional>
#include <optional>
#include <vector>

namespace sennit::test {
namespace {

TEST_CASE("revoking ends every pending and later operation, on every rank") {
  run_seeds(12, 3, [](any_communicator& world, testing::network& net, std::uint64_t seed) {
    any_communicator copy = world.dup();
    any_communicator& comm = seed % 4 < 2 ? world : copy;
    any_communicator& untouched = seed % 4 < 2 ? copy : world;
    const int next = (comm.rank() + 1) % 3;
    const int previous = (comm.rank() + 2) % 3;
    std::vector<int> data(5000);
    std::array<int, 4> words{};
    claimed_message nothing;
    comm.send(1, {.to = next, .tag = 1});
    comm.send(2, {.to = next, .tag = 2});
    claimed_message claimed = comm.claim({.tag = 1});
    persistent_request send_again = comm.send_init(words[0], {.to = next, .tag = 3});
    persistent_request receive_again = comm.recv_init(words[1], {.tag = 2});
    std::array pending{comm.irecv(words[2], {.from = previous, .tag = 9}),
                       comm.irecv(words[3], {.tag = 9}),
                       comm.isend(data, {.to = next}),
                       comm.isend(words[0], {.to = comm.rank(), .mode = send_mode::synchronous}),
                       comm.irecv_many(data, {.tag = 9}, [](const status& /*got*/, mutable_bytes /*slice*/) {}),
                       comm.post_probe({.tag = 9}),
                       comm.iclaim(nothing, {.tag = 9})};
    barrier(untouched);
    if (comm.rank() == 1) comm.revoke();
    for (request& each : pending) EXPECT_ERROR(errc::revoked, "rank 1 revoked the communicator", each.wait());
    EXPECT(comm.revoked() && !untouched.revoked() && mentions(comm.dump(), "rank 1 revoked"));
    net.compute(std::chrono::milliseconds(1));

    for (persistent_request* each : {&send_again, &receive_again}) {
      each->start();
      EXPECT_EQ(each->wait(std::nothrow).error, errc::revoked);
    }
    for (const send_mode mode : {send_mode::standard, send_mode::synchronous, send_mode::buffered}) {
      EXPECT_EQ(comm.send(0, {.to = next, .mode = mode}, std::nothrow).error, errc::revoked);
    }
    for (const int from : {previous, any_source}) {
      EXPECT_EQ(comm.recv(words[0], {.from = from}, std::nothrow).error, errc::revoked);
      EXPECT_EQ(comm.irecv(words[0], {.from = from}).wait(std::nothrow).error, errc::revoked);
      EXPECT_EQ(comm.probe({.from = from}, std::nothrow).error, errc::revoked);
    }
    EXPECT_EQ(claimed.recv(words[0], std::nothrow).error, errc::revoked);
    EXPECT_EQ(comm.sendrecv(0, {.to = next}, words[0], {}, std::nothrow).error, errc::revoked);
    EXPECT_EQ(barrier(comm, std::nothrow).error, errc::revoked);
    EXPECT_ERROR(errc::revoked, "dup: rank 1 revoked", comm.dup());
    EXPECT_ERROR(errc::revoked, "window: rank 1 revoked", window(comm, data));
    EXPECT(agree(comm, true) && !agree(comm, comm.rank() != 2) && comm.lost_ranks().empty());
    int sum = 1;
    allreduce(untouched, sum, std::plus<>{});
    EXPECT_EQ(sum, 3);
  });
}

TEST_CASE("a message that lies unread in the transport is not received once its communicator is revoked") {
  run_seeds(8, 2, [](any_communicator& comm, testing::network& net, std::uint64_t seed) {
    int word = 0;
    if (comm.rank() == 0) {
      for (int sent = 0; sent < 3 && !comm.revoked(); ++sent) comm.send(sent, {.to = 1}, std::nothrow);
    } else {
      net.compute(std::chrono::seconds(1));
      comm.revoke();
      EXPECT_EQ(comm.recv(word, {.from = seed % 4 < 2 ? 0 : any_source}, std::nothrow).error, errc::revoked);
    }
    EXPECT(agree(comm, true) && comm.revoked());
  });
}

TEST_CASE("a send to a rank that computes ends without that rank's help") {
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    bool ended = false;
    run_seed(seed, 2, [&](any_communicator& comm, testing::network& net, std::uint64_t /*seed*/) {
      if (comm.rank() == 1) return compute_until(net, [&] { return ended; });
      const std::vector<int> data(5000);
      std::array sends{comm.isend(data, {.to = 1}), comm.isend(data, {.to = 1})};
      net.compute(std::chrono::milliseconds(100));
      comm.revoke();
      for (request& each : sends) EXPECT_EQ(each.wait(std::nothrow).error, errc::revoked);
      ended = true;
    });
  }
}

TEST_CASE("if one live rank hears of a revocation, all do, wherever the revoker and others die") {
  int partly_told = 0;
  for (std::uint64_t seed = 0; seed < 120; ++seed) {
    constexpr int size = 9;
    int heard = 0;
    int survivors = 0;
    run_seed(seed, size, [&](any_communicator& world, testing::network& net, std::uint64_t /*seed*/) {
      any_communicator comm = world.dup();
      barrier(world, std::nothrow);
      net.compute(std::chrono::seconds(1));
      if (comm.rank() == 0) kill_after(net, 0, seed % 12), comm.revoke(), net.kill(0);
      if (comm.rank() % 2 == 0 && seed % 3 == 0) kill_after(net, comm.rank(), seed % 7);
      const errc outcome = comm.post_probe({.from = comm.rank()}).wait_for(std::chrono::seconds(9), std::nothrow).error;
      if (comm.rank() % 2 == 0 && seed % 3 == 0) return net.kill(comm.rank());
      if (net.over()) return;
      ++survivors;
      heard += outcome == errc::revoked ? 1 : 0;
    });
    INFO("seed " << seed);
    CHECK((heard == 0 || heard == survivors));
    partly_told += heard != 0 && seed % 12 < size - 2 ? 1 : 0;
  }
  CHECK(partly_told > 10);
}

TEST_CASE("a revocation reaches every rank although the revoker closes at once") {
  run_seeds(20, 5, [](any_communicator& comm, testing::network& /*net*/, std::uint64_t /*seed*/) {
    if (comm.rank() == 3) return comm.revoke();
    EXPECT_EQ(comm.post_probe({.from = comm.rank()}).wait_for(std::chrono::hours(1), std::nothrow).error,
              errc::revoked);
  });
}

TEST_CASE("a loop of dup, split and allreduce that revokes in its handler always finishes") {
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    const int victim = static_cast<int>(seed % 5);
    int finished = 0;
    run_seed(seed, 5, [&](any_communicator& comm, testing::network& net, std::uint64_t /*seed*/) {
      if (comm.rank() == victim) kill_after(net, victim, testing::dice(seed).below<std::uint64_t>(seed * 4));
      for (int turn = 0; turn < 4; ++turn) {
        try {
          any_communicator copy = comm.dup();
          any_communicator half = copy.split(comm.rank() % 2);
          for (any_communicator* each : {&half, &copy, &comm}) {
            int count = 1;
            allreduce(*each, count, std::plus<>{});
            EXPECT_EQ(count, each->size());
          }
        } catch (const error&) {
          comm.revoke();
        }
      }
      // Nobody closes, which would end the others' waits.
      static_cast<void>(agree(comm, true));
      finished += comm.rank() != victim && !net.over() ? 1 : 0;
    });
    CHECK(finished == 4);
  }
}

TEST_CASE("revoking ends a window's accesses and waits, and its closing waits for no rank's own") {
  run_seeds(12, 3, [](any_communicator& comm, testing::network& /*net*/, std::uint64_t /*seed*/) {
    std::vector<std::int64_t> open(400);
    const std::vector<std::int64_t> data(300, 5);
    std::optional<window> memory(std::in_place, comm, open);
    barrier(comm, std::nothrow);
    if (comm.rank() == 0) {
      memory.reset();
    } else if (comm.rank() == 1) {
      EXPECT_ERROR(errc::revoked, "wait_signal: rank 2 revoked", memory->wait_signal({.byte_offset = 3000}));
    } else {
      std::array puts{memory->iput(data, {.to = 0}), memory->iput_signal(data, {.to = 1}, {.byte_offset = 2800})};
      comm.revoke();
      for (request& each : puts) EXPECT(each.done() || each.wait(std::nothrow).error == errc::revoked);
    }
    if (memory) {
      EXPECT_EQ(memory->put(data[0], {.to = comm.rank()}, std::nothrow).error, errc::revoked);
      EXPECT_ERROR(errc::revoked, "revoked", memory->fetch_add(1, {.to = 0}));
      EXPECT_EQ(memory->flush(std::nothrow).error, errc::revoked);
    }
    EXPECT(agree(comm, true));
  });
}

TEST_CASE("after a death, a window stays open for as long as a live rank may access it") {
  int accesses = 0;
  run_seeds(60, 4, [&](any_communicator& comm, testing::network& net, std::uint64_t seed) {
    if (comm.rank() == 3) kill_after(net, 3, seed);
    std::array<std::int64_t, 1> counter{};
    bool opened = false;
    try {
      window memory{comm, counter};
      opened = !net.over();
      if (comm.rank() == 3) net.kill(3);
      // Rank 0 sees the death and closes its window while the others still add to it.
      if (comm.rank() == 0) EXPECT(comm.probe({.from = 3}, std::nothrow).error != errc::ok);
      if (comm.rank() == 0 && seed % 4 < 2) comm.revoke();
      for (int turn = 0; turn < 20 && comm.rank() != 0 && !net.over(); ++turn, ++accesses) {
        net.compute(std::chrono::milliseconds(10));
        memory.fetch_add(1, {.to = 0});
      }
    } catch (const error& failure) {
      EXPECT(failure.code() == errc::revoked || failure.code() == errc::peer_lost);
      EXPECT(!opened || failure.code() == errc::revoked || mentions(failure.what(), "given the window up"));
      comm.revoke();
    }
    static_cast<void>(agree(comm, true));
  });
  CHECK(accesses > 400);
}

}  // namespace
}  // namespace sennit::test
