// Messages meet receives in MPI's order, and bad arguments harm nothing.
#include <sennit/collective/barrier.hpp>

#include "stack.hpp"

#include <algorithm>
#include <array>

namespace sennit::test {
namespace {

TEST_CASE("one sender's messages match in the order sent, whatever their protocols") {
  on_every_stack({}, [](suite_communicator& comm) {
    const std::array<std::size_t, 6> sizes{8, long_bytes, 1, 70'000, 0, 300};
    const std::vector<unsigned char> sent = marked(long_bytes);
    std::vector<unsigned char> in(long_bytes);
    std::vector<request> sends;
    for (std::size_t i = 0; i < 2 * sizes.size(); ++i) {
      const std::size_t bytes = sizes[i % sizes.size()];
      if (comm.rank() == 0)
        sends.push_back(comm.isend(std::span(sent).first(bytes), {.to = 1, .tag = static_cast<int>(i)}));
      if (comm.rank() == 0) continue;
      const status got = comm.recv(in, {.from = i % 2 == 0 ? 0 : any_source});
      EXPECT_EQ(got.tag, i);
      EXPECT_EQ(got.bytes, bytes);
    }
    wait_all(sends);
  });
}

TEST_CASE("a message takes the earliest receive that covers it") {
  on_every_stack({.protocols = both_protocols}, [](suite_communicator& comm) {
    if (comm.rank() == 0) {
      comm.recv(mutable_bytes{}, {.from = 1});
      int number = 0;
      for (const int tag : {5, 5, 5, 5, 9, 7}) comm.send(++number, {.to = 1, .tag = tag});
      return;
    }
    std::array<int, 6> got{};
    std::array all{comm.irecv(got[0], {.from = 0, .tag = 7}), comm.irecv(got[1], {.tag = 5}),
                   comm.irecv(got[2], {.from = 0}),           comm.irecv(got[3], {.from = 0, .tag = 5}),
                   comm.irecv(got[4], {.from = 0, .tag = 9}), comm.irecv(got[5])};
    comm.send(bytes_view{}, {.to = 0});
    wait_all(all);
    EXPECT_EQ(got, std::array{6, 1, 2, 3, 5, 4});
  });
}

TEST_CASE("a burst of short messages fills posted receives of every kind, in posting order or any other") {
  on_every_stack({}, [](suite_communicator& comm) {
    constexpr std::size_t count = 500;
    const std::vector<unsigned char> sent = marked(count + 48);
    const auto length = [](std::size_t tag) { return tag % 11 < 7 ? tag % 9 : tag % 48; };
    const auto room = [&](std::size_t tag) { return tag % 37 == 0 ? length(tag) / 2 : 48; };
    for (const std::size_t step : {std::size_t{1}, std::size_t{167}}) {
      std::vector<std::array<unsigned char, 48>> slots(count);
      std::vector<request> all(count);
      for (std::size_t tag = 0; tag < count && comm.rank() == 1; ++tag) {
        const selector which{.from = tag % 13 == 0 ? any_source : 0, .tag = static_cast<int>(tag)};
        all[tag] = comm.irecv(std::span(slots[tag]).first(room(tag)), which);
      }
      meet(comm, 1 - comm.rank());
      for (std::size_t turn = 0; turn < count && comm.rank() == 0; ++turn) {
        const std::size_t tag = turn * step % count;
        all[tag] = comm.isend(std::span(sent).subspan(tag, length(tag)), {.to = 1, .tag = static_cast<int>(tag)});
      }
      static_cast<void>(wait_all(all, std::nothrow));
      for (std::size_t tag = 0; tag < count && comm.rank() == 1; ++tag) {
        const status got = all[tag].wait(std::nothrow);
        std::array<unsigned char, 48> expected{};
        std::ranges::copy(std::span(sent).subspan(tag, std::min(length(tag), room(tag))), expected.begin());
        EXPECT_EQ(got.error, length(tag) > room(tag) ? errc::truncated : errc::ok);
        EXPECT(got.source == 0 && got.tag == static_cast<int>(tag) && got.bytes == std::min(length(tag), room(tag)));
        EXPECT(slots[tag] == expected);
      }
    }
  });
}

TEST_CASE("receives take waiting messages by tag in any order") {
  on_every_stack({.protocols = both_protocols}, [](suite_communicator& comm) {
    std::vector<int> tags(300);
    std::vector<request> sends;
    for (int tag = 0; tag < 300 && comm.rank() == 0; ++tag) {
      sends.push_back(comm.isend(tags[static_cast<std::size_t>(tag)] = tag, {.to = 1, .tag = tag}));
    }
    for (int tag = 299; tag >= 0 && comm.rank() == 1; --tag) {
      int got = -1;
      comm.recv(got, {.from = tag % 2 == 0 ? 0 : any_source, .tag = tag});
      EXPECT_EQ(got, tag);
    }
    wait_all(sends);
  });
}

TEST_CASE("receives from any rank take every message once, in each sender's order") {
  on_every_stack({.ranks = 4}, [](suite_communicator& comm) {
    for (int i = 0; i < 200 && comm.rank() != 0; ++i) comm.send(i, {.to = 0, .tag = comm.rank()});
    std::array<int, 4> next{};
    for (int i = 0; i < 600 && comm.rank() == 0; ++i) {
      int got = -1;
      const status from = comm.recv(got);
      EXPECT_EQ(from.tag, from.source);
      EXPECT_EQ(got, next.at(static_cast<std::size_t>(from.source))++);
    }
  });
}

TEST_CASE("a rank may send to itself") {
  on_every_stack({.protocols = {forced::nothing, forced::rendezvous}, .one_context = true}, [](const rank_run& run) {
    suite_communicator comm = run.open();
    const std::vector<unsigned char> sent = marked(60'000);
    for (const bool posted_first : {true, false}) {
      std::vector<unsigned char> in(2 * sent.size());
      const auto spread = strided(in.data(), {.count = 600, .block = 100, .stride = 200});
      request first = posted_first ? comm.irecv(spread) : comm.isend(sent, {.to = comm.rank(), .tag = 4});
      const status second = posted_first ? comm.send(sent, {.to = comm.rank(), .tag = 4}) : comm.recv(spread);
      EXPECT_EQ(first.wait().source, comm.rank());
      EXPECT_EQ(second.bytes, sent.size());
      EXPECT(std::equal(sent.end() - 100, sent.end(), in.end() - 200));
    }
    if (run.stack.shared) return;
    int value = 0;
    EXPECT_ERROR(errc::invalid_state, "only this rank", comm.recv(value, {.from = comm.rank()}));
    EXPECT_ERROR(errc::invalid_state, "only this rank",
                 comm.send(value, {.to = comm.rank(), .mode = send_mode::synchronous}));
    EXPECT(!comm.iprobe({.from = comm.rank()}));
  });
}

TEST_CASE("a bad rank or tag is a clear error, and later messages are unharmed") {
  on_every_stack({}, [](suite_communicator& comm) {
    const int other = 1 - comm.rank();
    int value = 41;
    meet(comm, other);
    EXPECT_ERROR(errc::invalid_argument, "send: no destination", comm.send(value, {}));
    EXPECT_ERROR(errc::invalid_argument, "send: there is no rank 2", comm.send(value, {.to = 2}));
    EXPECT_ERROR(errc::invalid_argument, "isend: there is no rank -1", comm.isend(value, {.to = any_source}));
    EXPECT_ERROR(errc::invalid_argument, "the tag -1", comm.send(value, {.to = other, .tag = any_tag}));
    EXPECT_ERROR(errc::invalid_argument, "no context 999", comm.send(value, {.to = other, .context = 999}));
    EXPECT_ERROR(errc::invalid_argument, "recv: there is no rank -2", comm.recv(value, {.from = -2}));
    EXPECT_ERROR(errc::invalid_argument, "irecv: the tag -7", comm.irecv(value, {.from = other, .tag = -7}));
    EXPECT_ERROR(errc::invalid_argument, "probe: there is no rank 9", comm.probe({.from = 9}));
    EXPECT_EQ(comm.send(value, {.to = 5}, std::nothrow).error, errc::invalid_argument);
    EXPECT_EQ(comm.recv(value, {.from = other, .tag = -2}, std::nothrow).error, errc::invalid_argument);
    int got = 0;
    EXPECT_EQ(comm.sendrecv(value, {.to = other, .tag = INT_MAX}, got).tag, INT_MAX);
    EXPECT_EQ(got, 41);
    short narrow = 0;
    EXPECT_ERROR(errc::truncated, "has 4 bytes and the buffer holds 2", comm.sendrecv(value, {.to = other}, narrow));
  });
}

TEST_CASE("a bad option on one rank fails every rank, and names it") {
  on_every_stack({}, [](const rank_run& run) {
    options settings = run.settings;
    if (run.ranks.rank() == 1) settings.window_segments = 0;
    EXPECT_ERROR(errc::invalid_argument, "options::window_segments is 0", run.stack.open(run.ranks, settings));
    suite_communicator comm = run.open();
    meet(comm, 1 - comm.rank());
  });
}

TEST_CASE("no rank leaves a barrier before all have entered, and no wildcard sees its messages") {
  on_every_stack({.ranks = 3}, [](const rank_run& run) {
    suite_communicator comm = run.open();
    int stray = 0;
    request wildcard = comm.irecv(stray);
    for (int round = 1; round <= 20; ++round) {
      run.steps.add();
      barrier(comm);
      EXPECT(run.steps.value() >= 3 * round);
    }
    EXPECT(!wildcard.test());
  });
}

}  // namespace
}  // namespace sennit::test
