// The receives that wait for a message. A message takes the earliest one that covers it.
//
// A receive starts in a plain FIFO and moves to the table only when a message passes it by, so traffic that arrives in
// posting order is never hashed. Everything in the table is older than everything in the FIFO.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/base/hints.hpp>
#include <sennit/base/list.hpp>
#include <sennit/match/key.hpp>
#include <sennit/match/keyed_queues.hpp>

#include <cstddef>
#include <cstdint>

namespace sennit::detail {

struct posted_node : link {
  match_key key;
  std::uint64_t number;  // its place in posting order once it is in the table; 0 before
};

// The two cache lines that a plain receive uses.
[[gnu::always_inline]] inline void prefetch_node(const link* node) noexcept {
  claim_line(node);
  claim_line(node, cache_line);
}

class posted_receives {
 public:
  [[nodiscard]] bool empty() const noexcept { return recent_.empty() && table_.empty(); }

  [[nodiscard]] bool holds_only(const posted_node& receive) const noexcept {
    return recent_.starts_with(receive) && has_one_at_most();
  }
  [[nodiscard]] bool has_one_at_most() const noexcept { return recent_.has_one_at_most() && table_.empty(); }

  // Whether no receive would take the message.
  [[nodiscard, gnu::always_inline]] bool ignores(match_key message) { return empty() || none_covers(message); }

  void push(posted_node& receive) noexcept {
    receive.number = 0;
    recent_.push_back(receive);
  }

  // Leaves the receive in place.
  [[nodiscard, gnu::always_inline]] posted_node* find(match_key message) {
    if (table_.empty() && !recent_.empty() && recent_.front().key.covers(message)) [[likely]] {
      return &recent_.front();
    }
    return search(message);
  }

  // The same, but null also where it would have to add to the table.
  [[nodiscard, gnu::always_inline]] posted_node* find_in_place(match_key message) noexcept {
    if (indexed()) [[unlikely]] {
      if (posted_node* const found = search_table(message)) return found;
    }
    return !recent_.empty() && recent_.front().key.covers(message) ? &recent_.front() : nullptr;
  }

  [[nodiscard]] bool indexed() const noexcept { return !table_.empty(); }

  // Starts to fetch the receive that the message will probably find. Needs indexed().
  void prefetch(match_key message) const noexcept {
    if (const link* const likely = table_.guess(message)) prefetch_node(likely);
  }

  // Leaves the receive's links stale.
  [[gnu::always_inline]] void remove(posted_node& receive) noexcept {
    if (receive.number == 0) [[likely]] {
      return receive.bypass();
    }
    remove_from_table(receive);
  }

 private:
  struct key_of {
    match_key operator()(const link& node) const noexcept { return static_cast<const posted_node&>(node).key; }
  };

  [[gnu::noinline]] bool none_covers(match_key message) {
    return has_one_at_most() ? !recent_.front().key.covers(message) : search(message) == nullptr;
  }

  [[gnu::noinline]] posted_node* search_table(match_key message) noexcept {
    auto* earliest = static_cast<posted_node*>(table_.oldest(message));
    for (unsigned wildcards = 1; wild_in_table_ != 0 && wildcards < wildcard_classes; ++wildcards) {
      auto* other = static_cast<posted_node*>(table_.oldest(message.widened(wildcards)));
      if (other != nullptr && (earliest == nullptr || other->number < earliest->number)) earliest = other;
    }
    return earliest;
  }

  [[gnu::noinline]] posted_node* search(match_key message) {
    if (posted_node* const found = search_table(message)) return found;
    while (!recent_.empty()) {
      posted_node& receive = recent_.front();
      if (receive.key.covers(message)) return &receive;
      table_.reserve_one();
      receive.bypass();
      receive.number = ++numbered_;
      table_.push(receive);
      if (receive.key.wildcards() != 0) ++wild_in_table_;
    }
    return nullptr;
  }

  [[gnu::noinline]] void remove_from_table(posted_node& receive) noexcept {
    table_.remove(receive);
    if (receive.key.wildcards() != 0) --wild_in_table_;
  }

  list<posted_node> recent_;
  keyed_queues<key_of> table_;
  std::size_t wild_in_table_ = 0;
  std::uint64_t numbered_ = 0;
};

}  // namespace sennit::detail
