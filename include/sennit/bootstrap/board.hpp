// Where forked ranks meet: a table in shared memory, and a nameless file for their bytes. It costs one descriptor
// however many ranks there are, and nobody holds a lock, so a rank may die at any instruction.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/bootstrap/process_exchange.hpp>
#include <sennit/os/mapping.hpp>
#include <sennit/os/process.hpp>
#include <sennit/os/system_error.hpp>

#include <linux/futex.h>
#include <sys/syscall.h>

#include <array>
#include <atomic>
#include <climits>
#include <cstdint>

SENNIT_COLD_BEGIN
namespace sennit::detail {

// Its structs start as zero bytes.
class board {
 public:
  struct header {
    std::atomic<std::uint32_t> changes;  // a futex: grows when a round completes or a rank ends
    std::atomic<std::uint64_t> file_used;
    int result;  // these two are the keeper's, and are read once it has ended
    bool finished;
  };

  struct extent {
    std::uint64_t offset;
    std::size_t size;
    std::size_t capacity;
  };

  struct seat {
    // Rounds alternate. A rank starts round r + 2 only after all have joined r + 1, and so have finished reading r.
    std::array<extent, 2> contributions;
    std::atomic<std::uint64_t> round;  // the last one it joined; publishes the contribution
    std::atomic<bool> ended;           // publishes wait_status
    bool stopped;                      // by the keeper
    int wait_status;
    pid_t process;
  };

  [[gnu::cold, gnu::noinline]] explicit board(int ranks)
      : file_(::memfd_create("sennit-job", MFD_CLOEXEC)), ranks_(ranks) {
    const std::size_t table_bytes = sizeof(header) + static_cast<std::size_t>(ranks) * sizeof(seat);
    if (file_ && within_file_limit(table_bytes) && ::ftruncate(file_.get(), static_cast<off_t>(table_bytes)) == 0) {
      table_ = mapping(file_.get(), table_bytes);
    }
    if (!table_) fail_system("launch: cannot create the memory in which ranks meet");
    head().file_used = table_bytes;
  }

  [[nodiscard]] int ranks() const noexcept { return ranks_; }
  [[nodiscard]] int file() const noexcept { return file_.get(); }
  [[nodiscard]] header& head() const noexcept { return *reinterpret_cast<header*>(table_.data()); }
  [[nodiscard]] seat& operator[](int rank) const noexcept {
    return reinterpret_cast<seat*>(table_.data() + sizeof(header))[rank];
  }

  void announce_change() const noexcept {
    ++head().changes;
    ::syscall(SYS_futex, &head().changes, FUTEX_WAKE, INT_MAX, nullptr);
  }
  void await_change(std::uint32_t seen) const noexcept {
    ::syscall(SYS_futex, &head().changes, FUTEX_WAIT, seen, nullptr);
  }

 private:
  descriptor file_;
  mapping table_;
  int ranks_;
};

class board_exchange final : public process_exchange {
 public:
  board_exchange(const board& shared, int rank) noexcept : board_(shared) { take_place(rank, shared.ranks()); }

 private:
  [[gnu::cold]] void gather(std::uint64_t round, std::string_view mine, std::string* all) override {
    board::extent& place = board_[rank()].contributions[round % 2];
    if (mine.size() > place.capacity) {
      place.capacity = 2 * mine.size();
      place.offset = board_.head().file_used.fetch_add(place.capacity);
    }
    place.size = mine.size();
    if (!within_file_limit(place.offset + place.size)) check(-1, place);
    check(::pwrite(board_.file(), mine.data(), place.size, static_cast<off_t>(place.offset)), place);

    // These accesses are sequentially consistent, so the last rank to join sees all the others, and wakes them.
    board_[rank()].round = round;
    if (all_joined(round)) board_.announce_change();
    for (std::uint32_t seen = board_.head().changes; !all_joined(round); seen = board_.head().changes) {
      board_.await_change(seen);
    }

    for (int peer = 0; peer < size(); ++peer) {
      const board::extent& theirs = board_[peer].contributions[round % 2];
      all[peer].resize(theirs.size);
      check(::pread(board_.file(), all[peer].data(), theirs.size, static_cast<off_t>(theirs.offset)), theirs);
    }
  }

  [[nodiscard, gnu::cold, gnu::noinline]] bool all_joined(std::uint64_t round) const {
    bool all = true;
    for (int peer = 0; peer < size(); ++peer) {
      const board::seat& seat = board_[peer];
      const bool ended = seat.ended;  // read first: a rank may join and then end
      if (seat.round >= round) continue;
      if (ended) fail_gone(peer, describe_end(seat.wait_status));
      all = false;
    }
    return all;
  }

  static void check(ssize_t moved, const board::extent& wanted) {
    if (moved == static_cast<ssize_t>(wanted.size)) return;
    fail_system("all_gather: cannot use the job's shared memory", moved < 0 ? errno : ENOSPC);
  }

  const board& board_;
};

}  // namespace sennit::detail
SENNIT_COLD_END
