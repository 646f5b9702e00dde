// One-sided access on the simulated network, whose RDMA finishes late, fails at random and holds on to old pages.
#include <sennit/membership.hpp>
#include <sennit/rma/registration_cache.hpp>

#include "stacks/sim/stacks.hpp"
#include "support/expect.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <span>
#include <stdexcept>
#include <vector>

namespace {

using namespace sennit;
using namespace std::chrono_literals;
using octets = std::vector<unsigned char>;
using rank_program = std::function<void(any_communicator&)>;

void play(testing::network& net, int ranks, const rank_program& program, bool ordered = true,
          const options& settings = {}) {
  REQUIRE_NOTHROW(net.run(ranks, [&](job& joined) {
    any_communicator comm = ordered ? any_communicator(test::ordered_stack(joined, settings))
                                    : any_communicator(test::unordered_stack(joined, settings));
    joined.all_gather("");
    program(comm);
  }));
}

octets counting(std::size_t bytes, unsigned char first) {
  octets made(bytes);
  std::iota(made.begin(), made.end(), first);
  return made;
}

region_key key_from(any_communicator& comm, int owner) {
  region_key key;
  comm.recv(key, {.from = owner});
  return key;
}

// Each rank has a slice of every window to itself, and keeps a model of it.
void access_at_random(any_communicator& comm, std::uint64_t seed) {
  constexpr std::size_t slice = 24'000;
  constexpr int steps = 12;
  const auto ranks = static_cast<std::size_t>(comm.size());
  octets memory(16 + ranks * slice);
  window win{comm, memory};
  const std::size_t base = 16 + static_cast<std::size_t>(comm.rank()) * slice;
  std::vector<octets> model(ranks, octets(slice));
  testing::dice roll(seed * 8 + static_cast<std::size_t>(comm.rank()));
  for (int step = 0; step < steps; ++step) {
    const std::size_t other = roll.below(ranks);
    const int to = static_cast<int>(other);
    const auto block = roll.pick<std::size_t>({1, 60, 1500, 9000});
    const std::size_t count = 1 + roll.below(std::min<std::size_t>(slice / block / 2, 40));
    const std::size_t far_stride = roll.chance(0.5) ? block : 2 * block;
    const std::size_t near_stride = roll.chance(0.5) ? block : block + 3;
    const octets source = counting(count * near_stride, static_cast<unsigned char>(step + 1));
    const auto near = strided(source.data(), {.count = count, .block = block, .stride = near_stride});
    const auto far = remote_layout::strided<char>({.count = count, .block = block, .stride = far_stride});
    if (step % 3 == 0) win.put(near, {.to = to, .byte_offset = base}, far);
    if (step % 3 == 1) win.iput(near, {.to = to, .byte_offset = base}, far).detach();
    if (step % 3 == 2) win.put_signal(near, {.to = to, .byte_offset = base}, {.byte_offset = 8}, far);
    win.fetch_add(1, {.to = 0});
    win.flush();
    for (std::size_t index = 0; index < count; ++index) {
      std::copy_n(&source[index * near_stride], block, &model[other][index * far_stride]);
    }
    octets back(source.size());
    win.get(strided(back.data(), {.count = count, .block = block, .stride = near_stride}),
            {.from = to, .byte_offset = base}, far);
    for (std::size_t at = 0; at < back.size(); ++at) EXPECT(back[at] == (at % near_stride < block ? source[at] : 0));
  }
  for (std::size_t other = 0; other < ranks; ++other) {
    octets whole(slice);
    win.get(whole, {.from = static_cast<int>(other), .byte_offset = base});
    EXPECT(whole == model[other]);
  }
  if (comm.rank() == 0) EXPECT_EQ(win.wait_signal({.at_least = steps * comm.size()}), steps * comm.size());
}

TEST_CASE("random accesses give the bytes of a model, however the network behaves") {
  std::uint64_t direct = 0;
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    INFO("seed " << seed);
    testing::network net(testing::conditions::harsh(seed));
    const options settings{.unexpected_bytes = seed % 3 == 0 ? 0 : std::size_t{1} << 20};
    play(net, 3, [&](any_communicator& comm) { access_at_random(comm, seed); }, seed % 2 == 0, settings);
    direct += net.traffic(1).puts;
  }
  REQUIRE(direct != 0);
}

TEST_CASE("a rank's death at any step of a window's life leaves nobody waiting") {
  for (std::uint64_t step = 1; step < 260; step += step < 40 ? 1 : 11) {
    INFO("step " << step);
    testing::network net({.seed = step});
    net.kill(2, {.at_step = step});
    REQUIRE_NOTHROW(net.run(3, [&](job& joined) {
      try {
        test::ordered_stack comm(joined);
        octets memory(40'008);
        try {
          window win{comm, memory};
          for (int to = 0; to < 3; ++to) {
            win.put_signal(counting(40'000, 1), {.to = to, .byte_offset = 8}, {});
            win.put(1, {.to = to, .byte_offset = 8});
          }
          win.flush();
        } catch (const error& failure) {
          // A rank that got no key from the dead one has no window, and refuses those that did.
          EXPECT(failure.code() == errc::peer_lost || failure.code() == errc::access_denied);
        }
        const int other = 1 - comm.rank();
        if (other >= 0) comm.sendrecv(bytes_view{}, {.to = other}, mutable_bytes{}, {.from = other});
      } catch (const error& failure) {
        EXPECT_EQ(failure.code(), errc::peer_lost);
      }
    }));
  }
}

TEST_CASE("no write arrives after a revoke, whenever it comes") {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    INFO("seed " << seed);
    testing::network net(testing::conditions::harsh(seed));
    const auto program = [&](any_communicator& comm) {
      octets memory(20'000);
      if (comm.rank() == 0) {
        exposed_region region{comm, memory, {.to = 1}};
        comm.send(region.key(), {.to = 1});
        for (std::uint64_t step = 0; step < 5 * seed; ++step) comm.progress();
        region.revoke();
        std::fill(memory.begin(), memory.end(), 0);
        comm.recv(mutable_bytes{}, {.from = 1});
        EXPECT(memory == octets(memory.size()));
        return;
      }
      remote_region far{comm, key_from(comm, 0)};
      const octets ones(seed % 4 < 2 ? memory.size() : 100, 1);
      while (far.put(ones, {}, std::nothrow).error == errc::ok && far.flush(std::nothrow).error == errc::ok) {
      }
      comm.send(bytes_view{}, {.to = 0});
    };
    play(net, 2, program, seed % 2 == 0);
  }
}

TEST_CASE("RDMA needs no call of its target's, and pages that are adjacent at both ends go as one transfer") {
  testing::network net;
  play(net, 2, [&](any_communicator& comm) {
    constexpr std::size_t page = 2048;
    octets memory(8 * page);
    window win{comm, memory};
    if (comm.rank() == 1) return net.compute(10s);
    const auto start = net.now();
    octets data = counting(6 * page, 1);
    std::vector<iovec> near;
    for (const std::size_t number : std::array<std::size_t, 6>{0, 1, 2, 3, 5, 4})
      near.push_back({&data[number * page], page});
    const std::array far{4, 5, 6, 0, 1, 2};
    win.put(pieces(near), {.to = 1}, remote_layout::pages(far, page));
    EXPECT_EQ(net.traffic(0).puts, 4);
    win.put(7, {.to = 1});
    win.flush();
    int word = 0;
    win.get(word, {.from = 1});
    EXPECT(word == 7 && net.now() - start < 1s);
  });
}

TEST_CASE("a page number of 32 bits is negative only if its type is signed") {
  const std::array<std::uint32_t, 1> high{0x8000'0001};
  REQUIRE(detail::far_walk(remote_layout::pages(high, 16), 0, 0).offset() == 0x8'0000'0010);
  const std::array<std::int32_t, 1> negative{-1};
  EXPECT_ERROR(errc::invalid_argument, "negative", remote_layout::pages(negative, 1));
}

TEST_CASE("the owner checks bounds and rights itself, whatever the key claims") {
  testing::network net;
  play(net, 2, [&](any_communicator& comm) {
    octets memory(64);
    if (comm.rank() == 0) {
      const exposed_region writable{comm, std::span(memory).first(16), {.to = 1}};
      const exposed_region readable{comm, memory, {.to = 1, .rights = access_rights::read}};
      for (const region_key& key : {writable.key(), readable.key()}) comm.send(key, {.to = 1});
      comm.recv(mutable_bytes{}, {.from = 1});
      EXPECT(memory == octets(64));
      return;
    }
    for (int round = 0; round < 2; ++round) {
      region_key key = key_from(comm, 0);
      key.fields.bytes = 64;
      key.fields.rights = 3;
      EXPECT_ERROR(errc::access_denied, "damaged", remote_region(comm, key));
      key.fields.check = key.fields.digest();
      remote_region far{comm, key};
      const octets data = counting(8, 1);
      EXPECT_ERROR(errc::access_denied, "rank 0", far.iput(data, {.byte_offset = 12}).wait());
      EXPECT_ERROR(errc::access_denied, "rank 0", far.put_signal(data, {}, {.byte_offset = 16}));
      EXPECT_ERROR(errc::access_denied, "rank 0", far.fetch_add(1, {.byte_offset = 16}));
    }
    comm.send(bytes_view{}, {.to = 0});
  });
}

TEST_CASE("a malformed request costs its sender the link, and writes nothing") {
  struct put_request {
    detail::access_header head;
    detail::wire_extent extent;
    std::array<unsigned char, 4> data;
  };
  const int fault = GENERATE(0, 1, 2, 3);
  testing::network net;
  play(net, 2, [&](any_communicator& comm) {
    octets memory(64);
    if (comm.rank() == 0) {
      const exposed_region region{comm, memory, {.to = 1}};
      comm.send(region.key(), {.to = 1});
      EXPECT_ERROR(errc::peer_lost, "one-sided request", comm.recv(mutable_bytes{}, {.from = 1}));
      EXPECT(memory == octets(64));
      return;
    }
    const detail::key_fields key = key_from(comm, 0).fields;
    put_request sent{{key.serial, 0, 0, 0, key.grant, 0, 1, 1, 0}, {0, 4}, {1, 2, 3, 4}};
    if (fault == 1) sent.head.verb = 9;
    if (fault == 2) sent.head.extents = 2;
    if (fault == 3) sent.extent.bytes = 5;
    detail::group ranks = detail::communicator_access::ranks(comm);
    ranks.members[0].context = detail::context_label(key.context);
    detail::send_bytes(*ranks.home, ranks, detail::bytes_of(sent).first(fault == 0 ? 9 : sizeof sent), {.to = 0},
                       "send");
    EXPECT_ERROR(errc::peer_lost, "rank 0", comm.recv(mutable_bytes{}, {.from = 0}));
  });
}

TEST_CASE("a key works for an added peer") {
  testing::network net;
  REQUIRE_NOTHROW(net.run(2, [&](job& joined) {
    job own(
        0, 1, [](std::string_view mine) { return std::vector<std::string>{std::string(mine)}; }, joined.environment());
    test::ordered_stack comm(own);
    membership members(comm);
    const int other = members.add(joined.all_gather(members.address())[static_cast<std::size_t>(1 - joined.rank())]);
    std::int64_t word = 0;
    exposed_region region{comm, word, {.to = other}};
    comm.send(region.key(), {.to = other});
    remote_region far{comm, key_from(comm, other)};
    EXPECT(far.owner() == other && far.fetch_add(5, {.to = other}) == 0);
    EXPECT_EQ(region.wait_signal({}), 5);
  }));
}

TEST_CASE("an open window refuses a suspend") {
  testing::network net;
  REQUIRE_NOTHROW(net.run(1, [&](job& joined) {
    test::ordered_stack comm(joined);
    std::int64_t word = 0;
    const window win{comm, word};
    EXPECT_ERROR(errc::invalid_state, "window", comm.suspend());
  }));
}

TEST_CASE("an access that lands just before its target suspends is reported as done") {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    INFO("seed " << seed);
    testing::network net(testing::conditions::harsh(seed));
    std::array<std::int64_t, 2> landed_and_reported{};
    REQUIRE_NOTHROW(net.run(2, [&](job& joined) {
      test::ordered_stack comm(joined, {.unexpected_bytes = 0, .unmatched_offers = 1});
      std::array<std::int64_t, 1> counter{};
      request note;
      try {
        window win{comm, counter};
        if (comm.rank() == 0) {
          note = comm.isend(seed, {.to = 1});  // it takes the credit that an answer needs
          while (counter[0] <= static_cast<std::int64_t>(seed % 3)) comm.progress();
          throw std::range_error("unwinds");
        }
        EXPECT_ERROR(errc::access_denied, "window closed", [&] {
          for (;;) landed_and_reported[1] = win.fetch_add(1, {.to = 0}) + 1;
        }());
      } catch (const std::range_error&) {
        landed_and_reported[0] = counter[0];
      }
      comm.suspend();
      comm.resume(joined);
      std::uint64_t heard = 0;
      comm.rank() == 0 ? note.wait() : comm.recv(heard);
    }));
    CHECK(landed_and_reported[0] == landed_and_reported[1]);
  }
}

TEST_CASE("a rank that has closed its memory and begun to suspend leaves no access and no window waiting") {
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    INFO("seed " << seed);
    testing::network net(testing::conditions::harsh(seed));
    const options settings{.unexpected_bytes = seed % 2 * 100'000, .unmatched_offers = 1};
    bool closed = false;
    REQUIRE_NOTHROW(net.run(2, [&](job& joined) {
      test::ordered_stack comm(joined, settings);
      octets memory(20'000);
      std::array<request, 2> notes;
      try {
        window win{comm, memory};
        if (comm.rank() == 0) {
          // The second has no credit, so the window's last message queues behind it.
          for (request& each : notes) each = comm.isend(seed, {.to = 1, .mode = send_mode::synchronous});
          throw std::range_error("unwinds");
        }
        while (!closed) net.compute(1us);  // until then rank 0's calls may serve an access
        if (seed >= 4) net.compute(1s);
        EXPECT_ERROR(errc::access_denied, "window closed", win.fetch_add(1, {.to = 0}));
        EXPECT_ERROR(errc::access_denied, "window closed", win.put(counting(20'000, 1), {.to = 0}));
        EXPECT_ERROR(errc::access_denied, "window closed", win.get(memory, {.from = 0}));
      } catch (const std::range_error&) {
        EXPECT_EQ(comm.rank(), 0);
        closed = true;
      }
      comm.suspend();
      comm.resume(joined);
      std::array<std::uint64_t, 2> heard{99, 99};
      if (comm.rank() == 1) notes = {comm.irecv(heard[0], {.from = 0}), comm.irecv(heard[1], {.from = 0})};
      wait_all(notes);
      EXPECT(comm.rank() == 0 || (heard[0] == seed && heard[1] == seed));
      EXPECT(memory == octets(memory.size()));
      window again{comm, memory};
      EXPECT_EQ(again.fetch_add(1, {.to = 1 - comm.rank()}), 0);
    }));
  }
}

TEST_CASE("memory that is mapped afresh at the same address shows its new data, and the old key is refused") {
  const bool invalidates = GENERATE(true, false);
  testing::network net;
  play(net, 2, [&](any_communicator& comm) {
    octets memory(30'000);
    registration_cache cache{comm, 1 << 20};
    region_key old_key;
    for (unsigned char round = 1; round <= 2; ++round) {
      if (comm.rank() == 0) {
        const exposed_region region{comm, memory, {.to = 1}};
        comm.send(region.key(), {.to = 1});
        comm.recv(mutable_bytes{}, {.from = 1});
        // Without the invalidation the old pages are sent, which shows that this network can tell.
        EXPECT(memory == counting(memory.size(), invalidates ? round : 1));
      } else {
        const region_key key = key_from(comm, 0);
        if (round == 2) EXPECT_ERROR(errc::access_denied, "revoked", remote_region(comm, old_key).fetch_add(1, {}));
        if (round == 2) EXPECT_ERROR(errc::access_denied, "revoked", remote_region(comm, old_key).put(memory, {}));
        old_key = key;
        std::iota(memory.begin(), memory.end(), round);
        remote_region(comm, key).put(memory, {});
        comm.send(bytes_view{}, {.to = 0});
      }
      if (invalidates) cache.invalidate(std::span(memory).last(1));
      net.remap(std::as_bytes(std::span(memory)));
    }
  });
}

TEST_CASE("the registration cache keeps a handle for each peer, and evicts the least recently used") {
  testing::network net;
  play(net, 3, [&](any_communicator& comm) {
    constexpr std::size_t bytes = 10'000;
    octets memory(4 * bytes);
    window win{comm, memory};
    if (comm.rank() != 0) return;
    registration_cache cache{comm, 3 * bytes};
    EXPECT_ERROR(errc::invalid_state, "one already", registration_cache(comm, 1));
    const auto registers = [&](std::size_t first, std::size_t length, int to) {
      const std::uint64_t before = net.traffic(0).registrations;
      win.put(std::span(memory).subspan(first, length), {.to = to});
      return net.traffic(0).registrations != before;
    };
    EXPECT(registers(0, bytes, 1) && registers(0, bytes, 2) && registers(bytes, bytes, 1));
    EXPECT(!registers(0, bytes, 1) && !registers(100, bytes / 2, 1));
    EXPECT(registers(2 * bytes, bytes, 1));
    EXPECT(!registers(0, bytes, 1) && !registers(bytes, bytes, 1) && registers(0, bytes, 2));
    EXPECT(registers(0, 4 * bytes, 1) && registers(0, 4 * bytes, 1));
    const registration_counts counts = cache.counts();
    EXPECT(counts.hits == 4 && counts.misses == 5 && counts.evictions == 2 && counts.bytes == 3 * bytes);
    cache.invalidate(std::span(memory).first(bytes));
    EXPECT_EQ(cache.counts().entries, 1);
  });
}

TEST_CASE("the registration cache also serves long messages") {
  testing::network net;
  play(net, 2, [&](any_communicator& comm) {
    registration_cache cache{comm, 1 << 20};
    octets memory(100'000);
    for (unsigned char round = 0; round < 6; ++round) {
      if (round == 3) {
        cache.invalidate(memory);
        net.remap(std::as_bytes(std::span(memory)));
        barrier(comm);
      }
      if (comm.rank() == 0) std::iota(memory.begin(), memory.end(), round);
      comm.rank() == 0 ? comm.send(memory, {.to = 1}) : comm.recv(memory, {.from = 0});
      EXPECT(memory == counting(memory.size(), round));
    }
    EXPECT_EQ(net.traffic(comm.rank()).registrations, 2);
  });
}

}  // namespace
