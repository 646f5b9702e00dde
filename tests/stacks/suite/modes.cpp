// Synchronous, buffered and persistent operations.
#include "stack.hpp"

#include <algorithm>
#include <array>

namespace sennit::test {
namespace {

TEST_CASE("a synchronous send completes only after a receive has matched it") {
  on_every_stack({}, [](suite_communicator& comm) {
    int value = 3;
    if (comm.rank() == 1) {
      comm.probe({.tag = 1});
      meet(comm, 0);
      meet(comm, 0);
      comm.recv(value, {.tag = 1});
      comm.recv(mutable_bytes{}, {.tag = 1});
      return;
    }
    request send = comm.isend(value, {.to = 1, .tag = 1, .mode = send_mode::synchronous});
    meet(comm, 1);
    EXPECT(!send.test());
    meet(comm, 1);
    EXPECT_EQ(send.wait().bytes, sizeof value);
    comm.send(bytes_view{}, {.to = 1, .tag = 1, .mode = send_mode::synchronous});
  });
}

TEST_CASE("a buffered send needs no receive, and a full pool is a clear error that loses nothing") {
  scenario pooled{.protocols = {forced::rendezvous},
                  .adjust = [](options& settings) { settings.buffered_bytes = 25'000; }};
  on_every_stack(pooled, [](suite_communicator& comm) {
    const destination buffered{.to = 1, .tag = 1, .mode = send_mode::buffered};
    std::vector<unsigned char> in(10'000);
    for (std::size_t round = 0; round < 3; ++round) {
      if (comm.rank() == 0) {
        comm.send(marked(10'000, round), buffered);
        comm.send(marked(10'000, round + 9), buffered);
        EXPECT_ERROR(errc::limit_exceeded, "options::buffered_bytes", comm.send(in, buffered));
        EXPECT_ERROR(errc::limit_exceeded, "isend", comm.isend(in, buffered));
      }
      meet(comm, 1 - comm.rank());
      for (const std::size_t salt : {round, round + 9}) {
        if (comm.rank() == 1) EXPECT((comm.recv(in, {.tag = 1}), in == marked(10'000, salt)));
      }
      meet(comm, 1 - comm.rank());
      progress_until(comm, [&] { return comm.dump().find("pending") == std::string::npos; });
    }
  });
}

TEST_CASE("persistent requests carry fresh data each time they start") {
  on_every_stack({.protocols = both_protocols, .moves_payload = true}, [](suite_communicator& comm) {
    const int other = 1 - comm.rank();
    std::vector<unsigned char> out(50'000);
    std::vector<unsigned char> in(50'000);
    std::array<int, 8> small_out{};
    std::array<int, 8> small_in{};
    const auto every_other = [](int* first) { return strided(first, {.count = 4, .block = 1, .stride = 2}); };
    std::array all{comm.recv_init(in, {.tag = 1}),
                   comm.recv_init(every_other(small_in.data()), {.from = other, .tag = 2}),
                   comm.send_init(out, {.to = other, .tag = 1}),
                   comm.send_init(every_other(&small_out[1]), {.to = other, .tag = 2})};
    wait_all(all);
    for (int round = 1; round <= 5; ++round) {
      const std::vector<unsigned char> data = marked(out.size(), static_cast<std::size_t>(round));
      std::ranges::copy(data, out.begin());
      small_out.fill(round);
      start_all(all);
      wait_all(all);
      EXPECT(in == data);
      EXPECT_EQ(small_in, std::array{round, 0, round, 0, round, 0, round, 0});
      EXPECT_EQ(all[0].wait().source, other);
    }
  });
}

TEST_CASE("starting an active request is refused, and a cancelled one starts again") {
  on_every_stack({}, [](suite_communicator& comm) {
    int value = comm.rank() == 0 ? 8 : 0;
    persistent_request again =
        comm.rank() == 0 ? comm.send_init(value, {.to = 1, .tag = 1}) : comm.recv_init(value, {.tag = 1});
    if (comm.rank() == 1) {
      again.start();
      EXPECT_ERROR(errc::invalid_state, "still active", again.start());
      again.cancel();
      EXPECT_EQ(again.wait(std::nothrow).error, errc::cancelled);
    }
    EXPECT_ERROR(errc::invalid_state, "empty", persistent_request().start());
    meet(comm, 1 - comm.rank());
    for (int round = 0; round < 3; ++round) {
      again.start();
      EXPECT_EQ(again.wait().bytes, sizeof value);
      EXPECT_EQ(value, 8);
    }
  });
}

TEST_CASE("a ring of sendrecv does not deadlock") {
  on_every_stack({.ranks = 3, .protocols = {forced::rendezvous}}, [](suite_communicator& comm) {
    int from_left = -1;
    comm.sendrecv(comm.rank(), {.to = (comm.rank() + 1) % 3}, from_left, {.from = (comm.rank() + 2) % 3});
    EXPECT_EQ(from_left, (comm.rank() + 2) % 3);
  });
}

}  // namespace
}  // namespace sennit::test
