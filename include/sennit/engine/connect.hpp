// Joins a rank's engines to those of the other ranks, in two gathers: who and where everyone is, then their addresses.
// Both ends of a pair read the same two cards, so they choose the same route.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/bootstrap/job.hpp>
#include <sennit/engine/check_options.hpp>
#include <sennit/engine/core.hpp>
#include <sennit/engine/greeting.hpp>
#include <sennit/os/random.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <string>
#include <vector>

SENNIT_COLD_BEGIN
namespace sennit::detail {

// What the hellos say about the job as a whole.
struct census {
  std::size_t contexts = 0;
  std::size_t local_contexts = 0;
  bool crowded = false;
};

[[nodiscard, gnu::cold]] inline std::string name_rank(std::size_t rank) { return text({"communicator: rank ", rank}); }

[[nodiscard, gnu::cold, gnu::noinline]] inline census take_census(const std::vector<std::string>& hellos,
                                                                  const hello& mine) {
  census job;
  std::array<unsigned char, sizeof(cpu_set_t)> cpus{};
  int ranks_here = 0;
  for (std::size_t rank = 0; rank < hellos.size(); ++rank) {
    const std::string who = name_rank(rank);
    const hello theirs = read_hello(hellos[rank], who);
    check_compatible(mine, theirs, who);
    job.contexts += theirs.contexts;
    if (theirs.who.where.same_host(mine.who.where)) job.local_contexts += theirs.contexts;
    if (theirs.who.where.kernel != mine.who.where.kernel) continue;
    // Launchers bind each rank to one CPU, so it is the union of the masks that counts.
    ++ranks_here;
    for (std::size_t at = 0; at < std::min(theirs.cpus.size(), cpus.size()); ++at)
      cpus[at] |= static_cast<unsigned char>(theirs.cpus[at]);
  }
  int cpus_here = 0;
  for (const unsigned char eight : cpus) cpus_here += std::popcount(eight);
  job.crowded = cpus_here != 0 && ranks_here > cpus_here;
  return job;
}

// Opens every route that this host can use, and writes the engine's card.
[[gnu::cold, gnu::noinline]] inline void open_routes(core& engine, transport_setup setup, std::size_t peers,
                                                     record_writer& out) {
  const options& settings = engine.settings;
  engine.me.id = random_word();
  out.number(engine.me.id).number(settings.counter_origin);
  for (const std::size_t sharers : {std::max<std::size_t>(peers, 1), settings.max_added_peers}) {
    out.number(std::uint64_t{settings.unexpected_bytes / sharers});
    out.number(std::uint64_t{std::max<std::size_t>(settings.unmatched_offers / sharers, 1)});
  }
  engine.route_failures.clear();
  for (std::size_t route = 0; route < engine.facts.routes; ++route, ++setup.shared) {
    try {
      const std::string address = engine.open_transport(route, setup);
      out.number(std::uint32_t{0}).string(address);
    } catch (const error& failure) {
      out.number(static_cast<std::uint32_t>(failure.code())).string(failure.what());
      append(engine.route_failures, {engine.route_name(route), " is not available: ", failure.what(), "\n"});
    }
  }
}

// Takes the first route that both ends have and that leads there.
[[gnu::cold, gnu::noinline]] inline void choose_route(core& engine, peer& other, const identity& who, const card& mine,
                                                      const card& theirs) {
  std::string reasons;
  errc code = errc::unreachable;
  for (std::size_t route = 0; route < engine.facts.routes; ++route) {
    const route_card& here = mine.routes[route];
    const route_card& there = theirs.routes[route];
    std::string why;
    if (here.failure != errc::ok || there.failure != errc::ok) {
      const bool own = here.failure != errc::ok;
      append(why, {"is not available ", own ? "here (" : "there (", own ? here.text : there.text, ")"});
      if (own && engine.facts.routes == 1) code = here.failure;
    } else {
      why = engine.connect_route(route, other, {who, there.text});
    }
    if (why.empty()) {
      other.route = static_cast<std::uint8_t>(route);
      other.id = who.id;
      other.next_number = mine.first_number;
      other.order.start_at(theirs.first_number);
      return;
    }
    append(reasons, {engine.route_name(route), " ", why, ", "});
  }
  fail(code, {"rank ", engine.self->rank, ": no route to rank ", other.rank, " on ", who.where.host_name, ": ", reasons,
              "and the stack has no other transport.",
              engine.facts.bundles ? "" : " Add sennit::tcp or sennit::ofi<> to the communicator."});
}

inline void lend(peer& other, allowance granted, allowance share) noexcept {
  other.granted = granted;
  other.until_report = other.report_step();
  other.credit = other.share = share;
}

[[gnu::cold, gnu::noinline]] inline peer& add_peer_slot(core& engine, int rank) {
  engine.peers.push_back(std::make_unique<peer>(static_cast<int>(engine.peers.size()), rank));
  return *engine.peers.back();
}

// Peers that the engine has already, from before a suspend, keep their credit and their queues.
[[gnu::cold, gnu::noinline]] inline void meet_job(core& engine, const transport_setup& setup,
                                                  const std::vector<std::string>& hellos,
                                                  const std::vector<std::string>& cards) {
  const bool first_time = engine.peers.empty();
  while (engine.peers.size() < hellos.size()) add_peer_slot(engine, static_cast<int>(engine.peers.size()));
  engine.self = &engine.peer_at(setup.rank);
  record_reader own_cards(cards[static_cast<std::size_t>(setup.rank)]);
  card mine;
  for (int context = 0; context <= setup.context; ++context)
    mine = read_card(own_cards, engine.facts.routes, "this rank");
  for (std::size_t rank = 0; rank < hellos.size(); ++rank) {
    const std::string who = name_rank(rank);
    hello said = read_hello(hellos[rank], who);
    said.who.secret = engine.me.secret;
    record_reader in(cards[rank]);
    peer* other = engine.peers[rank].get();
    for (std::uint32_t context = 0; context < said.contexts; ++context) {
      if (context != 0) other = other->next_context = &add_peer_slot(engine, other->rank);
      const card theirs = read_card(in, engine.facts.routes, who);
      said.who.id = theirs.id;
      other->host = said.who.where.host_name;
      if (theirs.id == mine.id) {
        engine.self = other;
        other->granted.bytes = static_cast<std::int64_t>(engine.settings.unexpected_bytes);
      } else if (!other->lost) {
        if (first_time) lend(*other, mine.share, theirs.share);
        choose_route(engine, *other, said.who, mine, theirs);
        if (said.contexts > 1) other->peek_spins = 0;
      }
    }
  }
  const auto failed = [](const route_card& route) { return route.failure != errc::ok; };
  if (std::all_of(mine.routes.begin(), mine.routes.begin() + engine.facts.routes, failed)) {
    fail(mine.routes[0].failure, {"communicator: ", engine.route_failures});
  }
}

// Collective. `engines` are this rank's contexts.
[[gnu::cold, gnu::noinline]] inline void connect(std::span<core* const> engines, job& ranks) {
  core& first = *engines[0];
  first.me = {0, {random_word(), random_word()}, this_location()};
  std::string complaint = complaint_about(first.settings);
  if (complaint.empty() && first.settings.contexts > engines.size()) {
    append(complaint, {"options::contexts is ", first.settings.contexts, ", but the stack allows ", engines.size(),
                       ". Give it a scalable<N> with a larger N."});
  }
  const std::vector<std::string> hellos = ranks.all_gather(write_hello(first, engines.size(), complaint));
  if (!complaint.empty()) fail(errc::invalid_argument, {"communicator: ", complaint});
  const census all = take_census(hellos, read_hello(hellos[static_cast<std::size_t>(ranks.rank())], "this rank"));
  first.me.secret = read_hello(hellos[0], "rank 0").who.secret;
  if (!first.heap) first.heap = std::make_shared<chunk_table>();

  std::array<std::shared_ptr<void>, max_routes> shared;
  const auto setup_of = [&](std::size_t context) {
    const core& engine = *engines[context];
    return transport_setup{.settings = engine.settings,
                           .self = engine.me,
                           .heap = *engine.heap,
                           .rank = ranks.rank(),
                           .local_peers = static_cast<int>(all.local_contexts) - 1,
                           .loopback_only = all.local_contexts == all.contexts && !engine.settings.accept_remote_peers,
                           .crowded = all.crowded,
                           .context = static_cast<int>(context),
                           .contexts = static_cast<int>(engines.size()),
                           .shared = shared.data(),
                           .environment = ranks.environment()};
  };
  record_writer own_cards;
  for (std::size_t context = 0; context < engines.size(); ++context) {
    core& engine = *engines[context];
    engine.me = first.me;
    engine.heap = first.heap;
    // A seed must replay on any host, whatever its CPUs.
    engine.crowded = all.crowded || engine.facts.simulated;
    engine.open_ended = engine.open_ended || engines.size() > 1 || engine.facts.thread_safe;
    open_routes(engine, setup_of(context), all.contexts - 1, own_cards);
  }
  const std::vector<std::string> cards = ranks.all_gather(own_cards.bytes());
  for (std::size_t context = 0; context < engines.size(); ++context)
    meet_job(*engines[context], setup_of(context), hellos, cards);
  first.own_cards = own_cards.bytes();
}

}  // namespace sennit::detail
SENNIT_COLD_END
