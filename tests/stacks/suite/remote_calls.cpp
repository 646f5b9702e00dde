// Remote calls on real transports. tests/stacks/engine has the rest, on the simulated network.
#include <sennit/membership.hpp>
#include <sennit/rpc.hpp>

#include "clients.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <memory>

namespace sennit::test {
namespace {

TEST_CASE("a server answers added peers, and keeps no reply for one that has timed out or died") {
  using bytes = std::vector<unsigned char>;
  static constexpr procedure<bytes(bytes)> echo{"echo"};
  static constexpr procedure<bytes(int)> fetch_at_step{"fetch at step"};
  on_every_stack({.ranks = 3, .processes = {.killed = {2}}, .one_context = true}, [](const rank_run& run) {
    suite_communicator comm = run.open_alone();
    membership peers{comm};
    rpc calls{comm};
    const std::string address = run.ranks.all_gather(peers.address())[0];
    const auto bulk = std::make_shared<const bytes>(marked(long_bytes));
    if (run.ranks.rank() == 0) {
      std::vector<reply<bytes>> owed;
      calls.define(echo, [](bytes data) { return data; });
      calls.define(fetch_at_step, [&](reply<bytes> answer, int /*step*/) { owed.push_back(std::move(answer)); });
      calls.serve_until([&] { return owed.size() == 2; });
      run.steps.add();
      run.steps.wait_for(3);
      for (reply<bytes>& each : owed) each.send(bulk);
      calls.serve_until([&] { return bulk.use_count() == 1; });
      run.steps.add();
      return;
    }
    const int server = peers.add(address);
    for (const std::size_t size : {std::size_t{8}, std::size_t{8192}, long_bytes}) {
      const bytes data(bulk->begin(), bulk->begin() + static_cast<std::ptrdiff_t>(size));
      EXPECT(calls.call(echo, {.to = server}, data) == data);
    }
    request late = calls.icall(fetch_at_step, {.to = server}, 3);
    progress_until(comm, [&] { return run.steps.value() >= 1; });
    if (run.ranks.rank() == 2) run.steps.add(), die();
    const call_destination impatient{.to = server, .timeout = std::chrono::milliseconds(1)};
    EXPECT_ERROR(errc::timed_out, "\"echo\" to rank 1", calls.call(echo, impatient, *bulk));
    late.cancel();
    run.steps.add();
    progress_until(comm, [&] { return run.steps.value() == 4; });
  });
}

TEST_CASE("calls that departed clients left are bounded like their messages, and the newest can still be served") {
  static constexpr procedure<void(int, std::array<char, 1000>)> note{"note"};
  constexpr int clients = 8;
  const auto small = [](options& settings) { settings.max_added_peers = 1, settings.unexpected_bytes = 4000; };
  on_every_stack({.adjust = small, .one_context = true}, [&](const rank_run& run) {
    const auto leave_call = [](any_communicator& comm, int client) {
      rpc(comm).notify(note, {.to = 1}, client, std::array<char, 1000>{});
    };
    serve_in_turn(run, clients, leave_call, [&](any_communicator& comm) {
      progress_until(comm, [&] { return run.steps.value() == clients; });
      std::vector<int> served;
      rpc calls{comm};
      calls.define(note, [&](int client, std::array<char, 1000> /*filler*/) { served.push_back(client); });
      calls.serve_until([&] { return !served.empty() && served.back() == clients - 1; });
      EXPECT_EQ(served, std::vector{4, 5, 6, 7});
    });
  });
}

TEST_CASE("a server that its callers keep busy keeps their order and limits, and ends its waits") {
  static constexpr procedure<int(int)> step{"step"};
  static constexpr procedure<void()> hold{"hold"};
  on_every_stack({.ranks = 3, .one_context = true}, [](const rank_run& run) {
    suite_communicator comm = run.open();
    rpc calls{comm, {.max_open_calls = 1}};
    if (comm.rank() != 0) {
      for (int turn = 0; run.steps.value() == 0; turn += 2) {
        const request held = turn % 16 == 0 ? calls.icall(hold, {.to = 0}) : request();
        calls.notify(step, {.to = 0}, turn);
        if (turn % 16 == 0) comm.send(turn, {.to = 0});
        EXPECT_EQ(calls.call(step, {.to = 0}, turn + 1), turn + 2);
      }
      run.steps.add();
      return progress_until(comm, [&] { return run.steps.value() == 3; });
    }
    std::array<int, 3> next{};
    std::array<reply<void>, 3> owed;
    calls.define(hold,
                 [&](reply<void> answer) { owed.at(static_cast<std::size_t>(calls.caller())) = std::move(answer); });
    calls.define(step, [&](int turn) {
      const auto from = static_cast<std::size_t>(calls.caller());
      EXPECT(turn == next.at(from) && !owed.at(from));
      return ++next.at(from);
    });
    const auto serve_a_while = [&] {
      bool has_said_yes = false;
      const auto is_owed = [&] {
        EXPECT(!has_said_yes);
        return has_said_yes = owed[1] || owed[2];
      };
      if (!calls.serve_until(is_owed, std::chrono::milliseconds(1))) return;
      const int from = owed[1] ? 1 : 2;
      int turn = 0;
      comm.recv(turn, {.from = from});
      owed.at(static_cast<std::size_t>(from)).send();
    };
    while (std::min(next[1], next[2]) < 200) serve_a_while();
    run.steps.add();
    while (run.steps.value() != 3) serve_a_while();
  });
}

}  // namespace
}  // namespace sennit::test
