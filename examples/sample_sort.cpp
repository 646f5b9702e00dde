// Sorts records across the ranks. Most share one key, so one rank is sent most of them, and every sender has started
// before it receives any. They wait at their senders, not in its memory. It runs on shared memory, and then on TCP.
#include <sennit/sennit.hpp>
#include <sennit/transport/tcp.hpp>

#include <malloc.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <numeric>
#include <random>
#include <span>
#include <vector>

namespace {

struct record {
  std::uint64_t key;
  std::array<std::uint64_t, 15> payload;
};

using records = std::vector<record>;
using counts = std::vector<std::size_t>;

constexpr std::size_t records_a_rank = 40'000;
constexpr std::size_t batch = 128;  // records in one message
constexpr std::size_t budget = 1 << 20;
// For the requests, and the offers of the messages that wait.
constexpr std::size_t bookkeeping = 1 << 20;

constexpr auto by_key = [](const record& left, const record& right) { return left.key < right.key; };

records skewed_records(int rank) {
  std::mt19937_64 random(static_cast<std::uint64_t>(rank));
  records made(records_a_rank);
  for (record& each : made) {
    each.key = random() % 10 < 7 ? std::uint64_t{1} << 63 : random();
    each.payload.fill(random());
  }
  return made;
}

// How many of these sorted records go to each rank. Evenly spaced samples from all ranks decide the boundaries.
counts divide(sennit::any_communicator& comm, const records& mine) {
  constexpr std::size_t samples = 32;
  const auto ranks = static_cast<std::size_t>(comm.size());
  std::array<std::uint64_t, samples> own{};
  for (std::size_t at = 0; at < samples; ++at) own[at] = mine[at * mine.size() / samples].key;
  std::vector<std::uint64_t> all(samples * ranks);
  sennit::allgather(comm, own, all);
  std::sort(all.begin(), all.end());

  counts shares;
  auto first = mine.begin();
  for (std::size_t rank = 1; rank <= ranks; ++rank) {
    const auto last =
        rank < ranks ? std::lower_bound(first, mine.end(), record{all[rank * samples], {}}, by_key) : mine.end();
    shares.push_back(static_cast<std::size_t>(last - first));
    first = last;
  }
  return shares;
}

void for_each_batch(std::span<record> all, const counts& shares, auto visit) {
  for (std::size_t rank = 0; rank < shares.size(); all = all.subspan(shares[rank++])) {
    for (std::size_t done = 0; done < shares[rank]; done += batch) {
      visit(static_cast<int>(rank), all.subspan(done, std::min(batch, shares[rank] - done)));
    }
  }
}

std::size_t heap_bytes() { return mallinfo2().uordblks + mallinfo2().hblkhd; }

// Returns how much the heap grew while this rank was being sent the others' records and took none.
std::size_t sample_sort(sennit::any_communicator& comm, records& mine) {
  std::sort(mine.begin(), mine.end(), by_key);
  const counts leaving = divide(comm, mine);
  counts coming(leaving.size());
  sennit::alltoall(comm, leaving, coming);
  records sorted(std::accumulate(coming.begin(), coming.end(), std::size_t{0}));

  const std::size_t before = heap_bytes();
  std::vector<sennit::request> requests;
  for_each_batch(sorted, coming, [&](int from, auto part) {
    if (from == comm.rank()) requests.push_back(comm.irecv(part, {.from = from}));
  });
  for_each_batch(mine, leaving, [&](int to, auto part) { requests.push_back(comm.isend(part, {.to = to})); });
  sennit::barrier(comm);  // only to show the worst case
  const std::size_t growth = std::max(heap_bytes(), before) - before;
  for_each_batch(sorted, coming, [&](int from, auto part) {
    if (from != comm.rank()) comm.recv(part, {.from = from});
  });
  sennit::wait_all(requests);

  std::sort(sorted.begin(), sorted.end(), by_key);
  mine = std::move(sorted);
  return growth;
}

// The same for any order of all the ranks' records.
std::uint64_t checksum(sennit::any_communicator& comm, const records& mine) {
  std::uint64_t sum = 0;
  for (const record& each : mine) sum += (each.key | 1) * std::reduce(each.payload.begin(), each.payload.end());
  sennit::allreduce(comm, sum, std::plus<>{});
  return sum;
}

bool sort_and_check(sennit::any_communicator comm, const char* stack) {
  records mine = skewed_records(comm.rank());
  // A transport makes a peer's buffers when bulk data first needs them. They are not what the budget bounds.
  records scratch(mine.size());
  sennit::alltoall(comm, mine, scratch);
  const std::uint64_t sum = checksum(comm, mine);
  const std::size_t growth = sample_sort(comm, mine);

  // Joining runs does not commute, which a reduction allows.
  struct run {
    std::uint64_t first, last;
    bool empty, sorted;
  };
  run all = mine.empty()
                ? run{0, 0, true, true}
                : run{mine.front().key, mine.back().key, false, std::is_sorted(mine.begin(), mine.end(), by_key)};
  sennit::allreduce(comm, all, [](const run& left, const run& right) {
    if (left.empty || right.empty) return left.empty ? right : left;
    return run{left.first, right.last, false, left.sorted && right.sorted && left.last <= right.first};
  });
  const bool right = checksum(comm, mine) == sum && all.sorted;

  std::array most{mine.size() * sizeof(record), growth};
  sennit::allreduce(comm, most, [](std::size_t left, std::size_t right) { return std::max(left, right); });
  if (comm.rank() == 0) {
    std::printf("%s: %s. The hot rank was sent %zu KiB; no heap grew by more than %zu KiB, on a budget of %zu.\n",
                stack, right ? "sorted" : "WRONG", most[0] / 1024, most[1] / 1024, budget / 1024);
  }
  return right && most[1] <= budget + bookkeeping;
}

}  // namespace

int main() {
  return sennit::launch(4, [](sennit::job& job) {
    const sennit::options options{.unexpected_bytes = budget};
    const bool on_shm = sort_and_check(sennit::communicator<sennit::shm>{job, options}, "shm");
    const bool on_tcp = sort_and_check(sennit::communicator<sennit::tcp>{job, options}, "tcp");
    return on_shm && on_tcp ? 0 : 1;
  });
}
