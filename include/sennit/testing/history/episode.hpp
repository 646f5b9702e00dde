// One history. It draws the options, the faults and the shape of the job from the seed, runs every rank's programs, and
// hands each program's ledger to the reference matcher.
#pragma once

#include <sennit/membership.hpp>
#include <sennit/testing/history/accesses.hpp>
#include <sennit/testing/history/collectives.hpp>
#include <sennit/testing/history/fiber_monitor.hpp>
#include <sennit/testing/history/pacing.hpp>
#include <sennit/testing/history/player.hpp>
#include <sennit/testing/history/reference.hpp>
#include <sennit/testing/history/summary.hpp>

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace sennit::detail::history {

struct stack_traits {
  std::unique_ptr<typed_calls> (*open)(job&, const options&);
  int contexts;
  bool thread_safe;
};

// What runs beside the main program. Each further program has a communicator and a ledger of its own.
enum class shape : std::uint8_t {
  plain,
  dup,       // a program on a dup, while the main one's operations are pending
  contexts,  // a thread on each further context
  sharing,   // threads on dups, which share one engine
  added,     // nothing: the ranks start in separate jobs, and add each other
};

class episode {
 public:
  episode(std::uint64_t seed, int most_ranks, bool faults, const stack_traits& stack)
      : seed_(seed),
        stack_(stack),
        roll_(seed),
        ranks_(std::min(most_ranks, roll_.between(2, roll_.pick({4, 4, 4, 4, 4, 4, 8, 8, 8, max_ranks})))),
        impatient_(roll_.chance(0.1)),
        shape_(any_shape()),
        net_(conditions_for(seed, impatient_)) {
    const int threads = std::min(roll_.between(2, 3), shape_ == shape::contexts ? stack.contexts : 3);
    const int programs = threaded() ? threads : shape_ == shape::dup ? 2 : 1;
    while (std::ssize(books_) < programs) books_.emplace_back(ranks_, roll_.next());
    how_ = {.actions = roll_.pick({10, 60, 200}) / ranks_ + 2,
            .ample_offers = roll_.chance(0.5),
            .drops = impatient_ || roll_.chance(0.3),
            .blocking = !impatient_ && roll_.chance(0.15),
            .floods = roll_.chance(0.4)};
    choose_settings();
    faulty_ = faults && roll_.chance(0.3);
    if (faulty_) plan_faults();
    reversed_ = !faulty_ && shape_ != shape::added && roll_.chance(0.1);
    meetings_ = shape_ == shape::added ? 0 : roll_.pick({0, 0, 1, 2});
    if (!faulty_ && shape_ == shape::dup && !reversed_ && roll_.chance(0.6))
      pacing_.emplace(net_, ranks_, roll_.next());
    first_job_size_ = roll_.between(1, ranks_ - 1);
    for (int count = roll_.below(3); count != 0; --count) {
      const int rank = roll_.below(ranks_);
      net_.fail_registration(rank, roll_.between(1U, 6U));
    }
  }

  testing::history_summary run() {
    net_.run(ranks_, [&](job& ranks) { live(ranks); });
    for (int rank = 0; rank < ranks_; ++rank) {
      count(rank);
      for (std::size_t program = 0; program < books_.size() && !net_.killed(rank); ++program) {
        const std::string objection = reference_matcher(books_[program], rank, budget()).objection();
        if (!objection.empty()) fail(errc::corrupted, {"seed ", seed_, ": in program ", program, " ", objection});
      }
    }
    // Each loan should move a message. The constant leaves room for those of the meetings, which are not counted.
    if (summary_.loans > 2000 + 5 * summary_.messages) {
      fail(errc::timed_out, {"seed ", seed_, ": ", summary_.loans, " loans for ", summary_.messages,
                             " messages: credit goes back and forth unused"});
    }
    if (pacing_) summary_.pacing_calls = at(pacing_->calls());
    return summary_;
  }

 private:
  [[nodiscard]] bool threaded() const noexcept { return shape_ == shape::contexts || shape_ == shape::sharing; }
  // Added peers have a second budget.
  [[nodiscard]] std::size_t budget() const noexcept {
    return settings_.unexpected_bytes * (shape_ == shape::added ? 2 : 1);
  }

  shape any_shape() {
    if (stack_.contexts > 1 && roll_.chance(0.5)) return shape::contexts;
    if (stack_.thread_safe && roll_.chance(0.5)) return shape::sharing;
    return roll_.pick({shape::plain, shape::plain, shape::plain, shape::dup, shape::dup, shape::added});
  }

  // Giving up a buffer that the transport still holds costs the peer, so an impatient program lends it none.
  static testing::conditions conditions_for(std::uint64_t seed, bool impatient) noexcept {
    testing::conditions rules = testing::conditions::harsh(seed);
    if (impatient) rules.limits.gather_bytes = rules.limits.rma_bytes = 0;
    return rules;
  }

  void choose_settings() {
    const auto peers = at(ranks_ - 1);
    settings_.unexpected_bytes = peers * roll_.pick<std::size_t>({0, 200, 700, 3000, mib});
    if (!how_.ample_offers) settings_.unmatched_offers = peers * roll_.pick<std::size_t>({1, 2, 5});
    settings_.buffered_bytes = roll_.pick<std::size_t>({300, mib});
    settings_.window_segments = roll_.pick<std::size_t>({1, 2, 5, 128});
    settings_.contexts = shape_ == shape::contexts ? books_.size() : 1;
    settings_.max_added_peers = peers;
    if (impatient_) settings_.cancel_timeout = {};
    settings_.counter_origin = UINT32_MAX - roll_.below(20U);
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
        for (ledger& book : books_) {
          book[rank].cut_off.set(at(victim));
          book[victim].cut_off.set(at(rank));
        }
      }
    }
  }

  // The players outlive the communicators, as a user's buffers and requests may.
  void live(job& ranks) {
    world_of(ranks).on_frame = [this](bytes_view frame, bool ordered) { count(frame, ordered); };
    const int rank = reversed_ ? ranks_ - 1 - ranks.rank() : ranks.rank();
    std::deque<player> players;
    for (ledger& book : books_) {
      players.emplace_back(net_, book, rank, how_, (seed_ * max_ranks + at(rank)) * 3 + players.size());
    }
    std::deque<channel> lines;
    try {
      lines = open(ranks, rank);
    } catch (const error& failure) {
      if (!faulty_ || failure.code() != errc::peer_lost) throw;
      return;
    }
    if (pacing_) pacing_->take_part(rank, lines[0], lines[1]);
    std::size_t running = threaded() ? books_.size() : 1;
    const auto run_program = [&](int index) {
      if (index == 0) lead_in(players, lines, ranks);
      players[at(index)].improvise(lines[at(index)], true);
      players[at(index)].wind_up();
      // Peers may still need this context for what was detached or buffered.
      --running;
      lines[at(index)].serve_until([&] { return running == 0 || net_.over(); });
    };
    threaded() ? net_.run_threads(static_cast<int>(running), run_program) : run_program(0);
    for (ledger& book : books_) book[rank].closing = true;
    lines.clear();
    for (const player& each : players) each.after_close();
  }

  static sim::world& world_of(const job& ranks) noexcept { return *static_cast<sim::world*>(ranks.environment()); }

  // Gives a channel for each program. After a fault, either all ranks that live get theirs or none does.
  std::deque<channel> open(job& ranks, int rank) const {
    const bool typed = testing::dice(seed_ * max_ranks + at(rank)).chance(0.7);
    std::deque<channel> lines;
    if (shape_ == shape::added) {
      lines.push_back(open_by_adding(ranks, typed));
      return lines;
    }
    std::unique_ptr<typed_calls> first = stack_.open(ranks, settings_);
    if (shape_ == shape::sharing) {
      fiber_monitor::install(*communicator_access::ranks(first->erased()).home, world_of(ranks).tasks);
    }
    std::unique_ptr<typed_calls> main = reversed_ ? first->split(rank) : first->context(0);
    for (int program = 1; std::cmp_less(program, books_.size()); ++program) {
      if (shape_ != shape::contexts) {
        lines.emplace_back(main->dup(), typed);
        continue;
      }
      // A program's context differs from rank to rank.
      std::vector<address> addresses;
      for (int each = 0; each < ranks_; ++each) {
        const int context = 1 + (program + each) % (static_cast<int>(books_.size()) - 1);
        addresses.push_back({reversed_ ? ranks_ - 1 - each : each, context});
      }
      lines.emplace_back(first->context(addresses[at(rank)].context), typed, addresses);
    }
    lines.emplace_front(std::move(main), typed);
    if (faulty_ && lines.size() > 1) static_cast<void>(ranks.all_gather({}));
    return lines;
  }

  // The ranks form two jobs. Each rank adds those of the other, in an order of its own.
  channel open_by_adding(job& ranks, bool typed) const {
    const int begin = ranks.rank() < first_job_size_ ? 0 : first_job_size_;
    const int end = begin == 0 ? first_job_size_ : ranks_;
    // Both jobs open in the same number of rounds, so each can take its part of a round over all ranks.
    const auto gather = [&](std::string_view mine) {
      const std::vector<std::string> all = ranks.all_gather(mine);
      return std::vector<std::string>(all.begin() + begin, all.begin() + end);
    };
    job own(ranks.rank() - begin, end - begin, gather, ranks.environment());
    std::unique_ptr<typed_calls> calls = stack_.open(own, settings_);
    membership peers(calls->erased());
    const std::vector<std::string> texts = ranks.all_gather(peers.address());
    std::vector<address> addresses(at(ranks_));
    for (int step = 0; step < ranks_; ++step) {
      const int other = (ranks.rank() + step) % ranks_;
      addresses[at(other)].rank = other >= begin && other < end ? other - begin : peers.add(texts[at(other)]);
    }
    return {std::move(calls), typed, std::move(addresses)};
  }

  // What all ranks do together, while the main program's operations are pending and may be past their credit.
  void lead_in(std::deque<player>& players, std::deque<channel>& lines, job& ranks) {
    for (int meeting = 0; meeting < meetings_; ++meeting) {
      players[0].improvise(lines[0], false);
      meet(lines[0].comm(), ranks, at(meeting));
    }
    if (shape_ != shape::dup) return;
    players[0].improvise(lines[0], false);
    players[1].improvise(lines[1], true);
    players[1].wind_up();
    books_[1][lines[1].comm().rank()].closing = true;
    lines.pop_back();
  }

  // A job that has lost a rank cannot resume, and one with threads at work cannot suspend.
  void meet(any_communicator& comm, job& ranks, std::size_t meeting) {
    testing::dice same(~(seed_ * 2 + meeting));
    const int choice = same.below(threaded() || kills_ ? 4 : 6);
    if (choice < 2) return random_collective(comm, same.next()).check(faulty_);
    if (choice < 4) {
      window_model& model = windows_.try_emplace(meeting, ranks_).first->second;
      const rank_set cut_off = books_[0][comm.rank()].cut_off;
      return random_accesses(comm, model, cut_off, same.next() + at(comm.rank())).check(faulty_);
    }
    comm.suspend();
    comm.resume(ranks);
  }

  void count(bytes_view frame, bool ordered) {
    const frame_header header = frame_header::read(frame.data() + (ordered ? 0 : frame_number_bytes));
    const bool has_amount = header.value() != 0 || static_cast<std::uint32_t>(header.word) != 0;
    if (header.kind() == loan_kind && has_amount) ++summary_.loans;
    if (header.kind() == overdraft_kind) ++summary_.overdrafts;
    if (header.kind() == recall_kind) ++summary_.recalls;
    if (header.kind() == refund_kind) ++summary_.refunds;
  }

  void count(int rank) {
    const testing::traffic done = net_.traffic(rank);
    summary_ += {.frames = done.frames_sent,
                 .gets = done.gets,
                 .puts = done.puts,
                 .kills = net_.killed(rank) ? 1U : 0U,
                 .direct_sends = done.short_frames_sent,
                 .direct_receives = done.frames_taken_in_place};
    for (const ledger& book : books_) {
      const std::size_t messages = book[rank].messages.size();
      const bool further = &book != &books_.front();
      summary_.messages += messages;
      if (further && shape_ == shape::dup) summary_.messages_on_dups += messages;
      if (further && shape_ == shape::contexts) summary_.messages_on_contexts += messages;
      if (further && shape_ == shape::sharing) summary_.messages_of_sharing_threads += messages;
      if (shape_ == shape::added) summary_.messages_with_added_peers += messages;
      for (const receipt& asked : book[rank].receipts) {
        if (asked.result.error == errc::truncated) ++summary_.truncated;
        if (asked.result.error == errc::cancelled) ++summary_.cancelled;
        if (asked.result.error == errc::peer_lost) ++summary_.lost;
      }
    }
  }

  std::uint64_t seed_;
  stack_traits stack_;
  testing::dice roll_;
  int ranks_;
  bool impatient_;  // destroying a request waits for no answer
  shape shape_;
  testing::network net_;
  std::deque<ledger> books_;  // the main program's first
  std::map<std::size_t, window_model> windows_;
  std::optional<pacing_trial> pacing_;
  options settings_;
  style how_;
  bool faulty_ = false;
  bool kills_ = false;
  bool reversed_ = false;  // the main program runs on a split, whose ranks are not the job's
  int meetings_ = 0;
  int first_job_size_ = 0;  // under shape::added
  testing::history_summary summary_;
};

}  // namespace sennit::detail::history
