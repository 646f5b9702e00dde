// A receiver's memory is bounded, and its budgets never deadlock a program that stays inside them.
#include "stack.hpp"

#include <algorithm>
#include <array>

namespace sennit::test {
namespace {

TEST_CASE("senders are held back at the receiver's budgets, and both sides say so") {
  scenario small{.ranks = 3};
  small.adjust = [](options& settings) {
    settings.unexpected_bytes = 8000;
    settings.unmatched_offers = 20;
  };
  on_every_stack(small, [](const rank_run& run) {
    constexpr int count = 400;
    suite_communicator comm = run.open();
    const auto names_limit = [&] { return comm.dump().find("options::unmatched_offers") != std::string::npos; };
    if (comm.rank() != 0) {
      std::vector<int> numbers(count);
      std::vector<request> sends;
      sends.reserve(count);
      for (int& number : numbers) sends.push_back(comm.isend(number = static_cast<int>(sends.size()), {.to = 0}));
      progress_until(comm, names_limit);
      EXPECT(std::ranges::count_if(sends, [](request& send) { return send.test(); }) <= 4000 / 160);
      run.steps.add();
      return wait_all(sends);
    }
    progress_until(comm, [&] { return run.steps.value() == 2 && names_limit(); });
    for (int i = 0, got = -1; i < 2 * count; ++i) EXPECT_EQ((comm.recv(got, {.from = 1 + i / count}), got), i % count);
  });
}

TEST_CASE("a sender out of budget offers instead, so a later tag still gets through") {
  scenario small{.adjust = [](options& settings) { settings.unexpected_bytes = 4096; }};
  on_every_stack(small, [](suite_communicator& comm) {
    const std::vector<unsigned char> sent = marked(1000);
    std::vector<unsigned char> in(1000);
    std::vector<request> sends;
    for (int tag = 0; tag < 50 && comm.rank() == 0; ++tag) sends.push_back(comm.isend(sent, {.to = 1, .tag = tag}));
    for (int tag = 49; tag >= 0 && comm.rank() == 1; --tag) EXPECT((comm.recv(in, {.tag = tag}), in == sent));
    wait_all(sends);
  });
}

TEST_CASE("every offer of the budget can be used, however few have been consumed") {
  scenario small{.protocols = {forced::rendezvous},
                 .adjust = [](options& settings) { settings.unmatched_offers = 16; },
                 .one_context = true};
  on_every_stack(small, [](suite_communicator& comm) {
    int value = 0;
    std::vector<request> sends;
    for (int i = 0; i < 15 && comm.rank() == 0; ++i) sends.push_back(comm.isend(value, {.to = 1, .tag = 1}));
    for (int i = 0; i < 40; ++i)
      comm.rank() == 0 ? comm.send(value, {.to = 1, .tag = 2}) : comm.recv(value, {.tag = 2});
    for (int i = 0; i < 15 && comm.rank() == 1; ++i) EXPECT_EQ(comm.recv(value).tag, 1);
    wait_all(sends);
  });
}

TEST_CASE("credit comes back, so a long run of small messages never stalls") {
  scenario small{.adjust = [](options& settings) {
    settings.unexpected_bytes = 64 * 1024;
    settings.counter_origin = UINT32_MAX - 100;
    settings.shm.ring_bytes = 4096;
  }};
  on_every_stack(small, [](suite_communicator& comm) {
    for (int i = 0, got = -1; i < 5000; ++i) {
      if (comm.rank() == 0) comm.send(i, {.to = 1});
      if (comm.rank() == 1) EXPECT_EQ((comm.recv(got, {.from = 0}), got), i);
    }
  });
}

}  // namespace
}  // namespace sennit::test
