// The reference matcher. It shares no code with the library's, and has one rule: taken in the order posted, each
// receive gets the earliest message from its source that it accepts and that no earlier receive got.
//
// A dropped request or a lost peer leaves more than one right answer, so it searches for one that explains the history.
#pragma once

#include <sennit/testing/history/ledger.hpp>

#include <algorithm>
#include <string>
#include <vector>

namespace sennit::detail::history {

class reference_matcher {
 public:
  // `budget` is options::unexpected_bytes.
  reference_matcher(const ledger& book, int rank, std::size_t budget)
      : box_(book[rank]), ranks_(book.ranks()), rank_(rank), budget_(budget) {
    for (const receipt& asked : box_.receipts) receipts_.push_back(&asked);
    std::sort(receipts_.begin(), receipts_.end(), [](const receipt* left, const receipt* right) {
      return std::pair(left->posted, left->slice) < std::pair(right->posted, right->slice);
    });
  }

  // Empty if the history is right.
  [[nodiscard]] std::string objection() {
    takers_.assign(box_.messages.size(), nullptr);
    if (explains(0)) return {};
    std::string words = text({"at rank ", rank_, ", ", objection_});
    for (const message& sent : box_.messages) append(words, {"\n  ", describe(sent)});
    for (const receipt* asked : receipts_) append(words, {"\n  ", describe(*asked)});
    return words;
  }

 private:
  [[nodiscard]] bool certain(const message& sent) const noexcept {
    return sent.end == fate::certain && !box_.cut_off[at(sent.from)];
  }

  [[nodiscard]] bool open_to(const receipt& asked, std::size_t index) const noexcept {
    const message& sent = box_.messages[index];
    return takers_[index] == nullptr && (asked.probe || sent.end != fate::withdrawn) && asked.accepts(sent);
  }

  [[nodiscard]] bool agrees(const receipt& asked, const message& sent) const noexcept {
    if (sent.route.mode == send_mode::synchronous && sent.completed < asked.posted && !box_.undid_receive) return false;
    if (asked.outcome == receipt::kind::unknown) return true;
    if (asked.result.tag != sent.route.tag) return false;
    if (asked.probe) return asked.result.bytes == sent.content.size();
    const bytes_view stored = sent.content.first(std::min(sent.content.size(), asked.capacity));
    return asked.result.error == (stored.size() < sent.content.size() ? errc::truncated : errc::ok) &&
           std::equal(stored.begin(), stored.end(), asked.content.begin(), asked.content.end());
  }

  // Keeps the objection of the attempt that got furthest.
  bool object(std::size_t position, phrases words) {
    if (position >= furthest_) objection_ = text(words);
    furthest_ = std::max(furthest_, position);
    return false;
  }

  bool explains(std::size_t position) {
    if (++attempts_ > max_attempts) return false;
    if (position == receipts_.size()) return all_received(position) && within_budget(position);
    const receipt& asked = *receipts_[position];
    if (asked.outcome == receipt::kind::got) return takes_from(position, asked.result.source);
    if (asked.outcome == receipt::kind::unknown) {
      for (int source = 0; source < ranks_; ++source) {
        if (asked.covers(source) && takes_from(position, source)) return true;
      }
    }
    for (std::size_t index = 0; index < takers_.size(); ++index) {
      const message& sent = box_.messages[index];
      if (asked.settled[at(sent.from)] && open_to(asked, index) && certain(sent)) {
        return object(position, {describe(asked), " passed over ", describe(sent)});
      }
    }
    return explains(position + 1);
  }

  // An uncertain message may be passed over, but is then gone for good.
  bool takes_from(std::size_t position, int source) {
    const receipt& asked = *receipts_[position];
    std::vector<std::size_t> passed;
    const message* due = nullptr;
    for (std::size_t index = 0; index < takers_.size() && due == nullptr; ++index) {
      const message& sent = box_.messages[index];
      if (sent.from != source || !open_to(asked, index)) continue;
      takers_[index] = asked.probe ? nullptr : &asked;
      if (agrees(asked, sent) && explains(position + 1)) return true;
      takers_[index] = &asked;
      passed.push_back(index);
      if (certain(sent)) due = &sent;
    }
    for (const std::size_t index : passed) takers_[index] = nullptr;
    if (asked.outcome == receipt::kind::unknown) return false;
    return object(position, {describe(asked), " does not agree, in status, bytes or timing, with ",
                             due != nullptr ? describe(*due) : "any message that was due"});
  }

  bool all_received(std::size_t position) {
    for (std::size_t index = 0; index < takers_.size(); ++index) {
      const message& sent = box_.messages[index];
      if (takers_[index] == nullptr && certain(sent)) return object(position, {"nothing received ", describe(sent)});
    }
    return true;
  }

  // From the end of a standard send until its receive is posted, the payload can only be in the receiver's budget.
  bool within_budget(std::size_t position) {
    if (box_.undid_receive) return true;
    for (const message& last : box_.messages) {
      std::size_t held = 0;
      for (std::size_t index = 0; index < takers_.size(); ++index) {
        const message& sent = box_.messages[index];
        if (!certain(sent) || sent.route.mode != send_mode::standard || sent.from == rank_) continue;
        if (sent.completed <= last.completed && last.completed < takers_[index]->posted) held += sent.content.size();
      }
      if (held > budget_) return object(position, {held, " bytes waited for a receive, past a budget of ", budget_});
    }
    return true;
  }

  static constexpr std::size_t max_attempts = 10'000'000;

  const mailbox& box_;
  int ranks_;
  int rank_;
  std::size_t budget_;
  std::vector<const receipt*> receipts_;  // in the order posted
  std::vector<const receipt*> takers_;    // of each message
  std::string objection_;
  std::size_t furthest_ = 0;
  std::size_t attempts_ = 0;
};

}  // namespace sennit::detail::history
