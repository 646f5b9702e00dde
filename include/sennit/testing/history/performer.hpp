// Makes one rank's calls on one communicator, owns their memory and requests, and has the witness write down each end.
// Which calls to make, and whether one may block, is the player's to say.
#pragma once

#include <sennit/testing/history/channel.hpp>
#include <sennit/testing/history/witness.hpp>

#include <algorithm>
#include <deque>
#include <list>
#include <memory>
#include <new>
#include <optional>
#include <vector>

namespace sennit::detail::history {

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

class performer {
 public:
  using place = std::list<task>::iterator;

  performer(ledger& book, int rank, testing::dice& roll)
      : book_(book), rank_(rank), roll_(roll), witness_(book, rank) {}

  void use(channel& line) noexcept { line_ = &line; }
  [[nodiscard]] const witness& seen() const noexcept { return witness_; }
  [[nodiscard]] std::list<task>& pending() noexcept { return pending_; }
  void progress() { line_->comm().progress(); }

  place post_send(destination route, std::size_t size) {
    const place made = pending_.insert(pending_.end(), prepare_send(route, size));
    made->persistent = route.tag != end_tag && roll_.chance(0.15);
    try {
      made->memory->lend([&](auto data) {
        made->persistent ? void(*made->handle = line_->comm().send_init(data, line_->local(route)))
                         : made->hold(line_->isend(data, route));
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
      made->persistent ? void(*made->handle = line_->comm().recv_init(data, line_->local(wanted)))
                       : made->hold(line_->irecv(data, wanted));
    });
    if (made->persistent) made->handle->start();
    return made;
  }

  void send(destination route, std::size_t size) {
    const task made = prepare_send(route, size);
    const status result = made.memory->lend([&](auto data) { return line_->send(data, route); });
    witness_.saw_send(*made.sent, *made.memory, result, false);
  }

  void receive(selector wanted, std::size_t capacity) {
    const task made = prepare_receive(wanted, capacity);
    const status result = made.memory->lend([&](auto data) { return line_->recv(data, wanted); });
    witness_.saw_receive(*made.asked, *made.memory, result, false);
  }

  // It gives one status for both halves. No message that it could receive has the route's tag, which tells them apart.
  void sendrecv(destination route, std::size_t size, selector wanted, std::size_t capacity) {
    const task out = prepare_send(route, size);
    const task in = prepare_receive(wanted, capacity);
    const status result = out.memory->lend([&](auto from) {
      return in.memory->lend([&](auto into) { return line_->sendrecv(from, route, into, wanted); });
    });
    if (result.tag == route.tag && result.error != errc::ok) {
      witness_.saw_send(*out.sent, *out.memory, result, false);
      witness_.saw_receive_undone(*in.asked, *in.memory);
    } else {
      witness_.saw_send(*out.sent, *out.memory, {route.to, route.tag, size}, false);
      witness_.saw_receive(*in.asked, *in.memory, result, false);
    }
  }

  void probe(selector wanted) {
    receipt& asked = prepare_probe(wanted);
    status found = line_->in_ledger(line_->comm().probe(line_->local(wanted), std::nothrow));
    if (found.error != errc::ok) found.source = wanted.from;
    witness_.record(asked, found);
  }

  std::optional<status> look(selector wanted) {
    receipt& asked = prepare_probe(wanted);
    std::optional<status> found = search(asked, [&] { return line_->comm().iprobe(line_->local(wanted)); });
    if (found) witness_.record(asked, *(found = line_->in_ledger(*found)));
    return found;
  }

  void claim(selector wanted, std::size_t capacity) {
    task made = prepare_receive(wanted, capacity);
    std::optional<claimed_message> claimed =
        search(*made.asked, [&] { return line_->comm().try_claim(line_->local(wanted)); });
    if (!claimed) return;
    if (roll_.chance(0.5)) progress();
    made.memory->lend([&](auto data) { made.hold(claimed->irecv(data)); });
    pending_.push_back(std::move(made));
  }

  // Each slice is written down as a receive posted when the buffer was, in the order of the slices.
  void receive_many(selector wanted, std::size_t capacity) {
    task made{.memory = &plots_.emplace_back(capacity), .asked = &book_.add_receipt(rank_, wanted, 0), .many = true};
    made.asked->outcome = receipt::kind::missed;
    const mutable_bytes buffer = made.memory->flat();
    const auto handler = [this, buffer, whole = made.asked](const status& result, mutable_bytes slice) {
      const auto offset = static_cast<std::size_t>(slice.data() - buffer.data());
      receipt& part = book_.add_receipt(rank_, whole->wanted, buffer.size() - offset);
      part.posted = whole->posted;
      part.slice = 2 * offset + (slice.empty() ? 0 : 1);
      part.content.assign(slice.begin(), slice.end());
      witness_.record(part, line_->in_ledger(result));
    };
    made.hold(line_->comm().irecv_many(buffer, line_->local(wanted), handler));
    pending_.push_back(std::move(made));
  }

  void ask_to_cancel(task& which) {
    note_cancel(which);
    which.handle->cancel();
  }

  // Once cancelled, an operation needs only that its peer makes progress.
  place withdraw(place which) {
    ask_to_cancel(*which);
    return conclude(which, false);
  }

  void drop(place which, bool destroy) {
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
    const status result = line_->wait(*which->handle);
    const status again = line_->wait(*which->handle);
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

  // Ends the first `count` pending operations through a request_set, which `cancels` those that a test does not yield.
  void conclude_in_set(std::size_t count, bool cancels) {
    request_set all;
    std::vector<place> places;
    for (auto each = pending_.begin(); places.size() < count; ++each) {
      all.add(std::move(*each->handle), places.size());
      places.push_back(each);
    }
    const auto take = [&](std::optional<completed_request> next) {
      if (!next) return false;
      const place which = std::exchange(places.at(next->key), pending_.end());
      witness::require(which != pending_.end() && next->handle.test(),
                       {"a request_set yielded a request twice, or before its end"});
      which->hold(std::move(next->handle));
      conclude(which, false);
      return true;
    };
    while (take(all.test_next())) --count;
    if (cancels) {
      for (const place each : places) {
        if (each != pending_.end()) note_cancel(*each);
      }
      all.cancel();
    }
    while (take(all.wait_next())) --count;
    witness::require(count == 0, {"a request_set did not yield ", count, " of its requests"});
  }

  void conclude_all() {
    std::vector<request> all;
    for (const task& each : pending_) all.push_back(std::move(*each.handle));
    wait_all(all, std::nothrow);
    for (request& each : all) {
      pending_.front().hold(std::move(each));
      conclude(pending_.begin(), false);
    }
  }

  // Receives until every rank has finished, with one receive for each, so that none is kept waiting by another.
  template <class Capacity>
  void await_end_markers(Capacity any_capacity, bool in_set) {
    std::vector<request> handles(at(book_.ranks()));
    std::vector<task> tasks(handles.size());
    request_set all;
    const auto post = [&](int source) {
      if (witness_.finished(source)) return;
      task& made = tasks[at(source)] = prepare_receive({.from = source}, any_capacity());
      request started = made.memory->lend([&](auto data) { return line_->irecv(data, made.asked->wanted); });
      in_set ? all.add(std::move(started), at(source)) : void(handles[at(source)] = std::move(started));
    };
    const auto next = [&]() -> std::optional<std::size_t> {
      std::optional<completed_request> done = all.wait_next();
      if (!done) return wait_any(handles);
      handles[done->key] = std::move(done->handle);
      return done->key;
    };
    for (int source = 0; source < book_.ranks(); ++source) post(source);
    while (const std::optional<std::size_t> source = next()) {
      witness_.saw_receive(*tasks[*source].asked, *tasks[*source].memory, line_->wait(handles[*source]), false);
      handles[*source] = {};
      post(static_cast<int>(*source));
    }
  }

 private:
  task prepare_send(destination route, std::size_t size) {
    task made{.memory = &plots_.emplace_back(size, roll_), .sent = &book_.add_message(rank_, route, size)};
    made.memory->fill(made.sent->content);
    return made;
  }

  task prepare_receive(selector wanted, std::size_t capacity) {
    return {.memory = &plots_.emplace_back(capacity, roll_), .asked = &book_.add_receipt(rank_, wanted, capacity)};
  }

  receipt& prepare_probe(selector wanted) {
    receipt& asked = book_.add_receipt(rank_, wanted, 0);
    asked.probe = true;
    return asked;
  }

  void note_cancel(task& which) const {
    if (!std::exchange(which.cancelled, true) && which.asked != nullptr && !which.many) {
      which.asked->settled = witness_.settled();
    }
  }

  // Runs a probe that does not block, and writes down a miss or a failure.
  template <class Probe>
  auto search(receipt& asked, Probe probe) -> decltype(probe()) {
    try {
      const rank_set settled = witness_.settled();
      if (auto found = probe()) return found;
      asked.outcome = receipt::kind::missed;
      asked.settled = settled;
    } catch (const error& failure) {
      witness_.record(asked, {.source = asked.wanted.from, .error = failure.code()});
    }
    return std::nullopt;
  }

  ledger& book_;
  int rank_;
  testing::dice& roll_;
  witness witness_;
  channel* line_ = nullptr;
  std::deque<plot> plots_;
  std::list<task> pending_;
};

}  // namespace sennit::detail::history
