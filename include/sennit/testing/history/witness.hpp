// Writes down how one rank's operations end, and objects at once to an ending that nothing explains. Whether the right
// message met the right receive is the reference matcher's to say, afterwards.
#pragma once

#include <sennit/base/error.hpp>
#include <sennit/testing/history/ledger.hpp>
#include <sennit/testing/history/plot.hpp>

#include <algorithm>
#include <deque>

namespace sennit::detail::history {

class witness {
 public:
  witness(ledger& book, int rank) noexcept : book_(book), box_(book[rank]), rank_(rank) {}

  // The ranks whose end marker has been received, and so all of whose messages have come.
  [[nodiscard]] rank_set settled() const noexcept { return settled_; }
  // Those, and the ranks that are lost.
  [[nodiscard]] bool finished(int source) const noexcept { return settled_[at(source)] || lost_[at(source)]; }

  static void require(bool holds, phrases words) {
    if (!holds) fail(errc::corrupted, words);
  }

  void saw_send(message& sent, plot& memory, const status& result, bool asked_to_cancel) {
    const mailbox& there = book_[sent.route.to];
    const errc code = result.error;
    bool explained = true;
    if (code == errc::ok) {
      sent.completed = book_.tick();
      explained = result.source == sent.route.to && result.tag == sent.route.tag && result.bytes == sent.content.size();
    } else if (code == errc::cancelled) {
      explained = asked_to_cancel || there.drops_receives;
      sent.end = there.drops_receives ? fate::uncertain : fate::withdrawn;
    } else if (code == errc::peer_lost) {
      // A rank that closes does not wait to confirm a withdrawal.
      const bool doubtful = box_.cut_off[at(sent.route.to)] || (there.drops_receives && there.closing);
      explained = doubtful || (asked_to_cancel && there.closing);
      sent.end = doubtful ? fate::uncertain : fate::withdrawn;
    } else {
      explained = code == errc::limit_exceeded && sent.route.mode == send_mode::buffered;
      sent.end = fate::withdrawn;
    }
    if (!explained)
      require(false, {describe(sent), asked_to_cancel ? ", after cancel()," : "", " ended as ", to_string(code),
                      " with ", result.bytes, " bytes"});
    retire(memory);
  }

  // `asked.settled` is what had settled when the caller asked to cancel, if it did.
  void saw_receive(receipt& asked, plot& memory, const status& result, bool asked_to_cancel) {
    if (record(asked, result, asked_to_cancel)) {
      require(result.bytes <= asked.capacity, {"a receive reports more bytes than its buffer holds"});
      asked.content = memory.take(result.bytes);
    }
    const bool half_done = result.error == errc::peer_lost || (result.error == errc::cancelled && sender_may_drop());
    if (!half_done && !memory.blank()) require(false, {describe(asked), " wrote outside the bytes that it reports"});
    retire(memory);
  }

  // For the receive of a sendrecv whose send has failed. It takes no message, but may have written its buffer.
  void saw_receive_undone(receipt& asked, plot& memory) {
    asked.outcome = receipt::kind::missed;
    asked.result = {.error = errc::cancelled};
    box_.undid_receive = true;
    retire(memory);
  }

  // Tells whether the receive or probe met a message.
  bool record(receipt& asked, const status& result, bool asked_to_cancel = false) {
    asked.result = result;
    const bool met = result.error == errc::ok || result.error == errc::truncated;
    const bool named = result.source >= 0 && result.source < book_.ranks() && asked.covers(result.source);
    asked.outcome = met ? receipt::kind::got : receipt::kind::missed;
    bool explained = false;
    if (met) {
      explained = named;
      if (named && !asked.probe && result.tag == end_tag) settled_.set(at(result.source));
    } else if (result.error == errc::cancelled) {
      explained = asked_to_cancel || sender_may_drop();
      if (sender_may_drop()) asked.settled.reset();
    } else if (result.error == errc::peer_lost) {
      explained = named ? note_lost(asked, result.source) : note_all_lost(asked);
    }
    if (!explained) require(false, {"nothing explains ", describe(asked)});
    return met;
  }

  // Spoils the memory, so that a late read delivers wrong bytes, and keeps it, so that a late write shows.
  void retire(plot& memory) {
    memory.wipe();
    retired_.push_back(&memory);
  }

  // Its persistent request starts again.
  void revive_last() { retired_.pop_back(); }

  void require_memory_untouched() const {
    require(std::all_of(retired_.begin(), retired_.end(), [](const plot* each) { return each->blank(); }),
            {"a buffer was written after its operation had completed"});
  }

 private:
  [[nodiscard]] bool sender_may_drop() const {
    return std::any_of(box_.messages.begin(), box_.messages.end(),
                       [](const message& sent) { return sent.end == fate::uncertain; });
  }

  // A rank that has closed has delivered all that it sent, so a receive that fails for it had nothing left to take.
  bool note_lost(receipt& asked, int source) {
    lost_.set(at(source));
    asked.settled = sender_may_drop() ? rank_set() : rank_set().set(at(source));
    return box_.cut_off[at(source)] || book_[source].closing;
  }

  bool note_all_lost(const receipt& asked) const {
    bool all = asked.wanted.from == any_source;
    for (int other = 0; other < book_.ranks(); ++other) {
      all = all && (other == rank_ || box_.cut_off[at(other)] || book_[other].closing);
    }
    return all;
  }

  ledger& book_;
  mailbox& box_;
  int rank_;
  rank_set settled_;
  rank_set lost_;
  std::deque<const plot*> retired_;
};

}  // namespace sennit::detail::history
