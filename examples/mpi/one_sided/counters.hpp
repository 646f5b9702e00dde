// A few words on every rank of a communicator, and the lock that is made of two of them. On one host their updates are
// single instructions, and need no call from the rank that has the word.
#pragma once

#include <sennit/rma/window.hpp>

#include <sched.h>

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "../communicators/communicator.hpp"

namespace sennit_mpi {

class counters {
 public:
  // Collective, as is the destructor.
  explicit counters(communicator& comm)
      : comm_(comm), words_(comm.link->allocate<std::int64_t>(3)), window_(*comm.link, words_) {}

  // The one word that is free for any use. It gives the old value.
  std::int64_t add(int rank, std::int64_t amount) { return update(rank, word::spare, amount); }

  // A ticket lock that serves readers and writers in the order in which they came. Each adds itself to `arrived`, and
  // to `departed` when it is done. A writer waits for all before it, and a reader for the writers among those.
  void lock(int rank, bool exclusive) {
    const std::int64_t before = update(rank, word::arrived, weight(exclusive));
    const std::int64_t watched = exclusive ? -1 : weight(false) - 1;
    for (int tries = 0; ((update(rank, word::departed, 0) ^ before) & watched) != 0; ++tries) back_off(tries);
  }
  void unlock(int rank, bool exclusive) { update(rank, word::departed, weight(exclusive)); }

 private:
  enum class word : std::uint8_t { arrived, departed, spare };

  // Writers count in the low half, where no carry from the readers can reach.
  static constexpr std::int64_t weight(bool exclusive) noexcept { return exclusive ? 1 : std::int64_t{1} << 32; }

  std::int64_t update(int rank, word which, std::int64_t amount) {
    return window_.fetch_add(amount, {rank, static_cast<std::size_t>(which) * sizeof(std::int64_t)});
  }

  // Nothing wakes a rank when its turn comes, so it naps, for up to a millisecond. The words do not tell who has the
  // lock, so any death ends the wait. The ticket is then never served, since departing out of turn would let a rank in
  // beside the holder.
  void back_off(int tries) {
    constexpr int eager_tries = 200;
    static_cast<void>(has_new_failure(comm_));
    require(comm_.failed.empty(), class_of(sennit::errc::peer_lost), "a rank that may hold the lock is lost");
    comm_.link->progress();
    sched_yield();
    if (tries < eager_tries) return;
    comm_.link->progress_until([] { return false; },
                               std::chrono::microseconds(std::min(tries - eager_tries, 100) * 10));
  }

  communicator& comm_;
  sennit::allocation<std::int64_t> words_;
  sennit::window window_;
};

}  // namespace sennit_mpi
