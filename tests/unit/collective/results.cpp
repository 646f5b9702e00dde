// What the collectives compute.
#include "simulate.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <functional>

namespace sennit::test::collectives {

TEST_CASE("every collective agrees with a plain loop on 1 to 17 ranks, from every root") {
  for (int ranks = 1; ranks <= 17; ++ranks) {
    INFO(ranks << " ranks");
    simulate(ranks, [&](counted& comm) {
      for (const check& each : all_checks) {
        for (int root = 0; root < (each.rooted ? ranks : 1); ++root) each.run(in_some_form(comm), 3, root);
        each.run(comm, 0, 0);
      }
    });
  }
}

TEST_CASE("the algorithms for long data agree with a plain loop on 1 to 17 ranks") {
  for (int ranks = 1; ranks <= 17; ++ranks) {
    INFO(ranks << " ranks");
    simulate(ranks, [&](counted& comm) {
      for (const check& each : all_checks) {
        const bool several_segments = ranks <= 4 || ranks == 9;
        each.run(in_some_form(comm, 1), each.parted ? 41 : several_segments ? long_count(each) : 2'051, ranks / 3);
      }
    });
  }
}

TEST_CASE("collectives survive delays, refusals and tiny frames") {
  for (std::uint64_t seed = 1; seed <= 12; ++seed) {
    testing::network net{testing::conditions::harsh(seed)};
    const int ranks = 2 + static_cast<int>(seed % 9);
    simulate(net, ranks, [&](counted& comm) {
      for (const check& each : all_checks)
        each.run(in_some_form(comm, seed), seed % 2 == 0 ? 1 : each.parted ? 70 : 2'100, ranks - 1);
    });
  }
}

TEST_CASE("no rank leaves a barrier before the last has entered it") {
  for (int ranks = 1; ranks <= 17; ++ranks) {
    testing::network net;
    int entered = 0;
    simulate(net, ranks, [&](counted& comm) {
      for (int late = 0; late < ranks; ++late) {
        if (comm.rank() == late) net.compute(std::chrono::milliseconds(1));
        ++entered;
        barrier(comm);
        EXPECT(entered >= (late + 1) * ranks);
      }
    });
  }
}

TEST_CASE("a floating-point sum has the same bits on every rank, at every length and under any timing") {
  std::vector<double> sums;
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    testing::network net{testing::conditions::harsh(seed)};
    simulate(net, 11, [&](counted& comm) {
      std::vector<double> data(seed % 2 == 0 ? 1 : 2'100, std::pow(-7.3, comm.rank() * 5 % 11) / 3);
      allreduce(comm, data, std::plus<>{});
      sums.push_back(data.front());
      sums.push_back(data.back());
    });
  }
  CHECK(std::count(sums.begin(), sums.end(), sums.front()) == 4 * 11 * 2);
}

TEST_CASE("a collective never matches a user's receive, nor takes a user's message") {
  simulate(5, [](counted& comm) {
    int in = -1;
    request wildcard = comm.irecv(in);
    for (const check& each : all_checks) each.run(comm, 1, 2);
    EXPECT(!wildcard.test());
    barrier(comm);
    for (int tag = 0; tag < 10; ++tag) comm.send(tag, {.to = (comm.rank() + 1) % 5, .tag = tag});
    for (const check& each : all_checks) each.run(comm, 1, 2);
    EXPECT_EQ(wildcard.wait().tag, 0);
    for (int tag = 1; tag < 10; ++tag) EXPECT_EQ(comm.recv(in).tag, tag);
  });
}

TEST_CASE("collectives run on the parts of a split communicator, in their own rank order") {
  simulate(7, [](counted& comm) {
    counted half = comm.split(comm.rank() % 2, -comm.rank());
    for (const check& each : all_checks) each.run(half, 2, 1);
  });
}

TEST_CASE("a reduction takes single objects, narrow and over-aligned elements, and operators with state") {
  struct alignas(256) wide {
    int value;
  };
  simulate(6, [](counted& comm) {
    int largest = comm.rank();
    allreduce(comm, largest, [](const int& left, const int& right) -> const int& { return std::max(left, right); });
    EXPECT_EQ(largest, 5);

    std::array<short, 37> narrow{};
    narrow.fill(3);
    allreduce(comm, std::span(narrow), std::plus<>{});
    EXPECT_EQ(std::count(narrow.begin(), narrow.end(), 18), 37);

    wide one{1};
    scan(comm, one, [calls = 0](const wide& left, const wide& right) mutable {
      EXPECT((reinterpret_cast<std::uintptr_t>(&left) | reinterpret_cast<std::uintptr_t>(&right)) % 256 == 0);
      EXPECT(++calls <= 3);
      return wide{left.value + right.value};
    });
    EXPECT_EQ(one.value, comm.rank() + 1);
  });
}

TEST_CASE("a broadcast takes a different layout on each rank") {
  simulate(3, [](counted& comm) {
    std::array<int, 6> data{};
    if (comm.rank() == 1) data = {1, 9, 2, 9, 3, 9};
    const auto stride = static_cast<std::size_t>(comm.rank() == 0 ? 1 : 2);
    broadcast(comm, strided(data.data(), {.count = 3, .block = 1, .stride = stride}), 1);
    const std::array<std::array<int, 6>, 3> expected{{{1, 2, 3, 0, 0, 0}, {1, 9, 2, 9, 3, 9}, {1, 0, 2, 0, 3, 0}}};
    EXPECT(data == expected.at(static_cast<std::size_t>(comm.rank())));
  });
}

TEST_CASE("allgather and alltoall work in place") {
  for (const int ranks : {3, 10}) {
    for (const std::size_t count : {std::size_t{2}, std::size_t{50}}) {
      simulate(ranks, [&](counted& comm) {
        words data = joined(ranks, [&](int to) { return words_of(comm.rank(), count, to); });
        alltoall(comm, data, data);
        EXPECT(data == joined(ranks, [&](int from) { return words_of(from, count, comm.rank()); }));
        allgather(comm, std::span(data).subspan(static_cast<std::size_t>(comm.rank()) * count, count), data);
        EXPECT(data == joined(ranks, [&](int from) { return words_of(from, count, from); }));
      });
    }
  }
}

}  // namespace sennit::test::collectives
