// A random collective in the middle of a history, while the program's own messages and wildcard receives are pending.
#pragma once

#include <sennit/collective/allgather.hpp>
#include <sennit/collective/allreduce.hpp>
#include <sennit/collective/alltoall.hpp>
#include <sennit/collective/barrier.hpp>
#include <sennit/collective/broadcast.hpp>
#include <sennit/collective/gather.hpp>
#include <sennit/collective/reduce.hpp>
#include <sennit/testing/history/witness.hpp>

#include <cstdint>
#include <functional>
#include <new>
#include <vector>

namespace sennit::detail::history {

class random_collective {
 public:
  // Every rank passes the same seed.
  random_collective(any_communicator& comm, std::uint64_t seed)
      : comm_(comm),
        roll_(seed),
        root_(roll_.below(comm.size())),
        count_(roll_.pick<std::size_t>({0, 1, 7, 60, 300})),
        kind_(roll_.below(9)) {}

  // With `faults` it may fail for a lost peer, but it may never give a wrong result.
  void check(bool faults) {
    const errc outcome = run().error;
    witness::require(outcome == errc::ok ? data_ == expected_ : faults && outcome == errc::peer_lost,
                     {"collective number ", kind_, " on ", count_, " words gave ",
                      outcome == errc::ok ? "a wrong result" : to_string(outcome)});
  }

 private:
  using words = std::vector<std::uint32_t>;

  [[nodiscard]] words part(int from, int to = 0) const {
    words made(count_);
    for (std::size_t index = 0; index < count_; ++index) {
      made[index] = static_cast<std::uint32_t>((at(from) * 17 + at(to) + 1) * (index + 3) * 0x9E3779B1);
    }
    return made;
  }

  template <class Part>
  [[nodiscard]] words joined(Part part_of) const {
    words all;
    for (int rank = 0; rank < comm_.size(); ++rank) {
      const words next = part_of(rank);
      all.insert(all.end(), next.begin(), next.end());
    }
    return all;
  }

  [[nodiscard]] words sum_below(int end) const {
    words sum(count_);
    for (int rank = 0; rank < end; ++rank) {
      const words next = part(rank);
      for (std::size_t index = 0; index < count_; ++index) sum[index] += next[index];
    }
    return sum;
  }

  status run() {
    const int rank = comm_.rank();
    const words mine = part(rank);
    const words everyones = joined([&](int from) { return part(from); });
    const auto expect = [&](words result) -> words& {
      expected_ = std::move(result);
      data_ = mine;
      data_.resize(expected_.size());
      return data_;
    };
    switch (kind_) {
      case 0: return broadcast(comm_, expect(part(root_)), root_, std::nothrow);
      case 1: return allreduce(comm_, expect(sum_below(comm_.size())), std::plus<>(), std::nothrow);
      case 2: return scan(comm_, expect(sum_below(rank + 1)), std::plus<>(), std::nothrow);
      case 3:
        return reduce(comm_, expect(rank == root_ ? sum_below(comm_.size()) : mine), std::plus<>(), root_,
                      std::nothrow);
      case 4: return allgather(comm_, mine, expect(everyones), std::nothrow);
      case 5: return gather(comm_, mine, expect(rank == root_ ? everyones : mine), root_, std::nothrow);
      case 6:
        return scatter(comm_, joined([&](int to) { return part(root_, to); }), expect(part(root_, rank)), root_,
                       std::nothrow);
      case 7:
        return alltoall(comm_, joined([&](int to) { return part(rank, to); }),
                        expect(joined([&](int from) { return part(from, rank); })), std::nothrow);
      default: return barrier(comm_, std::nothrow);
    }
  }

  any_communicator& comm_;
  testing::dice roll_;
  int root_;
  std::size_t count_;
  int kind_;
  words data_;
  words expected_;
};

}  // namespace sennit::detail::history
