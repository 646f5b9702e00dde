// The messages that wait for a receive. A receive takes the earliest one that it covers.
//
// A message starts in a plain FIFO and is indexed, once for each wildcard class, only when a receive passes it by.
// Everything indexed is older than everything in the FIFO.
#pragma once

#include <sennit/base/list.hpp>
#include <sennit/match/key.hpp>
#include <sennit/match/keyed_queues.hpp>

#include <array>
#include <cstddef>
#include <cstdint>

namespace sennit::detail {

// links[0] serves the FIFO too.
struct unexpected_node {
  std::array<link, wildcard_classes> links;
  match_key key;
  std::uint64_t arrival;  // its place in the order of arrival

  static unexpected_node& owner(const link& node, unsigned wildcards) noexcept {
    return *reinterpret_cast<unexpected_node*>(const_cast<link*>(&node - wildcards));
  }
  [[nodiscard]] bool indexed() const noexcept { return links[1].next != nullptr; }
};

class unexpected_messages {
 public:
  [[nodiscard]] bool empty() const noexcept { return count_ == 0; }
  [[nodiscard]] std::size_t size() const noexcept { return count_; }

  void push(unexpected_node& message) noexcept {
    message.links[1].next = nullptr;
    message.arrival = next_arrival();
    recent_.push_back(message.links[0]);
    ++count_;
  }

  // Also for a message that is not held, but may be restored later.
  [[nodiscard]] std::uint64_t next_arrival() noexcept { return arrivals_++; }

  // Puts a message back at the place that its `arrival` gives.
  [[gnu::cold]] void restore(unexpected_node& message) {
    index_all();
    for (table& each : tables_) each.reserve_one();
    for (unsigned wildcards = 0; wildcards < wildcard_classes; ++wildcards) {
      tables_[wildcards].insert(message.links[wildcards], [&](const link& node) {
        return unexpected_node::owner(node, wildcards).arrival > message.arrival;
      });
    }
    ++count_;
  }

  // Leaves the message in place.
  [[nodiscard, gnu::always_inline]] unexpected_node* find(match_key receive) {
    if (empty()) return nullptr;
    if (tables_[0].empty()) [[likely]] {
      if (receive.covers(oldest_recent().key)) return &oldest_recent();
      if (count_ == 1) return nullptr;
    }
    return search(receive);
  }

  // Whether the receive would take none of them.
  [[nodiscard, gnu::always_inline]] bool has_none_for(match_key receive) { return empty() || finds_none(receive); }

  // The same, given that it would take none from before `arrival`. It indexes nothing.
  [[nodiscard]] bool has_none_since(std::uint64_t arrival, match_key receive) noexcept {
    if (tables_[receive.wildcards()].oldest(receive) != nullptr) return false;
    if (recent_.empty()) return true;
    const link* const end = recent_.front().previous;
    for (const link* at = end->previous; at != end; at = at->previous) {
      const unexpected_node& message = unexpected_node::owner(*at, 0);
      if (message.arrival < arrival) break;
      if (receive.covers(message.key)) return false;
    }
    return true;
  }

  // Visits the messages that a receive covers, oldest first, while `visit` returns true.
  template <class Visit>
  void visit_covered(match_key receive, Visit visit) {
    index_all();
    const unsigned wildcards = receive.wildcards();
    const link* const first = tables_[wildcards].oldest(receive);
    const link* at = first;
    while (at != nullptr && visit(unexpected_node::owner(*at, wildcards))) at = at->next == first ? nullptr : at->next;
  }

  // A message with exactly this key that passes `test`. The search starts from both ends of the key's queue, since
  // sends are mostly cancelled in the order made or in its reverse.
  template <class Test>
  [[nodiscard]] unexpected_node* find_if(match_key key, Test test) {
    index_all();
    const link* early = tables_[0].oldest(key);
    if (early == nullptr) return nullptr;
    for (const link* late = early->previous;; early = early->next, late = late->previous) {
      if (test(unexpected_node::owner(*early, 0))) return &unexpected_node::owner(*early, 0);
      if (test(unexpected_node::owner(*late, 0))) return &unexpected_node::owner(*late, 0);
      if (early == late || early->next == late) return nullptr;
    }
  }

  [[gnu::always_inline]] void remove(unexpected_node& message) noexcept {
    --count_;
    message.indexed() ? remove_from_tables(message) : message.links[0].bypass();
  }

  // Any message at all, or null. It allocates nothing.
  [[nodiscard]] unexpected_node* any() noexcept {
    if (!recent_.empty()) return &oldest_recent();
    const link* node = tables_[widest].any();
    return node != nullptr ? &unexpected_node::owner(*node, widest) : nullptr;
  }

  // Not in the order of arrival. `visit` may not remove anything.
  template <class Visit>
  void for_each(Visit visit) {
    recent_.for_each([&](const link& node) { visit(unexpected_node::owner(node, 0)); });
    tables_[widest].for_each([&](const link& node) { visit(unexpected_node::owner(node, widest)); });
  }

 private:
  struct key_of {
    unsigned wildcards;
    match_key operator()(const link& node) const noexcept {
      return unexpected_node::owner(node, wildcards).key.widened(wildcards);
    }
  };
  using table = keyed_queues<key_of>;

  static constexpr unsigned widest = wild_tag | wild_source;

  unexpected_node& oldest_recent() noexcept { return unexpected_node::owner(recent_.front(), 0); }

  [[gnu::noinline]] bool finds_none(match_key receive) { return find(receive) == nullptr; }

  [[gnu::noinline]] unexpected_node* search(match_key receive) {
    const unsigned wildcards = receive.wildcards();
    if (const link* found = tables_[wildcards].oldest(receive)) return &unexpected_node::owner(*found, wildcards);
    while (!recent_.empty()) {
      if (receive.covers(oldest_recent().key)) return &oldest_recent();
      index_oldest_recent();
    }
    return nullptr;
  }

  [[gnu::noinline]] void remove_from_tables(unexpected_node& message) noexcept {
    for (unsigned wildcards = 0; wildcards < wildcard_classes; ++wildcards) {
      tables_[wildcards].remove(message.links[wildcards]);
    }
  }

  void index_all() {
    while (!recent_.empty()) index_oldest_recent();
  }

  [[gnu::noinline]] void index_oldest_recent() {
    for (table& each : tables_) each.reserve_one();
    unexpected_node& message = oldest_recent();
    message.links[0].bypass();
    for (unsigned wildcards = 0; wildcards < wildcard_classes; ++wildcards) {
      tables_[wildcards].push(message.links[wildcards]);
    }
  }

  std::size_t count_ = 0;
  std::uint64_t arrivals_ = 0;
  list<link> recent_;
  std::array<table, wildcard_classes> tables_{table({0}), table({1}), table({2}), table({3})};
};

}  // namespace sennit::detail
