// What remote calls allocate: nothing for plain data, and nothing that lasts for a caller that has gone.
#include <sennit/membership.hpp>
#include <sennit/rpc.hpp>

#include "heap.hpp"
#include "rig.hpp"

namespace sennit::test {
namespace {

constexpr procedure<words(std::span<const std::uint64_t>)> echo_words{"echo"};

TEST_CASE("steady calls with plain data stop allocating, however they are made and however long they are") {
  run_ranks(2, [](job& ranks) {
    any_communicator comm = open_default(ranks);
    rpc calls{comm};
    calls.define(echo_words, [](reply<words> answer, std::span<const std::uint64_t> given) { answer.send(given); });
    const words out(64 * kib);
    words in(out.size());
    const auto round = [&] {
      for (const std::size_t count : {std::size_t{1}, kib, out.size()}) {
        if (comm.rank() == 1) break;
        const auto some = std::span(out).first(count);
        calls.notify(echo_words, {.to = 1}, some);
        calls.icall(echo_words, {.to = 1, .timeout = std::chrono::minutes(1)}, into(std::span(in)), some).wait();
        calls.call(echo_words, {.to = 1}, into(std::span(in)), some);
      }
      int word = 0;
      comm.sendrecv(0, {.to = 1 - comm.rank()}, word, {.from = 1 - comm.rank()});
    };
    // Pools grow to the most that is ever in use at once, which timing decides.
    const std::size_t start = heap().allocations;
    for (int turn = 0; turn < 20; ++turn) round();
    const std::size_t warm = heap().allocations;
    for (int turn = 0; turn < 200; ++turn) round();
    EXPECT(warm > start && heap().allocations - warm < 20);
  });
}

TEST_CASE("a server keeps nothing for callers that have left with calls unanswered and replies unread") {
  constexpr int settled = 100;  // past the departures that an engine remembers
  constexpr int clients = 300;
  const shared_counter gone;
  run_ranks(2, [&](job& ranks) {
    job alone = job::alone();
    any_communicator comm = open_default(alone);
    membership peers{comm};
    const std::string address = ranks.all_gather(peers.address())[0];
    const words out(2 * kib);
    for (int turn = 0; turn < clients && ranks.rank() == 1; ++turn) {
      job own = job::alone();
      any_communicator client = open_default(own);
      rpc calls{client};
      membership joined{client};
      const int server = joined.add(address);
      calls.call(echo_words, {.to = server}, out);
      for (int left = 0; left < 4; ++left) calls.icall(echo_words, {.to = server}, out).detach();
    }
    if (ranks.rank() == 1) return;
    rpc calls{comm, {.max_open_calls = 1}};
    calls.define(echo_words, [](std::span<const std::uint64_t> given) { return given; });
    peers.on_lost([&](int /*rank*/, std::string_view /*cause*/) { gone.add(); });
    calls.serve_until([&] { return gone.value() >= settled; });
    const std::size_t before = heap().live_bytes;
    calls.serve_until([&] { return gone.value() == clients; });
    EXPECT(heap().live_bytes < before + 16 * kib + 2 * out.size() * sizeof out[0]);
  });
}

}  // namespace
}  // namespace sennit::test
