// The accesses that the target's processor must make: accumulates, and all accesses to a dynamic window. They travel as
// messages of bounded length. A target applies one at a time, in each origin's order, so they are atomic and ordered.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "../communicators/communicator.hpp"
#include "../datatypes/buffer.hpp"

namespace sennit_mpi {

// This rank's memory in a window, by the offsets that origins use.
struct local_memory {
  // A run may cross from one range into the next if they touch.
  [[nodiscard]] bool contains(run part) const noexcept {
    auto next = ranges.upper_bound(part.offset);
    if (next == ranges.begin()) return false;
    MPI_Aint end = std::prev(next)->first + std::prev(next)->second;
    for (; end - part.offset < part.bytes && next != ranges.end() && next->first == end; ++next) end += next->second;
    return part.bytes <= end - part.offset;
  }

  void* base = nullptr;
  std::map<MPI_Aint, MPI_Aint> ranges;   // the bytes from each offset
  std::multiset<MPI_Aint> empty_ranges;  // that were attached, and overlap nothing
};

// What a request learns of an errand that has a result.
struct errand_outcome {
  bool complete = false;
  std::optional<failure> trouble;
};

struct errand {
  int target;
  std::vector<run> places;
  MPI_Op op;                // with MPI_OP_NULL it is a compare-and-swap
  const datatype& element;  // predefined
  MPI_Count bytes;          // of the places that it uses
  // Places past its end are only fetched. A compare-and-swap has the new value and then the expected one.
  std::span<const std::byte> operand;
  std::optional<buffer> result;             // for what the target held before
  std::shared_ptr<errand_outcome> outcome;  // may be null
};

class courier {
 public:
  // It uses the communicator's `link`, which must have no other messages with its tags.
  courier(communicator& comm, const local_memory& memory);

  // The operand is free when this returns.
  void send(const errand& order);

  // Stores the results that have come, and completes their outcomes. Makes no progress.
  void collect();
  // Waits until the errands to one rank, or with MPI_ANY_SOURCE to all, are complete at the origin, and with
  // `at_target` also there. Throws the first failure that has not been reported.
  void flush(int target, bool at_target);

  static constexpr int tags_used = 2;

 private:
  class delivery;
  struct letter {
    int target;
    std::vector<std::byte> message;
    std::size_t reply_bytes;
    std::shared_ptr<delivery> whole;
    sennit::request sending{};
    sennit::request replying{};
  };

  void post(int target, std::vector<std::byte> message, std::span<std::byte> reply, std::shared_ptr<delivery> whole);

  task serve();
  // Gives the reply, if the message asks for one.
  std::optional<std::span<const std::byte>> apply(int origin, std::span<const std::byte> message);

  communicator& comm_;
  const local_memory& memory_;

  std::list<letter> in_flight_;
  std::vector<bool> unconfirmed_;  // by target: it has had an errand since its last reply
  std::optional<failure> trouble_;

  std::vector<bool> refused_;  // by origin: the next reply must tell of it
  task server_;
};

}  // namespace sennit_mpi
