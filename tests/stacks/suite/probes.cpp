// Looking at messages before receiving them, and receiving many into one buffer.
#include "stack.hpp"

#include <algorithm>
#include <array>

namespace sennit::test {
namespace {

TEST_CASE("a probe shows what a receive would take, and a claim keeps it from any other") {
  on_every_stack({.protocols = both_protocols}, [](suite_communicator& comm) {
    const std::vector<unsigned char> sent = marked(70'000);
    if (comm.rank() == 0) {
      meet(comm, 1);
      std::array sends{comm.isend(sent, {.to = 1, .tag = 4}), comm.isend(sent[0], {.to = 1, .tag = 4})};
      return wait_all(sends);
    }
    EXPECT(!comm.iprobe({.tag = 4}));
    EXPECT(!comm.try_claim({.tag = 4}));
    meet(comm, 0);
    const status seen = comm.probe();
    EXPECT_EQ(std::tuple(seen.source, seen.tag, seen.bytes), std::tuple(0, 4, sent.size()));
    EXPECT_EQ(comm.iprobe({.from = 0}).value_or(status{}).bytes, sent.size());
    claimed_message first = comm.claim({.tag = 4});
    std::vector<unsigned char> in(first.bytes());
    EXPECT_EQ(comm.recv(in, {.tag = 4}).bytes, 1);
    EXPECT_EQ(first.recv(in).tag, 4);
    EXPECT(in == sent);
    EXPECT_ERROR(errc::invalid_state, "received already", first.recv(in));
  });
}

TEST_CASE("a container sizes itself up to a limit, past which the message stays") {
  on_every_stack({.protocols = both_protocols}, [](suite_communicator& comm) {
    const std::string words = "seven b";
    if (comm.rank() == 0) {
      comm.send(std::vector<int>(1000, 6), {.to = 1});
      comm.send(words, {.to = 1});
      return;
    }
    std::vector<int> numbers{1};
    EXPECT_ERROR(errc::limit_exceeded, "has 4000 bytes, past the limit of 3999", comm.recv_sized(numbers, {}, 3999));
    EXPECT_EQ(numbers.size(), 1);
    comm.recv_sized(numbers, {}, 4000);
    EXPECT(numbers == std::vector<int>(1000, 6));
    EXPECT_ERROR(errc::invalid_argument, "not whole elements", comm.recv_sized(numbers, {}, 4000));
    std::string text;
    comm.recv_sized(text, {.from = 0}, 100);
    EXPECT_EQ(text, words);
  });
}

TEST_CASE("a buffer for many messages is released once, after the slowest of them") {
  on_every_stack({.ranks = 3}, [](suite_communicator& comm) {
    const std::vector<unsigned char> slow = marked(long_bytes);
    if (comm.rank() == 1) comm.send(slow, {.to = 0, .tag = 1});
    if (comm.rank() == 2) meet(comm, 0);
    for (std::int64_t i = 0; i < 5 && comm.rank() == 2; ++i) comm.send(i, {.to = 0, .tag = 1});
    if (comm.rank() != 0) return;
    comm.probe({.from = 1});
    std::vector<unsigned char> buffer(detail::round_up(long_bytes, 8) + 4 * sizeof(std::int64_t) + 3);
    std::vector<std::int64_t> quick;
    int slow_seen = 0;
    request many = comm.irecv_many(buffer, {.tag = 1}, [&](const status& one, mutable_bytes slice) {
      EXPECT_EQ(one.error, errc::ok);
      if (one.source == 2) std::memcpy(&quick.emplace_back(), slice.data(), slice.size());
      if (one.source == 1) slow_seen += std::memcmp(slice.data(), slow.data(), slow.size()) == 0 ? 1 : 9;
    });
    meet(comm, 2);
    EXPECT_EQ(many.wait().bytes, buffer.size() - 3);
    EXPECT_EQ(slow_seen, 1);
    EXPECT_EQ(quick, std::vector<std::int64_t>{0, 1, 2, 3});
    EXPECT_EQ((comm.recv(quick[0], {.from = 2}), quick[0]), 4);
  });
}

TEST_CASE("cancelling or dropping a buffer for many messages loses none that it has not taken") {
  on_every_stack({.protocols = both_protocols}, [](suite_communicator& comm) {
    for (int i = 0; i < 2; ++i) {
      if (comm.rank() == 0) comm.send(i, {.to = 1, .tag = 1});
      if (comm.rank() == 0) meet(comm, 1);
    }
    if (comm.rank() == 0) return;
    std::array<int, 16> buffer{};
    int seen = 0;
    const auto count = [&](const status& /*one*/, mutable_bytes /*slice*/) { ++seen; };
    request many = comm.irecv_many(buffer, {.tag = 1}, count);
    progress_until(comm, [&] { return seen == 1; });
    many.cancel();
    const status result = many.wait(std::nothrow);
    EXPECT_EQ(std::pair(result.error, result.bytes), std::pair(errc::cancelled, sizeof(int)));
    static_cast<void>(comm.irecv_many(buffer, {.tag = 1}, count));
    meet(comm, 0);
    EXPECT_EQ((comm.recv(buffer[0], {.tag = 1}), buffer[0]), 1);
    EXPECT_EQ(seen, 1);
    meet(comm, 0);
  });
}

}  // namespace
}  // namespace sennit::test
