// Joins a rank's engines to those of the other ranks, in two gathers: who and where everyone is, then their addresses.
// Both ends of a pair read the same two cards, so they choose the same route.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/bootstrap/job.hpp>
#include <sennit/engine/core.hpp>
#include <sennit/engine/lifecycle/handshake.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <string>
#include <vector>

namespace sennit::detail {

// Takes the first route that both ends have and that leads there.
[[gnu::cold]] void choose_route(core& engine, peer& other, const identity& who, const card& mine, const card& theirs,
                                bool only_endpoint);

// Collective. `engines` are this rank's endpoints.
[[gnu::cold]] void connect(std::span<core* const> engines, job& ranks);

}  // namespace sennit::detail

#if SENNIT_DEFINITIONS
#include <sennit/engine/lifecycle/report.hpp>
#include <sennit/os/random.hpp>

SENNIT_COLD_BEGIN
namespace sennit::detail {

// What the hellos say about the job as a whole.
struct topology {
  std::size_t endpoints = 0;
  std::size_t local_endpoints = 0;
  int local_rank = 0;        // among the ranks of this host
  int ranks_per_cpu = 1;     // on this host, rounded up
  bool under_quota = false;  // this rank's cgroup would be throttled if its ranks all spun
};

[[nodiscard, gnu::cold]] inline std::string name_rank(std::size_t rank) { return text({"communicator: rank ", rank}); }

[[nodiscard, gnu::cold, gnu::noinline]] inline topology read_topology(const std::vector<std::string>& hellos,
                                                                      const hello& mine, std::size_t own_rank) {
  topology job;
  std::array<unsigned char, sizeof(cpu_set_t)> cpus{};
  int ranks_here = 0;
  int ranks_in_cgroup = 0;
  for (std::size_t rank = 0; rank < hellos.size(); ++rank) {
    const std::string who = name_rank(rank);
    const hello theirs = read_hello(hellos[rank], who);
    check_compatible(mine, theirs, who);
    job.endpoints += theirs.endpoints;
    if (theirs.who.where.same_host(mine.who.where)) job.local_endpoints += theirs.endpoints;
    if (theirs.who.where.kernel != mine.who.where.kernel) continue;
    // Launchers bind each rank to one CPU, so it is the union of the masks that counts.
    ++ranks_here;
    if (rank < own_rank) ++job.local_rank;
    if (theirs.quota.cgroup == mine.quota.cgroup) ++ranks_in_cgroup;
    for (std::size_t at = 0; at < std::min(theirs.cpus.size(), cpus.size()); ++at)
      cpus[at] |= static_cast<unsigned char>(theirs.cpus[at]);
  }
  int cpus_here = 0;
  for (const unsigned char eight : cpus) cpus_here += std::popcount(eight);
  if (cpus_here != 0) job.ranks_per_cpu = (ranks_here + cpus_here - 1) / cpus_here;
  const auto spinning = static_cast<std::uint64_t>(std::min(ranks_in_cgroup, cpus_here));
  job.under_quota = mine.quota.millicores != 0 && mine.quota.millicores < 1000 * spinning;
  return job;
}

// Opens every route that this host can use, and writes the engine's card.
[[gnu::cold, gnu::noinline]] inline void open_routes(core& engine, transport_setup setup, std::size_t peers,
                                                     record_writer& out) {
  const options& settings = engine.settings;
  engine.local.who.id = random_word();
  out.number(engine.local.who.id).number(settings.counter_origin);
  const allowance budget{static_cast<std::int64_t>(settings.unexpected_bytes),
                         static_cast<std::int64_t>(settings.unmatched_offers)};
  for (const std::size_t senders : {std::max<std::size_t>(peers, 1), settings.max_added_peers}) {
    const credit_terms terms = divide_budget(budget, static_cast<std::int64_t>(senders));
    for (const allowance each : {terms.share, terms.lendable}) {
      out.number(static_cast<std::uint64_t>(each.bytes)).number(static_cast<std::uint32_t>(each.offers));
    }
  }
  engine.local.route_failures.clear();
  engine.local.devices.clear();
  for (std::size_t route = 0; route < engine.facts.routes; ++route, ++setup.shared) {
    try {
      if (engine.configured.disabled[route]) fail(errc::unsupported, {"options::routes leaves it out"});
      const std::string address = engine.open_transport(route, setup);
      out.number(std::uint32_t{0}).string(address);
    } catch (const error& failure) {
      out.number(static_cast<std::uint32_t>(failure.code())).string(failure.what());
      const std::string line = text({engine.route_name(route), " is not available: ", failure.what(), "\n"});
      append(engine.local.route_failures, {line});
      if (settings.report) append(engine.local.devices, {"  ", line});
    }
  }
}

[[gnu::noinline]] SENNIT_DECL void choose_route(core& engine, peer& other, const identity& who, const card& mine,
                                                const card& theirs, bool only_endpoint) {
  std::string reasons;
  errc code = errc::unreachable;
  for (std::size_t place = 0; place < engine.facts.routes; ++place) {
    const std::size_t route = engine.configured.order[place];
    const route_card& here = mine.routes[route];
    const route_card& there = theirs.routes[route];
    std::string why;
    connection made;
    if (here.failure != errc::ok || there.failure != errc::ok) {
      const bool own = here.failure != errc::ok;
      append(why, {"is not available ", own ? "here (" : "there (", own ? here.text : there.text, ")"});
      if (own && engine.facts.routes == 1) code = here.failure;
    } else {
      why = engine.connect_route(route, other.index, {who, there.text}, made);
    }
    if (why.empty()) {
      made.route = static_cast<std::uint8_t>(route);
      made.peeks = made.peeks && only_endpoint;  // a receive names a rank, whose message may come from any of them
      other.connect(made, mine.first_number);
      other.order.start_at(theirs.first_number);
      return;
    }
    append(reasons, {engine.route_name(route), " ", why, ", "});
  }
  fail(code, {"rank ", engine.self()->rank, ": no route to rank ", other.rank, " on ", who.where.host_name, ": ",
              reasons, "and the stack has no other transport.",
              engine.facts.bundles ? "" : " Add sennit::tcp or sennit::ofi<> to the communicator."});
}

// Peers that the engine has already, from before a suspend, keep their credit and their queues.
[[gnu::cold, gnu::noinline]] inline void meet_job(core& engine, const transport_setup& setup,
                                                  const std::vector<std::string>& hellos,
                                                  const std::vector<std::string>& cards) {
  record_reader own_cards(cards[static_cast<std::size_t>(setup.rank)]);
  card mine;
  for (int endpoint = 0; endpoint <= setup.context; ++endpoint)
    mine = read_card(own_cards, engine.facts.routes, "this rank");
  const bool first_time = engine.peers.size() == 0;
  if (first_time) engine.peers.open_job(static_cast<int>(hellos.size()), mine.for_job, mine.for_added);
  engine.peers.set_self(engine.peers.at(setup.rank));
  for (std::size_t rank = 0; rank < hellos.size(); ++rank) {
    const std::string who = name_rank(rank);
    hello said = read_hello(hellos[rank], who);
    said.who.secret = engine.local.who.secret;
    record_reader in(cards[rank]);
    peer* other = &engine.peers.at(static_cast<int>(rank));
    for (std::uint32_t endpoint = 0; endpoint < said.endpoints; ++endpoint) {
      if (endpoint != 0) other = &engine.peers.add_endpoint(*other);
      const card theirs = read_card(in, engine.facts.routes, who);
      said.who.id = theirs.id;
      other->name(theirs.id, said.who.where.host_name);
      if (theirs.id == mine.id) {
        engine.peers.set_self(*other);
        if (first_time)
          other->budget = receive_credit({static_cast<std::int64_t>(engine.settings.unexpected_bytes), 0});
      } else if (!other->lost()) {
        if (first_time) other->start_credit(theirs.for_job, engine.peers.job_pool());
        choose_route(engine, *other, said.who, mine, theirs, said.endpoints == 1);
      }
    }
  }
  const auto failed = [](const route_card& route) { return route.failure != errc::ok; };
  if (std::all_of(mine.routes.begin(), mine.routes.begin() + engine.facts.routes, failed)) {
    fail(mine.routes[0].failure, {"communicator: ", engine.local.route_failures});
  }
}

// Under torchrun the ranks exchange in plain text, and nothing has made the user set a secret.
[[gnu::cold]] inline void hide_secret(core& engine, const job& ranks, const topology& all) {
  engine.local.who.secret = secret_of(ranks).applied_to(engine.local.who.secret);
  const bool keyed_by_secret = engine.settings.tls.certificate.empty();
  if (keyed_by_secret && !secret_of(ranks) && all.local_endpoints != all.endpoints && under_torchrun()) {
    fail(errc::invalid_argument, {"communicator: torchrun gives tls no secret for its keys. Set the same SENNIT_SECRET "
                                  "on every host, or give certificates in options.tls."});
  }
}

// The job's exchange is not signed. So each rank proves that it has the secret, and has heard what the others have.
[[gnu::cold]] inline void confirm_secret(const siphash_key& secret, job& ranks, const std::vector<std::string>& hellos,
                                         const std::vector<std::string>& cards) {
  const std::uint64_t heard = digest_of_round(secret, digest_of_round(secret, 0, hellos), cards);
  const auto proof_of = [&](std::size_t rank) -> std::string {
    return record_writer().number(siphash::of_words(secret, {3, heard, rank, 0})).bytes();
  };
  const std::vector<std::string> proofs = ranks.all_gather(proof_of(static_cast<std::size_t>(ranks.rank())));
  for (std::size_t rank = 0; rank < proofs.size(); ++rank) {
    if (proofs[rank] == proof_of(rank)) continue;
    fail(errc::access_denied,
         {"communicator: rank ", rank, " has another key for tls than rank ", ranks.rank(),
          ". Give every rank the same SENNIT_SECRET. If they have it, the job's set-up was changed "
          "on the way."});
  }
}

[[gnu::noinline]] SENNIT_DECL void connect(std::span<core* const> engines, job& ranks) {
  reserve_standard_descriptors();
  core& first = *engines[0];
  first.local.who = {0, {random_word(), random_word()}, this_location()};
  std::string complaint = first.configured.complaint;
  if (complaint.empty() && first.settings.contexts > engines.size()) {
    append(complaint, {"options::contexts is ", first.settings.contexts, ", but the stack allows ", engines.size(),
                       ". Give it a scalable<N> with a larger N."});
  }
  const std::vector<std::string> hellos =
      ranks.all_gather(write_hello(first, engines.size(), complaint, this_cpu_quota()));
  if (!complaint.empty()) fail(errc::invalid_argument, {"communicator: ", complaint});
  const topology all = read_topology(hellos, read_hello(hellos[static_cast<std::size_t>(ranks.rank())], "this rank"),
                                     static_cast<std::size_t>(ranks.rank()));
  first.local.who.secret = read_hello(hellos[0], "rank 0").who.secret;
  if (first.facts.encrypts) hide_secret(first, ranks, all);
  if (!first.local.heap) first.local.heap = std::make_shared<chunk_table>();

  std::array<std::shared_ptr<void>, max_routes> shared;
  const auto setup_of = [&](std::size_t endpoint) {
    const core& engine = *engines[endpoint];
    return transport_setup{
        .settings = engine.settings,
        .self = engine.local.who,
        .heap = *engine.local.heap,
        .rank = ranks.rank(),
        .local_peers = static_cast<int>(all.local_endpoints) - 1,
        .loopback_only = all.local_endpoints == all.endpoints && !engine.settings.accept_remote_peers,
        .crowded = all.ranks_per_cpu > 1,
        .context = static_cast<int>(endpoint),
        .contexts = static_cast<int>(engines.size()),
        .shared = shared.data(),
        .environment = ranks.environment(),
        .peers = static_cast<int>(all.endpoints) - 1,
        .local_rank = all.local_rank};
  };
  record_writer own_cards;
  for (std::size_t endpoint = 0; endpoint < engines.size(); ++endpoint) {
    core& engine = *engines[endpoint];
    engine.local.who = first.local.who;
    engine.local.heap = first.local.heap;
    if (engine.facts.simulated) {
      engine.waits.never_spin();
    } else {
      engine.local.oversubscribed = all.ranks_per_cpu > 1;
      engine.waits.set_under_quota(all.under_quota);
      if (all.ranks_per_cpu > 1) engine.waits.expect_contention(all.ranks_per_cpu);
    }
    if (engines.size() > 1 || engine.facts.thread_safe) engine.peers.set_open_ended(true);
    engine.local.first_arrival = engine.unexpected.next_arrival();
    open_routes(engine, setup_of(endpoint), all.endpoints - 1, own_cards);
  }
  const std::vector<std::string> cards = ranks.all_gather(own_cards.bytes());
  if (first.facts.encrypts) confirm_secret(first.local.who.secret, ranks, hellos, cards);
  for (std::size_t endpoint = 0; endpoint < engines.size(); ++endpoint)
    meet_job(*engines[endpoint], setup_of(endpoint), hellos, cards);
  first.local.cards = own_cards.bytes();
  for (core* engine : engines) {
    if (engine->settings.answer_queries && !engine->facts.simulated) engine->queries.open(engine->local.who.id);
    if (engine->settings.report) report_start(*engine);
  }
}

}  // namespace sennit::detail
SENNIT_COLD_END
#endif
