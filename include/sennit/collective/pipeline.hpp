// A binary tree of the ranks, and data that flows along its edges in segments. Short data takes log2(size) steps; long
// data keeps every edge busy at once, so its time does not grow with the depth. The tree does not depend on the data's
// size and each segment says whether more follow, so ranks that disagree on the size still end together.
#pragma once

#include <sennit/collective/call.hpp>

#include <algorithm>
#include <cstddef>

namespace sennit::detail::collective {

inline constexpr int nobody = -1;

// Long enough to hide a rendezvous, and short enough to be reduced while it is still in the cache.
inline constexpr std::size_t pipeline_segment_bytes = 256 * kib;

// One rank's place. Its subtree is the ranks from `first` up to `last`, the lower ones on the left, so an operator
// need not commute.
struct tree_node {
  int parent = nobody;
  int left = nobody;
  int right = nobody;
  int first = 0;
  int last = 0;
};

[[nodiscard]] inline tree_node place_in_tree(int rank, int size, int root) noexcept {
  const auto middle = [](int first, int last) { return first == last ? nobody : first + (last - first) / 2; };
  tree_node node{.last = size};
  for (int at = root; at != rank; at = middle(node.first, node.last)) {
    node.parent = at;
    rank < at ? node.last = at : node.first = at + 1;
  }
  node.left = middle(node.first, rank);
  node.right = middle(rank + 1, node.last);
  return node;
}

// Walks over data. Empty data has one segment too.
class segments {
 public:
  segments(mutable_bytes data, std::size_t step) noexcept : rest_(data), step_(step) {}

  [[nodiscard]] bool next() noexcept {
    if (!more_) return false;
    now_ = rest_.first(std::min(step_, rest_.size()));
    rest_ = rest_.subspan(now_.size());
    more_ = !rest_.empty();
    return true;
  }
  [[nodiscard]] mutable_bytes now() const noexcept { return now_; }
  [[nodiscard]] bool more() const noexcept { return more_; }

 private:
  mutable_bytes now_;
  mutable_bytes rest_;
  std::size_t step_;
  bool more_ = true;
};

// Segments from one rank, or from nobody.
class inflow {
 public:
  inflow(call& current, int from) noexcept : call_(current), from_(from) {}

  // Tells whether a good segment came.
  bool receive(mutable_bytes segment, bool more) {
    if (from_ == nobody) return false;
    if (!call_.receive(segment, from_, more)) from_ = nobody;
    return !call_.spoiled();
  }
  // Drops what a rank with longer data still sends.
  void finish() {
    while (from_ != nobody) receive({}, false);
  }

 private:
  call& call_;
  int from_;
};

// Segments to one rank, or to nobody. A segment's memory is in use until the next send() or settle().
class outflow {
 public:
  outflow(call& current, int to) noexcept : call_(current), to_(to), open_(to != nobody) {}

  void send(bytes_view segment, bool more) {
    if (!open_) return;
    settle();
    open_ = more && !call_.spoiled();
    sending_ = call_.isend(segment, to_, open_);
  }
  void settle() { call_.settle(sending_, to_); }

 private:
  call& call_;
  int to_;
  bool open_;
  request sending_;
};

}  // namespace sennit::detail::collective
