// The matcher's two queues against a plain list, and what a match costs at depth.
#include <sennit/match/posted.hpp>
#include <sennit/match/unexpected.hpp>

#include "support/catch.hpp"

#include <algorithm>
#include <deque>
#include <random>
#include <vector>

namespace sennit::detail {
namespace {

match_key random_key(std::mt19937& dice, unsigned tags, bool wild) {
  const int tag = wild && dice() % 8 == 0 ? any_tag : static_cast<int>(dice() % tags);
  const int source = wild && dice() % 4 == 0 ? any_source : static_cast<int>(dice() % 3);
  return {with_tag(context_label(dice() % 2), tag), source};
}

bool plainly_covers(match_key receive, match_key message) {
  return context_of(receive.what) == context_of(message.what) &&
         (tag_of(receive.what) == any_tag || tag_of(receive.what) == tag_of(message.what)) &&
         (receive.source == any_source || receive.source == message.source);
}

// Pushes, matches and cancels at random, in phases that fill and drain. Returns the first step that differs, or -1.
template <class Queue, class Node>
int first_difference(unsigned seed, unsigned tags) {
  constexpr bool holds_receives = std::is_same_v<Node, posted_node>;
  std::mt19937 dice(seed);
  std::deque<Node> nodes;
  std::vector<Node*> plain;
  Queue queue;
  for (int step = 0; step < 4000; ++step) {
    auto chosen = plain.end();
    if (dice() % 10 < (step / 1000 % 2 == 0 ? 7U : 1U)) {
      plain.push_back(&nodes.emplace_back());
      plain.back()->key = random_key(dice, tags, holds_receives);
      queue.push(*plain.back());
      continue;
    }
    if (dice() % 3 == 0 && !plain.empty()) {
      chosen = plain.begin() + static_cast<std::ptrdiff_t>(dice() % plain.size());
    } else {
      const match_key key = random_key(dice, tags, !holds_receives);
      chosen = std::find_if(plain.begin(), plain.end(), [&](const Node* each) {
        return holds_receives ? plainly_covers(each->key, key) : plainly_covers(key, each->key);
      });
      if (queue.find(key) != (chosen == plain.end() ? nullptr : *chosen)) return step;
    }
    if (chosen != plain.end()) {
      queue.remove(**chosen);
      plain.erase(chosen);
    }
    if (queue.empty() != plain.empty()) return step;
  }
  return -1;
}

TEST_CASE("posted receives and unexpected messages match as a plain list would") {
  for (unsigned seed = 0; seed < 12; ++seed) {
    const unsigned tags = 1U << seed;
    INFO("seed " << seed);
    CHECK(first_difference<posted_receives, posted_node>(seed, tags) == -1);
    CHECK(first_difference<unexpected_messages, unexpected_node>(seed, tags) == -1);
  }
}

TEST_CASE("a search among equal keys finds each message, and any() empties the queue") {
  std::vector<unexpected_node> nodes(9);
  unexpected_messages queue;
  for (unexpected_node& node : nodes) {
    node.key = {with_tag(0, 4), 1};
    queue.push(node);
  }
  while (!queue.empty()) {
    std::size_t found = 0;
    for (unexpected_node& node : nodes) {
      if (queue.find_if(node.key, [&](const unexpected_node& each) { return &each == &node; }) == &node) ++found;
    }
    CHECK(found == queue.size());
    queue.remove(*queue.any());
  }
  CHECK(queue.any() == nullptr);
}

// The table must read a node's key for each comparison and each hash.
struct counted_key {
  std::size_t* reads;
  match_key operator()(const link& node) const noexcept {
    ++*reads;
    return static_cast<const posted_node&>(node).key;
  }
};

double key_reads_per_match(int depth, int tag_step, int sources) {
  std::size_t reads = 0;
  keyed_queues<counted_key> table({&reads});
  std::vector<posted_node> nodes(static_cast<std::size_t>(depth));
  int number = 0;
  for (posted_node& node : nodes) {
    node.key = {with_tag(0, number / sources * tag_step), number % sources};
    ++number;
    table.reserve_one();
    table.push(node);
  }
  bool all_found = true;
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    all_found = all_found && table.oldest(node->key) == &*node;
    table.remove(*node);
  }
  REQUIRE((all_found && table.empty()));
  return static_cast<double>(reads) / depth;
}

TEST_CASE("a match reads a few keys, among a thousand tags or a hundred thousand") {
  for (const int depth : {1000, 100'000}) {
    for (const int tag_step : {1, 1000, 4096}) {
      for (const int sources : {1, 64}) {
        INFO(depth << " keys, tags " << tag_step << " apart, " << sources << " sources");
        CHECK(key_reads_per_match(depth, tag_step, sources) < 20);
      }
    }
  }
}

TEST_CASE("a wildcard keeps its place among a hundred thousand receives that match in reverse") {
  constexpr int depth = 100'000;
  std::vector<posted_node> nodes(depth);
  posted_receives posted;
  for (int tag = 0; tag < depth; ++tag) {
    posted_node& node = nodes[static_cast<std::size_t>(tag)];
    node.key = {with_tag(0, tag == depth / 2 ? any_tag : tag), tag % 2 == 0 ? any_source : 1};
    posted.push(node);
  }
  // The first message finds the wildcard ahead of its own receive, which is left for a second one.
  const auto take = [&](int tag) {
    posted_node* const found = posted.find({with_tag(0, tag), 1});
    if (found == nullptr) return std::ptrdiff_t{-1};
    posted.remove(*found);
    return found - nodes.data();
  };
  CHECK(take(depth - 1) == depth / 2);
  int wrong = 0;
  for (int tag = depth - 1; tag >= 0; --tag) wrong += take(tag) != (tag == depth / 2 ? -1 : tag) ? 1 : 0;
  CHECK(wrong == 0);
  CHECK(posted.empty());
}

}  // namespace
}  // namespace sennit::detail
