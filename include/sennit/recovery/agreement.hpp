// One rank's part in one round of agreement, as a state machine with no I/O. Every rank that decides, decides the same,
// whichever ranks die. No rank ever waits for one that has decided, which may therefore compute or close.
//
// The coordinator is the lowest rank that is not silent. It gathers the votes, and then takes every other rank through
// three steps, each begun only when all have confirmed the one before:
//
//   propose   The rank holds the proposal. A coordinator that holds one proposes no other.
//   commit    The rank knows that all hold it, so no other can be decided.
//   release   The rank knows that all know that, so each could decide alone. It decides.
//
// If the coordinator is lost, a rank that has committed decides and tells all, and any other votes again.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/engine/recovery/notice.hpp>

#include <cstddef>
#include <cstdint>
#include <vector>

SENNIT_COLD_BEGIN
namespace sennit::detail {

// A bit that is set in any vote is set in the decision.
enum ballot_bit : std::uint32_t { says_no = 1, knows_revoked = 2 };

// A vote, a proposal or a decision. In a vote, the tickets of other ranks matter only where they are `lost`.
struct ballot {
  static constexpr std::uint32_t lost = 0;

  std::uint32_t bits = 0;
  std::vector<std::uint32_t> tickets;  // by rank: a number that it gave with its vote
  std::uint32_t author = notice::none;
};

class agreement {
 public:
  class network {
   public:
    // Whether nothing more will come from that rank. All that it sent has been passed to receive().
    [[nodiscard]] virtual bool is_silent(int rank) = 0;
    // Whether to wait for that rank, whose silence must then be noticed.
    [[nodiscard]] virtual bool awaits(int rank) = 0;
    virtual void send(int rank, notice words) = 0;

   protected:
    ~network() = default;
  };

  enum class stage : std::uint8_t {
    voting,
    prepared,
    committed,
    decided,
    dismissed,  // the others took this rank for lost, and decided without it
  };

  agreement(network& links, int rank, ballot vote)
      : links_(links),
        rank_(rank),
        size_(static_cast<int>(vote.tickets.size())),
        vote_(vote),
        tally_(std::move(vote)) {}

  [[nodiscard]] bool finished() const noexcept { return stage_ >= stage::decided; }
  [[nodiscard]] bool dismissed() const noexcept { return stage_ == stage::dismissed; }
  // Whether it ended without its coordinator, so that others may depend on its last notices.
  [[nodiscard]] bool told_all() const noexcept { return told_all_; }
  [[nodiscard]] ballot& decision() noexcept { return proposal_; }

  // False if the notice breaks the rules.
  [[nodiscard]] bool receive(int from, const notice& words) {
    if (finished()) return true;
    switch (words.says) {
      case verb::missing: return words.first < size() && (tally_.tickets[words.first] = ballot::lost, true);
      case verb::vote: return count_vote(from, words);
      case verb::turn: return heard_from(from) = verb::turn, true;
      case verb::run: return from == coordinator_ && extend_draft(words);
      case verb::propose: return from == coordinator_ && take_proposal(words);
      case verb::prepared:
      case verb::committed: return coordinator_ == rank_ && (heard_from(from) = words.says, true);
      case verb::commit:
        if (from != coordinator_ || stage_ != stage::prepared) return false;
        stage_ = stage::committed;
        return links_.send(from, {verb::committed}), true;
      case verb::release: return from == coordinator_ && stage_ == stage::committed && (take_release(), true);
      case verb::decided:
        // A rank that never had this communicator knows of no decision.
        if (words.first != notice::none || !links_.is_silent(from)) conclude(words.first);
        return true;
      default: return false;
    }
  }

  // Does what the notices and losses so far call for.
  void advance() {
    if (finished()) return;
    const int before = coordinator_;
    while (coordinator_ != rank_ && (coordinator_ < 0 || !links_.awaits(coordinator_))) ++coordinator_;
    if (coordinator_ != before && stage_ == stage::committed) return conclude(proposal_.author);
    if (coordinator_ != before) draft_.clear(), coordinator_ == rank_ ? take_lead() : send_vote();
    while (coordinator_ == rank_ && !finished() && all_have_said(awaited_)) take_next_step();
  }

 private:
  [[nodiscard]] std::uint32_t size() const noexcept { return static_cast<std::uint32_t>(size_); }
  [[nodiscard]] static std::uint32_t& ticket(ballot& in, int rank) noexcept {
    return in.tickets[static_cast<std::size_t>(rank)];
  }
  [[nodiscard]] verb& heard_from(int rank) {
    heard_.resize(size(), verb::goodbye);
    return heard_[static_cast<std::size_t>(rank)];
  }

  void tell_all(notice words) {
    for (int rank = 0; rank < size_; ++rank) {
      if (rank != rank_) links_.send(rank, words);
    }
  }

  // Any rank's side.

  void send_vote() {
    if (coordinator_ != 0) links_.send(coordinator_, {verb::turn});
    for (std::uint32_t rank = 0; rank < size(); ++rank) {
      if (vote_.tickets[rank] == ballot::lost) links_.send(coordinator_, {verb::missing, rank});
    }
    links_.send(coordinator_, {verb::vote, vote_.bits, ticket(vote_, rank_)});
  }

  // Ranks mostly have equal tickets, so a proposal travels as runs of them.
  [[nodiscard]] bool extend_draft(const notice& run) {
    if (run.first >= size() || (draft_.empty() ? run.first != 0 : run.first < draft_.size())) return false;
    if (!draft_.empty()) draft_.resize(run.first, std::uint32_t{draft_.back()});
    draft_.push_back(run.second);
    return true;
  }

  [[nodiscard]] bool take_proposal(const notice& words) {
    if (draft_.empty() || stage_ > stage::prepared || words.second >= size()) return false;
    draft_.resize(size(), std::uint32_t{draft_.back()});
    proposal_ = {words.first, std::exchange(draft_, {}), words.second};
    stage_ = stage::prepared;
    links_.send(coordinator_, {verb::prepared});
    return true;
  }

  // A rank that has turned to this one has lost its link to the coordinator, which will not release it.
  void take_release() {
    stage_ = stage::decided;
    for (int rank = 0; rank < size_ && !heard_.empty(); ++rank) {
      if (rank != coordinator_ && heard_from(rank) != verb::goodbye)
        links_.send(rank, {verb::decided, proposal_.author});
    }
  }

  void conclude(std::uint32_t author) {
    told_all_ = stage_ != stage::voting && author == proposal_.author;
    stage_ = told_all_ ? stage::decided : stage::dismissed;
    if (told_all_) tell_all({verb::decided, author});
  }

  // The coordinator's side. Votes may come before this rank knows that it leads.

  [[nodiscard]] bool count_vote(int from, const notice& words) {
    tally_.bits |= words.first;
    if (ticket(tally_, from) != ballot::lost) ticket(tally_, from) = words.second;
    heard_from(from) = verb::vote;
    return true;
  }

  void take_lead() {
    if (rank_ != 0) tell_all({verb::turn});
  }

  [[nodiscard]] bool all_have_said(verb wanted) {
    while (next_ < size_ && (next_ == rank_ || heard_from(next_) == wanted || !links_.awaits(next_))) ++next_;
    return next_ == size_;
  }

  void take_next_step() {
    next_ = 0;
    if (awaited_ == verb::vote) {
      propose();
      awaited_ = verb::prepared;
    } else if (awaited_ == verb::prepared) {
      stage_ = stage::committed;
      tell_all({verb::commit});
      awaited_ = verb::committed;
    } else {
      stage_ = stage::decided;
      tell_all({verb::release});
    }
  }

  void propose() {
    if (stage_ == stage::voting) {
      proposal_ = {tally_.bits, tally_.tickets, static_cast<std::uint32_t>(rank_)};
      for (int rank = 0; rank < size_; ++rank) {
        if (rank != rank_ && links_.is_silent(rank)) ticket(proposal_, rank) = ballot::lost;
      }
    }
    stage_ = stage::prepared;
    const std::vector<std::uint32_t>& tickets = proposal_.tickets;
    for (std::uint32_t rank = 0; rank < size(); ++rank) {
      if (rank == 0 || tickets[rank] != tickets[rank - 1]) tell_all({verb::run, rank, tickets[rank]});
    }
    tell_all({verb::propose, proposal_.bits, proposal_.author});
  }

  network& links_;
  int rank_;
  int size_;
  int coordinator_ = -1;
  stage stage_ = stage::voting;
  bool told_all_ = false;
  ballot vote_;
  ballot tally_;
  ballot proposal_;
  std::vector<std::uint32_t> draft_;  // the runs of a proposal that is on its way
  std::vector<verb> heard_;           // by rank: its last word to this rank as coordinator, or `goodbye`
  verb awaited_ = verb::vote;
  int next_ = 0;  // the ranks before it have said what is awaited
};

}  // namespace sennit::detail
SENNIT_COLD_END
