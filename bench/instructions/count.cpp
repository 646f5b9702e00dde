// Passes 8-byte messages between two ranks in each of the situations that programs get into. `check` runs it under
// callgrind, and reads the cost of each counted_ function.
#include <sennit/sennit.hpp>
#include <sennit/transport/tcp.hpp>

#include "hand_written.hpp"
#include "local_ranks.hpp"

#include <array>
#include <cstdint>
#include <memory>
#include <string>

namespace {

// Sends rank 2 to the next route, as if it were on another host.
class shm_of_two : public sennit::shm {
 public:
  explicit shm_of_two(const sennit::transport_setup& setup) : shm(setup), outside_(setup.rank == 2) {}

  [[nodiscard]] std::string describe() const { return (outside_ ? "-" : "+") + shm::describe(); }
  [[nodiscard]] std::string refusal(const sennit::peer_card& card) const {
    return outside_ || card.address.starts_with('-') ? "is for ranks 0 and 1" : "";
  }
  void connect(int peer, const sennit::peer_card& card) { shm::connect(peer, {card.who, card.address.substr(1)}); }

 private:
  bool outside_;
};

using word = std::uint64_t;
using plain = sennit::communicator<sennit::shm>;
using observed = sennit::communicator<sennit::shm, sennit::counters>;
using shared = sennit::communicator<sennit::shm, sennit::locked>;
using mixed = sennit::communicator<shm_of_two, sennit::tcp>;

}  // namespace

#if defined(__clang__)
#define COUNTED extern "C" [[gnu::noinline]]
#else
#define COUNTED extern "C" [[gnu::noipa]]
#endif

// NOLINTBEGIN(misc-use-internal-linkage, bugprone-macro-parentheses)

// A situation has functions of its own, so that callgrind counts it apart.
#define BLOCKING_CALLS(situation, Communicator)                                                      \
  COUNTED void counted_send_##situation(Communicator& comm, const word& value, int to, int tag) {    \
    comm.send(value, {.to = to, .tag = tag});                                                        \
  }                                                                                                  \
  COUNTED std::size_t counted_recv_##situation(Communicator& comm, word& value, int from, int tag) { \
    return comm.recv(value, {.from = from, .tag = tag}).bytes;                                       \
  }

BLOCKING_CALLS(plain, plain)
BLOCKING_CALLS(erased, sennit::any_communicator)
BLOCKING_CALLS(one_held, plain)
BLOCKING_CALLS(one_posted, plain)
BLOCKING_CALLS(counters, observed)
BLOCKING_CALLS(locked, shared)
BLOCKING_CALLS(beside_tcp, mixed)

COUNTED std::size_t counted_recv_any_source(plain& comm, word& value, int /*from*/, int tag) {
  return comm.recv(value, {.from = sennit::any_source, .tag = tag}).bytes;
}
COUNTED void counted_send_request(plain& comm, const word& value, int to, int tag) {
  comm.isend(value, {.to = to, .tag = tag}).wait();
}
COUNTED std::size_t counted_recv_request(plain& comm, word& value, int from, int tag) {
  return comm.irecv(value, {.from = from, .tag = tag}).wait().bytes;
}
COUNTED void counted_recv_posted_first(sennit::request& handle, plain& comm, word& value, int from, int tag) {
  handle = comm.irecv(value, {.from = from, .tag = tag});
}
COUNTED std::size_t counted_wait_posted_first(sennit::request& handle) { return handle.wait().bytes; }
COUNTED void counted_send_persistent(sennit::persistent_request& handle) { handle.start(), handle.wait(); }
COUNTED std::size_t counted_recv_persistent(sennit::persistent_request& handle) {
  return handle.start(), handle.wait().bytes;
}
COUNTED std::size_t counted_both_sendrecv(plain& comm, const word& out, word& in, int other, int tag) {
  return comm.sendrecv(out, {.to = other, .tag = tag}, in, {.from = other, .tag = tag}).bytes;
}
COUNTED void counted_send_by_hand(by_hand::endpoint& end, const word& value, int to, int tag) {
  end.send(value, to, tag);
}
COUNTED std::size_t counted_recv_by_hand(by_hand::endpoint& end, word& value, int from, int tag) {
  return end.recv(value, from, tag).bytes;
}
// NOLINTEND(misc-use-internal-linkage, bugprone-macro-parentheses)

namespace {

class trial {
 public:
  explicit trial(word messages) : messages_(messages) {}

  [[nodiscard]] bool right() const { return right_; }

  // `pass` moves `sent` into `got`, and returns the bytes received.
  void repeat(auto pass) {
    for (sent = 0; sent < messages_; ++sent) right_ = pass() == sizeof got && got == sent && right_;
  }

  void blocking(auto& ranks, auto send, auto receive) {
    for (word warm = 0; warm < 1000; ++warm) {
      ranks[0].send(warm, {.to = 1, .tag = 7});
      ranks[1].recv(got, {.from = 0, .tag = 7});
    }
    repeat([&] { return send(ranks[0], sent, 1, 7), receive(ranks[1], got, 0, 7); });
  }

  word sent = 0;
  word got = 0;

 private:
  word messages_;
  bool right_ = true;
};

void count_plain_stack(trial& run) {
  std::vector<plain> ranks = make_ranks<plain>(2);
  run.blocking(ranks, counted_send_plain, counted_recv_plain);
  run.blocking(ranks, counted_send_erased, counted_recv_erased);
  run.blocking(
      ranks, [](plain& comm, word value, int to, int tag) { comm.send(value, {to, tag}); }, counted_recv_any_source);
  run.blocking(ranks, counted_send_request, counted_recv_request);
  run.repeat([&] {
    sennit::request early;
    counted_recv_posted_first(early, ranks[1], run.got, 0, 7);
    ranks[0].send(run.sent, {.to = 1, .tag = 7});
    return counted_wait_posted_first(early);
  });
  {
    sennit::persistent_request out = ranks[0].send_init(run.sent, {.to = 1, .tag = 7});
    sennit::persistent_request in = ranks[1].recv_init(run.got, {.from = 0, .tag = 7});
    run.repeat([&] { return counted_send_persistent(out), counted_recv_persistent(in); });
  }
  word spare = 0;
  run.repeat([&] {
    ranks[0].send(run.sent, {.to = 1, .tag = 7});
    const std::size_t bytes = counted_both_sendrecv(ranks[1], run.sent, run.got, 0, 7);
    return ranks[0].recv(spare, {.from = 1, .tag = 7}), bytes;
  });
  for (plain& each : ranks) each.send(spare, {.to = 1 - each.rank(), .tag = 8});
  for (plain& each : ranks) each.probe({.tag = 8});
  run.blocking(ranks, counted_send_one_held, counted_recv_one_held);
  for (plain& each : ranks) each.recv(spare, {.tag = 8});
  const std::array unrelated{ranks[0].irecv(spare, {.tag = 9}), ranks[1].irecv(spare, {.tag = 9})};
  run.blocking(ranks, counted_send_one_posted, counted_recv_one_posted);
}

void count_beside_tcp(trial& run) {
  std::vector<mixed> ranks = make_ranks<mixed>(3);
  for (const int rank : {0, 1}) {
    mixed& near = ranks[static_cast<std::size_t>(rank)];
    sennit::request out = ranks[2].isend(rank, {.to = rank, .mode = sennit::send_mode::synchronous});
    sennit::request in = near.irecv(run.got, {.from = 2});
    while (!out.test() || !in.done()) near.progress();
  }
  run.blocking(ranks, counted_send_beside_tcp, counted_recv_beside_tcp);
}

void count_by_hand(trial& run) {
  const auto rings = std::make_unique<std::array<by_hand::ring, 2>>();
  std::array<by_hand::endpoint, 2> ends;
  ends[0].connect((*rings)[0], (*rings)[1]);
  ends[1].connect((*rings)[1], (*rings)[0]);
  run.repeat(
      [&] { return counted_send_by_hand(ends[0], run.sent, 0, 7), counted_recv_by_hand(ends[1], run.got, 0, 7); });
}

}  // namespace

int main(int /*argc*/, char** argv) {
  trial run(std::stoull(argv[1]));
  count_plain_stack(run);
  std::vector<observed> counting = make_ranks<observed>(2);
  run.blocking(counting, counted_send_counters, counted_recv_counters);
  std::vector<shared> locking = make_ranks<shared>(2);
  run.blocking(locking, counted_send_locked, counted_recv_locked);
  count_beside_tcp(run);
  count_by_hand(run);
  return run.right() ? 0 : 1;
}
