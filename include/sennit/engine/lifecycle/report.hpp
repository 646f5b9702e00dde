// What a rank tells of itself unasked by its program: its routes, devices and options at the start if options::report
// is set, and whom it waits for when sennit-ask calls.
#pragma once

#include <sennit/engine/explain.hpp>

namespace sennit::detail {

[[gnu::cold]] void report_start(core& engine);

[[gnu::cold]] void answer_queries(core& engine) noexcept;

}  // namespace sennit::detail

#if SENNIT_DEFINITIONS
#include <sennit/base/settings.hpp>

#include <sys/socket.h>
#include <unistd.h>

#include <cstdio>
#include <new>
#include <string>

SENNIT_COLD_BEGIN
namespace sennit::detail {

// "route shm to ranks 0-2, 5"
[[gnu::cold]] inline void report_route(std::string& out, core& engine, std::size_t route) {
  const auto takes = [&](int rank) { return rank < engine.peers.job_size() && engine.peers.at(rank).route() == route; };
  std::string ranks;
  for (int rank = 0; rank < engine.peers.job_size(); ++rank) {
    if (!takes(rank)) continue;
    append(ranks, {ranks.empty() ? "" : ", ", rank});
    const int start = rank;
    while (takes(rank + 1)) ++rank;
    if (rank != start) append(ranks, {"-", rank});
  }
  const char* const whom = ranks.empty()                                    ? " to no rank"
                           : ranks.find_first_of(",-") == std::string::npos ? " to rank "
                                                                            : " to ranks ";
  append(out, {"  route ", engine.route_name(route), whom, ranks, "\n"});
}

// One write, so that the reports of ranks do not mingle.
[[gnu::noinline]] SENNIT_DECL void report_start(core& engine) {
  std::string out = text({"sennit: "});
  name_peer(out, engine, *engine.self());
  append(out, {" of ", engine.peers.job_size(), " on ", engine.self()->host(), ", process ", ::getpid(), "\n"});
  for (std::size_t place = 0; place < engine.facts.routes; ++place) {
    report_route(out, engine, engine.configured.order[place]);
  }
  append(out, {engine.local.devices});
  if (engine.self()->index == engine.self()->rank) {
    append(out, {engine.configured.listing});
    for (const char* name : {"SENNIT_INTERFACE", "FI_PROVIDER"}) {
      if (!setting(name).empty()) append(out, {"  # ", name, "=", setting(name), "\n"});
    }
  }
  static_cast<void>(std::fwrite(out.data(), 1, out.size(), stderr));
}

// " any 1 3", in the ranks of the job.
[[nodiscard, gnu::cold]] inline std::string awaited_ranks(core& engine) {
  std::string all = text({" "});
  const auto add = [&](int rank) {
    const std::string word = rank == any_source ? text({" any "}) : text({" ", rank, " "});
    if (all.find(word) == std::string::npos) append(all, {std::string_view(word).substr(1)});
  };
  for (std::size_t index = 0; index < engine.operations.size(); ++index) {
    const operation& op = engine.operations[index];
    if (op.now == stage::posted) add(op.key.source);
    if (op.with_peer()) add(op.other->rank);
  }
  engine.queries.notes().for_each([&](const query_server::wait_note& each) { add(each.source()); });
  return all;
}

// The first line is for programs: the job, the rank, the job's size, and the ranks awaited.
[[gnu::noinline]] SENNIT_DECL void answer_queries(core& engine) noexcept {
  constexpr std::size_t most_bytes = 128 * kib;
  constexpr int most_in_turn = 16;
  descriptor asker;
  for (int count = 0; count != most_in_turn && engine.queries.accept(asker); ++count) {
    if (!asker) continue;
    try {
      const std::string words = text({engine.peers.at(0).id(), " ", engine.self()->rank, " ", engine.peers.job_size(),
                                      awaited_ranks(engine), "\n", dump(engine)});
      ::send(asker.get(), words.data(), words.size() < most_bytes ? words.size() : most_bytes,
             MSG_NOSIGNAL | MSG_DONTWAIT);
    } catch (const std::bad_alloc&) {
      // The asker gets no answer, and the program's call goes on.
    }
  }
}

}  // namespace sennit::detail
SENNIT_COLD_END
#endif
