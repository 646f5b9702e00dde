// Describes the workloads of messages.hpp and resources.hpp.
#include "harness/registry.hpp"

namespace bench {
namespace {

constexpr std::size_t kib = 1024, mib = 1024 * kib;

workload timed(const char* name, const char* help, const std::vector<std::size_t>& sizes, std::size_t least = 0,
               std::size_t most = 1024 * mib) {
  return {.name = name, .group = "messages", .help = help, .sizes = sizes, .least = least, .most = most};
}

workload watched(workload details) {
  details.group = "resources";
  details.once = true;
  return details;
}

const std::array catalogue{
    enlist(timed("latency", "ping-pong of N bytes, one way", {8, kib})),
    enlist(timed("fresh", "the same, with every cache line written before and read after", {4 * kib, 64 * kib, mib})),
    enlist(timed("owned", "fresh, in memory from the library's allocator", {mib}, 1)),
    enlist(timed("stream", "acknowledged windows of non-blocking sends of N bytes", {8, kib, 64 * kib, 4 * mib})),
    enlist(timed("depth", "N receives with distinct tags, matched in shuffled order", {16, 4096}, 1, mib)),
    enlist(timed("strided", "ping-pong of 256 KiB in blocks of N bytes, 4 N apart", {8, 64, kib}, 1, 256 * kib)),
    enlist(timed("pieces", "ping-pong of N pieces: 8 to 256 bytes, every 16th 16 KiB", {256}, 1, 256 * kib)),
    enlist(watched({.name = "flood",
                    .help = "a receiver's growth under N unreceived sends of 1 KiB",
                    .sizes = {500'000},
                    .least = 1,
                    .most = 16 * mib})),
    enlist(watched({.name = "flood-isend",
                    .help = "the same with non-blocking sends",
                    .sizes = {500'000},
                    .least = 1,
                    .most = 16 * mib})),
    enlist(watched({.name = "idle",
                    .help = "the CPU that a rank uses while it waits for N ms",
                    .sizes = {2000},
                    .least = 1,
                    .most = 3'600'000})),
    enlist(watched({.name = "token",
                    .help = "one hop of a token round N ranks on one CPU",
                    .sizes = {8},
                    .least = 2,
                    .most = board::max_ranks,
                    .ranks = workload::size_is_ranks,
                    .where = placement::together})),
    enlist(watched({.name = "crowd",
                    .help = "time and memory for N ranks to start, talk all-to-all and close",
                    .sizes = {64},
                    .least = 2,
                    .most = board::max_ranks,
                    .ranks = workload::size_is_ranks,
                    .where = placement::free,
                    .whole_job = true})),
    enlist(watched({.name = "recover",
                    .help = "from the death of one of N ranks to an allreduce among the rest",
                    .sizes = {8},
                    .least = 2,
                    .most = board::max_ranks,
                    .ranks = workload::size_is_ranks,
                    .where = placement::free,
                    .deaths = 1})),
    enlist(watched({.name = "allocations",
                    .help = "calls of operator new on both ranks, once stream:N is warm",
                    .sizes = {8, 64 * kib},
                    .most = 16 * mib})),
};

}  // namespace
}  // namespace bench
