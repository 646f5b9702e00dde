// Every collective against a plain loop. Each check is itself collective, and runs on a communicator of any size.
#pragma once

#include <sennit/sennit.hpp>

#include "support/expect.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace sennit::test::collectives {

enum class form : std::uint8_t { blocking, nonblocking, persistent };

// A communicator, and the form in which this rank makes its calls.
struct caller : any_communicator {
  // NOLINTNEXTLINE(google-explicit-constructor)
  caller(const any_communicator& comm, form chosen = form::blocking) : any_communicator(comm), how(chosen) {}

  form how;
};

inline void start_and_wait(persistent_request prepared) {
  prepared.start();
  prepared.wait();
}

// NOLINTNEXTLINE(*-macro-usage): the three forms differ in their names
#define IN_ITS_FORM(name, comm, ...)                                                    \
  do {                                                                                  \
    if ((comm).how == form::blocking) name(comm, __VA_ARGS__);                          \
    if ((comm).how == form::nonblocking) i##name(comm, __VA_ARGS__).wait();             \
    if ((comm).how == form::persistent) start_and_wait(name##_init(comm, __VA_ARGS__)); \
  } while (false)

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

inline words composed(int ranks, std::size_t count, int salt = 0) {
  words total = words_of(0, count, salt);
  for (int rank = 1; rank < ranks; ++rank) {
    const words next = words_of(rank, count, salt);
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

// The data of a reduction. Every third rank reduces out of place.
class operands {
 public:
  operands(const any_communicator& comm, std::size_t count)
      : out(words_of(comm.rank(), count, comm.rank() % 3 == 1 ? 1 : 0)),
        rank_(comm.rank()),
        in_(words_of(rank_, count)) {}

  [[nodiscard]] const words& in() const noexcept { return rank_ % 3 == 1 ? in_ : out; }
  void expect(const words& result) const { EXPECT(out == result && in_ == words_of(rank_, in_.size())); }
  void expect_unchanged() const { expect(words_of(rank_, out.size(), rank_ % 3 == 1 ? 1 : 0)); }

  words out;

 private:
  int rank_;
  words in_;
};

inline void check_broadcast(caller comm, std::size_t count, int root) {
  words data = words_of(comm.rank(), count);
  IN_ITS_FORM(broadcast, comm, data, root);
  EXPECT(data == words_of(root, count));
}

inline void check_reduce(caller comm, std::size_t count, int root) {
  operands data(comm, count);
  IN_ITS_FORM(reduce, comm, data.in(), data.out, compose, root);
  comm.rank() == root ? data.expect(composed(comm.size(), count)) : data.expect_unchanged();
}

inline void check_allreduce(caller comm, std::size_t count, int /*root*/) {
  operands data(comm, count);
  IN_ITS_FORM(allreduce, comm, data.in(), data.out, compose);
  data.expect(composed(comm.size(), count));
}

inline void check_scan(caller comm, std::size_t count, int /*root*/) {
  operands data(comm, count);
  IN_ITS_FORM(scan, comm, data.in(), data.out, compose);
  data.expect(composed(comm.rank() + 1, count));
}

inline void check_exscan(caller comm, std::size_t count, int /*root*/) {
  operands data(comm, count);
  IN_ITS_FORM(exscan, comm, data.in(), data.out, compose);
  comm.rank() != 0 ? data.expect(composed(comm.rank(), count)) : data.expect_unchanged();
}

inline void check_reduce_scatter(caller comm, std::size_t count, int /*root*/) {
  const words all = joined(comm.size(), [&](int to) { return words_of(comm.rank(), count, to); });
  words mine(count);
  IN_ITS_FORM(reduce_scatter, comm, all, mine, compose);
  EXPECT(mine == composed(comm.size(), count, comm.rank()));
}

inline void check_gather(caller comm, std::size_t count, int root) {
  words all(comm.rank() == root ? count * static_cast<std::size_t>(comm.size()) : 0);
  const words mine = words_of(comm.rank(), count);
  IN_ITS_FORM(gather, comm, mine, all, root);
  if (comm.rank() == root) EXPECT(all == joined(comm.size(), [&](int rank) { return words_of(rank, count); }));
}

inline void check_scatter(caller comm, std::size_t count, int root) {
  words mine(count);
  const words all = joined(comm.rank() == root ? comm.size() : 0, [&](int rank) { return words_of(rank, count); });
  IN_ITS_FORM(scatter, comm, all, mine, root);
  EXPECT(mine == words_of(comm.rank(), count));
}

inline void check_allgather(caller comm, std::size_t count, int /*root*/) {
  words all(count * static_cast<std::size_t>(comm.size()));
  const words mine = words_of(comm.rank(), count);
  IN_ITS_FORM(allgather, comm, mine, all);
  EXPECT(all == joined(comm.size(), [&](int rank) { return words_of(rank, count); }));
}

inline void check_alltoall(caller comm, std::size_t count, int /*root*/) {
  const words out = joined(comm.size(), [&](int to) { return words_of(comm.rank(), count, to); });
  words in(out.size());
  IN_ITS_FORM(alltoall, comm, out, in);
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

inline void check_varying_gather(caller comm, std::size_t count, int root) {
  const auto part_of = [&](int rank) { return words_of(rank, varying_count(rank, 0, count)); };
  spaced_parts all(comm.rank() == root ? comm.size() : 0, part_of);
  const words mine = part_of(comm.rank());
  IN_ITS_FORM(gather, comm, mine, parts(all.blank, all.counts, all.offsets), root);
  EXPECT(all.blank == all.filled);
}

inline void check_varying_scatter(caller comm, std::size_t count, int root) {
  const auto part_of = [&](int rank) { return words_of(rank, varying_count(rank, 0, count)); };
  const spaced_parts all(comm.rank() == root ? comm.size() : 0, part_of);
  words mine(varying_count(comm.rank(), 0, count));
  IN_ITS_FORM(scatter, comm, parts(all.filled, all.counts, all.offsets), mine, root);
  EXPECT(mine == part_of(comm.rank()));
}

inline void check_varying_allgather(caller comm, std::size_t count, int /*root*/) {
  const auto part_of = [&](int rank) { return words_of(rank, varying_count(rank, 0, count)); };
  spaced_parts all(comm.size(), part_of);
  const words mine = part_of(comm.rank());
  if (comm.rank() % 2 == 0) {
    IN_ITS_FORM(allgather, comm, mine, parts(all.blank, all.counts, all.offsets));
    EXPECT(all.blank == all.filled);
  } else {
    words packed(std::accumulate(all.counts.begin(), all.counts.end(), std::size_t{0}));
    IN_ITS_FORM(allgather, comm, mine, parts(packed, all.counts));
    EXPECT(packed == joined(comm.size(), part_of));
  }
}

inline void check_varying_alltoall(caller comm, std::size_t count, int /*root*/) {
  const auto part = [&](int from, int to) { return words_of(from, varying_count(from, to, count), to); };
  const spaced_parts out(comm.size(), [&](int to) { return part(comm.rank(), to); });
  spaced_parts in(comm.size(), [&](int from) { return part(from, comm.rank()); });
  IN_ITS_FORM(alltoall, comm, parts(out.filled, out.counts, out.offsets), parts(in.blank, in.counts, in.offsets));
  EXPECT(in.blank == in.filled);
}

inline void check_varying_reduce_scatter(caller comm, std::size_t count, int /*root*/) {
  const spaced_parts all(comm.size(), [&](int to) { return words_of(comm.rank(), varying_count(to, 0, count), to); });
  words mine(varying_count(comm.rank(), 0, count));
  IN_ITS_FORM(reduce_scatter, comm, parts(all.filled, all.counts, all.offsets), mine, compose);
  EXPECT(mine == composed(comm.size(), mine.size(), comm.rank()));
}

// On few ranks, some neighbours are the same rank, or this one.
inline std::vector<int> ranks_around(const any_communicator& comm, int direction) {
  std::vector<int> ranks;
  for (const int distance : {1, -1, 3})
    ranks.push_back((comm.rank() + 3 * comm.size() + direction * distance) % comm.size());
  return ranks;
}

inline void check_neighbor_alltoall(caller comm, std::size_t count, int /*root*/) {
  const std::vector<int> from = ranks_around(comm, -1);
  const words out = joined(3, [&](int part) { return words_of(comm.rank(), count, part); });
  words in(out.size());
  IN_ITS_FORM(neighbor_alltoall, comm, out, ranks_around(comm, 1), in, from);
  EXPECT(in == joined(3, [&](int part) { return words_of(from[static_cast<std::size_t>(part)], count, part); }));
}

// Every third rank sends nothing.
inline void check_sparse_alltoall(caller comm, std::size_t count, int /*root*/) {
  const auto part = [&](int from, int index) { return words_of(from, varying_count(from, index, count), index); };
  const std::vector<int> to = comm.rank() % 3 == 2 ? std::vector<int>() : ranks_around(comm, 1);
  const spaced_parts out(static_cast<int>(to.size()), [&](int index) { return part(comm.rank(), index); });
  received_parts<std::uint64_t> in{{7}, {1}, {9}};
  IN_ITS_FORM(sparse_alltoall, comm, parts(out.filled, out.counts, out.offsets), to, in);

  std::vector<std::pair<int, int>> senders;
  for (const int from : ranks_around(comm, -1)) senders.emplace_back(from, senders.size());
  std::sort(senders.begin(), senders.end());
  received_parts<std::uint64_t> expected;
  for (const auto& [from, index] : senders) {
    if (from % 3 == 2) continue;
    const words sent = part(from, index);
    expected.ranks.push_back(from);
    expected.counts.push_back(sent.size());
    expected.data.insert(expected.data.end(), sent.begin(), sent.end());
  }
  EXPECT(in.ranks == expected.ranks && in.counts == expected.counts && in.data == expected.data);
}

struct check {
  const char* name;
  void (*run)(caller comm, std::size_t count, int root);
  bool rooted;
  bool parted;  // a rank has `count` words for every rank
};

inline constexpr check all_checks[] = {
    {"broadcast", check_broadcast, true, false},
    {"reduce", check_reduce, true, false},
    {"allreduce", check_allreduce, false, false},
    {"scan", check_scan, false, false},
    {"exscan", check_exscan, false, false},
    {"reduce_scatter", check_reduce_scatter, false, true},
    {"gather", check_gather, true, true},
    {"scatter", check_scatter, true, true},
    {"allgather", check_allgather, false, true},
    {"alltoall", check_alltoall, false, true},
    {"varying gather", check_varying_gather, true, true},
    {"varying scatter", check_varying_scatter, true, true},
    {"varying allgather", check_varying_allgather, false, true},
    {"varying alltoall", check_varying_alltoall, false, true},
    {"varying reduce_scatter", check_varying_reduce_scatter, false, true},
    {"neighbor_alltoall", check_neighbor_alltoall, false, true},
    {"sparse_alltoall", check_sparse_alltoall, false, true},
};

// Enough for the long algorithms, and for several segments of a pipeline.
inline std::size_t long_count(const check& which) noexcept { return which.parted ? 1'100 : 66'001; }

}  // namespace sennit::test::collectives
