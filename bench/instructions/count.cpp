// Passes 8-byte messages between two ranks that one thread drives in turn, so that no call ever has to wait.
// `check` runs it under callgrind and reads the cost of each counted_ function.
#include <sennit/sennit.hpp>

#include "hand_written.hpp"

#include <array>
#include <barrier>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

using stack = sennit::communicator<sennit::shm>;

#if defined(__clang__)
#define COUNTED extern "C" [[gnu::noinline]]
#else
#define COUNTED extern "C" [[gnu::noipa]]
#endif

// NOLINTBEGIN(misc-use-internal-linkage)
COUNTED void counted_send(stack& comm, const std::uint64_t& value, int to, int tag) {
  comm.send(value, {.to = to, .tag = tag});
}
COUNTED std::size_t counted_recv(stack& comm, std::uint64_t& value, int from, int tag) {
  return comm.recv(value, {.from = from, .tag = tag}).bytes;
}
COUNTED void counted_isend(stack& comm, const std::uint64_t& value, int to, int tag) {
  comm.isend(value, {.to = to, .tag = tag}).wait();
}
COUNTED std::size_t counted_irecv(stack& comm, std::uint64_t& value, int from, int tag) {
  return comm.irecv(value, {.from = from, .tag = tag}).wait().bytes;
}
COUNTED void counted_hand_send(by_hand::endpoint& end, const std::uint64_t& value, int to, int tag) {
  end.send(value, to, tag);
}
COUNTED std::size_t counted_hand_recv(by_hand::endpoint& end, std::uint64_t& value, int from, int tag) {
  return end.recv(value, from, tag).bytes;
}
// NOLINTEND(misc-use-internal-linkage)

namespace {

std::array<std::optional<stack>, 2> make_pair_of_ranks() {
  std::array<std::optional<stack>, 2> ranks;
  std::vector<std::string> board(2);
  std::barrier both(2);
  const auto join = [&](std::size_t rank) {
    ranks[rank].emplace(sennit::job(static_cast<int>(rank), 2, [&](std::string_view mine) {
      board[rank] = mine;
      both.arrive_and_wait();
      std::vector<std::string> all = board;
      both.arrive_and_wait();
      return all;
    }));
  };
  std::thread other(join, 1);
  join(0);
  other.join();
  return ranks;
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::uint64_t messages = std::stoull(argv[1]);
  std::array<std::optional<stack>, 2> ranks = make_pair_of_ranks();
  stack& sender = ranks[0].value();
  stack& receiver = ranks[1].value();
  const auto rings = std::make_unique<std::array<by_hand::ring, 2>>();
  std::array<by_hand::endpoint, 2> ends;
  ends[0].connect((*rings)[0], (*rings)[1]);
  ends[1].connect((*rings)[1], (*rings)[0]);

  std::uint64_t got = 0;
  for (std::uint64_t warm = 0; warm < 10'000; ++warm) {
    sender.send(warm, {.to = 1});
    receiver.recv(got, {.from = 0});
  }
  bool right = true;
  for (std::uint64_t value = 0; value < messages; ++value) {
    counted_send(sender, value, 1, 7);
    right = counted_recv(receiver, got, 0, 7) == sizeof got && got == value && right;
  }
  for (std::uint64_t value = 0; value < messages; ++value) {
    counted_isend(sender, value, 1, 7);
    right = counted_irecv(receiver, got, 0, 7) == sizeof got && got == value && right;
  }
  for (std::uint64_t value = 0; value < messages; ++value) {
    counted_hand_send(ends[0], value, 0, 7);
    right = counted_hand_recv(ends[1], got, 0, 7) == sizeof got && got == value && right;
  }
  return right ? 0 : 1;
}
