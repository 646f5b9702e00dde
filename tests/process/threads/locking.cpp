// Threads that share one communicator, and the progress thread.
#include <sennit/membership.hpp>
#include <sennit/sennit.hpp>

#include "fixtures.hpp"

#include <atomic>
#include <optional>

namespace sennit::test {
namespace {

using namespace std::chrono_literals;

std::vector<named_stack> shared_stacks() {
  std::vector<named_stack> all = locked_stacks();
  all.push_back({"shm with a progress thread", progressing_stacks()[0].open});
  return all;
}

// With no spin every wait sleeps, so a lost wake-up hangs the test.
const options sleepy{.spin_time = 0us};

TEST_CASE("threads that share a communicator each get their own messages, through every kind of call") {
  for (const options& settings : {options{}, sleepy}) {
    on_stacks(shared_stacks(), 2, settings, [](any_communicator& comm) {
      const int other = 1 - comm.rank();
      in_threads(5, [&](int tag) {
        for (int round = 0; round < 20; ++round) {
          const std::vector<int> sent = counting(round % 20 == 19 ? many_ints : 3, 1000 * tag + round);
          std::vector<int> got(sent.size());
          std::array<request, 2> both{comm.isend(sent, {.to = other, .tag = tag})};
          const selector which{.from = other, .tag = tag};
          if (tag == 0) comm.recv(got, which);
          if (tag == 1) comm.recv_sized(got, which, 4 * many_ints);
          if (tag == 2) both[1] = comm.claim(which).irecv(got);
          if (tag >= 3) both[1] = comm.irecv(got, which);
          if (tag == 4) await([&] { return both[1].test(); });
          wait_all(both);
          EXPECT(got == sent);
        }
        EXPECT(!comm.dump().empty());
      });
    });
  }
}

TEST_CASE("a communicator_mutex lets threads share an unlocked stack, and a wait lets go of it") {
  on_stacks(plain_stacks(), 2, sleepy, [](any_communicator& comm) {
    communicator_mutex mutex(comm);
    const int other = 1 - comm.rank();
    int finished = 0;
    in_threads(4, [&](int tag) {
      const std::scoped_lock held(mutex);
      if (tag == 0) return static_cast<void>(comm.progress_until([&] { return finished == 3; }));
      for (int round = 0, got = 0; round < 20; ++round) {
        comm.sendrecv(round + tag, {.to = other, .tag = tag}, got, {.from = other, .tag = tag});
        EXPECT_EQ(got, round + tag);
      }
      ++finished;
    });
  });
}

TEST_CASE("a thread that sleeps in a wait is woken by another's send, and by the end of its deadline") {
  on_stacks(shared_stacks(), 1, sleepy, [](any_communicator& comm) {
    in_threads(3, [&](int index) {
      int token = 0;
      if (index == 2)
        return EXPECT_EQ(comm.irecv(token, {.tag = 9}).wait_for(20ms, std::nothrow).error, errc::timed_out);
      for (int round = 0; round < 300; ++round) {
        if (index == 0) comm.send(round, {.to = 0, .tag = 1, .mode = send_mode::synchronous});
        comm.recv(token, {.from = 0, .tag = index});
        EXPECT_EQ(token, round);
        if (index == 1) comm.send(round, {.to = 0, .tag = 0});
      }
    });
  });
}

TEST_CASE("a transfer that one thread leaves behind is finished by another that was asleep") {
  on_stacks(locked_stacks(), 2, sleepy, [](any_communicator& comm) {
    const std::vector<int> sent = counting(many_ints, 0);
    std::vector<int> got(many_ints);
    if (comm.rank() == 1) {
      comm.recv(got, {.from = 0});
      return static_cast<void>(comm.send(got, {.to = 0}));
    }
    watched_thread receiver;
    in_threads(2, [&](int index) {
      if (index == 0) return receiver.enter(), static_cast<void>(comm.recv(got, {.from = 1}));
      receiver.await_sleep();
      comm.isend(sent, {.to = 1}).detach();
    });
    EXPECT(got == sent);
  });
}

TEST_CASE("idle threads do not wake each other") {
  on_stacks(shared_stacks(), 1, sleepy, [](any_communicator& comm) {
    const long before = sleeps_so_far();
    in_threads(3, [&](int tag) {
      int value = 0;
      EXPECT_EQ(comm.irecv(value, {.tag = tag}).wait_for(300ms, std::nothrow).error, errc::timed_out);
    });
    EXPECT(sleeps_so_far() - before < 100);
  });
}

TEST_CASE("every waiting thread hears of a peer's death") {
  on_stacks(shared_stacks(), 2, {},
            [](any_communicator& comm) {
              if (comm.rank() == 1) die();
              in_threads(3, [&](int tag) {
                int value = 0;
                const selector which{.from = 1, .tag = tag};
                EXPECT_ERROR(errc::peer_lost, "rank 1", tag == 0 ? comm.probe(which) : comm.recv(value, which));
              });
            },
            {.killed = {1}});
}

TEST_CASE("one thread's revocation ends the waits of others, while one more agrees") {
  on_stacks(shared_stacks(), 2, {}, [](any_communicator& comm) {
    in_threads(4, [&](int index) {
      int value = 0;
      if (index < 2) EXPECT_ERROR(errc::revoked, "revoked", index == 0 ? comm.probe() : comm.recv(value));
      if (index == 2 && comm.rank() == 0) comm.revoke();
      while (index == 3 && agree(comm, !comm.revoked())) ++value;
    });
    EXPECT_EQ(comm.shrink().size(), 2);
  });
}

TEST_CASE("closing ends the waits of other threads") {
  for (const named_stack& stack : shared_stacks()) {
    run_ranks(1, [&](job& ranks) {
      std::optional<any_communicator> comm = stack.open(ranks, sleepy);
      std::array<int, 2> values{};
      std::array<request, 2> pending{comm->irecv(values[0]), comm->irecv(values[1])};
      std::array<watched_thread, 2> waiters;
      in_threads(3, [&](int index) {
        if (index == 2) return waiters[0].await_sleep(), waiters[1].await_sleep(), comm.reset();
        request own = std::move(pending.at(static_cast<std::size_t>(index)));
        waiters.at(static_cast<std::size_t>(index)).enter();
        EXPECT_ERROR(errc::cancelled, "closed", own.wait());
      });
    });
  }
}

TEST_CASE("a thread may begin a wait on one context while closing delivers the sends of another") {
  for (const named_stack& stack : locked_stacks()) {
    const shared_flag waited;
    run_ranks(2, [&](job& ranks) {
      std::optional<any_communicator> comm = stack.open(ranks, {.contexts = 2});
      const std::vector<int> sent = counting(many_ints, 0);
      std::vector<int> got(many_ints);
      if (ranks.rank() == 1) {
        waited.wait();
        comm->recv(got, {.from = 0});
        return EXPECT(got == sent);
      }
      comm->send(sent, {.to = 1, .mode = send_mode::buffered});
      request pending = comm->context(1).irecv(got);
      watched_thread closer;
      in_threads(2, [&](int index) {
        if (index == 0) return closer.enter(), comm.reset();
        closer.await_sleep();
        EXPECT_EQ(pending.wait_for(5ms, std::nothrow).error, errc::timed_out);
        waited.set();
      });
      EXPECT_ERROR(errc::cancelled, "closed", pending.wait());
    });
  }
}

TEST_CASE("a thread may keep beginning waits on two contexts while another closes them") {
  for (const named_stack& stack : locked_stacks()) {
    run_ranks(1, [&](job& ranks) {
      for (int round = 0; round < 20; ++round) {
        std::optional<any_communicator> comm = stack.open(ranks, {.contexts = 2});
        std::array<int, 2> values{};
        std::array<request, 2> pending{comm->irecv(values[0]), comm->context(1).irecv(values[1])};
        std::atomic<int> waits = 0;
        in_threads(2, [&](int index) {
          if (index == 0) return await([&] { return waits > round; }), comm.reset();
          errc outcome = errc::timed_out;
          for (; outcome == errc::timed_out; ++waits) {
            try {
              wait_all(pending, 0ms);
              outcome = errc::ok;
            } catch (const error& failure) {
              outcome = failure.code();
            }
          }
          EXPECT_EQ(outcome, errc::cancelled);
        });
      }
    });
  }
}

TEST_CASE("threads may wait on the same two engines in opposite orders") {
  on_stacks(locked_stacks(), 1, {.contexts = 2}, [](any_communicator& comm) {
    in_threads(2, [&](int index) {
      for (int round = 0; round < 50; ++round) {
        int got = -1;
        std::array<request, 2> both{comm.context(1 - index).irecv(got, {.tag = index}),
                                    comm.context(index).isend(round, {0, index, send_mode::synchronous, 1 - index})};
        wait_all(both);
        EXPECT_EQ(got, round);
      }
    });
  });
}

TEST_CASE("threads run collectives on communicators of their own, and share a window") {
  on_stacks(shared_stacks(), 2, {}, [](any_communicator& comm) {
    std::array<any_communicator, 3> own{comm.dup(), comm.dup(), comm.dup()};
    auto words = comm.allocate<std::int64_t>(4);
    window win{comm, words};
    in_threads(3, [&](int index) {
      any_communicator mine = own.at(static_cast<std::size_t>(index)).dup();
      for (int round = 0; round < 20; ++round) {
        int total = index;
        allreduce(mine, total, std::plus<>{});
        EXPECT_EQ(total, 2 * index);
        win.put_signal(std::int64_t{round}, {.to = 1 - comm.rank(), .byte_offset = 8 * (index + 1)}, {});
        win.flush();
      }
      win.wait_signal({.at_least = 60});
    });
    EXPECT_EQ(words[1] + words[2] + words[3], 57);
  });
}

TEST_CASE("a peer is admitted while other threads send and wait") {
  for (const named_stack& stack : shared_stacks()) {
    run_ranks(2, [&](job& ranks) {
      job alone = job::alone();
      any_communicator comm = stack.open(alone, {});
      membership peers{comm};
      const std::string server = ranks.all_gather(peers.address())[0];
      if (ranks.rank() == 1) return static_cast<void>(comm.send(7, {peers.add(server), 1, send_mode::synchronous}));
      std::atomic<bool> served = false;
      in_threads(2, [&](int index) {
        int value = 0;
        while (index == 0 && !served) comm.sendrecv(1, {.to = 0}, value, {.from = 0, .tag = 0});
        if (index == 1) EXPECT_EQ(comm.recv(value, {.tag = 1}).source, 1);
        served = true;
      });
    });
  }
}

TEST_CASE("with the progress thread, 16 MiB reach a waiting peer while the sender makes no call") {
  for (const named_stack& stack : progressing_stacks()) {
    const shared_flag arrived;
    on_stacks({stack}, 2, {.shm = {.cross_process_read = false}}, [&](any_communicator& comm) {
      const std::vector<int> sent = counting(4 << 20, 1);
      barrier(comm);
      if (comm.rank() == 0) {
        request sending = comm.isend(sent, {.to = 1});
        arrived.wait();
        return static_cast<void>(sending.wait());
      }
      std::vector<int> got(sent.size());
      comm.recv(got, {.from = 0});
      arrived.set();
      EXPECT(got == sent);
    });
  }
}

TEST_CASE("the progress thread works again after a suspension, and hands on what a callback threw") {
  run_ranks(2, [](job& ranks) {
    any_communicator comm = progressing_stacks()[0].open(ranks, {});
    comm.suspend();
    comm.resume(ranks);
    if (comm.rank() == 1) return static_cast<void>(comm.send(1, {.to = 0, .mode = send_mode::synchronous}));
    std::atomic<bool> called = false;
    std::array<std::byte, 64> room{};
    const request many = comm.irecv_many(room, {}, [&](const status& /*message*/, mutable_bytes /*slice*/) {
      called = true;
      throw error(errc::corrupted, "from the handler");
    });
    await([&] { return called.load(); });
    EXPECT_ERROR(errc::corrupted, "from the handler", comm.progress());
  });
}

}  // namespace
}  // namespace sennit::test
