// One-sided access where it takes real processes: routes that differ, and a holder that is stopped in mid-copy.
#include <sennit/sennit.hpp>
#include <sennit/transport/tcp.hpp>

#include "support/ranks.hpp"

#include <sys/prctl.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <span>
#include <thread>
#include <vector>

namespace {

using namespace sennit;

// As if rank 3 were on another host.
struct shm_without_rank_3 : shm {
  explicit shm_without_rank_3(const transport_setup& setup) : shm(setup) {
    if (setup.rank == 3) throw error(errc::unsupported, "this rank has no shared memory");
  }
};
using mixed_stack = communicator<shm_without_rank_3, tcp>;

TEST_CASE("concurrent fetch_add through a mapping, over tcp and by the owner loses no update") {
  const test::shared_array<std::int64_t> added(4);
  test::run_ranks(4, [&](job& ranks) {
    mixed_stack comm{ranks};
    EXPECT((comm.dump().find("route shm") == std::string::npos) == (comm.rank() == 3));
    auto words = comm.allocate<std::int64_t>(2);
    {
      window win{comm, words};
      // The others go on for as long as the slowest does.
      std::int64_t count = 0;
      for (std::int64_t last = -1; comm.rank() == 3 ? count < 300 : win.fetch_add(0, {.to = 0, .byte_offset = 8}) == 0;
           ++count) {
        const std::int64_t before = win.fetch_add(1, {.to = 0});
        EXPECT(before > std::exchange(last, before));
        if (count % 256 == 0) ::sched_yield();
      }
      if (comm.rank() == 3) win.fetch_add(1, {.to = 0, .byte_offset = 8});
      added[static_cast<std::size_t>(comm.rank())] = count;
    }
    if (comm.rank() == 0) EXPECT_EQ(words[0], added[0] + added[1] + added[2] + added[3]);
  });
}

TEST_CASE("threads share a locked window, and a progress thread serves it while its owner makes no call") {
  const test::shared_flag done;
  test::run_ranks(2, [&](job& ranks) {
    communicator<shm, progress_thread> comm{ranks};
    auto mapped = comm.allocate<std::int64_t>(2);
    std::array<std::int64_t, 2> plain{};
    for (const std::span<std::int64_t> words : {std::span<std::int64_t>(mapped), std::span<std::int64_t>(plain)}) {
      window win{comm, words};
      if (comm.rank() == 1 && words.data() == plain.data()) done.wait();
      if (comm.rank() == 1) continue;
      const auto add = [&] {
        for (int round = 0; round < 100; ++round) win.fetch_add(1, {.to = 1});
        win.put_signal(std::int64_t{1}, {.to = 0, .byte_offset = 8}, {});
      };
      {
        const std::array<std::jthread, 2> adders{std::jthread(add), std::jthread(add)};
        win.wait_signal({.at_least = 2});
      }
      EXPECT_EQ(win.fetch_add(0, {.to = 1}), 200);
      if (words.data() == plain.data()) done.set();
    }
  });
}

TEST_CASE("mapped memory is reached while its owner makes no call") {
  const test::shared_flag done;
  test::run_ranks(2, [&](job& ranks) {
    mixed_stack comm{ranks};
    auto words = comm.allocate<std::int64_t>(2);
    window win{comm, words};
    if (comm.rank() == 1) {
      done.wait();
      EXPECT(words[0] == 1 && words[1] == 8);
      return;
    }
    win.put_signal(std::int64_t{7}, {.to = 1, .byte_offset = 8}, {});
    EXPECT_EQ(win.fetch_add(1, {.to = 1, .byte_offset = 8}), 7);
    done.set();
  });
}

TEST_CASE("short gets of private memory are right whether their owner polls, computes or gets too") {
  constexpr std::size_t count = 3000;
  const test::shared_flag done;
  test::run_ranks(2, [&](job& ranks) {
    ::prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);  // Yama would keep siblings from reading each other
    // A few dozen questions would fill this ring, and hold up the send below.
    mixed_stack comm{ranks, {.shm = {.ring_bytes = 4096}}};
    const int other = 1 - comm.rank();
    std::vector<std::size_t> words(count);
    std::iota(words.begin(), words.end(), count * static_cast<std::size_t>(comm.rank()));
    window win{comm, words};
    const auto read_all = [&] {
      for (std::size_t index = 0; index < count; ++index) {
        std::size_t word = 0;
        win.get(word, {.from = other, .byte_offset = index * sizeof word});
        EXPECT_EQ(word, count * static_cast<std::size_t>(other) + index);
      }
    };
    read_all();
    barrier(comm);
    if (comm.rank() == 0) {
      for (int turn = 0; turn < 15; ++turn) read_all();
      comm.send(1, {.to = 1});
      done.set();
      read_all();  // among the late answers
    } else {
      done.wait();
      int word = 0;
      comm.recv(word);
    }
    barrier(comm);
    EXPECT(!comm.iprobe({}));
  });
}

TEST_CASE("an access longer than any cache is exact, with pieces of every length and alignment") {
  test::run_ranks(1, [&](job& ranks) {
    mixed_stack comm{ranks};
    std::vector<std::uint32_t> words(17 << 18);
    std::iota(words.begin(), words.end(), 1);
    const auto data = std::as_bytes(std::span(words));
    std::vector<remote_extent> extents;
    std::vector<std::byte> expected(2 * data.size());
    std::size_t offset = 1;
    for (std::size_t done = 0, bytes = 0; done < data.size(); done += bytes, offset += bytes + 5) {
      constexpr std::array<std::size_t, 7> lengths{1024, 16'384, 17'407, 17'408, 70'001, 1'500'000, 1023};
      bytes = std::min(lengths[extents.size() % lengths.size()], data.size() - done);
      extents.push_back({offset, bytes});
      std::memcpy(&expected[offset], &data[done], bytes);
    }
    std::vector<std::byte> memory(expected.size());
    window win{comm, memory};
    win.put(data, {.to = 0}, remote_layout::pieces(extents));
    EXPECT(std::memcmp(memory.data(), expected.data(), memory.size()) == 0);
    std::vector<std::uint32_t> back(words.size());
    win.get(back, {.from = 0}, remote_layout::pieces(extents));
    EXPECT(back == words);
  });
}

TEST_CASE("no write arrives after a revoke from a holder that was stopped in mid-copy, and is resumed or killed") {
  const int fate = GENERATE(SIGCONT, SIGKILL);
  const test::shared_value<test::watched_thread> holder;
  const test::shared_value<test::watched_thread> owner;
  const test::shared_flag resumed;
  test::run_ranks(3, {.killed = fate == SIGKILL ? std::vector{1} : std::vector<int>{}}, [&](job& ranks) {
    if (ranks.rank() == 1) holder->enter();
    mixed_stack comm{ranks};
    auto memory = comm.allocate<char>(1 << 20);
    region_key key;
    if (comm.rank() == 0) {
      exposed_region region{comm, memory, {.to = 1}};
      comm.send(region.key(), {.to = 1});
      test::await([&] { return std::atomic_ref(memory[memory.size() - 1]).load() != 0; });
      ::kill(holder->id(), SIGSTOP);
      holder->await_stop();
      owner->enter();
      region.revoke();
      std::fill(memory.begin(), memory.end(), 0);
      resumed.wait();
      comm.recv(mutable_bytes{}, {.from = 1}, std::nothrow);
      EXPECT(std::count(memory.begin(), memory.end(), 1) == 0);
    } else if (comm.rank() == 1) {
      comm.recv(key, {.from = 0});
      remote_region far{comm, key};
      std::fill(memory.begin(), memory.end(), 1);
      while (far.put(memory, {}, std::nothrow).error == errc::ok) {
      }
      comm.send(bytes_view{}, {.to = 0});
    } else {
      owner->await_sleep();
      ::kill(holder->id(), fate);
      resumed.set();
    }
  });
}

}  // namespace
