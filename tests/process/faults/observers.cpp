// The counters and the trace tell what happened.
#include "rig.hpp"

#include <sys/mman.h>

namespace sennit::test {
namespace {

void observed_traffic(any_communicator& comm) {
  for (int turn = 0; turn < 3; ++turn) EXPECT_EQ(swap_checked(comm, 1 - comm.rank(), 16, 1), errc::ok);
  EXPECT_EQ(swap_checked(comm, 1 - comm.rank(), mib, 1), errc::ok);
  int value = 0;
  comm.sendrecv(comm.rank(), {.to = comm.rank(), .tag = 5}, value, {.from = comm.rank()});
  comm.irecv(value, {.from = comm.rank(), .tag = 6}).cancel();
}

TEST_CASE("the counters add up each operation once, under its protocol") {
  run_ranks(2, [](job& ranks) {
    auto [comm, seen] = open_observed(ranks);
    observed_traffic(comm);
    for (const operation_kind kind : {operation_kind::send, operation_kind::receive}) {
      EXPECT_EQ(seen.totals.total(kind, "eager").count, 3);
      EXPECT_EQ(seen.totals.total(kind, "eager").bytes, 48);
      EXPECT_EQ(seen.totals.total(kind, "self").bytes, sizeof(int));
      const counters::row all = seen.totals.total(kind);
      EXPECT_EQ(all.count, kind == operation_kind::send ? 5 : 6);
      EXPECT_EQ(all.bytes, 48 + mib + sizeof(int));
      EXPECT(all.max_time.count() > 0 && all.max_time < all.total_time);
    }
    EXPECT_EQ(seen.totals.total(operation_kind::receive, "none").count, 1);
    EXPECT(mentions(seen.totals.report(), "send by eager: count 3, bytes 48"));
  });
}

// Python's parser is the judge of what is JSON.
constexpr const char* trace_check = R"(
import json, sys
events = json.load(open(sys.argv[1]))["traceEvents"]
begins = {e["id2"]["local"]: e for e in events if e["ph"] == "b"}
ends = {e["id2"]["local"]: e for e in events if e["ph"] == "e"}
assert len(begins) == 12 and begins.keys() == ends.keys()
assert all(begins[i]["ts"] <= ends[i]["ts"] for i in begins)
assert begins[11]["args"]["outcome"] == "cancelled"
assert begins[12]["args"]["protocol"] == 'a "name"\\\n'
)";

TEST_CASE("a trace is JSON with a slice for each operation, whatever a protocol is called") {
  const detail::descriptor file(::memfd_create("trace", 0));
  const std::string path = detail::text({"/proc/self/fd/", file.get()});
  run_ranks(2, [&](job& ranks) {
    auto [comm, seen] = open_observed(ranks);
    observed_traffic(comm);
    seen.timeline.record({operation_kind::send, "a \"name\"\\\n", {}, {}, {}});
    if (comm.rank() == 0) seen.timeline.write(path, 0);
    EXPECT_ERROR(errc::io_error, "trace: cannot write /dev/null/trace", seen.timeline.write("/dev/null/trace", 0));
  });
  CHECK(works_here([&] { return ::execlp("python3", "python3", "-c", trace_check, path.c_str(), nullptr) == 0; }));
}

TEST_CASE("events of the direct paths tell their communicator, and whether they are part of a collective") {
  run_ranks(2, [](job& ranks) {
    auto [comm, seen] = open_observed(ranks);
    // Rank 0 makes one communicator more, so the two ranks' ids for the next differ.
    any_communicator own = comm.split(comm.rank());
    if (comm.rank() == 0) own = own.dup();
    any_communicator second = comm.dup();
    for (int turn = 0; turn < 6; ++turn) {
      const std::size_t before = seen.timeline.events().size();
      int value = 0;
      turn % 2 == 0 ? second.sendrecv_replace(value, {.to = 1 - comm.rank()}) : allreduce(second, value, std::plus<>{});
      EXPECT_EQ(seen.timeline.events().size(), before + 2);
      for (const event& each : std::span(seen.timeline.events()).subspan(before))
        EXPECT_EQ(std::pair(each.communicator, each.collective), std::pair(second.id(), turn % 2 != 0));
    }
  });
}

}  // namespace
}  // namespace sennit::test
