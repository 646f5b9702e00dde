// Where one call's input and output overlap, the result is that of reading the input first, or the call is refused.
#include <sennit/rpc.hpp>

#include "simulate.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <span>
#include <vector>

namespace sennit::test {
namespace {

using cells = std::span<std::uint32_t>;

std::vector<std::uint32_t> cells_of(int rank, std::size_t count) {
  std::vector<std::uint32_t> all(count);
  std::iota(all.begin(), all.end(), static_cast<std::uint32_t>(rank + 1) << 24);
  return all;
}

// Runs the call on separate data, and then with its output at each of several distances from its input.
void compare_with_apart(any_communicator& comm, std::size_t reads, std::size_t writes,
                        const std::function<void(cells, cells)>& call) {
  const std::size_t margin = std::max(reads, writes);
  const std::vector<std::uint32_t> original = cells_of(comm.rank(), 3 * margin);
  for (const std::size_t start : {margin, margin - 1, margin + 1, margin - writes / 2, margin + reads / 2}) {
    std::vector<std::uint32_t> input = original;
    std::vector<std::uint32_t> expected = original;
    call(cells(input).subspan(margin, reads), cells(expected).subspan(start, writes));
    call(cells(input).subspan(margin, reads), cells(input).subspan(start, writes));
    EXPECT(input == expected);
  }
}

TEST_CASE("sendrecv is right at every size when its input and output overlap") {
  simulate({.ranks = 3, .seeds = 1}, [](any_communicator& comm, testing::network&) {
    for (const int step : {0, 1}) {
      const destination next{.to = (comm.rank() + step) % 3,
                             .mode = step == 0 ? send_mode::synchronous : send_mode::standard};
      const selector previous{.from = (comm.rank() + 3 - step) % 3};
      for (const std::size_t count : {4U, 2000U, 30'000U}) {
        compare_with_apart(comm, count, count, [&](cells in, cells out) { comm.sendrecv(in, next, out, previous); });
        compare_with_apart(comm, count, count, [&](cells in, cells out) {
          const blocks every_other{.count = count / 2, .block = 1, .stride = 2};
          const std::array<iovec, 2> swapped{iovec{&out[count / 2], count}, iovec{out.data(), count}};
          comm.sendrecv(strided(in.data(), every_other), next, pieces(swapped), previous);
        });
        std::vector<std::uint32_t> data = cells_of(comm.rank(), count);
        EXPECT_EQ(comm.sendrecv_replace(data, next, previous).bytes, 4 * count);
        EXPECT(data == cells_of(previous.from, count));
      }
    }
  });
}

TEST_CASE("layouts that share a byte are never taken to be apart, and the faces of an array are") {
  std::array<std::byte, 64> memory{};
  std::vector<cursor> layouts;
  std::vector<std::array<iovec, 2>> lists;
  lists.reserve(16);
  for (const std::size_t first : {0U, 1U, 3U, 7U}) {
    layouts.emplace_back(&memory[first], 3);
    for (const std::size_t stride : {4U, 6U, 8U}) {
      for (const std::size_t block : {1U, 3U})
        layouts.push_back(strided(&memory[first], {.count = 3, .block = block, .stride = stride}).start());
    }
    for (const std::size_t second : {2U, 9U})
      layouts.push_back(
          pieces(lists.emplace_back(std::array{iovec{&memory[first], 2}, iovec{&memory[second], 2}})).start());
  }
  const auto bytes_in = [&](cursor data) {
    std::uint64_t mask = 0;
    for (; data.remaining() != 0; data.advance(1)) mask |= std::uint64_t{1} << (data.piece().data() - memory.data());
    return mask;
  };
  for (const cursor& one : layouts) {
    for (const cursor& other : layouts)
      EXPECT((bytes_in(one) & bytes_in(other)) == 0 || detail::may_overlap(one, other));
  }
  const auto face = [&](std::size_t x) {
    return strided(&memory[x], {.count = 2, .block = 1, .stride = 4}, {.count = 3, .stride = 16}).start();
  };
  CHECK_FALSE(detail::may_overlap(face(1), face(3)));
}

TEST_CASE("a collective is right at every size when its input and output overlap") {
  for (const int ranks : {2, 3}) {
    testing::network net;
    REQUIRE_NOTHROW(net.run(ranks, [&](job& joined) {
      communicator<testing::sim> comm{joined};
      const auto size = static_cast<std::size_t>(ranks);
      const std::array around{(comm.rank() + 1) % ranks, (comm.rank() + ranks - 1) % ranks};
      const std::plus<> sum;
      for (const std::size_t part : {std::size_t{6}, std::size_t{ranks == 2 ? 70'000U : 5000U}}) {
        compare_with_apart(comm, part, part, [&](cells in, cells out) { allreduce(comm, in, out, sum); });
        compare_with_apart(comm, part, part, [&](cells in, cells out) { exscan(comm, in, out, sum); });
        compare_with_apart(comm, size * part, part, [&](cells in, cells out) { reduce_scatter(comm, in, out, sum); });
        const std::size_t less = std::min<std::size_t>(part, 20'000);
        compare_with_apart(comm, less, less, [&](cells in, cells out) { reduce(comm, in, out, sum, 1); });
        compare_with_apart(comm, less, less, [&](cells in, cells out) { iscan(comm, in, out, sum).wait(); });
        compare_with_apart(comm, less, size * less, [&](cells in, cells out) { allgather(comm, in, out); });
        compare_with_apart(comm, less, size * less, [&](cells in, cells out) { gather(comm, in, out, 1); });
        compare_with_apart(comm, size * less, less, [&](cells in, cells out) { scatter(comm, in, out, 1); });
        compare_with_apart(comm, size * less, size * less, [&](cells in, cells out) { alltoall(comm, in, out); });
        compare_with_apart(comm, 2 * less, 2 * less,
                           [&](cells in, cells out) { neighbor_alltoall(comm, in, around, out, around); });
      }
    }));
  }
}

TEST_CASE("a collective refuses to overwrite its own counts, or to resize what it sends") {
  simulate({.seeds = 1}, [](any_communicator& comm, testing::network&) {
    std::array<std::size_t, 2> counts{1, 1};
    EXPECT_ERROR(errc::invalid_argument, "overlap", allgather(comm, std::size_t{9}, parts(counts, counts)));
    received_parts<int> mail{{1 - comm.rank()}, {2}, {7, 8}};
    EXPECT_ERROR(errc::invalid_argument, "overlaps",
                 sparse_alltoall(comm, parts(mail.data, mail.counts), mail.ranks, mail));
    EXPECT(mail.ranks.size() == 1 && mail.data == std::vector<int>({7, 8}));
    barrier(comm);
  });
}

TEST_CASE("an access to this rank's own window is right when its data overlaps its target") {
  simulate({.ranks = 1, .seeds = 1}, [](any_communicator& comm, testing::network&) {
    std::vector<unsigned char> memory(detail::mib + 200);
    for (std::size_t at = 0; at < memory.size(); ++at) memory[at] = static_cast<unsigned char>(at % 251);
    window win{comm, memory};
    for (const std::size_t bytes : {1U, 2U, 3U, 7U, 12U, 20U, 40U, 64U, 65U, 5000U, (1U << 20) + 100}) {
      const std::span<unsigned char> seen = std::span(memory).first(bytes + 20);
      const std::span<unsigned char> data = seen.subspan(10, bytes);
      for (const std::size_t offset : {3U, 9U, 11U, 17U}) {
        for (int way = 0; way < 4; ++way) {
          std::vector<unsigned char> expected(seen.begin(), seen.end());
          std::memmove(&expected[way < 2 ? offset : 10], &expected[way < 2 ? 10 : offset], bytes);
          if (way == 0) win.put(data, {.to = 0, .byte_offset = offset});
          if (way == 1) win.iput(data, {.to = 0, .byte_offset = offset}).wait();
          if (way == 2) win.get(data, {.from = 0, .byte_offset = offset});
          if (way == 3) win.iget(data, {.from = 0, .byte_offset = offset}).wait();
          EXPECT(std::memcmp(seen.data(), expected.data(), seen.size()) == 0);
        }
      }
    }
  });
}

TEST_CASE("a remote call's result may replace its argument") {
  static constexpr procedure<std::vector<std::uint32_t>(std::vector<std::uint32_t>)> reversed{"reversed"};
  simulate({.seeds = 1}, [](any_communicator& comm, testing::network&) {
    rpc calls{comm};
    calls.define(reversed, [](std::vector<std::uint32_t> all) { return std::ranges::reverse(all), all; });
    for (const int server : {0, 1}) {
      for (const std::size_t count : {4U, 30'000U}) {
        compare_with_apart(comm, count, count,
                           [&](cells in, cells out) { calls.call(reversed, {.to = server}, into(out), in); });
      }
    }
    barrier(comm);
  });
}

}  // namespace
}  // namespace sennit::test
