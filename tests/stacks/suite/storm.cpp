#include "storm.hpp"

#include "support/hosts.hpp"
#include "support/resets.hpp"

#include <array>
#include <atomic>
#include <cstdio>
#include <random>
#include <span>
#include <thread>

namespace sennit::test {
namespace {

// One direction's messages. Both ends draw the same sizes, and each tag is its message's number.
class checked_traffic {
 public:
  checked_traffic(any_communicator& comm, unsigned seed)
      : comm_(comm),
        other_(1 - comm.rank()),
        out_(seed + static_cast<unsigned>(comm.rank())),
        in_(seed + static_cast<unsigned>(other_)) {}

  void trade_a_window() {
    std::array<request, window> sends;
    std::array<request, window> receives;
    std::array<std::span<const unsigned char>, window> expected;
    for (std::size_t nth = 0; nth < window; ++nth) {
      expected[nth] = draw(in_);
      places_[nth].assign(expected[nth].size(), 0);
      receives[nth] = comm_.irecv(places_[nth], {.from = other_});
      sends[nth] = comm_.isend(draw(out_), {.to = other_, .tag = first_ + static_cast<int>(nth)});
    }
    for (std::size_t nth = 0; nth < window; ++nth) {
      const status got = receives[nth].wait();
      EXPECT_EQ(got.tag, first_++);
      EXPECT(got.bytes == expected[nth].size() && std::ranges::equal(places_[nth], expected[nth]));
    }
    wait_all(sends);
  }

 private:
  static constexpr std::size_t window = 12;

  std::span<const unsigned char> draw(std::mt19937& dice) const {
    constexpr std::array<std::size_t, 8> bounds{9, 100, 100, 3000, 20'000, 70'000, 400'000, 3'000'000};
    const std::size_t start = dice() % 251;
    const std::size_t bound = bounds[dice() % bounds.size()];
    // libfabric sends this much as a head and a body, and resends it whole.
    if (dice() % 8 == 0) return std::span(source_).subspan(start, 128 * detail::kib);
    return std::span(source_).subspan(start, dice() % bound);
  }

  any_communicator& comm_;
  int other_;
  int first_ = 0;
  std::mt19937 out_;
  std::mt19937 in_;
  std::vector<unsigned char> source_ = marked(3'000'251);
  std::array<std::vector<unsigned char>, window> places_;
};

// Causes one host's share of the faults. Most wait for traffic to flow again, and some strike a link as it heals.
void cause_faults(const std::stop_token& stop, const hosts& cluster, int host, const fault_plan& how,
                  const std::atomic<int>& windows) {
  std::mt19937 dice(how.seed * 2 + static_cast<unsigned>(host));
  const auto pause = [&](unsigned most) { ::usleep(static_cast<unsigned>(dice() % most)); };
  for (int fault = 1; fault <= how.faults / 2 && !stop.stop_requested();) {
    if (const int seen = windows; dice() % 4 != 0) await([&] { return windows != seen || stop.stop_requested(); });
    pause(2000);
    if (fault % how.flap_every == 0) {
      const int network = static_cast<int>(dice() % static_cast<unsigned>(how.networks));
      const std::string link = detail::text({"link set net", network});
      const bool silently = dice() % 2 == 0;
      silently ? cluster.cut(host, network) : cluster.ip(host, link + " down");
      if (dice() % 2 == 0) reset_connections();  // of which the other end cannot hear
      pause(30'000);
      silently ? cluster.restore(host, network) : cluster.ip(host, link + " up");
      ++fault;
    } else if (const auto sockets = connections_between_hosts(); !sockets.empty()) {
      fault += reset_connection(sockets[dice() % sockets.size()]) ? 1 : 0;
    }
  }
}

long frames_resent(const any_communicator& comm) {
  const std::string words = comm.dump();
  const std::size_t end = words.find(" frames resent");
  EXPECT(end != std::string::npos);
  return std::stol(words.substr(words.rfind(' ', end - 1)));
}

any_communicator open_on_own_host(const stack_under_test& stack, const hosts& cluster, job& ranks, options settings) {
  cluster.enter(ranks.rank());
  return stack.open(ranks, settings);
}

}  // namespace

void run_under_faults(const stack_under_test& stack, const fault_plan& how) {
  INFO(stack.name << ", seed " << how.seed);
  const hosts cluster(2, {.networks = how.networks});
  const shared_counter finished;
  const shared_counter resent;
  const shared_counter traded;
  run_ranks(2, {.deadline = std::chrono::seconds(60 + how.faults)}, [&](job& ranks) {
    any_communicator comm = open_on_own_host(stack, cluster, ranks, stack.settings);
    checked_traffic traffic(comm, how.seed);
    std::atomic<int> windows = 0;
    const std::jthread injector([&](const std::stop_token& stop) {
      cause_faults(stop, cluster, comm.rank(), how, windows);
      finished.add();
    });
    for (bool last = false; !last; ++windows) {
      traffic.trade_a_window();
      last = finished.value() == 2;
      comm.rank() == 0 ? comm.send(last, {.to = 1}) : comm.recv(last, {.from = 0});
    }
    if (comm.rank() == 0) traded.add(windows);
    resent.add(static_cast<int>(frames_resent(comm)));
    meet(comm, 1 - comm.rank());
    EXPECT(!comm.iprobe({}));
  });
  std::printf("%s: %d faults, %d windows of traffic, %d frames resent\n", stack.name.c_str(), how.faults,
              traded.value(), resent.value());
  CHECK(resent.value() > 0);
}

void lose_a_process_after_healing(const stack_under_test& stack, int networks) {
  INFO(stack.name);
  const hosts cluster(2, {.networks = networks});
  const shared_flag healed;
  run_ranks(2, {.killed = {1}}, [&](job& ranks) {
    options settings = stack.settings;
    settings.peer_timeout = settings.connect_timeout = std::chrono::hours(1);
    any_communicator comm = open_on_own_host(stack, cluster, ranks, settings);
    checked_traffic traffic(comm, 1);
    traffic.trade_a_window();
    if (comm.rank() == 1) EXPECT(reset_connections() > 0);
    traffic.trade_a_window();
    if (comm.rank() == 1) progress_until(comm, [&] { return healed.is_set(); }), die();
    healed.set();
    int value = 0;
    EXPECT_ERROR(errc::peer_lost, "rank 1", comm.recv(value, {.from = 1}));
  });
}

void outlive_rails(const stack_under_test& stack, int first) {
  INFO(stack.name);
  const hosts cluster(2, {.networks = 2});
  const shared_counter restored;
  run_ranks(2, [&](job& ranks) {
    any_communicator comm = open_on_own_host(stack, cluster, ranks, stack.settings);
    checked_traffic traffic(comm, 1);
    const auto has_rail_down = [&] { return comm.dump().find(", down)") != std::string::npos; };
    for (int network = first; network < 2; ++network) {
      traffic.trade_a_window();
      meet(comm, 1 - comm.rank());
      if (comm.rank() == 0) cluster.cut(1, network);
      for (int window = 0; window < 4; ++window) traffic.trade_a_window();
      progress_until(comm, has_rail_down);
      meet(comm, 1 - comm.rank());
      if (comm.rank() == 0) cluster.restore(1, network);
      progress_until(comm, [&] { return !has_rail_down(); });
      restored.add();
      progress_until(comm, [&] { return restored.value() == 2 * (network - first + 1); });
    }
    for (int window = 0; window < 4; ++window) traffic.trade_a_window();
    meet(comm, 1 - comm.rank());
  });
}

void outlive_an_outage(const stack_under_test& stack) {
  using namespace std::chrono_literals;
  INFO(stack.name);
  const hosts cluster(2);
  const shared_counter steps;
  run_ranks(2, [&](job& ranks) {
    options settings = stack.settings;
    settings.peer_timeout = 8s;
    any_communicator comm = open_on_own_host(stack, cluster, ranks, settings);
    checked_traffic traffic(comm, 1);
    traffic.trade_a_window();
    std::jthread repair;
    if (comm.rank() == 0) {
      cluster.cut(1);
      repair = std::jthread([&] { std::this_thread::sleep_for(4s), cluster.restore(1); });
    }
    for (int window = 0; window < 4; ++window) traffic.trade_a_window();
    steps.add();
    progress_until(comm, [&] { return steps.value() >= 2; });
    if (comm.rank() == 0) cluster.cut(1), steps.add();
    steps.wait_for(3);
    const auto start = std::chrono::steady_clock::now();
    EXPECT_ERROR(errc::peer_lost, "has not answered for 8 s", traffic.trade_a_window());
    EXPECT(std::chrono::steady_clock::now() - start < settings.peer_timeout + 2s);
    steps.add();
    steps.wait_for(5);  // the end of a process would be heard of first
  });
}

}  // namespace sennit::test
