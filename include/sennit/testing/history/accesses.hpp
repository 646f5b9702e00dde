// Random one-sided accesses in the middle of a history. Every rank has a slot of its own in every window, and makes one
// access to a slot between flushes, so a plain copy of each slot says what it must hold.
#pragma once

#include <sennit/rma/window.hpp>
#include <sennit/testing/history/witness.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <deque>
#include <list>
#include <new>
#include <set>
#include <vector>

namespace sennit::detail::history {

// What every rank's window must hold: a counter, a signal, and the slots.
class window_model {
 public:
  static constexpr std::size_t counter_at = 0;
  static constexpr std::size_t signal_at = 8;
  static constexpr std::size_t slot_bytes = 800;

  struct target {
    std::vector<std::byte> memory;
    std::int64_t signals = 0;
    std::set<std::int64_t> tickets;  // what fetch_add has returned
  };

  explicit window_model(int ranks) : targets_(at(ranks), {std::vector<std::byte>(slot_at(ranks)), 0, {}}) {}

  [[nodiscard]] static std::size_t slot_at(int rank) noexcept { return 16 + at(rank) * slot_bytes; }
  [[nodiscard]] target& operator[](int rank) noexcept { return targets_[at(rank)]; }

  bool incomplete = false;  // some rank could not open its window

 private:
  std::vector<target> targets_;
};

class random_accesses {
 public:
  random_accesses(any_communicator& comm, window_model& model, rank_set cut_off, std::uint64_t seed)
      : comm_(comm), model_(model), cut_off_(cut_off), roll_(seed), memory_(window_model::slot_at(comm.size())) {}

  // With `faults` an access may fail for a peer that is cut off, but the others must be exact.
  void check(bool faults) {
    try {
      window_ = window(comm_, memory_);
    } catch (const error& failure) {
      witness::require(faults && failure.code() == errc::peer_lost, {failure.what()});
      model_.incomplete = true;
      return;
    }
    for (int rounds = roll_.below(6); rounds != 0; --rounds) round();
    window_ = {};
    compare(faults);
  }

 private:
  struct access_made {
    int target;
    plot* memory;
    bytes_view expected{};  // by a get
    request handle{};
  };

  void round() {
    std::list<access_made> made;
    const int first = roll_.below(comm_.size());
    bool doubtful = false;
    for (int count = roll_.between(1, std::min(comm_.size(), 3)); count != 0; --count) {
      const int target = (first + count) % comm_.size();
      doubtful = doubtful || cut_off_[at(target)];
      try {
        start(target, made);
      } catch (const error& failure) {
        accept(failure.code(), cut_off_[at(target)]);
        if (!made.empty() && made.back().target == target) made.pop_back();
      }
    }
    if (roll_.chance(0.5)) {
      for (access_made& each : made) each.handle.wait(std::nothrow);
    }
    accept(window_.flush(std::nothrow).error, doubtful);
    for (access_made& each : made) {
      witness::require(each.handle.test(), {"an access is still pending after flush()"});
      const errc outcome = each.handle.wait(std::nothrow).error;
      accept(outcome, cut_off_[at(each.target)]);
      if (outcome != errc::ok || each.expected.empty()) continue;
      const std::vector<std::byte> got = each.memory->take(each.expected.size());
      witness::require(std::equal(got.begin(), got.end(), each.expected.begin()) && each.memory->blank(),
                       {"a get of ", got.size(), " bytes from rank ", each.target, " brought the wrong bytes"});
    }
  }

  void start(int target, std::list<access_made>& made) {
    window_model::target& far = model_[target];
    const int choice = roll_.below(8);
    if (choice == 0) {
      const std::int64_t ticket = window_.fetch_add(1, {target, window_model::counter_at});
      return witness::require(far.tickets.insert(ticket).second, {"fetch_add gave ", ticket, " twice"});
    }
    const auto size = roll_.between<std::size_t>(1, roll_.pick<std::size_t>({16, 200, window_model::slot_bytes}));
    const std::size_t offset = window_model::slot_at(comm_.rank()) + roll_.below(window_model::slot_bytes - size + 1);
    const mutable_bytes range = mutable_bytes(far.memory).subspan(offset, size);
    access_made& own = made.emplace_back(access_made{target, &plots_.emplace_back(size, roll_)});
    if (choice <= 3) {
      own.expected = range;
    } else {
      for (std::byte& each : range) each = static_cast<std::byte>(roll_.next());
      own.memory->fill(range);
    }
    if (choice == 7) ++far.signals;
    own.memory->lend([&](auto data) {
      if (choice == 1) window_.get(data, {target, offset});
      if (choice == 2 || choice == 3) own.handle = window_.iget(data, {target, offset});
      if (choice == 4 || choice == 5) window_.put(data, {target, offset});
      if (choice == 6) own.handle = window_.iput(data, {target, offset});
      if (choice == 7) own.handle = window_.iput_signal(data, {target, offset}, {window_model::signal_at, 1});
    });
    if (choice == 4 || choice == 5) own.memory->wipe();
    if (choice != 3 || !roll_.chance(0.3)) return;
    own.handle = {};
    own.memory->wipe();
    dropped_.push_back(own.memory);
    made.pop_back();
  }

  // A rank that could not open its window refuses accesses to it, with the loss behind that if it knows of one.
  void accept(errc outcome, bool may_be_lost) const {
    witness::require(outcome == errc::ok || ((may_be_lost || model_.incomplete) && outcome == errc::peer_lost) ||
                         (outcome == errc::access_denied && model_.incomplete),
                     {"a one-sided access ended as ", to_string(outcome)});
  }

  void compare(bool faults) {
    const window_model::target& own = model_[comm_.rank()];
    for (int origin = 0; origin < comm_.size(); ++origin) {
      const std::size_t start = window_model::slot_at(origin);
      witness::require(
          cut_off_[at(origin)] || std::memcmp(&memory_[start], &own.memory[start], window_model::slot_bytes) == 0,
          {"a window does not hold what rank ", origin, " put there"});
    }
    std::array<std::int64_t, 2> words{};
    std::memcpy(words.data(), memory_.data(), sizeof words);
    witness::require(faults || (words[0] == std::ssize(own.tickets) && words[1] == own.signals),
                     {"a window's counter or signal has missed an addition, or had one twice"});
    for (const plot* each : dropped_) witness::require(each->blank(), {"a get wrote after its request was destroyed"});
  }

  any_communicator& comm_;
  window_model& model_;
  rank_set cut_off_;
  testing::dice roll_;
  std::vector<std::byte> memory_;
  std::deque<plot> plots_;
  std::vector<const plot*> dropped_;
  window window_;
};

}  // namespace sennit::detail::history
