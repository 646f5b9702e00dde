// The contract checks can fail: each flaw, put into a sound transport, is caught and its rule is named.
#include <sennit/testing/contract.hpp>
#include <sennit/testing/network.hpp>

#include "support/catch.hpp"

#include <string>
#include <vector>

namespace {

using namespace sennit;

enum class flaw : std::uint8_t {
  drops_a_frame,
  repeats_a_frame,
  damages_the_longest_frame,
  fills_before_refusing,
  oversleeps,
  never_rests,
  says_flushed_too_soon,
  reports_a_loss_twice,
  ignores_abort,
  ignores_watch,
  forgets_on_done,
  frees_a_gather_early,
  gets_from_the_wrong_offset,
  ignores_an_early_conceal,
  overstates_a_landing,
};

flaw chosen_flaw;

template <class Sink>
struct flawed_sink {
  Sink& inner;

  void on_frame(int peer, bytes_view frame) {
    if (chosen_flaw == flaw::drops_a_frame && frame.size() == 65) return;
    if (chosen_flaw == flaw::repeats_a_frame && frame.size() == 65) inner.on_frame(peer, frame);
    inner.on_frame(peer, frame);
  }
  void on_peer_error(int peer, std::string_view cause) {
    inner.on_peer_error(peer, cause);
    if (chosen_flaw == flaw::reports_a_loss_twice) inner.on_peer_error(peer, cause);
  }
  void on_done(transfer_token token, bool ok) {
    if (chosen_flaw == flaw::frees_a_gather_early) return;
    if (chosen_flaw != flaw::forgets_on_done) inner.on_done(token, ok);
  }
  bool sated() { return inner.sated(); }
  void on_frame_head(int peer, bytes_view head, std::size_t bytes) { inner.on_frame_head(peer, head, bytes); }
  void on_frame_part(int peer, bytes_view part) { inner.on_frame_part(peer, part); }
  const cursor* landing(int peer) { return inner.landing(peer); }
  void on_landed(int peer, std::size_t bytes) {
    inner.on_landed(peer, chosen_flaw == flaw::overstates_a_landing ? bytes + 1 : bytes);
  }
};

class flawed : public testing::sim {
  using sound = testing::sim;

 public:
  using sound::sound;

  template <class Fill>
  post try_send(int peer, std::size_t size, Fill fill) {
    const post answer = sound::try_send(peer, size, [&](std::byte* frame) {
      fill(frame);
      if (chosen_flaw == flaw::damages_the_longest_frame && size == limits_to(peer).frame_bytes) {
        frame[size - 1] ^= std::byte{1};
      }
    });
    if (chosen_flaw == flaw::fills_before_refusing && answer == post::again) fill(std::vector<std::byte>(size).data());
    return answer;
  }
  template <class Build>
  post try_gather(int peer, transfer_token token, Build build) {
    const post answer = sound::try_gather(peer, token, build);
    return chosen_flaw == flaw::frees_a_gather_early && answer == post::pending ? post::done : answer;
  }
  template <class Sink>
  bool poll(Sink& sink) {
    flawed_sink<Sink> wrapped{sink};
    return sound::poll(wrapped);
  }
  std::chrono::nanoseconds arm() { return chosen_flaw == flaw::never_rests ? detail::duration(0) : sound::arm(); }
  void sleep_until(detail::instant deadline, const std::function<std::string()>& explain) {
    if (chosen_flaw == flaw::oversleeps) network->compute(deadline - now());
    sound::sleep_until(deadline, explain);
  }
  bool flushed() { return chosen_flaw == flaw::says_flushed_too_soon || sound::flushed(); }
  void abort(int peer) {
    if (chosen_flaw != flaw::ignores_abort) sound::abort(peer);
  }
  void watch(int peer) {
    if (chosen_flaw != flaw::ignores_watch) sound::watch(peer);
  }
  void conceal(int peer, region& own, bool early) {
    if (!early || chosen_flaw != flaw::ignores_an_early_conceal) sound::conceal(peer, own, early);
  }
  post get(int peer, mutable_bytes near, region& own, const remote_key& far, std::uint64_t at, transfer_token token) {
    return sound::get(peer, near, own, far, chosen_flaw == flaw::gets_from_the_wrong_offset ? 0 : at, token);
  }

  static inline testing::network* network = nullptr;
};

// What the ranks, and then the network, had to say.
template <class Transport>
std::string complaints(std::string_view check, const testing::conditions& rules = {}) {
  std::string all;
  testing::network net(rules);
  flawed::network = &net;
  try {
    net.run(2, [&](job& ranks) {
      try {
        testing::check_transport<Transport>(ranks, {.only = check});
      } catch (const error& failure) {
        all += failure.what() + std::string("\n");
      }
    });
  } catch (const error& failure) {
    all += failure.what();
  }
  return all;
}

struct claims_order : testing::unordered_sim {
  using testing::unordered_sim::unordered_sim;
  static constexpr bool ordered = true;
};

}  // namespace

TEST_CASE("a transport that breaks a rule is told which") {
  struct row {
    flaw what;
    const char* check;
    const char* words;
  };
  const std::vector<row> rows{
      {flaw::drops_a_frame, "sizes", "in order"},
      {flaw::repeats_a_frame, "sizes", "arrives once"},
      {flaw::damages_the_longest_frame, "sizes", "arrives whole"},
      {flaw::fills_before_refusing, "back-pressure", "calls fill once"},
      {flaw::oversleeps, "wake-up", "never woke"},
      {flaw::never_rests, "wake-up", "an idle transport sleeps"},
      {flaw::says_flushed_too_soon, "orderly close", "once flushed()"},
      {flaw::reports_a_loss_twice, "last frame", "comes once and last"},
      {flaw::ignores_abort, "abort", "no more of an aborted peer"},
      {flaw::ignores_watch, "late watch", "after watch()"},
      {flaw::forgets_on_done, "sudden end", "after on_done for each pending transfer"},
      {flaw::frees_a_gather_early, "gather", "changed before on_done"},
      {flaw::gets_from_the_wrong_offset, "get", "exactly its bytes"},
      {flaw::ignores_an_early_conceal, "early conceal", "concealed early"},
      {flaw::overstates_a_landing, "streams", "add up to its size"},
  };
  for (const row& each : rows) {
    chosen_flaw = each.what;
    INFO(each.check << ": " << each.words);
    CHECK_THAT(complaints<flawed>(each.check, {.stragglers = 0.1}), Catch::Matchers::ContainsSubstring(each.words));
  }
}

TEST_CASE("a transport that claims an order it does not keep is caught") {
  CHECK_THAT(complaints<claims_order>("streams"),
             Catch::Matchers::ContainsSubstring("fails the check \"streams\" on rank"));
}
