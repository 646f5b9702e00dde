// Every collective against a plain loop. Each check is itself collective, and runs on a communicator of any size.
#pragma once

#include <sennit/sennit.hpp>

#include "support/expect.hpp"

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace sennit::test::collectives {

// Two halves of a word as the map x -> a * x + b. Composing maps is associative, and shows any change of order.
inline std::uint64_t compose(std::uint64_t first, std::uint64_t second) noexcept {
  const std::uint64_t scale = second >> 32;
  return ((first >> 32) * scale) << 32 | ((first * scale + second) & 0xFFFF'FFFF);
}

using words = std::vector<std::uint64_t>;

// Its scale is odd, so that composing never forgets.
inline words words_of(int rank, std::size_t count, int salt = 0) {
  words made(count);
  std::uint64_t state = static_cast<std::uint64_t>(rank) * 1'000'003 + static_cast<std::uint64_t>(salt);
  for (std::uint64_t& each : made) each = (state = state * 6364136223846793005U + 1442695040888963407U) | 1ULL << 32;
  return made;
}

inline words composed(int ranks, std::size_t count) {
  words total = words_of(0, count);
  for (int rank = 1; rank < ranks; ++rank) {
    const words next = words_of(rank, count);
    for (std::size_t at = 0; at < count; ++at) total[at] = compose(total[at], next[at]);
  }
  return total;
}

// The parts that `part_of` gives for each rank, one after another.
template <class Part>
words joined(int ranks, Part part_of) {
  words all;
  for (int rank = 0; rank < ranks; ++rank) {
    const words part = part_of(rank);
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

inline void check_broadcast(any_communicator& comm, std::size_t count, int root) {
  words data = words_of(comm.rank(), count);
  broadcast(comm, data, root);
  EXPECT(data == words_of(root, count));
}

inline void check_reduce(any_communicator& comm, std::size_t count, int root) {
  words data = words_of(comm.rank(), count);
  reduce(comm, data, compose, root);
  EXPECT(data == (comm.rank() == root ? composed(comm.size(), count) : words_of(comm.rank(), count)));
}

inline void check_allreduce(any_communicator& comm, std::size_t count, int /*root*/) {
  words data = words_of(comm.rank(), count);
  allreduce(comm, data, compose);
  EXPECT(data == composed(comm.size(), count));
}

inline void check_scan(any_communicator& comm, std::size_t count, int /*root*/) {
  words data = words_of(comm.rank(), count);
  scan(comm, data, compose);
  EXPECT(data == composed(comm.rank() + 1, count));
}

inline void check_gather(any_communicator& comm, std::size_t count, int root) {
  words all(comm.rank() == root ? count * static_cast<std::size_t>(comm.size()) : 0);
  gather(comm, words_of(comm.rank(), count), all, root);
  if (comm.rank() == root) EXPECT(all == joined(comm.size(), [&](int rank) { return words_of(rank, count); }));
}

inline void check_scatter(any_communicator& comm, std::size_t count, int root) {
  words mine(count);
  scatter(comm, joined(comm.rank() == root ? comm.size() : 0, [&](int rank) { return words_of(rank, count); }), mine,
          root);
  EXPECT(mine == words_of(comm.rank(), count));
}

inline void check_allgather(any_communicator& comm, std::size_t count, int /*root*/) {
  words all(count * static_cast<std::size_t>(comm.size()));
  allgather(comm, words_of(comm.rank(), count), all);
  EXPECT(all == joined(comm.size(), [&](int rank) { return words_of(rank, count); }));
}

inline void check_alltoall(any_communicator& comm, std::size_t count, int /*root*/) {
  const words out = joined(comm.size(), [&](int to) { return words_of(comm.rank(), count, to); });
  words in(out.size());
  alltoall(comm, out, in);
  EXPECT(in == joined(comm.size(), [&](int from) { return words_of(from, count, comm.rank()); }));
}

// Some are empty.
inline std::size_t varying_count(int from, int to, std::size_t count) noexcept {
  return static_cast<std::size_t>((from + 2 * to + 1) % 3) * count;
}

// The parts lie in reverse order, with a word between them that must stay zero.
struct spaced_parts {
  template <class Part>
  spaced_parts(int ranks, Part part_of) : counts(static_cast<std::size_t>(ranks)), offsets(counts) {
    for (std::size_t rank = counts.size(); rank-- != 0;) {
      const words part = part_of(static_cast<int>(rank));
      counts[rank] = part.size();
      offsets[rank] = filled.size();
      filled.insert(filled.end(), part.begin(), part.end());
      filled.push_back(0);
    }
    blank.resize(filled.size());
  }

  std::vector<std::size_t> counts;
  std::vector<std::size_t> offsets;
  words filled;
  words blank;
};

inline void check_varying_gather(any_communicator& comm, std::size_t count, int root) {
  const auto part_of = [&](int rank) { return words_of(rank, varying_count(rank, 0, count)); };
  spaced_parts all(comm.rank() == root ? comm.size() : 0, part_of);
  gather(comm, part_of(comm.rank()), parts(all.blank, all.counts, all.offsets), root);
  EXPECT(all.blank == all.filled);
}

inline void check_varying_scatter(any_communicator& comm, std::size_t count, int root) {
  const auto part_of = [&](int rank) { return words_of(rank, varying_count(rank, 0, count)); };
  const spaced_parts all(comm.rank() == root ? comm.size() : 0, part_of);
  words mine(varying_count(comm.rank(), 0, count));
  scatter(comm, parts(all.filled, all.counts, all.offsets), mine, root);
  EXPECT(mine == part_of(comm.rank()));
}

inline void check_varying_allgather(any_communicator& comm, std::size_t count, int /*root*/) {
  const auto part_of = [&](int rank) { return words_of(rank, varying_count(rank, 0, count)); };
  spaced_parts all(comm.size(), part_of);
  if (comm.rank() % 2 == 0) {
    allgather(comm, part_of(comm.rank()), parts(all.blank, all.counts, all.offsets));
    EXPECT(all.blank == all.filled);
  } else {
    words packed(std::accumulate(all.counts.begin(), all.counts.end(), std::size_t{0}));
    allgather(comm, part_of(comm.rank()), parts(packed, all.counts));
    EXPECT(packed == joined(comm.size(), part_of));
  }
}

inline void check_varying_alltoall(any_communicator& comm, std::size_t count, int /*root*/) {
  const auto part = [&](int from, int to) { return words_of(from, varying_count(from, to, count), to); };
  const spaced_parts out(comm.size(), [&](int to) { return part(comm.rank(), to); });
  spaced_parts in(comm.size(), [&](int from) { return part(from, comm.rank()); });
  alltoall(comm, parts(out.filled, out.counts, out.offsets), parts(in.blank, in.counts, in.offsets));
  EXPECT(in.blank == in.filled);
}

struct check {
  const char* name;
  void (*run)(any_communicator& comm, std::size_t count, int root);
  bool rooted;
  bool parted;  // a rank has `count` words for every rank
};

inline constexpr check all_checks[] = {
    {"broadcast", check_broadcast, true, false},
    {"reduce", check_reduce, true, false},
    {"allreduce", check_allreduce, false, false},
    {"scan", check_scan, false, false},
    {"gather", check_gather, true, true},
    {"scatter", check_scatter, true, true},
    {"allgather", check_allgather, false, true},
    {"alltoall", check_alltoall, false, true},
    {"varying gather", check_varying_gather, true, true},
    {"varying scatter", check_varying_scatter, true, true},
    {"varying allgather", check_varying_allgather, false, true},
    {"varying alltoall", check_varying_alltoall, false, true},
};

// Enough for the long algorithms, and for several segments of a pipeline.
inline std::size_t long_count(const check& which) noexcept { return which.parted ? 1'100 : 66'001; }

}  // namespace sennit::test::collectives
