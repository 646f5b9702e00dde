// A sendrecv whose send fails receives nothing.
#include "simulate.hpp"

#include <array>
#include <numeric>
#include <vector>

namespace sennit::test {
namespace {

using namespace std::chrono_literals;

TEST_CASE("sendrecv to a rank that dies leaves the message of a live one receivable, in its place") {
  // Rank 2 is gone before the call, or leaves during it. Rank 1's messages come before the call, or during it.
  for (const bool known_lost : {true, false}) {
    for (const bool held : {true, false}) {
      for (const std::size_t count : {std::size_t{1}, std::size_t{20'000}}) {
        INFO(known_lost << held << " " << count);
        simulate({.ranks = 3}, [&](any_communicator& comm, testing::network& net) {
          std::vector<int> sent(count);
          std::iota(sent.begin(), sent.end(), 7);
          if (comm.rank() == 2) return net.compute(known_lost ? 0ms : 500ms);
          if (comm.rank() == 1) {
            net.compute(held ? 0ms : 300ms);
            std::array all{comm.isend(sent[0], {0, 1}), comm.isend(sent, {0, 2}), comm.isend(sent[0], {0, 3})};
            return wait_all(all);
          }
          std::vector<int> in(count);
          if (known_lost) EXPECT_EQ(comm.recv(in, {.from = 2}, std::nothrow).error, errc::peer_lost);
          if (held) comm.probe({1, 3});
          EXPECT_ERROR(errc::peer_lost, "the send to rank 2",
                       comm.sendrecv(sent, {.to = 2, .mode = send_mode::synchronous}, in, {1, 2}));
          for (const int tag : {1, 2, 3}) {
            std::fill(in.begin(), in.end(), 0);
            const status got = comm.recv(in);
            EXPECT_EQ(std::pair(got.source, got.tag), std::pair(1, tag));
            EXPECT(tag != 2 || in == sent);
          }
        });
      }
    }
  }
}

TEST_CASE("sendrecv sends nothing if its receive is refused") {
  simulate({}, [](any_communicator& comm, testing::network&) {
    const int other = 1 - comm.rank();
    int got = 0;
    comm.sendrecv(1, {.to = other}, got, {.from = other});
    EXPECT_ERROR(errc::invalid_argument, "no rank 5", comm.sendrecv(2, {.to = other}, got, {.from = 5}));
    EXPECT_ERROR(errc::invalid_argument, "the tag -2", comm.sendrecv(2, {.to = other}, got, {.tag = -2}));
    EXPECT_EQ((comm.sendrecv(3, {.to = other}, got, {.from = other}), got), 3);
  });
}

}  // namespace
}  // namespace sennit::test
