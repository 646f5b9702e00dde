// An intrusive, circular, doubly linked list. A node can leave without knowing which list it is in.
#pragma once

#include <sennit/version.hpp>

namespace sennit::detail {

struct link {
  link* next;
  link* previous;

  // A node that points at itself is in no list.
  void isolate() noexcept { next = previous = this; }
  [[nodiscard]] bool isolated() const noexcept { return next == this; }

  void insert_before(link& place) noexcept {
    next = &place;
    previous = place.previous;
    previous->next = this;
    place.previous = this;
  }

  // Leaves this node's own pointers stale.
  void bypass() const noexcept {
    previous->next = next;
    next->previous = previous;
  }

  void unlink() noexcept {
    bypass();
    isolate();
  }
};

// `Node` derives from link. The list owns nothing.
template <class Node>
class list {
 public:
  list() noexcept { head_.isolate(); }
  list(const list&) = delete;
  list& operator=(const list&) = delete;

  [[nodiscard]] bool empty() const noexcept { return head_.isolated(); }
  [[nodiscard]] bool has_one_at_most() const noexcept { return head_.next == head_.previous; }
  [[nodiscard]] Node& front() const noexcept { return static_cast<Node&>(*head_.next); }
  [[nodiscard]] bool starts_with(const link& node) const noexcept { return head_.next == &node; }

  void push_back(link& node) noexcept { node.insert_before(head_); }
  void push_front(link& node) noexcept { node.insert_before(*head_.next); }

  Node& pop_front() noexcept {
    Node& node = front();
    node.unlink();
    return node;
  }

  // The first node that passes `test`, or null.
  template <class Test>
  [[nodiscard]] Node* find_if(Test test) const {
    for (link* at = head_.next; at != &head_; at = at->next) {
      if (test(static_cast<Node&>(*at))) return static_cast<Node*>(at);
    }
    return nullptr;
  }

  // `visit` may unlink the node that it is given, and no other.
  template <class Visit>
  void for_each(Visit visit) const {
    for (link* at = head_.next; at != &head_;) {
      link* const next = at->next;
      visit(static_cast<Node&>(*at));
      at = next;
    }
  }

 private:
  link head_;
};

}  // namespace sennit::detail
