// Runs a body on every rank of a simulated network, on the one stack that these tests instantiate.
#pragma once

#include <sennit/testing.hpp>

#include "support/catch.hpp"
#include "support/collectives.hpp"

#include <array>
#include <cstdint>
#include <functional>

namespace sennit::test::collectives {

// Also adds up the bytes for each destination.
class traffic_counters : public counters {
 public:
  void record(const event& completed) noexcept {
    counters::record(completed);
    const auto to = static_cast<std::size_t>(completed.result.source);
    if (completed.operation == operation_kind::send && to < sent_.size()) sent_[to] += completed.result.bytes;
  }
  [[nodiscard]] std::uint64_t sent_to(int rank) const { return sent_.at(static_cast<std::size_t>(rank)); }

 private:
  std::array<std::uint64_t, 16> sent_{};
};

using counted = communicator<testing::sim, traffic_counters>;

inline void simulate(testing::network& net, int ranks, const std::function<void(counted&)>& body) {
  REQUIRE_NOTHROW(net.run(ranks, [&](job& joined) {
    counted comm{joined};
    body(comm);
  }));
}

inline void simulate(int ranks, const std::function<void(counted&)>& body) {
  testing::network net;
  simulate(net, ranks, body);
}

// A wrong result still throws.
inline errc code_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const error& failure) {
    return failure.code();
  }
  return errc::ok;
}

// Every rank receives from every other, so a message of an earlier call would be met.
inline void expect_nothing_left_over(counted& comm) {
  check_alltoall(comm, 1, 0);
  check_varying_alltoall(comm, 1, 0);
}

// Ranks take turns at the three forms.
inline caller in_some_form(const counted& comm, std::uint64_t turn = 0) {
  return {comm, static_cast<form>((static_cast<std::uint64_t>(comm.rank()) + turn) % 3)};
}

}  // namespace sennit::test::collectives
