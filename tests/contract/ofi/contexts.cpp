// A rank's contexts: on a real scalable endpoint where the provider has one, and on an endpoint each elsewhere.
#include "rig.hpp"

#include <atomic>
#include <deque>
#include <thread>

namespace sennit::test {
namespace {

struct many_contexts {
  many_contexts(const options& settings, int count) {
    for (int context = 0; context < count; ++context)
      nodes.emplace_back(settings, ofi_profile{}, context, count, &shared);
  }

  std::shared_ptr<void> shared;
  std::deque<ofi_node> nodes;
};

std::string greeting(std::size_t from, std::size_t to) { return detail::text({"from ", from, " to ", to}); }

// Every context sends to every other, of its own rank too. Gives each one's report.
std::vector<std::string> exchange_all(const options& settings, int here, int there) {
  many_contexts first(settings, here);
  many_contexts second(settings, there);
  ofi_nodes all;
  for (ofi_node& node : first.nodes) all.push_back(&node);
  for (ofi_node& node : second.nodes) all.push_back(&node);
  introduce(all);
  for (std::size_t from = 0; from < all.size(); ++from) {
    for (std::size_t to = 0; to < all.size(); ++to) {
      if (to != from)
        run_until(all, [&] { return all[from]->offer(static_cast<int>(to), greeting(from, to)) == post::done; });
    }
  }
  std::vector<std::string> reports;
  for (std::size_t to = 0; to < all.size(); ++to) {
    run_until(all, [&] { return all[to]->heard.size() == all.size() - 1; });
    for (const auto& [from, frames] : all[to]->heard)
      EXPECT_EQ(frames, std::vector{greeting(static_cast<std::size_t>(from), to)});
    reports.push_back(all[to]->wire->report(to == 0 ? 1 : 0));
  }
  return reports;
}

void exchange_all_counts(const char* provider, const char* arrangement) {
  in_a_process([&] {
    for (const int here : {1, 2, 3, 5, 8}) {
      for (const int there : {1, 2, 3, 5, 8}) {
        if (there > here) continue;  // the exchange goes both ways
        EXPECT(contains(exchange_all(on_provider(provider), here, there).front(),
                        here > 1 ? arrangement : "one endpoint,"));
      }
    }
  });
}

TEST_CASE("every pair of context counts reaches only its targets on a scalable endpoint") {
  exchange_all_counts("sockets", "context 0 of a scalable endpoint");
}

TEST_CASE("every pair of context counts reaches only its targets with an endpoint each") {
  exchange_all_counts("efa", "one endpoint for each context");
}

TEST_CASE("contexts past the provider's limit get an endpoint each") {
  in_a_process([] {
    const std::vector<std::string> reports = exchange_all(on_provider("sockets"), 17, 1);
    EXPECT(contains(reports[15], "context 15 of a scalable endpoint of 16"));
    EXPECT(contains(reports[16], "one endpoint for each context"));
  });
}

TEST_CASE("an option turns the scalable endpoint off") {
  in_a_process([] {
    EXPECT(contains(exchange_all({.ofi = {.provider = "sockets", .scalable_endpoint = false}}, 2, 2)[1],
                    "one endpoint for each"));
  });
}

TEST_CASE("a context that makes no calls, or has closed, does not hold up its siblings") {
  in_a_process([] {
    ofi_node sender(on_provider("sockets"));
    many_contexts rank(sender.settings, 2);
    ofi_node& idle = rank.nodes[0];
    ofi_node& busy = rank.nodes[1];
    introduce({&sender, &idle, &busy});
    run_until({&sender}, [&] { return sender.offer(1, "unread") == post::done; });
    deliver({&sender, &busy}, sender, 0, busy, 2, "past the idle one");
    idle.wire.reset();
    EXPECT(sender.offer(1, "too late") == post::done);
    deliver({&sender, &busy}, sender, 0, busy, 2, "past the closed one");
  });
}

TEST_CASE("each context of a scalable endpoint can have its own thread") {
  in_a_process([] {
    constexpr int count = 3;
    constexpr std::size_t frames = 200;
    many_contexts first(on_provider("sockets"), count);
    many_contexts second(on_provider("sockets"), count);
    std::vector<std::jthread> threads;
    std::atomic<int> finished = 0;
    for (std::size_t context = 0; context < count; ++context) {
      first.nodes[context].meet(0, second.nodes[context]);
      second.nodes[context].meet(0, first.nodes[context]);
      for (ofi_node* node : {&first.nodes[context], &second.nodes[context]}) {
        threads.emplace_back([&finished, node, context] {
          for (std::size_t sent = 0; sent < frames; ++sent) {
            run_until({node}, [&] { return node->offer(0, greeting(context, context)) == post::done; });
          }
          run_until({node}, [&] { return node->heard[0].size() == frames; });
          ++finished;
          run_until({node}, [&] { return finished == 2 * count; });
        });
      }
    }
    threads.clear();
    for (std::size_t context = 0; context < count; ++context) {
      EXPECT_EQ(second.nodes[context].heard[0], std::vector(frames, greeting(context, context)));
    }
  });
}

}  // namespace
}  // namespace sennit::test
