// Random programs on the simulated network, checked against a reference matcher. One seed gives the program, the
// network's conditions, the options and the faults.
#pragma once

#include <sennit/communicator.hpp>
#include <sennit/testing/history/accesses.hpp>
#include <sennit/testing/history/collectives.hpp>
#include <sennit/testing/history/player.hpp>
#include <sennit/testing/history/reference.hpp>

#include <concepts>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace sennit::testing {

struct history_options {
  // From 2 to 16.
  int max_ranks = 16;
  // Whether ranks may be killed and links go silent.
  bool faults = true;
};

// What a history held, so that a caller can see that its seeds reach what it means to test.
struct history_summary {
  std::uint64_t messages = 0;
  std::uint64_t truncated = 0;
  std::uint64_t cancelled = 0;
  std::uint64_t lost = 0;  // receives that ended as errc::peer_lost
  std::uint64_t frames = 0;
  std::uint64_t gets = 0;
  std::uint64_t puts = 0;
  std::uint64_t kills = 0;

  history_summary& operator+=(const history_summary& more) noexcept {
    using all = history_summary;
    for (const auto count : {&all::messages, &all::truncated, &all::cancelled, &all::lost, &all::frames, &all::gets,
                             &all::puts, &all::kills}) {
      this->*count += more.*count;
    }
    return *this;
  }
};

}  // namespace sennit::testing

namespace sennit::detail::history {

using opener = any_communicator (*)(job&, const options&);

class episode {
 public:
  episode(std::uint64_t seed, const testing::history_options& limits)
      : seed_(seed),
        roll_(seed),
        ranks_(std::min(limits.max_ranks, roll_.chance(0.1) ? roll_.between(2, max_ranks) : roll_.between(2, 4))),
        impatient_(roll_.chance(0.1)),
        net_(conditions_for(seed, impatient_)),
        book_(ranks_, roll_.next()) {
    const auto peers = at(ranks_ - 1);
    how_ = {.actions = roll_.pick({10, 60, 200}) / ranks_ + 2,
            .ample_offers = roll_.chance(0.5),
            .drops = impatient_ || roll_.chance(0.3),
            .blocking = !impatient_ && roll_.chance(0.15)};
    settings_.unexpected_bytes = peers * roll_.pick<std::size_t>({0, 200, 700, 3000, mib});
    if (!how_.ample_offers) settings_.unmatched_offers = peers * roll_.pick<std::size_t>({1, 2, 5});
    settings_.buffered_bytes = roll_.pick<std::size_t>({300, mib});
    settings_.window_segments = roll_.pick<std::size_t>({1, 2, 5, 128});
    if (impatient_) settings_.cancel_timeout = {};
    settings_.counter_origin = UINT32_MAX - roll_.below(20U);
    faulty_ = limits.faults && roll_.chance(0.3);
    if (faulty_) plan_faults();
    reversed_ = !faulty_ && roll_.chance(0.1);
    meetings_ = roll_.pick({0, 0, 1, 2});
    for (int count = roll_.below(3); count != 0; --count) {
      const int rank = roll_.below(ranks_);
      net_.fail_registration(rank, roll_.between(1U, 6U));
    }
  }

  testing::history_summary run(opener open) {
    net_.run(ranks_, [&](job& ranks) { live(ranks, open); });
    testing::history_summary summary;
    for (int rank = 0; rank < ranks_; ++rank) {
      count(rank, summary);
      if (net_.killed(rank)) continue;
      const std::string objection = reference_matcher(book_, rank, settings_.unexpected_bytes).objection();
      if (!objection.empty()) fail(errc::corrupted, {"seed ", seed_, ": ", objection});
    }
    return summary;
  }

 private:
  // Giving up a buffer that the transport still holds costs the peer, so an impatient program lends it none.
  static testing::conditions conditions_for(std::uint64_t seed, bool impatient) noexcept {
    testing::conditions rules = testing::conditions::harsh(seed);
    if (impatient) rules.limits.gather_bytes = rules.limits.rma_bytes = 0;
    return rules;
  }

  void plan_faults() {
    for (int count = roll_.between(1, 2); count != 0; --count) {
      const int victim = roll_.below(ranks_);
      const int other = (victim + roll_.between(1, ranks_ - 1)) % ranks_;
      const testing::moment when{roll_.between<std::uint64_t>(1, roll_.pick<std::uint64_t>({30, 150, 600}))};
      const bool kills = roll_.chance(0.7);
      kills_ = kills_ || kills;
      kills ? net_.kill(victim, when) : net_.silence(victim, other, when);
      for (int rank = 0; rank < ranks_; ++rank) {
        if (!kills && rank != other) continue;
        book_[rank].cut_off.set(at(victim));
        book_[victim].cut_off.set(at(rank));
      }
    }
  }

  // The player outlives the communicator, as a user's buffers and requests may.
  void live(job& ranks, opener open) {
    const int rank = reversed_ ? ranks_ - 1 - ranks.rank() : ranks.rank();
    player own(net_, book_, rank, how_, seed_ * max_ranks + at(rank));
    std::optional<any_communicator> comm;
    try {
      comm = open(ranks, settings_);
    } catch (const error& failure) {
      if (!faulty_ || failure.code() != errc::peer_lost) throw;
      return;
    }
    if (reversed_) comm = comm->split(0, rank);
    for (int meeting = 0; meeting < meetings_; ++meeting) {
      own.improvise(*comm, false);
      meet(*comm, ranks, at(meeting));
    }
    own.improvise(*comm, true);
    own.wind_up();
    book_[rank].closing = true;
    comm.reset();
    own.after_close();
  }

  // All ranks do one thing together. Its messages would wait behind the program's if offers were scarce, and a job that
  // has lost a rank cannot resume.
  void meet(any_communicator& comm, job& ranks, std::size_t meeting) {
    testing::dice same(~(seed_ * 2 + meeting));
    const int choice = how_.ample_offers ? same.below(5) : 4;
    if (choice < 2) return random_collective(comm, same.next()).check(faulty_);
    if (choice < 4) {
      window_model& model = windows_.try_emplace(meeting, ranks_).first->second;
      return random_accesses(comm, model, book_[comm.rank()].cut_off, same.next() + at(comm.rank())).check(faulty_);
    }
    if (kills_) return;
    comm.suspend();
    comm.resume(ranks);
  }

  void count(int rank, testing::history_summary& summary) {
    const testing::traffic done = net_.traffic(rank);
    summary += {.frames = done.frames_sent, .gets = done.gets, .puts = done.puts, .kills = net_.killed(rank) ? 1U : 0U};
    summary.messages += book_[rank].messages.size();
    for (const receipt& asked : book_[rank].receipts) {
      if (asked.result.error == errc::truncated) ++summary.truncated;
      if (asked.result.error == errc::cancelled) ++summary.cancelled;
      if (asked.result.error == errc::peer_lost) ++summary.lost;
    }
  }

  std::uint64_t seed_;
  testing::dice roll_;
  int ranks_;
  bool impatient_;  // destroying a request waits for no answer
  testing::network net_;
  ledger book_;
  std::map<std::size_t, window_model> windows_;
  options settings_;
  style how_;
  bool faulty_ = false;
  bool kills_ = false;
  bool reversed_ = false;  // the program runs on a split, whose ranks are not the job's
  int meetings_ = 0;
};

}  // namespace sennit::detail::history

namespace sennit::testing {

// Runs the history of one seed on a stack whose route is sim or unordered_sim and ends in a rendezvous. Throws
// sennit::error, starting with the seed, on wrong bytes, order or status, on a buffer touched after completion, on
// unexpected payload past its budget, and on deadlock. The same seed fails in the same way.
template <std::derived_from<any_communicator> Communicator>
history_summary check_history(std::uint64_t seed, const history_options& limits = {}) {
  if (limits.max_ranks < 2 || limits.max_ranks > detail::history::max_ranks) {
    detail::fail(errc::invalid_argument,
                 {"check_history: max_ranks is ", limits.max_ranks, ", but must be from 2 to 16"});
  }
  return detail::history::episode(seed, limits).run([](job& ranks, const options& settings) -> any_communicator {
    return Communicator(ranks, settings);
  });
}

}  // namespace sennit::testing
