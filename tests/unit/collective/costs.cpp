// How many messages and bytes the collectives take, counted on every rank.
#include "simulate.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <map>
#include <string>
#include <string_view>

// Present only with AddressSanitizer.
extern "C" [[gnu::weak]] void __asan_init();

namespace sennit::test::collectives {
namespace {

// The varying gather, scatter and alltoall go straight to their ranks.
bool is_logarithmic(const check& which) {
  const std::string_view name = which.name;
  return !name.starts_with("varying") || name == "varying allgather" || name == "varying reduce_scatter";
}

// A message of more than 2 KiB follows its stamp as a second one.
std::uint64_t most_messages(const check& which, int ranks) {
  const auto rounds = static_cast<std::uint64_t>(std::bit_width(static_cast<unsigned>(ranks - 1)));
  const std::string_view name = which.name;
  if (name == "broadcast" || name == "reduce" || name == "scan" || name == "neighbor_alltoall") return 3;
  if (name == "exscan") return 4;
  if (name == "sparse_alltoall") return rounds + 7;
  if (name == "allreduce") return rounds;
  if (!is_logarithmic(which)) return static_cast<std::uint64_t>(ranks - 1);
  return ranks <= 256 ? rounds : name == "alltoall" ? 2 * rounds : rounds + 2;
}

void count_messages(int ranks) {
  simulate(ranks, [&](counted& comm) {
    barrier(comm);
    EXPECT_EQ(comm.observer().total(operation_kind::send).count,
              static_cast<std::uint64_t>(std::bit_width(static_cast<unsigned>(ranks - 1))));
    for (const check& each : all_checks) {
      // These would take a million messages, or a million words to check.
      const std::string_view name = each.name;
      if (ranks > 100 && (name == "varying alltoall" || name == "varying reduce_scatter")) continue;
      comm.observer().reset();
      each.run(comm, 1, ranks / 3);
      for (const operation_kind way : {operation_kind::send, operation_kind::receive}) {
        const std::uint64_t count = comm.observer().total(way).count;
        if (count > most_messages(each, ranks))
          throw expectation_failed(detail::text({name, " took ", count, " messages"}));
      }
    }
  });
}

}  // namespace

TEST_CASE("short collectives take a logarithmic number of messages a rank") { count_messages(100); }

TEST_CASE("on 1,024 ranks the collectives agree with plain loops, in about 10 messages a rank") {
  if (__asan_init != nullptr) SKIP("too slow under AddressSanitizer, which has the case of 100 ranks");
  count_messages(1024);
}

// Every frame takes one unit of time, so the time from a common start to the last rank's end counts the steps. Nothing
// moves by RMA, so the frames hold all the bytes.
TEST_CASE("on 1,024 ranks a short collective takes at most 25 steps, and this table has the bytes", "[.long][steps]") {
  constexpr int ranks = 1024;
  constexpr std::chrono::microseconds unit{200};
  struct cost {
    std::int64_t steps = 0;
    std::uint64_t bytes = 0;  // the most that a rank sends
  };
  std::map<std::string, std::array<cost, 2>> costs;
  testing::conditions even{.latency = unit, .jitter = {}};
  even.limits.rma_bytes = 0;
  testing::network net{even};
  const auto origin = net.now();
  simulate(net, ranks, [&](counted& comm) {
    auto start = origin;
    for (const bool is_long : {false, true}) {
      const auto count = [&](const char* name, const std::function<void()>& call) {
        net.compute((start += std::chrono::seconds(1)) - net.now());
        const std::uint64_t before = net.traffic(comm.rank()).bytes_sent;
        call();
        cost& most = costs[name][is_long ? 1 : 0];
        most.steps = std::max<std::int64_t>(most.steps, (net.now() - start + unit / 2) / unit);
        most.bytes = std::max(most.bytes, net.traffic(comm.rank()).bytes_sent - before);
      };
      words data(is_long ? 8 * ranks : 1);
      words part(is_long ? 8 : 1);
      words all(part.size() * ranks);
      words in(all.size());
      const std::array next{(comm.rank() + 1) % ranks};
      const std::array previous{(comm.rank() + ranks - 1) % ranks};
      received_parts<std::uint64_t> heard;
      count("barrier", [&] { barrier(comm); });
      count("broadcast", [&] { broadcast(comm, data, 0); });
      count("reduce", [&] { reduce(comm, data, compose, 0); });
      count("allreduce", [&] { allreduce(comm, data, compose); });
      count("scan", [&] { scan(comm, data, compose); });
      count("exscan", [&] { exscan(comm, data, compose); });
      count("reduce_scatter", [&] { reduce_scatter(comm, all, part, compose); });
      count("gather", [&] { gather(comm, part, all, 0); });
      count("scatter", [&] { scatter(comm, all, part, 0); });
      count("allgather", [&] { allgather(comm, part, all); });
      count("alltoall", [&] { alltoall(comm, all, in); });
      count("neighbor_alltoall",
            [&] { neighbor_alltoall(comm, data, next, std::span(in).first(data.size()), previous); });
      count("sparse_alltoall", [&] { sparse_alltoall(comm, data, next, heard); });
    }
    net.compute(std::chrono::seconds(1));
  });
  std::string table = "steps and bytes with 8 bytes of data or in a part, and with 64 KiB in all";
  for (const auto& [name, both] : costs) {
    detail::append(table,
                   {"\n", name, ": ", both[0].steps, " ", both[0].bytes, ", ", both[1].steps, " ", both[1].bytes});
    CHECK(both[0].steps <= 25);
  }
  WARN(table);
}

TEST_CASE("long collectives send each byte a few times, however many ranks there are") {
  constexpr std::size_t count = 4'096;
  constexpr std::uint64_t bytes = count * sizeof(std::uint64_t);
  simulate(16, [](counted& comm) {
    const auto sent_by = [&](decltype(check::run) run, std::size_t words) {
      comm.observer().reset();
      run(comm, words, 5);
      return comm.observer().total(operation_kind::send).bytes / 256 * 256;  // without the stamps
    };
    EXPECT(sent_by(check_broadcast, count) <= 2 * bytes);
    EXPECT(sent_by(check_reduce, count) <= bytes);
    EXPECT(sent_by(check_scan, count) <= 3 * bytes);
    EXPECT_EQ(sent_by(check_allreduce, count), 2 * bytes * 15 / 16);
    EXPECT_EQ(sent_by(check_reduce_scatter, count / 16), bytes * 15 / 16);
    EXPECT(sent_by(check_scatter, count / 16) <= bytes * 15 / 16);
    EXPECT(sent_by(check_gather, count / 16) <= bytes / 2);
    EXPECT_EQ(sent_by(check_allgather, count / 16), bytes * 15 / 16);
    EXPECT_EQ(sent_by(check_alltoall, count / 16), bytes * 15 / 16);
  });
}

}  // namespace sennit::test::collectives
