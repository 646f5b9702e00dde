// One rank's random program. No right engine can deadlock on it, whatever it matches with what:
//
// Every rank ends by sending each other an end marker, and then receives anything until it has had every end marker. So
// a send to a rank, and a receive that could take its end marker, both end once that rank gets far enough. A rank
// blocks only on such a call, and only if that closes no circle of blocked ranks.
#pragma once

#include <sennit/any_communicator.hpp>
#include <sennit/testing/history/witness.hpp>
#include <sennit/testing/network.hpp>

#include <algorithm>
#include <chrono>
#include <deque>
#include <list>
#include <memory>
#include <new>
#include <optional>
#include <vector>

namespace sennit::detail::history {

struct style {
  int actions = 0;
  bool ample_offers = true;  // a message cannot be held up behind unreceived ones
  bool drops = false;        // requests are destroyed or detached while pending
  bool blocking = false;     // short messages and no pending receives, which is what the quick paths serve
};

class player {
 public:
  player(testing::network& net, ledger& book, int rank, const style& how, std::uint64_t seed)
      : net_(net), book_(book), rank_(rank), how_(how), roll_(seed), witness_(book, rank) {}

  void improvise(any_communicator& comm, bool may_block) {
    comm_ = &comm;
    may_block_ = may_block;
    for (int count = roll_.between(0, how_.actions); count != 0 && !net_.over(); --count) {
      act();
      book_[rank_].waits_for = -1;
    }
  }

  void wind_up() {
    for (int other = 0; other < book_.ranks(); ++other) post_send({.to = other, .tag = end_tag}, 0);
    for (auto each = pending_.begin(); each != pending_.end();) {
      each = each->sent != nullptr ? std::next(each) : withdraw(each);
    }
    await_end_markers();
    while (const std::optional<status> left = look({})) withdraw(post_receive({left->source, left->tag}, max_payload));
    std::vector<request> sends;
    for (const task& each : pending_) sends.push_back(std::move(*each.handle));
    wait_all(sends, std::nothrow);
    for (request& each : sends) {
      pending_.front().hold(std::move(each));
      conclude(pending_.begin(), false);
    }
  }

  void after_close() const { witness_.require_memory_untouched(); }

 private:
  struct task {
    std::unique_ptr<persistent_request> handle = std::make_unique<persistent_request>();
    plot* memory = nullptr;
    message* sent = nullptr;
    receipt* asked = nullptr;
    bool cancelled = false;
    bool persistent = false;
    bool many = false;

    void hold(request started) const { static_cast<request&>(*handle) = std::move(started); }
  };
  using place = std::list<task>::iterator;

  void act() {
    // Half of the traffic goes round a ring, so that sends and receives meet even among many ranks.
    const int distance = roll_.chance(0.5) ? 1 : roll_.below(book_.ranks());
    const int other = (rank_ + distance) % book_.ranks();
    const int source = (rank_ + book_.ranks() - distance) % book_.ranks();
    const int choice = roll_.below(100);
    if (choice < 25) return static_cast<void>(post_send(any_route(other), any_size()));
    if (choice < 35) return send_now(other);
    if (how_.blocking) return choice < 80 ? receive_now(source) : static_cast<void>(comm_->progress());
    if (choice < 52) return static_cast<void>(post_receive(any_selector(source), any_capacity()));
    if (choice < 64) return receive_now(source);
    if (choice < 68) return static_cast<void>(look(any_selector(source)));
    if (choice < 71) return claim(any_selector(source));
    if (choice < 73) return receive_many({any_selector(source).from, roll_.below(3)});
    if (choice < 76) return static_cast<void>(comm_->progress());
    if (choice < 78) return net_.compute(std::chrono::microseconds(roll_.pick({1, 30, 1000, 5'000'000})));
    if (!pending_.empty()) attend(std::next(pending_.begin(), roll_.below(std::ssize(pending_))));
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

  task prepare_send(destination route, std::size_t size) {
    task made{.memory = &plots_.emplace_back(size, roll_), .sent = &book_.add_message(rank_, route, size)};
    made.memory->fill(made.sent->content);
    return made;
  }

  task prepare_receive(selector wanted, std::size_t capacity) {
    return {.memory = &plots_.emplace_back(capacity, roll_), .asked = &book_.add_receipt(rank_, wanted, capacity)};
  }

  place post_send(destination route, std::size_t size) {
    const place made = pending_.insert(pending_.end(), prepare_send(route, size));
    made->persistent = route.tag != end_tag && roll_.chance(0.15);
    try {
      made->memory->lend([&](auto data) {
        made->persistent ? void(*made->handle = comm_->send_init(data, route)) : made->hold(comm_->isend(data, route));
      });
    } catch (const error& refused) {
      witness_.saw_send(*made->sent, *made->memory, {.error = refused.code()}, false);
      return pending_.erase(made);
    }
    if (made->persistent) made->handle->start();
    return made;
  }

  place post_receive(selector wanted, std::size_t capacity) {
    const place made = pending_.insert(pending_.end(), prepare_receive(wanted, capacity));
    made->persistent = roll_.chance(0.15);
    made->memory->lend([&](auto data) {
      made->persistent ? void(*made->handle = comm_->recv_init(data, wanted)) : made->hold(comm_->irecv(data, wanted));
    });
    if (made->persistent) made->handle->start();
    return made;
  }

  // Claims the right to block until `other` gets further.
  bool block_on(int other) {
    if (!may_block_ || !book_.may_wait(rank_, other)) return false;
    book_[rank_].waits_for = other;
    return true;
  }

  // Whether the source's end marker is still to come, with no receive but `own` there to take it.
  bool end_marker_is_free(int source, const receipt* own = nullptr) const {
    return !witness_.finished(source) && std::none_of(pending_.begin(), pending_.end(), [&](const task& each) {
      return each.asked != nullptr && each.asked != own && each.asked->covers(source) &&
             each.asked->wanted.tag == any_tag;
    });
  }

  void send_now(int to) {
    if (!block_on(to)) return;
    const task made = prepare_send(any_route(to), any_size());
    const status result =
        made.memory->lend([&](auto data) { return comm_->send(data, made.sent->route, std::nothrow); });
    witness_.saw_send(*made.sent, *made.memory, result, false);
  }

  void receive_now(int from) {
    if (!end_marker_is_free(from) || !block_on(from)) return;
    const bool wild = !book_[rank_].cut_off[at(from)] && roll_.chance(0.25);
    const selector wanted{wild ? any_source : from, how_.ample_offers && roll_.chance(0.05) ? end_tag : any_tag};
    if (roll_.chance(0.15)) {
      receipt& asked = book_.add_receipt(rank_, wanted, 0);
      asked.probe = true;
      status found = comm_->probe(wanted, std::nothrow);
      if (found.error != errc::ok) found.source = wanted.from;
      witness_.record(asked, found);
      return;
    }
    const task made = prepare_receive(wanted, any_capacity());
    const status result = made.memory->lend([&](auto data) { return comm_->recv(data, wanted, std::nothrow); });
    witness_.saw_receive(*made.asked, *made.memory, result, false);
  }

  // Runs a probe that does not block, and writes down a miss or a failure.
  template <class Probe>
  auto search(receipt& asked, Probe probe) -> decltype(probe()) {
    try {
      if (auto found = probe()) return found;
      asked.outcome = receipt::kind::missed;
      asked.settled = witness_.settled();
    } catch (const error& failure) {
      witness_.record(asked, {.source = asked.wanted.from, .error = failure.code()});
    }
    return std::nullopt;
  }

  std::optional<status> look(selector wanted) {
    receipt& asked = book_.add_receipt(rank_, wanted, 0);
    asked.probe = true;
    const std::optional<status> found = search(asked, [&] { return comm_->iprobe(wanted); });
    if (found) witness_.record(asked, *found);
    return found;
  }

  void claim(selector wanted) {
    task made = prepare_receive(wanted, any_capacity());
    std::optional<claimed_message> claimed = search(*made.asked, [&] { return comm_->try_claim(wanted); });
    if (!claimed) return;
    if (roll_.chance(0.5)) comm_->progress();
    made.memory->lend([&](auto data) { made.hold(claimed->irecv(data)); });
    pending_.push_back(std::move(made));
  }

  // Each slice is written down as a receive posted when the buffer was, in the order of the slices.
  void receive_many(selector wanted) {
    const std::size_t capacity = roll_.pick<std::size_t>({100, 1000, max_payload});
    task made{.memory = &plots_.emplace_back(capacity), .asked = &book_.add_receipt(rank_, wanted, 0), .many = true};
    made.asked->outcome = receipt::kind::missed;
    const mutable_bytes buffer = made.memory->flat();
    const auto handler = [this, buffer, whole = made.asked](const status& result, mutable_bytes slice) {
      const auto offset = static_cast<std::size_t>(slice.data() - buffer.data());
      receipt& part = book_.add_receipt(rank_, whole->wanted, buffer.size() - offset);
      part.posted = whole->posted;
      part.slice = 2 * offset + (slice.empty() ? 0 : 1);
      part.content.assign(slice.begin(), slice.end());
      witness_.record(part, result);
    };
    made.hold(comm_->irecv_many(buffer, wanted, handler));
    pending_.push_back(std::move(made));
  }

  void attend(place which) {
    request& handle = *which->handle;
    const int choice = roll_.below(10);
    if (choice < 3) {
      if (handle.test()) conclude(which);
    } else if (choice < 5) {
      const std::chrono::microseconds patience(roll_.pick({0, 5, 1000}));
      if (handle.wait_for(patience, std::nothrow).error != errc::timed_out) conclude(which);
    } else if (choice < 7) {
      if (sure_to_end(*which)) conclude(which);
    } else if (choice < 8) {
      withdraw(which);
    } else if (choice < 9) {
      ask_to_cancel(*which);
    } else if (how_.drops && !which->many && (which->sent != nullptr || which->asked->wanted.tag != any_tag)) {
      drop(which);
    }
  }

  bool sure_to_end(const task& which) {
    if (which.sent != nullptr) return block_on(which.sent->route.to);
    const selector wanted = which.asked->wanted;
    return wanted.from != any_source && wanted.tag == any_tag && end_marker_is_free(wanted.from, which.asked) &&
           block_on(wanted.from);
  }

  void ask_to_cancel(task& which) {
    if (!std::exchange(which.cancelled, true) && which.asked != nullptr && !which.many) {
      which.asked->settled = witness_.settled();
    }
    which.handle->cancel();
  }

  // Once cancelled, an operation needs only that its peer makes progress.
  place withdraw(place which) {
    ask_to_cancel(*which);
    return conclude(which, false);
  }

  void drop(place which) {
    const bool destroy = roll_.chance(0.7);
    if (which->sent == nullptr) book_[rank_].drops_receives = true;
    if (which->sent != nullptr && (destroy || which->cancelled || which->sent->route.mode == send_mode::buffered)) {
      which->sent->end = fate::uncertain;
    }
    plot& memory = *which->memory;
    if (!destroy) which->handle->detach();
    pending_.erase(which);
    if (destroy) witness_.retire(memory);
  }

  // Waits for it and writes down its end. A persistent one may start again.
  place conclude(place which, bool may_restart = true) {
    const status result = which->handle->wait(std::nothrow);
    const status again = which->handle->wait(std::nothrow);
    witness::require(again.error == result.error && again.bytes == result.bytes, {"a request has ended in two ways"});
    if (which->many) {
      witness_.retire(*which->memory);
    } else if (which->sent != nullptr) {
      witness_.saw_send(*which->sent, *which->memory, result, which->cancelled);
    } else {
      witness_.saw_receive(*which->asked, *which->memory, result, which->cancelled);
    }
    if (!which->persistent || !may_restart || roll_.chance(0.3)) return pending_.erase(which);
    witness_.revive_last();
    which->cancelled = false;
    if (which->sent != nullptr) {
      which->sent = &book_.add_message(rank_, which->sent->route, which->sent->content.size());
      which->memory->fill(which->sent->content);
    } else {
      which->asked = &book_.add_receipt(rank_, which->asked->wanted, which->asked->capacity);
    }
    which->handle->start();
    return std::next(which);
  }

  // One receive for each rank, so that none is kept waiting by another.
  void await_end_markers() {
    std::vector<request> handles(at(book_.ranks()));
    std::vector<task> tasks(handles.size());
    const auto post = [&](int source) {
      if (witness_.finished(source)) return;
      task& made = tasks[at(source)] = prepare_receive({.from = source}, any_capacity());
      handles[at(source)] = made.memory->lend([&](auto data) { return comm_->irecv(data, made.asked->wanted); });
    };
    for (int source = 0; source < book_.ranks(); ++source) post(source);
    while (const std::optional<std::size_t> source = wait_any(handles)) {
      witness_.saw_receive(*tasks[*source].asked, *tasks[*source].memory, handles[*source].wait(std::nothrow), false);
      post(static_cast<int>(*source));
    }
  }

  testing::network& net_;
  ledger& book_;
  int rank_;
  style how_;
  testing::dice roll_;
  witness witness_;
  any_communicator* comm_ = nullptr;
  bool may_block_ = false;
  std::deque<plot> plots_;
  std::list<task> pending_;
};

}  // namespace sennit::detail::history
