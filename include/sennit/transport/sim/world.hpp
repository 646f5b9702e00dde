// The state of a simulated network: ranks, their endpoints and the links between them, and the ways in which those end.
// An endpoint's record outlives its transport, so that peers can still ask what became of it.
#pragma once

#include <sennit/base/error.hpp>
#include <sennit/transport/sim/conditions.hpp>
#include <sennit/transport/sim/event.hpp>
#include <sennit/transport/sim/regions.hpp>
#include <sennit/transport/sim/scheduler.hpp>

#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace sennit::detail::sim {

struct endpoint;

enum class ending : std::uint8_t { none, closed, killed, aborted, silent };

// One endpoint's view of one peer.
struct link {
  endpoint* far = nullptr;
  instant last_due{};   // of the frames sent
  instant cut = never;  // what is due from the peer after this never comes
  int back = -1;        // the peer's number for this endpoint, once looked up
  std::uint32_t in_flight = 0;
  std::uint32_t queued = 0;  // at least as many as the events of this peer in the inbox, which spares searching it
  ending ended = ending::none;
  bool engaged = false;   // a frame has been sent either way, or the peer is watched, so its end will be reported
  bool blocked = false;   // has answered `again`
  bool reported = false;  // the sink has heard of the loss
  bool aborted = false;
};

struct endpoint {
  int rank = 0;
  duration peer_timeout{};
  ending ended = ending::none;
  std::vector<link> links{};
  std::vector<std::pair<endpoint*, int>> observers{};  // whose links to here are engaged
  inbox events{};
  region_table regions{};
  instant alarm = never;  // when room, or flushed(), may have come about
  int sleeper = -1;       // the task that an event should wake
  int armed_by = -1;      // the task that last prepared to sleep on it
  std::uint64_t idle_polls = 0;

  [[nodiscard]] link& to(int peer) noexcept { return links[static_cast<std::size_t>(peer)]; }
};

struct rank_state {
  testing::traffic counts{};
  std::uint64_t kill_step = 0;  // 0 for never
  std::set<std::uint64_t> failing_registrations{};
  std::vector<std::pair<std::uint64_t, int>> silences{};  // at a step, towards a rank
  bool killed = false;
};

class world {
 public:
  explicit world(const testing::conditions& given) : rules(given), roll(given.seed), tasks(roll.next()) {}

  [[nodiscard]] instant now() const noexcept { return tasks.now(); }
  [[nodiscard]] rank_state& rank(int number) { return ranks[static_cast<std::size_t>(number)]; }

  [[nodiscard]] duration travel_time() noexcept {
    const duration usual = rules.latency + duration(roll.below(rules.jitter.count() + 1));
    return roll.chance(rules.stragglers) ? usual * roll.between(2, 1000) : usual;
  }

  // Keeps the first call that broke the transport contract. Throwing could cross a destructor.
  void misuse(const endpoint& at, phrases what) {
    if (first_misuse.empty() && !dismantling && !rank(at.rank).killed) {
      first_misuse = text({"rank ", at.rank, " misused its transport: ", text(what)});
    }
  }

  void add_event(endpoint& at, instant due, event what) {
    if (std::cmp_less(what.peer, at.links.size())) ++at.to(what.peer).queued;
    at.events.emplace(due, std::move(what));
    if (at.sleeper >= 0) tasks.wake(at.sleeper, due);
  }

  void set_alarm(endpoint& at, instant time) {
    at.alarm = std::min(at.alarm, time);
    if (at.sleeper >= 0) tasks.wake(at.sleeper, time);
  }

  // The running task sleeps until the deadline, or until an event is due at one of the endpoints.
  void wait(const std::vector<endpoint*>& watched, instant deadline, const explanation* explain) {
    if (tasks.current() < 0) fail(errc::invalid_state, {"sim: a rank's transport was used outside its run"});
    for (endpoint* each : watched) {
      if (!each->events.empty()) deadline = std::min(deadline, each->events.begin()->first);
      each->sleeper = tasks.current();
    }
    tasks.sleep_until(deadline, explain);
    for (endpoint* each : watched) each->sleeper = -1;
  }

  // A wait on several contexts arms each, and then sleeps in the first.
  void arm(endpoint& at) {
    at.armed_by = tasks.current();
    std::vector<endpoint*>& own = armed_[tasks.current()];
    if (std::find(own.begin(), own.end(), &at) == own.end()) own.push_back(&at);
  }

  void sleep_on_armed(instant deadline, const explanation& explain) {
    ++idle_steps;
    std::vector<endpoint*> watched = std::exchange(armed_[tasks.current()], {});
    std::erase_if(watched, [&](const endpoint* each) { return each->armed_by != tasks.current(); });
    deadline = std::max(deadline, now() + duration(1));
    for (endpoint* each : watched) {
      each->idle_polls = 0;
      deadline = std::min(deadline, each->alarm);
    }
    wait(watched, deadline, &explain);
    for (endpoint* each : watched) {
      if (each->alarm <= now()) each->alarm = never;
    }
  }

  // Counts a step of the running rank, and lets the faults that are due strike.
  void step(int number) {
    rank_state& self = rank(number);
    ++steps;
    ++idle_steps;
    ++self.counts.steps;
    for (const auto& [at_step, other] : self.silences) {
      if (at_step == self.counts.steps) silence(number, other);
    }
    if (self.counts.steps == self.kill_step) kill(number);
    if (tasks.current() < 0) return;
    if (endless() || roll.chance(rules.preemptions)) tasks.sleep_until(now() + travel_time());
  }

  [[nodiscard]] bool endless() const noexcept {
    return steps > rules.max_steps || idle_steps > rules.max_idle_steps + 1000 * ranks.size();
  }

  // The peer's link to `from`, or null if it has none.
  [[nodiscard]] static link* reverse(endpoint& from, int peer) noexcept {
    link& out = from.to(peer);
    std::vector<link>& links = out.far->links;
    const auto leads_back = [&](std::size_t at) { return at < links.size() && links[at].far == &from; };
    // Most endpoints number their peers by rank.
    if (out.back < 0 && leads_back(static_cast<std::size_t>(from.rank)) && !out.far->to(from.rank).aborted) {
      out.back = from.rank;
    }
    for (std::size_t at = links.size(); out.back < 0 && at-- != 0;) {
      if (leads_back(at) && !links[at].aborted) out.back = static_cast<int>(at);
    }
    if (out.back < 0 || links.empty()) return nullptr;
    if (out.far->to(out.back).back < 0) out.far->to(out.back).back = peer;
    return &out.far->to(out.back);
  }

  void engage(endpoint& at, int peer) {
    link& out = at.to(peer);
    if (out.engaged) return;
    if (silenced_.contains(std::minmax(at.rank, out.far->rank))) sever(at, peer, ending::silent);
    if (out.far->ended != ending::none) sever(at, peer, out.far->ended);
    out.engaged = true;
    if (out.ended == ending::none) {
      out.far->observers.emplace_back(&at, peer);
    } else {
      announce(at, peer);
    }
  }

  // Ends one side of a link. Of the frames on their way to it, a random first share still arrives.
  void sever(endpoint& at, int peer, ending how) {
    if (at.links.empty() || at.to(peer).ended != ending::none) return;
    link& out = at.to(peer);
    out.ended = how;
    out.cut = how == ending::silent ? now() : now() + duration(roll.below(travel_time().count() + 1));
    if (out.engaged) announce(at, peer);
  }

  void end(endpoint& at, ending how) {
    if (at.ended != ending::none) return;
    at.ended = how;
    for (const auto& [other, peer] : std::exchange(at.observers, {})) sever(*other, peer, how);
  }

  // The rank stops where it is, until the run is dismantled.
  void kill(int number) {
    if (dismantling || tasks[number].context->finished() || std::exchange(rank(number).killed, true)) return;
    for (endpoint& each : endpoints) {
      if (each.rank == number) end(each, ending::killed);
    }
    on_kill();
    for (int task = 0; task < tasks.size(); ++task) {
      if (tasks[task].rank == number) tasks[task].frozen = true;
    }
    if (tasks.current() >= 0 && tasks.current_rank() == number) tasks.sleep_until(never);
  }

  void silence(int one, int other) {
    silenced_.insert(std::minmax(one, other));
    for (endpoint& each : endpoints) {
      for (int peer = 0; (each.rank == one || each.rank == other) && std::cmp_less(peer, each.links.size()); ++peer) {
        const endpoint* far = each.to(peer).far;
        if (far != nullptr && far->rank == one + other - each.rank) sever(each, peer, ending::silent);
      }
    }
  }

  testing::conditions rules;
  testing::dice roll;
  scheduler tasks;
  std::vector<rank_state> ranks;
  std::deque<endpoint> endpoints;
  std::function<void()> on_kill;
  std::function<void(bytes_view frame, bool ordered)> on_frame;  // if set, it sees each frame that is sent
  std::string first_misuse;
  std::uint64_t steps = 0;
  std::uint64_t idle_steps = 0;  // since anything last moved
  std::uint64_t last_key = 0;
  bool dismantling = false;

 private:
  void announce(endpoint& at, int peer) {
    const link& out = at.to(peer);
    if (out.aborted) return;
    const duration delay = out.ended == ending::silent ? at.peer_timeout : travel_time();
    add_event(at, after(std::max(out.cut, now()), delay), {.what = event::kind::loss, .peer = peer});
  }

  std::set<std::pair<int, int>> silenced_;
  std::map<int, std::vector<endpoint*>> armed_;  // by task: the endpoints whose events end its next sleep
};

}  // namespace sennit::detail::sim
