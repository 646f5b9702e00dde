// The thread that makes and answers SCIF connections, so that neither end needs the other to leave its computation.
//
// A caller greets with its id and the callee's secret. The callee registers a ring and answers with its offset. The
// caller maps it, and writes the frames on its wait list there. Each finished half is left for collect(), and the
// thread never touches it again. One mutex guards all of this; a frame on an open connection does not take it.
#pragma once

#include <sennit/os/system_error.hpp>
#include <sennit/transport/scif/acceptor.hpp>
#include <sennit/transport/scif/fragments.hpp>
#include <sennit/transport/scif/link.hpp>

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <new>
#include <vector>

namespace sennit::detail {

class scif_listener {
 public:
  // What has become of one peer since the last look.
  struct news {
    scif_outbound out;
    scif_inbound in;
    scif_ending ending;
  };

  [[gnu::cold]] scif_listener(const transport_setup& setup, std::size_t ring_bytes)
      : self_(setup.self), origin_(setup.settings.counter_origin), ring_bytes_(ring_bytes), pool_(setup.settings.scif) {
    thread_ = start_scif_thread(*this);
  }
  scif_listener(const scif_listener&) = delete;
  scif_listener& operator=(const scif_listener&) = delete;
  [[gnu::cold]] ~scif_listener() {
    if (static_cast<std::uint32_t>(::getpid()) != self_.where.process) return;  // a forked child has no such thread
    stopping_ = true;
    ring(work_);
    ::pthread_join(thread_, nullptr);
  }

  [[nodiscard]] scif_portID name() const noexcept { return acceptor_.name(); }
  // Readable when collect() has something, until clear_news().
  [[nodiscard]] int news_fd() const noexcept { return news_.get(); }
  void clear_news() noexcept { clear(news_); }

  [[gnu::cold]] void introduce(int peer, const identity& who, scif_portID port, std::size_t ring_bytes) {
    const std::lock_guard lock(mutex_);
    if (parties_.size() <= static_cast<std::size_t>(peer)) parties_.resize(static_cast<std::size_t>(peer) + 1);
    party& other = at(peer);
    other.known = true;
    other.id = who.id;
    other.secret = who.secret;
    other.port = port;
    other.ring_bytes = ring_bytes;
    ring(work_);
  }

  // Its connections close, and new ones are turned away.
  [[gnu::cold]] void forget(int peer) noexcept {
    const std::lock_guard lock(mutex_);
    release_waiting(at(peer));
    const std::uint64_t id = at(peer).id;
    at(peer) = {};
    at(peer).id = id;
    ring(work_);
  }

  [[gnu::cold]] void dial(int peer) noexcept {
    const std::lock_guard lock(mutex_);
    if (at(peer).call != step::idle) return;
    at(peer).call = step::wanted;
    ring(work_);
  }

  // Puts a frame on the wait list, if the call is still being made and the whole list is sure to fit a new ring.
  template <class Fill>
  [[nodiscard, gnu::cold]] bool hold(int peer, std::size_t size, Fill& fill) {
    const std::lock_guard lock(mutex_);
    party& other = at(peer);
    const std::size_t total = other.waiting_bytes + ring_layout::long_record_bytes(size, other.ring_bytes);
    if (other.call == step::over || total > ring_layout::max_frame(other.ring_bytes)) return false;
    std::byte* const fragment = pool_.take(size);
    if (fragment == nullptr) return false;
    other.waiting.emplace_back(fragment, size);
    other.waiting_bytes = total;
    fill(fragment);
    return true;
  }

  [[nodiscard, gnu::cold]] news collect(int peer) noexcept {
    const std::lock_guard lock(mutex_);
    return std::exchange(at(peer).fresh, {});
  }

  [[nodiscard]] bool holds_frames() noexcept {
    const std::lock_guard lock(mutex_);
    return std::any_of(parties_.begin(), parties_.end(), [](const party& each) { return !each.waiting.empty(); });
  }

  [[nodiscard, gnu::cold]] std::string report(int peer) {
    const std::lock_guard lock(mutex_);
    if (at(peer).call == step::idle) return "not connected yet";
    return text({"connecting, with ", at(peer).waiting.size(), " frames waiting in a pool of ", pool_.size()});
  }

 private:
  friend pthread_t start_scif_thread<>(scif_listener&);

  static constexpr int max_silent = 256;  // connections that have not greeted; the oldest makes way

  enum class step : std::uint8_t { idle, wanted, connecting, greeted, over };

  struct greeting {
    little<std::uint64_t> sender;
    std::array<little<std::uint64_t>, 2> secret;
    little<std::uint32_t> origin;
  };

  struct party {
    bool known = false;
    bool admitted = false;
    step call = step::idle;
    std::uint64_t id = 0;
    std::array<std::uint64_t, 2> secret{};
    scif_portID port{};
    std::size_t ring_bytes = 0;
    scif_endpoint line;  // while the call is being made
    little<std::uint64_t> answer{};
    std::size_t heard = 0;
    std::vector<mutable_bytes> waiting;
    std::size_t waiting_bytes = 0;
    news fresh;
  };

  struct stranger {
    scif_endpoint line;
    greeting words{};
    std::size_t heard = 0;

    [[nodiscard]] bool has_greeted() const noexcept { return heard == sizeof words; }
  };

  static void ring(const descriptor& bell) noexcept { ::eventfd_write(bell.get(), 1); }
  static void clear(const descriptor& bell) noexcept {
    eventfd_t count = 0;
    ::eventfd_read(bell.get(), &count);
  }

  party& at(int peer) noexcept { return parties_[static_cast<std::size_t>(peer)]; }

  void run() noexcept {
    std::vector<pollfd> watched;
    while (!stopping_) {
      try {
        work(watched);
        ::poll(watched.data(), watched.size(), -1);
      } catch (const std::bad_alloc&) {
        ::poll(nullptr, 0, 10);
      }
    }
  }

  void work(std::vector<pollfd>& watched) {
    const std::lock_guard lock(mutex_);
    clear(work_);
    watched.assign(1, {work_.get(), POLLIN, 0});
    if (stopping_) return ring(work_);
    accept();
    std::erase_if(strangers_, [&](stranger& each) { return hear(each); });
    for (const stranger& each : strangers_) {
      if (!each.has_greeted()) watched.push_back({each.line.fd(), POLLIN, 0});
    }
    for (party& each : parties_) {
      call(each);
      if (each.line)
        watched.push_back({each.line.fd(), each.call == step::greeted ? short{POLLIN} : short{POLLOUT}, 0});
    }
  }

  void accept() {
    while (scif_endpoint line = acceptor_.take()) {
      const auto silent = [](const stranger& each) { return !each.has_greeted(); };
      if (std::count_if(strangers_.begin(), strangers_.end(), silent) >= max_silent) {
        strangers_.erase(std::find_if(strangers_.begin(), strangers_.end(), silent));
      }
      strangers_.push_back({std::move(line)});
      // One that has greeted already must not be taken for silent, nor its rank for unheard.
      if (hear(strangers_.back())) strangers_.pop_back();
    }
    if (const int failure = acceptor_.take_failure(); failure != 0) stop_listening(failure);
  }

  // There is no telling whose connection could not be taken, so every peer that has not been heard yet is given up.
  void stop_listening(int failure) noexcept {
    const scif_ending why{"cannot accept its SCIF connection", failure};
    for (party& each : parties_) {
      if (each.known && !each.admitted) give_up(each, why);
    }
  }

  // False while the greeting is incomplete, or is from a rank that was quicker to learn of this one.
  bool hear(stranger& caller) noexcept {
    if (!caller.has_greeted() && !caller.line.listen_for(caller.words, caller.heard)) return true;
    if (!caller.has_greeted()) return false;
    if (caller.words.secret[0] != self_.secret[0] || caller.words.secret[1] != self_.secret[1]) return true;
    for (party& each : parties_) {
      if (each.id != caller.words.sender) continue;
      if (each.known && !each.admitted) admit(each, caller);
      return true;
    }
    return false;
  }

  void admit(party& other, stranger& caller) noexcept {
    other.admitted = true;
    const std::size_t bytes = ring_bytes_ + page_size();
    // Shared pages are not copied on write, so a fork cannot part this rank from the ones that are pinned.
    const descriptor file = make_sealed_memory("sennit-ring", bytes);
    mapping memory = file ? mapping(file.get(), bytes) : mapping();
    const off_t offset =
        memory ? ::scif_register(caller.line.get(), memory.data(), bytes, 0, SCIF_PROT_READ | SCIF_PROT_WRITE, 0)
               : SCIF_REGISTER_FAILED;
    if (offset == SCIF_REGISTER_FAILED || !caller.line.say(little(static_cast<std::uint64_t>(offset)))) {
      return give_up(other, scif_ending::after("cannot register a ring for it"));
    }
    const ring_reader<> reader({memory.data(), ring_bytes_}, caller.words.origin);
    other.fresh.in = {reader, std::move(memory), offset, std::move(caller.line)};
    ring(news_);
  }

  void call(party& other) noexcept {
    const auto failed = [&] { give_up(other, scif_ending::after("cannot connect to it")); };
    if (other.call == step::wanted) {
      reserve_standard_descriptors();
      other.line = scif_endpoint(::scif_open());
      // A blocking call to a stopped peer would hold up every other.
      if (!other.line || ::fcntl(other.line.fd(), F_SETFL, O_NONBLOCK) != 0) return failed();
    } else if (other.call == step::connecting) {
      scif_pollepd ready{other.line.get(), SCIF_POLLOUT, 0};
      if (::scif_poll(&ready, 1, 0) == 0) return;
    } else if (other.call == step::greeted) {
      if (!other.line.listen_for(other.answer, other.heard)) return failed();
      return other.heard == sizeof other.answer ? map_ring(other) : void();
    } else {
      return;
    }
    other.call = step::connecting;
    if (::scif_connect(other.line.get(), &other.port) < 0) return errno == EINPROGRESS ? void() : failed();
    other.call = step::greeted;
    if (!other.line.say(greeting{self_.id, {other.secret[0], other.secret[1]}, origin_})) failed();
  }

  void map_ring(party& other) noexcept {
    scif_mapping memory(other.line, static_cast<off_t>(std::uint64_t{other.answer}), other.ring_bytes);
    if (memory.bytes().empty()) return give_up(other, scif_ending::after("cannot map its ring"));
    ring_writer<bus_memory> writer(memory.bytes(), origin_);
    for (const mutable_bytes frame : other.waiting) {
      if (!writer.has_room(frame.size()) && !writer.make_room(frame.size())) {
        return give_up(other, {"it offered a ring that is not empty"});
      }
      if (writer.write(frame.size(), [&](std::byte* to) { std::memcpy(to, frame.data(), frame.size()); })) {
        writer.waking_reader();
        other.line.ring_doorbell();
      }
    }
    other.fresh.out = {writer, std::move(memory), std::move(other.line)};
    end_call(other);
  }

  void give_up(party& other, scif_ending why) noexcept {
    other.fresh.ending = why;
    other.line = {};
    end_call(other);
  }

  void end_call(party& other) noexcept {
    other.call = step::over;
    release_waiting(other);
    ring(news_);
  }

  void release_waiting(party& other) noexcept {
    for (const mutable_bytes frame : other.waiting) pool_.give_back(frame.data());
    other.waiting.clear();
  }

  const identity& self_;
  std::uint32_t origin_;
  std::size_t ring_bytes_;  // of rings into this rank
  scif_fragment_pool pool_;
  descriptor work_ = open_scif_bell();  // wakes the thread
  descriptor news_ = open_scif_bell();
  scif_acceptor acceptor_{work_};  // it outlives the calls being made, since closing one may wait for it
  std::mutex mutex_;
  std::vector<party> parties_;
  std::vector<stranger> strangers_;  // accepted, and not yet known
  std::atomic<bool> stopping_ = false;
  pthread_t thread_{};
};

}  // namespace sennit::detail
