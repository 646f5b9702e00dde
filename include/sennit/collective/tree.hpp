// A binary tree of ranks, and data that flows along its edges in segments. Short data takes log2(size) steps; long
// data keeps every edge busy at once, so its time does not grow with the depth.
#pragma once

#include <sennit/collective/hosts.hpp>

#include <array>
#include <cstddef>

namespace sennit::detail::collective {

// Long enough to hide a rendezvous, and short enough to be reduced while it is still in the cache.
inline constexpr std::size_t pipeline_segment_bytes = 256 * kib;

// One rank's edges. Its subtree is the places from `first` up to `last`, the lower ones on the left, so an operator
// need not commute.
struct tree_node {
  int parent = nobody;
  std::array<int, 4> children{nobody, nobody, nobody, nobody};  // left and right, and in two levels a leader's again
  int first = 0;
  int last = 0;
};

// `root` is a place.
[[nodiscard]] inline tree_node place_in_tree(const team& ranks, int root) noexcept {
  const auto middle = [](int first, int last) { return first + (last - first) / 2; };
  tree_node node{.last = ranks.size};
  for (int at = root; at != ranks.place; at = middle(node.first, node.last)) {
    node.parent = ranks.rank_at(at);
    ranks.place < at ? node.last = at : node.first = at + 1;
  }
  if (node.first != ranks.place) node.children[0] = ranks.rank_at(middle(node.first, ranks.place));
  if (ranks.place + 1 != node.last) node.children[1] = ranks.rank_at(middle(ranks.place + 1, node.last));
  return node;
}

// With `hosts`, a tree in each host hangs from a tree of their leaders, so only one edge leads into a host.
[[nodiscard]] inline tree_node place_in_tree(const call& current, const placement* hosts, int root) noexcept {
  if (hosts == nullptr) return place_in_tree(current.everyone(), root);
  const host_teams teams(*hosts, current.rank(), root);
  tree_node node = place_in_tree(teams.local, teams.leader);
  if (teams.leaders.place == nobody) return node;
  const tree_node above = place_in_tree(teams.leaders, teams.top);
  return {above.parent, {node.children[0], node.children[1], above.children[0], above.children[1]}};
}

// Every rank's data becomes the root's.
task flow_down(call& current, tree_node node, buffer data);

// Sends the parent what the whole subtree comes to. If `keeps_left`, the data takes in the left subtree. At the root it
// takes in all. Otherwise it is only read.
task flow_up(call& current, tree_node node, mutable_bytes data, reduction op, bool keeps_left);

#if SENNIT_DEFINITIONS

SENNIT_DECL task flow_down(call& current, tree_node node, buffer data) {
  // Two ranks have nothing to overlap.
  for (segments walk(current, data.size(), current.size() > 2 ? pipeline_segment_bytes : unlimited); walk.next();) {
    if (node.parent != nobody) current.receive(walk.of(data), node.parent);
    co_await current.round();
    for (std::size_t child = node.children.size(); child-- != 0;) {
      if (node.children[child] != nobody) current.send(walk.of(data), node.children[child]);
    }
  }
  co_await current.round();
}

SENNIT_DECL task flow_up(call& current, tree_node node, mutable_bytes data, reduction op, bool keeps_left) {
  const std::size_t step = std::min(data.size(), op.whole_elements(pipeline_segment_bytes));
  const bool is_leaf = std::count(node.children.begin(), node.children.end(), nobody) == std::ssize(node.children);
  // One sum is on its way up while the next is made.
  const scratch sums(current, is_leaf || node.parent == nobody ? 0 : std::min(data.size(), 2 * step));
  for (segments walk(current, data.size(), step); walk.next();) {
    const mutable_bytes spare = sums.part(walk.offset() == 0 ? 0 : walk.offset() % (2 * step), walk.size());
    bytes_view sum = walk.of(data);
    for (std::size_t child = 0; child < node.children.size(); ++child) {
      if (node.children[child] == nobody) continue;
      const mutable_bytes out = node.parent == nobody || (keeps_left && child == 0) ? walk.of(data) : spare;
      current.combine(op, node.children[child], child % 2 == 0 ? side::left : side::right, sum, out);
      sum = out;
      co_await current.round();
    }
    co_await current.round();
    if (node.parent != nobody) current.send(sum, node.parent);
  }
  co_await current.round();
}

#endif

}  // namespace sennit::detail::collective
