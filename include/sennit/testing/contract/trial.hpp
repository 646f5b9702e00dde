// One life of a transport on every rank, for one check: it opens, connects, waits as the engine would, and closes.
//
// Ranks pair off, 0 with 1 and 2 with 3. The even one leads. A rank inside meet() does not poll, which is how a check
// holds a receiver still.
#pragma once

#include <sennit/base/error.hpp>
#include <sennit/bootstrap/job.hpp>
#include <sennit/os/random.hpp>
#include <sennit/os/shared_heap.hpp>
#include <sennit/testing/contract/erased.hpp>
#include <sennit/wire/record.hpp>

#include <poll.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace sennit::detail::contract {

// How a wait passes the time: by polling alone, or by arm() and wait_fd() with nothing else to wake it.
enum class waiting : std::uint8_t { polling, sleeping };

class trial {
 public:
  trial(const subject& kind, job& ranks, const options& settings, duration patience)
      : kind_(kind),
        job_(ranks),
        settings_(settings),
        patience_(patience),
        sink_(ranks.size(), kind.ordered),
        sent_(static_cast<std::size_t>(ranks.size())) {
    introduce();
    connect();
  }

  [[nodiscard]] const subject& kind() const noexcept { return kind_; }
  [[nodiscard]] erased_transport& wire() noexcept { return *wire_; }
  [[nodiscard]] tally& sink() noexcept { return sink_; }
  [[nodiscard]] shared_heap& heap() noexcept { return heap_; }
  [[nodiscard]] int rank() const noexcept { return job_.rank(); }
  [[nodiscard]] int size() const noexcept { return job_.size(); }

  // Each rank numbers its peers in its own way, and leaves 0 out.
  [[nodiscard]] int peer_of(int other) const noexcept { return (other - rank() + size()) % size(); }
  [[nodiscard]] bool paired() const noexcept { return (rank() ^ 1) < size(); }
  [[nodiscard]] bool leads() const noexcept { return paired() && rank() % 2 == 0; }
  [[nodiscard]] bool follows() const noexcept { return rank() % 2 == 1; }
  [[nodiscard]] int partner() const noexcept { return peer_of(rank() ^ 1); }

  static void require(bool kept, phrases rule) {
    if (!kept) fail(errc::invalid_state, rule);
  }

  void meet() { (void)job_.all_gather(""); }
  // Whether any rank says so.
  bool any(bool mine) {
    const auto answers = job_.all_gather(mine ? "y" : "n");
    return std::find(answers.begin(), answers.end(), "y") != answers.end();
  }

  bool step() { return look(true); }
  // The poll() between arm() and sleep. service() follows the sleep.
  bool last_look() { return look(false); }

  bool look(bool with_service) {
    sink_.set_polling(true);
    const bool serviced = with_service && wire_->service(sink_);
    const bool moved = wire_->poll(sink_);
    sink_.set_polling(false);
    require(sink_.broken_rule().empty(), {sink_.broken_rule()});
    return serviced || moved;
  }

  // Follows arm() and a last look that moved nothing. Tells whether it ended before `deadline` and the time allowed.
  bool sleep(duration allowed, instant deadline, const std::string& rule) {
    if (allowed <= duration::zero()) return true;
    const instant start = wire_->now();
    const instant end = std::min(deadline, after(start, allowed));
    if (kind_.simulated) {
      wire_->sleep_until(end, [&] { return rule; });
      return wire_->now() < end;
    }
    require(wire_->wait_fd() == wait_fd_, {"wait_fd() is the same descriptor for the transport's life"});
    return block(wait_fd_, end - start);
  }

  void until(const std::string& rule, const std::function<bool()>& reached, waiting how = waiting::polling) {
    const instant deadline = after(wire_->now(), patience_);
    for (int idle = 0; !reached();) {
      require(wire_->now() < deadline, {rule, ", but that did not happen in ", patience_.count() / 1'000'000, " ms",
                                        losses(), how == waiting::sleeping ? " (asleep on wait_fd)" : ""});
      if (step()) {
        idle = 0;
      } else if (how == waiting::sleeping) {
        // The caller's condition may need another try, as a refused send does, between arm() and the sleep.
        const duration allowed = wire_->arm();
        const bool moved = last_look();
        const bool done = reached();
        if (!moved && !done) sleep(allowed, deadline, rule);
        require(wire_->now() < deadline, {rule, ", but wait_fd() never woke the armed caller", losses()});
        step();
        if (done) return;
      } else if (++idle > 20) {
        rest(std::chrono::microseconds(std::min(idle, 1000)));
      }
    }
  }

  // Polls for a while, or until `enough`.
  void linger(duration time, const std::function<bool()>& enough = [] { return false; }) {
    const instant end = wire_->now() + time;
    while (!enough() && wire_->now() < end) {
      if (!step()) rest(std::chrono::microseconds(200));
    }
  }

  [[nodiscard]] buffer next_frame(int peer, std::size_t bytes) const {
    return numbered_frame(rank(), sent(peer), bytes);
  }
  [[nodiscard]] std::uint32_t sent(int peer) const { return sent_[static_cast<std::size_t>(peer)].frames; }
  void count_sent(int peer) { ++sent_[static_cast<std::size_t>(peer)].frames; }
  [[nodiscard]] transfer_token next_token() noexcept { return transfer_token{tokens_ += 0x100000001}; }

  post offer(int peer, std::size_t bytes) {
    const post answer = offer_bytes(peer, next_frame(peer, bytes));
    if (answer == post::done) count_sent(peer);
    return answer;
  }

  void send(int peer, std::size_t bytes, waiting how = waiting::polling) {
    send_bytes(peer, next_frame(peer, bytes), how);
    count_sent(peer);
  }

  // Notes are heard in the order told, even on an unordered transport.
  void tell(int peer, std::string_view words = {}) {
    record_writer note;
    note.number(note_mark).number(sent_[static_cast<std::size_t>(peer)].told++);
    const std::string frame = note.bytes() + std::string(words);
    send_bytes(peer, std::as_bytes(std::span(frame)), waiting::polling);
    wire_->flush();
  }

  std::string hear(int peer, waiting how = waiting::polling) {
    const std::uint32_t number = sent_[static_cast<std::size_t>(peer)].heard++;
    until("a frame arrives, or its sender is reported lost", [&] { return has_note(peer, number); }, how);
    return sink_.of(peer).notes[number];
  }

  [[nodiscard]] bool has_note(int peer) { return has_note(peer, sent_[static_cast<std::size_t>(peer)].heard); }

  void await_frames(int peer, std::size_t count, waiting how = waiting::polling) {
    tally::account& from = sink_.of(peer);
    until("every accepted frame arrives", [&] { return from.frames.size() >= count || from.lost; }, how);
    require(from.frames.size() == count, {"every accepted frame arrives before any loss is reported, but ",
                                          from.frames.size(), " of ", count, " did", losses()});
  }

  // Each side tells how many frames it has sent, and takes all of the other's.
  void balance(int peer) {
    tell(peer, std::to_string(sent(peer)));
    await_frames(peer, std::stoul(hear(peer)));
  }

  // Brings partners to a point where neither needs the other to poll, then meets.
  void settle() {
    if (paired()) balance(partner());
    linger(std::chrono::milliseconds(200), [&] { return wire_->flushed(); });
    meet();
  }

  // Closes as a communicator does, while peers may still be waiting for this rank's last frames.
  void close() {
    for (int peer = 1; peer < size(); ++peer) {
      if (!sink_.of(peer).aborted && !sink_.of(peer).lost) watch(peer);
    }
    until("flushed() becomes true once peers have the frames or are gone", [&] {
      abort_lost();
      return wire_->flushed();
    });
    wire_.reset();
  }

  void destroy() { wire_.reset(); }
  [[nodiscard]] bool open() const noexcept { return wire_ != nullptr; }

  void watch(int peer) {
    if (!std::exchange(sent_[static_cast<std::size_t>(peer)].watched, true)) wire_->watch(peer);
  }

  void abort(int peer) {
    if (!std::exchange(sink_.of(peer).aborted, true)) wire_->abort(peer);
  }

  void abort_lost() {
    for (int peer = 1; peer < size(); ++peer) {
      if (sink_.of(peer).lost) abort(peer);
    }
  }

  // Memory that a transport may still hold when a check throws.
  [[nodiscard]] buffer& keep(buffer bytes) { return *kept_.emplace_back(std::make_unique<buffer>(std::move(bytes))); }

 private:
  struct ledger {
    std::uint32_t frames = 0;
    std::uint32_t told = 0;
    std::uint32_t heard = 0;
    bool watched = false;
  };

  static bool block(int fd, duration time) {
    pollfd entry{.fd = fd, .events = POLLIN, .revents = 0};
    const auto nanoseconds = std::max(time, duration::zero()).count();
    const timespec limit{.tv_sec = nanoseconds / 1'000'000'000, .tv_nsec = nanoseconds % 1'000'000'000};
    return ::ppoll(&entry, 1, &limit, nullptr) != 0;
  }

  void rest(duration time) {
    if (kind_.simulated) {
      wire_->sleep_until(wire_->now() + time, [] { return std::string("rests"); });
    } else {
      block(-1, time);
    }
  }

  bool has_note(int peer, std::uint32_t number) {
    const tally::account& from = sink_.of(peer);
    require(!from.lost || from.notes.contains(number), {"a live peer is not reported lost", losses()});
    return from.notes.contains(number);
  }

  std::string losses() {
    std::string words;
    for (int peer = 1; peer < size(); ++peer) {
      if (sink_.of(peer).lost) append(words, {"; rank ", sink_.of(peer).rank, " is lost: ", sink_.of(peer).cause});
    }
    return words;
  }

  post offer_bytes(int peer, bytes_view frame) {
    int fills = 0;
    const post answer = wire_->try_send(peer, frame, fills);
    require(answer != post::pending, {"try_send answers done, again or failed, never pending"});
    require(
        fills == (answer == post::done ? 1 : 0),
        {"try_send calls fill once if it answers done and otherwise not at all, but it called it ", fills, " times"});
    return answer;
  }

  void send_bytes(int peer, bytes_view frame, waiting how) {
    post answer = post::again;
    until(
        "room comes after `again` while the peer polls",
        [&] { return (answer = offer_bytes(peer, frame)) != post::again; }, how);
    if (answer == post::done) return;
    step();
    require(false, {"try_send takes a frame of up to frame_bytes for a live peer, but ", frame.size(), " bytes failed",
                    losses()});
  }

  void introduce() {
    const location here = this_location();
    record_writer card;
    card.number(random_word()).number(random_word()).number(random_word()).string(here.host_name).number(here.kernel);
    card.number(here.network_space).number(here.process_space).number(here.process).number(here.user);
    for (const std::string& bytes : job_.all_gather(card.bytes())) {
      record_reader reader(bytes);
      const auto word = [&] { return reader.number<std::uint64_t>(); };
      const auto half = [&] { return reader.number<std::uint32_t>(); };
      identities_.push_back(
          {word(), {word(), word()}, {std::string(reader.string()), word(), word(), word(), half(), half()}});
      identities_.back().secret = identities_.front().secret;
    }
  }

  void connect() {
    const identity& self = identities_[static_cast<std::size_t>(rank())];
    const auto near = std::count_if(identities_.begin(), identities_.end(),
                                    [&](const identity& other) { return other.where.same_host(self.where); });
    wire_ = kind_.open({.settings = settings_,
                        .self = self,
                        .heap = chunks_,
                        .rank = rank(),
                        .local_peers = static_cast<int>(near - 1),
                        .loopback_only = near == size(),
                        .shared = &shared_,
                        .environment = job_.environment()});
    wait_fd_ = wire_->wait_fd();
    const auto addresses = job_.all_gather(wire_->describe());
    for (int peer = 1; peer < size(); ++peer) {
      const auto other = static_cast<std::size_t>((rank() + peer) % size());
      const peer_card card{identities_[other], addresses[other]};
      const std::string refusal = wire_->refusal(card);
      require(refusal.empty(),
              {"the checks need every rank to reach every other, but rank ", other, " is refused: ", refusal});
      wire_->connect(peer, card);
      sink_.of(peer).rank = static_cast<int>(other);
    }
    meet();
  }

  const subject& kind_;
  job& job_;
  const options& settings_;
  duration patience_;
  std::vector<identity> identities_;
  chunk_table chunks_;
  shared_heap heap_{chunks_};
  std::shared_ptr<void> shared_;
  std::vector<std::unique_ptr<buffer>> kept_;
  tally sink_;
  std::vector<ledger> sent_;
  std::uint64_t tokens_ = 0;
  int wait_fd_ = -1;
  std::unique_ptr<erased_transport> wire_;  // last, so that all it refers to outlives it
};

}  // namespace sennit::detail::contract
