// One rank's random program on one communicator. No right engine can deadlock on it, whatever it matches with what:
//
// Every rank ends by sending each other an end marker, and then receives anything until it has had every end marker. So
// a send to a rank, and a receive that could take its end marker, both end once that rank gets far enough. A rank
// blocks only on such a call, and only if that closes no circle of blocked ranks.
#pragma once

#include <sennit/testing/history/performer.hpp>
#include <sennit/testing/network.hpp>

#include <algorithm>
#include <chrono>
#include <new>
#include <optional>

namespace sennit::detail::history {

struct style {
  int actions = 0;
  bool ample_offers = true;  // a message cannot be held up behind unreceived ones
  bool drops = false;        // requests are destroyed or detached while pending
  bool blocking = false;     // short messages and no pending receives, which mostly take the direct paths
  bool floods = false;       // runs of sends to one rank, which use up their credit
};

class player {
 public:
  player(testing::network& net, ledger& book, int rank, const style& how, std::uint64_t seed)
      : net_(net), book_(book), rank_(rank), how_(how), roll_(seed), calls_(book, rank, roll_) {}

  void improvise(channel& line, bool may_block) {
    calls_.use(line);
    may_block_ = may_block;
    if (how_.floods && roll_.chance(0.6)) flood();
    for (int count = roll_.between(0, how_.actions); count != 0 && !net_.over(); --count) {
      act();
      book_[rank_].waits_for.reset();
    }
  }

  void wind_up() {
    for (int other = 0; other < book_.ranks(); ++other) calls_.post_send({.to = other, .tag = end_tag}, 0);
    for (auto each = calls_.pending().begin(); each != calls_.pending().end();) {
      each = each->sent != nullptr ? std::next(each) : calls_.withdraw(each);
    }
    calls_.await_end_markers([&] { return any_capacity(); }, roll_.chance(0.5));
    while (const std::optional<status> left = calls_.look({})) {
      calls_.withdraw(calls_.post_receive({left->source, left->tag}, max_payload));
    }
    roll_.chance(0.5) ? calls_.conclude_all() : calls_.conclude_in_set(calls_.pending().size(), false);
  }

  void after_close() const { calls_.seen().require_memory_untouched(); }

 private:
  // Each rank's sendrecv has a tag of its own, from here up.
  static constexpr int first_sendrecv_tag = 3;

  void act() {
    // Half of the traffic goes round a ring, so that sends and receives meet even among many ranks.
    const int distance = roll_.chance(0.5) ? 1 : roll_.below(book_.ranks());
    const int other = (rank_ + distance) % book_.ranks();
    const int source = (rank_ + book_.ranks() - distance) % book_.ranks();
    const int choice = roll_.below(100);
    const std::size_t size = any_size();
    const std::size_t capacity = any_capacity();
    if (choice < 24) return static_cast<void>(calls_.post_send(any_route(other), size));
    if (choice < 32) return block_on(other) ? calls_.send(any_route(other), size) : void();
    if (choice < 37) return exchange_now(other, source);
    if (how_.blocking) return choice < 80 ? receive_now(source) : calls_.progress();
    if (choice < 52) return static_cast<void>(calls_.post_receive(any_selector(source), capacity));
    if (choice < 64) return receive_now(source);
    if (choice < 68) return static_cast<void>(calls_.look(any_selector(source)));
    if (choice < 71) return calls_.claim(any_selector(source), capacity);
    if (choice < 73) return receive_many(source);
    if (choice < 76) return calls_.progress();
    if (choice < 78) return net_.compute(std::chrono::microseconds(roll_.pick({1, 30, 1000, 5'000'000})));
    std::list<task>& pending = calls_.pending();
    if (choice < 79) return calls_.conclude_in_set(std::min<std::size_t>(pending.size(), 4), true);
    if (!pending.empty()) attend(std::next(pending.begin(), roll_.below(std::ssize(pending))));
  }

  // Most go to rank 0, whose senders then compete for what it can lend.
  void flood() {
    const int to = roll_.chance(0.7) ? 0 : roll_.below(book_.ranks());
    const auto most = roll_.pick<std::size_t>({0, 16, 130});
    for (int count = roll_.pick({3, 8, 20}); count != 0; --count) {
      const destination route{.to = to, .tag = roll_.below(3)};
      calls_.post_send(route, roll_.between<std::size_t>(0, most));
    }
  }

  std::size_t any_size() {
    if (how_.blocking && roll_.chance(0.9)) return roll_.below<std::size_t>(17);
    const auto most = roll_.pick<std::size_t>({0, 8, 8, 130, 130, 400, 400, 1200, max_payload});
    return roll_.chance(0.2) ? most : roll_.between<std::size_t>(0, most);
  }
  std::size_t any_capacity() { return roll_.chance(0.7) ? max_payload : any_size(); }
  destination any_route(int to) {
    const send_mode rare = roll_.pick({send_mode::synchronous, send_mode::buffered});
    return {.to = to,
            .tag = roll_.below(3),
            .mode = roll_.chance(how_.blocking ? 0.03 : 0.25) ? rare : send_mode::standard};
  }
  selector any_selector(int from) { return {roll_.chance(0.3) ? any_source : from, roll_.between(any_tag, 2)}; }

  // Claims the right to block until `other` gets further.
  bool block_on(int other) {
    if (!may_block_ || !book_.may_wait(rank_, other)) return false;
    book_[rank_].waits_for.set(at(other));
    return true;
  }

  // Whether the source's end marker is still to come, with no receive but `own` there to take it.
  bool end_marker_is_free(int source, const receipt* own = nullptr) {
    return !calls_.seen().finished(source) && std::ranges::none_of(calls_.pending(), [&](const task& each) {
      return each.asked != nullptr && each.asked != own && each.asked->covers(source) &&
             each.asked->wanted.tag == any_tag;
    });
  }

  void receive_now(int from) {
    if (!end_marker_is_free(from) || !block_on(from)) return;
    const bool wild = !book_[rank_].cut_off[at(from)] && roll_.chance(0.25);
    const selector wanted{wild ? any_source : from, how_.ample_offers && roll_.chance(0.05) ? end_tag : any_tag};
    roll_.chance(0.15) ? calls_.probe(wanted) : calls_.receive(wanted, any_capacity());
  }

  // A truncated message cannot be put back when the send fails, so a send that may fail leaves room for any.
  void exchange_now(int to, int from) {
    if (!end_marker_is_free(from) || !block_on(from) || !block_on(to)) return;
    destination route = any_route(to);
    route.tag = first_sendrecv_tag + rank_;
    const bool may_fail = how_.drops || route.mode == send_mode::buffered || book_[rank_].cut_off[at(to)];
    const bool wild = !book_[rank_].cut_off[at(from)] && roll_.chance(0.25);
    const std::size_t capacity = may_fail ? max_payload : any_capacity();
    calls_.sendrecv(route, any_size(), {wild ? any_source : from, any_tag}, capacity);
  }

  void receive_many(int source) {
    const selector wanted{any_selector(source).from, roll_.below(3)};
    calls_.receive_many(wanted, roll_.pick<std::size_t>({100, 1000, max_payload}));
  }

  void attend(performer::place which) {
    request& handle = *which->handle;
    const int choice = roll_.below(10);
    if (choice < 3) {
      if (handle.test()) calls_.conclude(which);
    } else if (choice < 5) {
      const std::chrono::microseconds patience(roll_.pick({0, 5, 1000}));
      if (handle.wait_for(patience, std::nothrow).error != errc::timed_out) calls_.conclude(which);
    } else if (choice < 7) {
      if (sure_to_end(*which)) calls_.conclude(which);
    } else if (choice < 8) {
      calls_.withdraw(which);
    } else if (choice < 9) {
      calls_.ask_to_cancel(*which);
    } else if (how_.drops && !which->many && (which->sent != nullptr || which->asked->wanted.tag != any_tag)) {
      calls_.drop(which, roll_.chance(0.7));
    }
  }

  bool sure_to_end(const task& which) {
    if (which.sent != nullptr) return block_on(which.sent->route.to);
    const selector wanted = which.asked->wanted;
    return wanted.from != any_source && wanted.tag == any_tag && end_marker_is_free(wanted.from, which.asked) &&
           block_on(wanted.from);
  }

  testing::network& net_;
  ledger& book_;
  int rank_;
  style how_;
  testing::dice roll_;
  performer calls_;
  bool may_block_ = false;
};

}  // namespace sennit::detail::history
