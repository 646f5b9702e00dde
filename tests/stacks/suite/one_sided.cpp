// Windows and regions, over private memory and over that of comm.allocate.
#include <sennit/collective/barrier.hpp>
#include <sennit/rma/region.hpp>
#include <sennit/rma/window.hpp>

#include "stacks/suite/stack.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace sennit::test {
namespace {

using octets = std::span<unsigned char>;
using octet_list = std::vector<unsigned char>;

// Runs the body twice, with zeroed memory of each kind.
void with_each_memory(suite_communicator& comm, std::size_t bytes, const std::function<void(octets)>& body) {
  octet_list plain(bytes);
  body(plain);
  auto allocated = comm.allocate<unsigned char>(bytes);
  body({allocated.data(), bytes});
}

bool same_octets(std::span<const unsigned char> left, std::span<const unsigned char> right) {
  return std::equal(left.begin(), left.end(), right.begin(), right.end());
}

bool all_zero(octets memory) { return same_octets(memory, octet_list(memory.size())); }

region_key key_from(suite_communicator& comm, int owner) {
  region_key key;
  comm.recv(key, {.from = owner, .tag = 1});
  return key;
}

TEST_CASE("puts are visible after a flush and gets return them, at every size") {
  on_every_stack(
      {.protocols = {forced::nothing, forced::rendezvous}, .moves_payload = true}, [](suite_communicator& comm) {
        constexpr std::size_t most = (std::size_t{3} << 20) + 5;
        const int other = 1 - comm.rank();
        const octet_list mine = marked(most, 1 + static_cast<std::size_t>(comm.rank()));
        const octet_list theirs = marked(most, 1 + static_cast<std::size_t>(other));
        with_each_memory(comm, most + 4, [&](octets memory) {
          window win{comm, memory};
          EXPECT_EQ(win.size_bytes(other), most + 4);
          for (const std::size_t bytes : std::array<std::size_t, 8>{0, 1, 8, 4096, 4097, 9000, 300'000, most}) {
            EXPECT_EQ(win.put(std::span(mine).first(bytes), {.to = other, .byte_offset = 3}).bytes, bytes);
            win.flush();
            meet(comm, other);
            EXPECT(same_octets(memory.subspan(3, bytes), std::span(theirs).first(bytes)));
            EXPECT(memory[2] == 0 && memory[3 + bytes] == 0);
            octet_list back(bytes);
            win.get(back, {.from = other, .byte_offset = 3});
            EXPECT(same_octets(back, std::span(mine).first(bytes)));
            win.get(back, {.from = comm.rank(), .byte_offset = 3});
            EXPECT(same_octets(back, std::span(theirs).first(bytes)));
            meet(comm, other);
          }
        });
      });
}

TEST_CASE("a window serves the others until they close it too, and a put's data is free on return") {
  on_every_stack({.ranks = 3}, [](suite_communicator& comm) {
    constexpr std::size_t count = 1000;
    std::vector<std::int32_t> words(comm.rank() == 0 ? 2 * count : 0);
    {
      window win{comm, words};
      for (std::size_t index = 0; comm.rank() != 0 && index < count; ++index) {
        const std::size_t place = 2 * index + static_cast<std::size_t>(comm.rank()) - 1;
        win.put(static_cast<std::int32_t>(place), {.to = 0, .byte_offset = 4 * place});
      }
    }
    for (std::size_t place = 0; place < words.size(); ++place) EXPECT_EQ(words[place], place);
  });
}

TEST_CASE("either side of an access may have any layout") {
  on_every_stack({.moves_payload = true}, [](suite_communicator& comm) {
    for (const std::size_t block : std::array<std::size_t, 2>{3, 10'000}) {
      const std::size_t count = block == 3 ? 12'000 : 12;
      with_each_memory(comm, 2 * block * count + 8, [&](octets memory) {
        window win{comm, memory};
        if (comm.rank() != 0) return;
        const octet_list source = marked(3 * block * count);
        std::vector<int> pages(count);  // adjacent in pairs, and the pairs descend
        std::vector<remote_extent> extents{{.byte_offset = 999'999'999, .bytes = 0}};
        for (std::size_t index = 0; index < count; ++index) {
          pages[index] = static_cast<int>((count - 1 - index) ^ 1);
          extents.push_back({.byte_offset = ((count - 1 - index) ^ 1) * block, .bytes = block});
        }
        win.put(strided(source.data(), {.count = count, .block = block, .stride = 3 * block}),
                {.to = 1, .byte_offset = 8},
                remote_layout::strided<char>({.count = count, .block = block, .stride = 2 * block}));
        octet_list expected(memory.size());
        for (std::size_t index = 0; index < count; ++index) {
          std::copy_n(&source[3 * block * index], block, &expected[8 + 2 * block * index]);
        }
        octet_list seen(memory.size());
        win.get(seen, {.from = 1});
        EXPECT(seen == expected);

        win.iput(std::span(source).first(block * count), {.to = 1}, remote_layout::pages(pages, block)).wait();
        win.get(seen, {.from = 1});
        EXPECT(
            same_octets(std::span(seen).subspan((count - 2) * block, 2 * block), std::span(source).first(2 * block)));
        const std::array<iovec, 3> list{{{&seen[0], 5}, {&seen[5], 2}, {&seen[9], block * count - 7}}};
        win.get(pieces(list), {.from = 1}, remote_layout::pieces(extents));
        seen.erase(seen.begin() + 7, seen.begin() + 9);
        EXPECT(same_octets(std::span(seen).first(block * count), std::span(source).first(block * count)));
      });
    }
  });
}

TEST_CASE("atomics from every rank, the owner too, lose no update") {
  on_every_stack({.ranks = 3}, [](suite_communicator& comm) {
    constexpr std::int64_t rounds = 100;
    with_each_memory(comm, 24, [&](octets memory) {
      window win{comm, memory};
      for (std::int64_t round = 0, guess = 0; round < rounds; ++round) {
        win.fetch_add(3, {.to = 0});
        win.fetch_add(-1, {.to = 0});
        for (std::int64_t seen = 0;
             (seen = win.compare_swap(guess, guess + 1, {.to = 0, .byte_offset = 8})) != guess;) {
          guess = seen;
        }
      }
      win.fetch_add(1, {.to = 0, .byte_offset = 16});
      if (comm.rank() != 0) return;
      EXPECT_EQ(win.wait_signal({.byte_offset = 16, .at_least = 3}), 3);
      EXPECT_EQ(win.fetch_add(0, {.to = 0}), 6 * rounds);
      EXPECT_EQ(win.compare_swap(-1, 0, {.to = 0, .byte_offset = 8}), 3 * rounds);
    });
  });
}

TEST_CASE("a signal follows its data, and wakes an owner that sleeps") {
  on_every_stack({.moves_payload = true}, [](const rank_run& run) {
    suite_communicator comm = run.open();
    constexpr std::array<std::size_t, 4> sizes{0, 100, 20'000, 2'500'000};
    with_each_memory(comm, 8 + sizes.back(), [&](octets memory) {
      window win{comm, memory};
      std::int64_t total = 0;
      for (const std::size_t bytes : sizes) {
        const octet_list data = marked(bytes, bytes);
        total += 2;
        if (comm.rank() == 0) {
          if (bytes == 100) run.sleeper.await_sleep();
          win.put_signal(data, {.to = 1, .byte_offset = 8}, {.add = 2});
        } else {
          if (bytes == 100) run.sleeper.enter();
          EXPECT_EQ(win.wait_signal({.at_least = total, .from = 0}), total);
          EXPECT(same_octets(memory.subspan(8, bytes), data));
        }
        meet(comm, 1 - comm.rank());
      }
      EXPECT_ERROR(errc::timed_out, "short of 99", win.wait_signal({.at_least = 99}, std::chrono::milliseconds(1)));
    });
  });
}

TEST_CASE("an access out of bounds or without the right fails at its origin and changes nothing") {
  on_every_stack({}, [](suite_communicator& comm) {
    with_each_memory(comm, 128, [&](octets memory) {
      const int other = 1 - comm.rank();
      window win{comm, memory.first(64)};
      window sealed{comm, std::span<const unsigned char>(memory.last(64))};
      octet_list data = marked(32);
      const std::array pages{0, 4};
      EXPECT_ERROR(errc::access_denied, "out of bounds", win.put(data, {.to = other, .byte_offset = 33}));
      EXPECT_ERROR(errc::access_denied, "byte_offset -1", win.get(data, {.from = other, .byte_offset = -1}));
      EXPECT_ERROR(errc::access_denied, "out of bounds",
                   win.iput(data, {.to = other}, remote_layout::pages(pages, 16)));
      EXPECT_ERROR(errc::access_denied, "out of bounds", win.put_signal(data, {.to = other}, {.byte_offset = 64}));
      EXPECT_ERROR(errc::access_denied, "out of bounds", win.fetch_add(1, {.to = other, .byte_offset = 64}));
      EXPECT_ERROR(errc::invalid_argument, "not aligned", win.fetch_add(1, {.to = other, .byte_offset = 4}));
      EXPECT_ERROR(errc::invalid_argument, "layout has 16",
                   win.put(data, {.to = other}, remote_layout::pages(pages, 8)));
      EXPECT_ERROR(errc::invalid_argument, "no rank 2", win.put(data, {.to = 2}));
      EXPECT_ERROR(errc::invalid_argument, "no rank is given", win.put(data, {}));
      EXPECT_ERROR(errc::access_denied, "for writing", sealed.put(data, {.to = other}));
      EXPECT_ERROR(errc::access_denied, "for writing", sealed.compare_swap(0, 1, {.to = other}));
      EXPECT_EQ(sealed.put(data, {.to = other}, std::nothrow).error, errc::access_denied);
      sealed.get(data, {.from = other});
      win.flush();
      meet(comm, other);
      EXPECT(all_zero(memory) && all_zero(data));
      const window moved = std::move(win);
      // NOLINTNEXTLINE(bugprone-use-after-move): that is the point
      EXPECT_ERROR(errc::invalid_state, "moved from", win.put(data, {.to = other}));
    });
  });
}

TEST_CASE("a revoked key is refused, also once the memory is open again under another") {
  on_every_stack({}, [](suite_communicator& comm) {
    with_each_memory(comm, 100'000, [&](octets memory) {
      octet_list data = marked(memory.size());
      if (comm.rank() == 0) {
        exposed_region first{comm, memory, {.to = 1}};
        comm.send(first.key(), {.to = 1, .tag = 1});
        EXPECT_ERROR(errc::access_denied, "another rank", remote_region(comm, first.key()));
        meet(comm, 1);
        first.revoke();
        const exposed_region second{comm, memory, {.to = 1, .rights = access_rights::write}};
        comm.send(second.key(), {.to = 1, .tag = 1});
        meet(comm, 1);
        EXPECT(memory.back() == 7 && all_zero(memory.first(memory.size() - 1)));
        return;
      }
      EXPECT_ERROR(errc::access_denied, "not a key", remote_region(comm, region_key{}));
      remote_region stale{comm, key_from(comm, 0)};
      EXPECT(stale.owner() == 0 && stale.size_bytes() == memory.size() && stale.fetch_add(0, {}) == 0);
      meet(comm, 0);
      remote_region fresh{comm, key_from(comm, 0)};
      EXPECT_ERROR(errc::access_denied, "revoked", stale.put(data, {}));
      EXPECT_ERROR(errc::access_denied, "revoked", stale.put(1, {}), stale.flush());
      EXPECT_ERROR(errc::access_denied, "revoked", stale.iget(data, {}).wait());
      EXPECT_ERROR(errc::access_denied, "revoked", stale.fetch_add(1, {}));
      EXPECT_ERROR(errc::access_denied, "for reading", fresh.get(data, {}));
      stale.flush();
      fresh.put(std::uint8_t{7}, {.byte_offset = memory.size() - 1});
      fresh.flush();
      meet(comm, 0);
    });
  });
}

TEST_CASE("a key from before a suspension is refused, although the new transport numbers its keys afresh") {
  on_every_stack({.one_context = true}, [](const rank_run& run) {
    suite_communicator comm = run.open();
    const int other = 1 - comm.rank();
    octet_list memory(1000);
    region_key old_key;
    {
      const exposed_region before{comm, memory, {.to = other}};
      comm.sendrecv(before.key(), {.to = other}, old_key, {.from = other});
    }
    comm.suspend();
    comm.resume(run.ranks);
    const exposed_region after{comm, memory, {.to = other}};
    EXPECT_ERROR(errc::access_denied, "before a resume", remote_region(comm, old_key));
    meet(comm, other);
  });
}

TEST_CASE("no write arrives after a revoke, from a holder that keeps writing") {
  on_every_stack({.moves_payload = true}, [](suite_communicator& comm) {
    with_each_memory(comm, 3 << 20, [&](octets memory) {
      for (int round = 0; round < 3; ++round) {
        if (comm.rank() == 0) {
          exposed_region region{comm, memory, {.to = 1}};
          comm.send(region.key(), {.to = 1, .tag = 1});
          progress_until(comm, [&] { return memory[0] != 0; });
          region.revoke();
          std::fill(memory.begin(), memory.end(), 0);
          meet(comm, 1);
          EXPECT(all_zero(memory));
        } else {
          remote_region far{comm, key_from(comm, 0)};
          const octet_list ones(memory.size(), 1);
          errc outcome = errc::ok;
          while (outcome == errc::ok) outcome = far.put(ones, {}, std::nothrow).error;
          EXPECT_EQ(outcome, errc::access_denied);
          meet(comm, 0);
        }
      }
    });
  });
}

TEST_CASE("a revoke does not wait for a holder that computes with a put under way") {
  on_every_stack({}, [](const rank_run& run) {
    suite_communicator comm = run.open();
    octet_list memory(8 << 20);
    if (comm.rank() == 0) {
      exposed_region region{comm, memory, {.to = 1}};
      comm.send(region.key(), {.to = 1, .tag = 1});
      progress_until(comm, [&] { return run.steps.value() == 1; });
      comm.progress();
      region.revoke();
      std::fill(memory.begin(), memory.end(), 0);
      run.steps.add();
      meet(comm, 1);
      EXPECT(all_zero(memory));
    } else {
      remote_region far{comm, key_from(comm, 0)};
      const octet_list ones(memory.size(), 1);
      request put = far.iput(ones, {});
      run.steps.add();
      run.steps.wait_for(2);
      const errc outcome = put.wait(std::nothrow).error;
      EXPECT(outcome == errc::access_denied || outcome == errc::ok);
      meet(comm, 0);
    }
  });
}

TEST_CASE("destroying the request of an access frees its buffer and leaves the window working") {
  on_every_stack({}, [](suite_communicator& comm) {
    octet_list memory = marked(long_bytes);
    window win{comm, memory};
    if (comm.rank() != 0) return;
    octet_list buffer(long_bytes);
    static_cast<void>(win.iget(buffer, {.from = 1}));
    std::fill(buffer.begin(), buffer.end(), 0);
    static_cast<void>(win.iput(memory, {.to = 1}));
    octet_list again(long_bytes);
    win.iget(again, {.from = 1}).detach();
    win.flush();
    EXPECT(again == memory && all_zero(buffer));
  });
}

TEST_CASE("the death of a window's rank fails what involves it, and the others carry on") {
  on_every_stack({.ranks = 3, .processes = {.killed = {2}}}, [](const rank_run& run) {
    suite_communicator comm = run.open();
    auto words = comm.allocate<std::int64_t>(2);
    window win{comm, words};
    run.steps.add();
    progress_until(comm, [&] { return run.steps.value() == 3; });
    if (comm.rank() == 2) die();
    if (comm.rank() == 0) {
      const auto write_for_ever = [&] {
        for (;; win.flush()) win.put(1, {.to = 2});
      };
      EXPECT_ERROR(errc::peer_lost, "rank 2", write_for_ever());
    } else {
      EXPECT_ERROR(errc::peer_lost, "rank 2", win.wait_signal({.from = 2}));
    }
    EXPECT_ERROR(errc::peer_lost, "rank 2", win.fetch_add(1, {.to = 2}));
    EXPECT_EQ(win.fetch_add(1, {.to = 1 - comm.rank(), .byte_offset = 8}), 0);
    EXPECT_ERROR(errc::peer_lost, "rank 2", window(comm, words));
  });
}

TEST_CASE("a window that an exception closes waits for nobody and refuses later accesses") {
  on_every_stack({}, [](suite_communicator& comm) {
    with_each_memory(comm, 8, [&](octets memory) {
      try {
        window win{comm, memory};
        if (comm.rank() == 0) throw std::range_error("unwinds");
        meet(comm, 0);
        EXPECT_ERROR(errc::access_denied, "window closed", win.fetch_add(1, {.to = 0}));
        barrier(comm);
      } catch (const std::range_error&) {
        meet(comm, 1);
        barrier(comm);
      }
      EXPECT(all_zero(memory));
    });
  });
}

}  // namespace
}  // namespace sennit::test
