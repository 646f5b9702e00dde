// The request forms of probe, claim and recv_sized.
#include "simulate.hpp"

#include <array>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

namespace sennit::test {
namespace {

TEST_CASE("posted probes, claims and sized receives meet messages in the order of posting, early or late") {
  for (const bool messages_first : {false, true}) {
    for (const std::size_t count : {std::size_t{0}, std::size_t{3}, std::size_t{1500}, std::size_t{50'000}}) {
      simulate({.seeds = 1}, [&](any_communicator& comm, testing::network& net) {
        const std::array sent{std::vector(count, 1), std::vector(count + 1, 2), std::vector(count + 2, 3)};
        std::vector<request> sends;
        const auto send_all = [&](int to, int tag) {
          for (const std::vector<int>& each : sent) sends.push_back(comm.isend(each, {.to = to, .tag = tag}));
        };
        // Rank 1 gets them from rank 0, and then from itself.
        if (comm.rank() == 0) return net.compute(std::chrono::milliseconds(1)), send_all(1, 0), wait_all(sends);
        for (const int source : {0, 1}) {
          if (messages_first && source == 1) send_all(1, source);
          if (messages_first) progress_for(comm, net, std::chrono::milliseconds(5));
          claimed_message first;
          std::vector<int> second;
          std::vector<int> third(count + 2);
          std::array posted{comm.post_probe(), comm.iclaim(first), comm.irecv_sized(second, {}, 4 * count + 4),
                            comm.irecv(third)};
          if (!messages_first && source == 1) send_all(1, source);
          wait_all(posted);
          const status seen = posted[0].wait();
          EXPECT_EQ(std::tuple(seen.source, seen.tag, seen.bytes), std::tuple(source, source, 4 * count));
          EXPECT_EQ(std::pair(posted[1].wait().bytes, posted[2].wait().source), std::pair(first.bytes(), source));
          std::vector<int> claimed(count);
          first.recv(claimed);
          EXPECT(claimed == sent[0] && second == sent[1] && third == sent[2]);
        }
        wait_all(sends);
      });
    }
  }
}

TEST_CASE("a posted probe has a deadline, joins wait_any, and ends with its source or its communicator") {
  simulate({.ranks = 3, .seeds = 1}, [](any_communicator& world, testing::network& net) {
    std::optional<any_communicator> comm = world.dup();
    if (world.rank() == 1) net.compute(std::chrono::seconds(1)), comm->send(std::string("seven b"), {.to = 0});
    if (world.rank() != 0) return net.compute(std::chrono::seconds(world.rank() == 1 ? 9 : 3)), net.kill(world.rank());
    claimed_message nothing;
    std::vector<int> numbers{1};
    std::array posted{comm->iclaim(nothing, {.from = 2}), comm->irecv_sized(numbers, {.from = 1}, 6),
                      comm->irecv_sized(numbers, {.from = 1}, 100), comm->post_probe({.from = 1})};
    EXPECT_ERROR(errc::timed_out, "no message has matched", posted[3].wait_for(std::chrono::milliseconds(1)));
    EXPECT_EQ(wait_any(posted), std::optional<std::size_t>(1));
    EXPECT_ERROR(errc::limit_exceeded, "past max_bytes", posted[1].wait());
    EXPECT_ERROR(errc::invalid_argument, "not whole elements", posted[2].wait());
    EXPECT_EQ(std::pair(posted[3].wait().bytes, numbers), std::pair(std::size_t{7}, std::vector{1}));
    std::string words;
    comm->irecv_sized(words, {}, 7).wait();
    EXPECT_EQ(words, "seven b");
    EXPECT_ERROR(errc::peer_lost, "rank 2", posted[0].wait());
    EXPECT_ERROR(errc::peer_lost, "rank 2", comm->post_probe({.from = 2}).wait());
    EXPECT_ERROR(errc::invalid_argument, "iclaim: there is no rank 3", comm->iclaim(nothing, {.from = 3}));
    posted = {comm->iclaim(nothing), comm->post_probe(), comm->irecv_sized(words, {}, 7), request()};
    posted[1].cancel();
    comm.reset();
    for (std::size_t each = 0; each < 3; ++each) EXPECT_EQ(posted[each].wait(std::nothrow).error, errc::cancelled);
    EXPECT(!nothing);
  });
}

}  // namespace
}  // namespace sennit::test
