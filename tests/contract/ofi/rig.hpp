// Several libfabric transports in one process, polled by one thread, so that a test decides who gets to run.
#pragma once

#include <sennit/os/shared_heap.hpp>

#include "support/libfabric.hpp"
#include "support/ranks.hpp"

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace sennit::test {

using detail::text;

// One context of one rank, and its own sink.
struct ofi_node {
  ofi_node(const options& wanted, const ofi_profile& profile = {}, int context = 0, int contexts = 1,
           std::shared_ptr<void>* shared = nullptr)
      : settings(wanted),
        wire(std::make_unique<detail::ofi_channel>(transport_setup{.settings = settings,
                                                                   .self = self,
                                                                   .heap = chunks,
                                                                   .context = context,
                                                                   .contexts = contexts,
                                                                   .shared = shared},
                                                   profile)) {}

  void meet(int peer, const ofi_node& other) const { wire->connect(peer, {other.self, other.wire->describe()}); }

  [[nodiscard]] post offer(int peer, std::string_view words) const {
    const post answer =
        wire->try_send(peer, words.size(), [&](std::byte* frame) { std::memcpy(frame, words.data(), words.size()); });
    wire->flush();
    return answer;
  }

  void step() {
    if (!wire) return;
    wire->service(*this);
    wire->poll(*this);
  }

  void on_frame(int peer, bytes_view frame) {
    heard[peer].emplace_back(reinterpret_cast<const char*>(frame.data()), frame.size());
  }
  void on_peer_error(int peer, std::string_view cause) { lost[peer] = cause; }
  void on_done(transfer_token token, bool ok) { outcomes[token] = ok; }

  options settings;
  identity self{detail::random_word(), {detail::random_word(), detail::random_word()}, detail::this_location()};
  detail::chunk_table chunks;
  detail::shared_heap heap{chunks};
  std::unique_ptr<detail::ofi_channel> wire;
  std::map<int, std::vector<std::string>> heard;
  std::map<int, std::string> lost;
  std::map<transfer_token, bool> outcomes;
};

using ofi_nodes = std::vector<ofi_node*>;

// Numbers each node by its place.
inline void introduce(const ofi_nodes& nodes) {
  for (const ofi_node* node : nodes) {
    for (std::size_t peer = 0; peer < nodes.size(); ++peer) {
      if (nodes[peer] != node) node->meet(static_cast<int>(peer), *nodes[peer]);
    }
  }
}

// The deadline is that of in_a_process().
inline void run_until(const ofi_nodes& running, const std::function<bool()>& reached) {
  while (!reached()) {
    for (ofi_node* node : running) node->step();
    ::sched_yield();
  }
}

inline void deliver(const ofi_nodes& running, ofi_node& from, int from_number, ofi_node& to, int to_number,
                    const std::string& words) {
  const std::size_t before = to.heard[from_number].size();
  run_until(running, [&] { return from.offer(to_number, words) != post::again; });
  run_until(running, [&] { return to.heard[from_number].size() > before; });
  EXPECT_EQ(to.heard[from_number].back(), words);
}

// A get or put from node 0 to node 1. Tells whether it succeeded.
inline bool moved(ofi_node& from, ofi_node& to, bool put, mutable_bytes near, const remote_key& far,
                  std::uint64_t offset) {
  region own{};
  EXPECT(from.wire->expose(1, near, access_rights::local, own));
  const auto token = transfer_token{from.outcomes.size()};
  post answer = post::again;
  run_until({&from, &to}, [&] {
    answer = put ? from.wire->put(1, near, own, far, offset, token) : from.wire->get(1, near, own, far, offset, token);
    return answer != post::again;
  });
  run_until({&from, &to}, [&] { return answer != post::pending || from.outcomes.contains(token); });
  from.wire->conceal(1, own, false);
  return answer == post::pending && from.outcomes[token];
}

inline void in_a_process(const std::function<void()>& body) {
  prepare_libfabric();
  run_ranks(1, {.deadline = std::chrono::seconds(20)}, [&](job&) { body(); });
}

[[nodiscard]] inline bool contains(std::string_view words, std::string_view part) {
  return words.find(part) != std::string_view::npos;
}

}  // namespace sennit::test
