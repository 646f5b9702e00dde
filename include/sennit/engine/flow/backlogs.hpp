// The sends to one peer that wait for credit, in a queue for each communicator, so that one communicator's backlog
// holds up no other. A queue exists only while it has sends.
#pragma once

#include <sennit/base/list.hpp>
#include <sennit/engine/flow/send_credit.hpp>
#include <sennit/engine/operation/operation.hpp>

#include <utility>

namespace sennit::detail {

class backlog : public link {
 public:
  [[nodiscard]] label context() const noexcept { return context_; }
  [[nodiscard]] operation& front() const noexcept { return sends_.front(); }
  [[nodiscard]] bool starts_with(const operation& send) const noexcept { return sends_.starts_with(send); }
  void push_back(operation& send) noexcept { sends_.push_back(send); }

  // Whether the receiver has refused a loan of bytes since it last returned credit.
  [[nodiscard]] bool refused() const noexcept { return refused_; }
  // The receiver has been asked for credit. The queue rests until something comes.
  void note_asked() noexcept { asked_ = true; }

 private:
  friend class backlog_set;

  label context_ = 0;
  list<operation> sends_;
  allowance earmark_;  // a loan that the first send gets before any other communicator can spend it
  bool asked_ = false;
  bool refused_ = false;
};

class backlog_set {
 public:
  backlog_set() = default;
  backlog_set(const backlog_set&) = delete;
  backlog_set& operator=(const backlog_set&) = delete;
  ~backlog_set() {
    while (!active_.empty()) delete &active_.pop_front();
    while (!spare_.empty()) delete &spare_.pop_front();
  }

  [[nodiscard]] bool empty() const noexcept { return active_.empty(); }
  [[nodiscard]] bool was_refused(label context) const noexcept { return context == last_refused_; }

  [[nodiscard]] backlog* find(label context) const noexcept {
    return active_.find_if([&](const backlog& each) { return each.context_ == context; });
  }

  [[gnu::cold]] backlog& open(label context) {
    backlog& made = spare_.empty() ? *new backlog : spare_.pop_front();
    made.context_ = context;
    made.asked_ = false;
    made.refused_ = was_refused(context);
    active_.push_back(made);
    return made;
  }

  // What was earmarked for a queue that closes goes to `credit`.
  [[gnu::cold]] void close_empty(send_credit& credit) noexcept {
    while (backlog* const found = active_.find_if([](backlog& each) { return each.sends_.empty(); })) {
      credit.deposit(std::exchange(found->earmark_, {}));
      found->unlink();
      spare_.push_back(*found);
    }
  }

  // After close_empty(): the next queue whose first send is worth trying, or null. Queues take turns.
  [[nodiscard, gnu::cold]] backlog* next(send_credit& credit) noexcept {
    backlog* const found = active_.find_if([](backlog& each) { return !each.asked_; });
    if (found == nullptr) return nullptr;
    // A send that has been lent an offer uses it. Asking for bytes again would leave the offer to another queue.
    found->refused_ = found->refused_ || found->earmark_.offers != 0;
    credit.deposit(std::exchange(found->earmark_, {}));
    found->unlink();
    active_.push_back(*found);
    return found;
  }

  // Credit has come back, or the first send of a queue has gone, so every queue tries again.
  void retry() noexcept {
    last_refused_ = none;
    active_.for_each([](backlog& each) { each.asked_ = each.refused_ = false; });
  }

  // An empty loan is a refusal.
  void take_loan(label context, allowance loan, send_credit& credit) noexcept {
    if (loan.empty()) last_refused_ = context;
    backlog* const asker = find(context);
    if (asker == nullptr) return credit.deposit(loan);
    asker->earmark_ += loan;
    asker->asked_ = false;
    asker->refused_ = asker->refused_ || loan.empty();
  }

 private:
  static constexpr label none = ~label{0};

  list<backlog> active_;
  list<backlog> spare_;
  label last_refused_ = none;  // outlasts its queue, so that a flood does not ask again for each message
};

}  // namespace sennit::detail
