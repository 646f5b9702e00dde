// Owns an engine's peers, and finds them by transport number or by rank.
//
// The job's first endpoints come first, by rank, and then its other endpoints. Added peers follow, also by rank. Their
// ranks are never used again, but their slots are: a rank whose slot has gone stands for a peer that is lost.
#pragma once

#include <sennit/base/clock.hpp>
#include <sennit/base/cold.hpp>
#include <sennit/base/compilation.hpp>
#include <sennit/engine/peer/peer.hpp>

#include <algorithm>
#include <chrono>
#include <memory>
#include <vector>

namespace sennit::detail {

class peer_table {
 public:
  [[nodiscard]] peer& at(int index) const noexcept { return *by_index_[static_cast<std::size_t>(index)]; }
  [[nodiscard]] peer* self() const noexcept { return self_; }
  // The ranks are 0 up to this.
  [[nodiscard]] int ranks() const noexcept { return ranks_; }
  [[nodiscard]] int job_size() const noexcept { return job_size_; }
  // The transport numbers are 0 up to this.
  [[nodiscard]] std::size_t numbers() const noexcept { return by_index_.size(); }
  [[nodiscard]] bool has_further_endpoints() const noexcept { return job_endpoints_ != job_size_; }

  // The rank's first endpoint.
  [[nodiscard]] peer& by_rank(int rank) const noexcept { return rank < job_size_ ? at(rank) : find_added(rank); }

  [[nodiscard]] std::size_t size() const noexcept { return all_.size(); }
  [[nodiscard]] const std::unique_ptr<peer>* begin() const noexcept { return all_.data(); }
  [[nodiscard]] const std::unique_ptr<peer>* end() const noexcept { return all_.data() + all_.size(); }

  // Whether a message may come from beyond the job's other ranks.
  [[nodiscard]] bool open_ended() const noexcept { return open_ended_; }
  void set_open_ended(bool open) noexcept { open_ended_ = open; }

  [[nodiscard]] credit_pool& job_pool() noexcept { return job_pool_; }
  [[nodiscard]] credit_pool& added_pool() noexcept { return added_pool_; }

  [[gnu::cold]] void open_job(int size, const credit_terms& for_job, const credit_terms& for_added);
  [[gnu::cold]] peer& add_endpoint(peer& last_of_rank);
  void set_self(peer& own) noexcept { self_ = &own; }

  // Gives a peer from outside the job the next rank, and a transport number that `retire` has freed if there is one.
  [[gnu::cold]] peer& add();
  // Undoes add() for a peer that no transport has taken.
  [[gnu::cold]] void take_back_last() noexcept;

  // Stands for every peer whose slot has gone, and holds the messages that departed peers have left. No transport knows
  // its number.
  [[nodiscard, gnu::cold]] peer& departed();
  // Those of them for which there was no room.
  [[nodiscard]] std::size_t dropped_messages() const noexcept { return dropped_messages_; }
  void count_dropped_message() noexcept { ++dropped_messages_; }

  // Deletes an added peer that is cut, and that nothing points at.
  [[gnu::cold]] void retire(peer& gone, bool reuses_number);

  // Watching costs descriptors, so it begins only for a peer that is still in use a while later.
  [[gnu::cold]] void plan_watch(peer& other, instant now);
  [[nodiscard]] instant watch_at() const noexcept { return watch_at_; }
  // Null once all that are due have been taken.
  [[nodiscard]] peer* next_to_watch(instant now) noexcept {
    if (now < watch_at_) return nullptr;
    if (to_watch_.empty()) return cancel_watches(), nullptr;
    peer* const next = to_watch_.back();
    to_watch_.pop_back();
    return next;
  }
  void hasten_watches(instant now) noexcept {
    if (watch_at_ != never) watch_at_ = std::min(watch_at_, now);
  }
  void cancel_watches() noexcept {
    to_watch_.clear();
    watch_at_ = never;
  }

  // Rises with each loss.
  [[nodiscard]] std::size_t losses() const noexcept { return losses_; }
  std::size_t count_loss() noexcept { return ++losses_; }

  // The first rank of the job that is known to have ended other than in order, or -1.
  [[nodiscard]] int first_failure() const noexcept { return first_failure_; }
  void note_failure(int rank) noexcept { first_failure_ = first_failure_ < 0 ? rank : first_failure_; }

 private:
  [[gnu::cold]] peer& insert(std::unique_ptr<peer> made);

  [[nodiscard]] const std::unique_ptr<peer>* position_of(int rank) const noexcept;
  [[nodiscard]] peer& find_added(int rank) const noexcept;

  std::vector<peer*> by_index_;
  peer* self_ = nullptr;
  int ranks_ = 0;
  int job_size_ = 0;
  int job_endpoints_ = 0;
  bool open_ended_ = false;
  std::vector<std::unique_ptr<peer>> all_;
  std::vector<int> free_numbers_;
  std::unique_ptr<peer> departed_;
  std::vector<peer*> to_watch_;
  instant watch_at_ = never;
  std::size_t losses_ = 0;
  std::size_t dropped_messages_ = 0;
  int first_failure_ = -1;
  credit_pool job_pool_;
  credit_pool added_pool_;
};

#if SENNIT_DEFINITIONS
SENNIT_COLD_BEGIN

SENNIT_DECL void peer_table::open_job(int size, const credit_terms& for_job, const credit_terms& for_added) {
  job_pool_ = credit_pool(for_job);
  added_pool_ = credit_pool(for_added);
  for (; ranks_ < size; ++job_endpoints_) insert(std::make_unique<peer>(ranks_, ranks_)), job_size_ = ++ranks_;
}

SENNIT_DECL peer& peer_table::add_endpoint(peer& last_of_rank) {
  last_of_rank.follow_with(insert(std::make_unique<peer>(job_endpoints_, last_of_rank.rank)));
  ++job_endpoints_;
  return *all_.back();
}

SENNIT_DECL peer& peer_table::add() {
  const auto vacant = free_numbers_.empty() ? static_cast<int>(by_index_.size()) : free_numbers_.back();
  peer& made = insert(std::make_unique<peer>(vacant, ranks_, true));
  if (!free_numbers_.empty()) free_numbers_.pop_back();
  ++ranks_;
  return made;
}

SENNIT_DECL void peer_table::take_back_last() noexcept {
  const auto index = static_cast<std::size_t>(all_.back()->index);
  by_index_[index] = nullptr;
  index + 1 == by_index_.size() ? by_index_.pop_back() : free_numbers_.push_back(all_.back()->index);
  all_.pop_back();
  --ranks_;
}

SENNIT_DECL peer& peer_table::departed() {
  if (!departed_) {
    auto made = std::make_unique<peer>(static_cast<int>(by_index_.size()), -1, true);
    by_index_.push_back(made.get());
    departed_ = std::move(made);
    departed_->name(0, "its host");
    departed_->mark_lost("it left or was removed some time ago", 0);
  }
  return *departed_;
}

SENNIT_DECL void peer_table::retire(peer& gone, bool reuses_number) {
  peer& stand_in = departed();
  if (reuses_number) free_numbers_.push_back(gone.index);
  by_index_[static_cast<std::size_t>(gone.index)] = &stand_in;
  gone.unlink();
  gone.budget.reclaim();
  std::erase(to_watch_, &gone);
  all_.erase(all_.begin() + (position_of(gone.rank) - begin()));
}

SENNIT_DECL void peer_table::plan_watch(peer& other, instant now) {
  to_watch_.push_back(&other);
  if (watch_at_ == never) watch_at_ = now + std::chrono::milliseconds(50);
}

SENNIT_DECL peer& peer_table::insert(std::unique_ptr<peer> made) {
  const auto index = static_cast<std::size_t>(made->index);
  if (index == by_index_.size()) by_index_.push_back(nullptr);
  all_.push_back(std::move(made));
  return *(by_index_[index] = all_.back().get());
}

SENNIT_COLD_END

SENNIT_DECL const std::unique_ptr<peer>* peer_table::position_of(int rank) const noexcept {
  return std::partition_point(begin() + job_endpoints_, end(), [&](const auto& each) { return each->rank < rank; });
}

[[gnu::noinline]] SENNIT_DECL peer& peer_table::find_added(int rank) const noexcept {
  const std::unique_ptr<peer>* const found = position_of(rank);
  return found != end() && (*found)->rank == rank ? **found : *departed_;
}

#endif

}  // namespace sennit::detail
