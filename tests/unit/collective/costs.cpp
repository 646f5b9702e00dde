// How many messages and bytes the collectives take, counted on every rank.
#include "simulate.hpp"

#include <bit>
#include <string_view>

// Present only with AddressSanitizer.
extern "C" [[gnu::weak]] void __asan_init();

namespace sennit::test::collectives {
namespace {

// The varying gather, scatter and alltoall go straight to their ranks.
bool is_logarithmic(const check& which) {
  const std::string_view name = which.name;
  return !name.starts_with("varying") || name == "varying allgather";
}

void count_messages(int ranks) {
  const auto rounds = static_cast<std::uint64_t>(std::bit_width(static_cast<unsigned>(ranks - 1)));
  simulate(ranks, [&](counted& comm) {
    const auto expect_at_most = [&](const char* name, std::uint64_t messages) {
      for (const operation_kind way : {operation_kind::send, operation_kind::receive}) {
        const std::uint64_t count = comm.observer().total(way).count;
        if (count > messages) throw expectation_failed(detail::text({name, " took ", count, " messages"}));
      }
      comm.observer().reset();
    };
    barrier(comm);
    EXPECT_EQ(comm.observer().total(operation_kind::send).count, rounds);
    expect_at_most("barrier", rounds);
    for (const check& each : all_checks) {
      const std::string_view name = each.name;
      if (name == "varying alltoall" && ranks > 100) continue;  // a million messages
      each.run(comm, 1, ranks / 3);
      const bool on_tree = name == "broadcast" || name == "reduce" || name == "scan";
      expect_at_most(each.name, on_tree ? 3 : is_logarithmic(each) ? rounds : static_cast<std::uint64_t>(ranks - 1));
    }
  });
}

}  // namespace

TEST_CASE("short collectives take a logarithmic number of messages a rank") { count_messages(100); }

TEST_CASE("on 1,024 ranks the collectives agree with plain loops, in at most 10 messages a rank") {
  if (__asan_init != nullptr) SKIP("too slow under AddressSanitizer, which has the case of 100 ranks");
  count_messages(1024);
}

TEST_CASE("long collectives send each byte a few times, however many ranks there are") {
  constexpr std::size_t count = 4'096;
  constexpr std::uint64_t bytes = count * sizeof(std::uint64_t);
  simulate(16, [](counted& comm) {
    const auto sent_by = [&](decltype(check::run) run, std::size_t words) {
      comm.observer().reset();
      run(comm, words, 5);
      return comm.observer().total(operation_kind::send).bytes;
    };
    EXPECT(sent_by(check_broadcast, count) <= 2 * bytes);
    EXPECT(sent_by(check_reduce, count) <= bytes);
    EXPECT(sent_by(check_scan, count) <= 3 * bytes);
    EXPECT_EQ(sent_by(check_allreduce, count), 2 * bytes * 15 / 16);
    EXPECT(sent_by(check_scatter, count / 16) <= bytes * 15 / 16);
    EXPECT(sent_by(check_gather, count / 16) <= bytes / 2);
    EXPECT_EQ(sent_by(check_allgather, count / 16), bytes * 15 / 16);
    EXPECT_EQ(sent_by(check_alltoall, count / 16), bytes * 15 / 16);
  });
}

}  // namespace sennit::test::collectives
