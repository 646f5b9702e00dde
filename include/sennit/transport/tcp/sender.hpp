// The sending half of a link.
//
// A frame is accepted only when the kernel has room for it and for the bundle before it, so a completed send arrives
// even if this rank then makes no call for an hour. A gathered frame is pending until the kernel has all of it.
#pragma once

#include <sennit/transport/concept.hpp>
#include <sennit/transport/tcp/frame_writer.hpp>
#include <sennit/transport/tcp/link.hpp>

#include <optional>

namespace sennit::detail {

class tcp_sender {
 public:
  tcp_sender(tcp_commons& commons, tcp_link& link) : commons_(commons), link_(link) {}

  // Whether append(size) may be called. If not, make_room() may change that.
  [[nodiscard]] bool has_room(std::size_t size) const noexcept { return tcp_framing::prefix_bytes + size <= room_; }

  [[nodiscard]] std::byte* append(std::size_t size) noexcept {
    room_ -= tcp_framing::prefix_bytes + size;
    return writer_.append(size);
  }

  [[gnu::noinline]] post make_room(std::size_t size) {
    if (const post state = catch_up(); state != post::done) return state;
    const std::size_t needed = tcp_framing::prefix_bytes + size;
    if (link_.search() != nullptr) {
      if (writer_.room() < needed || !link_.search()->has_written(writer_.bundle().size(), needed)) return post::again;
      room_ = needed;
      return post::done;
    }
    push();
    if (link_.ending() || link_.awaits_room()) return link_.ending() ? post::failed : post::again;
    if (credit_ < needed) credit_ = send_room(link_.out()->fd(), needed);
    if (credit_ == 0) {
      link_.await_room(true);
      return post::again;
    }
    room_ = std::max(needed, std::min(credit_, commons_.settings.bundle_bytes));
    return post::done;
  }

  // Whether the frame just appended may wait for others.
  [[nodiscard]] bool may_wait() const noexcept { return room_ != 0; }

  // Gives the kernel all that it will take.
  void push() {
    room_ = 0;
    if (link_.out() == nullptr) [[unlikely]] {
      if (link_.search() != nullptr) search();
      return;
    }
    if (!writer_.empty() && !write()) return;
    merge();
    room_ = token_ ? 0 : std::min(credit_, commons_.settings.bundle_bytes);
  }

  // The largest frame that send_gathered() would take now, or 0.
  [[nodiscard]] std::size_t gather_room() {
    if (catch_up() != post::done) return 0;
    if (link_.search() == nullptr) return tcp_framing::longest_bytes;
    const bool ready = writer_.room() > 2 * tcp_framing::whole_bytes && link_.search()->has_written(early().size());
    return ready ? writer_.room() - tcp_framing::prefix_bytes : 0;
  }

  // `frame` was built over the top scratch space, from its second entry on.
  [[gnu::noinline]] post send_gathered(const batch& frame, transfer_token token) {
    if (link_.search() != nullptr) {
      std::byte* copy = writer_.append(frame.bytes());
      for (const iovec& piece : frame.entries()) {
        copy = std::copy_n(static_cast<const std::byte*>(piece.iov_base), piece.iov_len, copy);
      }
    } else {
      writer_.append_pieces({frame.entries().data() - 1, frame.entries().size() + 1}, frame.bytes());
    }
    push();
    if (written()) return post::done;
    if (writer_.gathering()) held_ = commons_.scratch.take();
    token_ = token;
    room_ = 0;
    return post::pending;
  }

  // Goes on after an event. `writable` is what the event said.
  void resume(bool writable) {
    if (link_.search() != nullptr || (link_.awaits_room() && writable)) {
      push();
      if (link_.awaits_room() && writer_.empty()) link_.await_room(false);
    }
    if (link_.out() != nullptr && writer_.empty()) merge();
  }

  // Tells the sink if the pending gather has ended, and whether it had.
  template <class Sink>
  bool report_done(Sink& sink) {
    if (!token_ || !(link_.ending() || written())) return false;
    const bool ok = written();
    if (!ok) writer_.clear();
    commons_.scratch.give_back(std::move(held_));
    sink.on_done(*std::exchange(token_, std::nullopt), ok);
    return true;
  }

  // Ends the pending gather now, and sends the rest from a copy.
  template <class Sink>
  bool reclaim_gather(Sink& sink) {
    if (!token_) return false;
    if (report_done(sink)) return true;
    if (writer_.gathering() && !writer_.copy_pieces()) return false;
    commons_.scratch.give_back(std::move(held_));
    sink.on_done(*std::exchange(token_, std::nullopt), true);
    return true;
  }

  void refuse_all() noexcept { room_ = 0; }

  // Whether the peer's kernel has every accepted frame. It keeps them readable even after a reset.
  [[nodiscard]] bool delivered() {
    if (link_.ending()) return !commons_.reconnects;
    if (link_.search() != nullptr) return early().empty() || link_.search()->has_delivered(early().size());
    if (!writer_.empty()) return false;
    if (outstanding_) outstanding_ = !link_.acknowledged();
    return !outstanding_;
  }

 private:
  [[nodiscard]] bytes_view early() const noexcept { return writer_.bundle(); }

  [[nodiscard]] bool written() const noexcept {
    return link_.search() != nullptr ? link_.search()->has_written(early().size()) : writer_.empty();
  }

  // `done` unless something earlier stands in the way.
  post catch_up() {
    if (!token_ && link_.search() != nullptr) search();
    if (link_.ending()) return post::failed;
    return token_ || writer_.gathering() || link_.awaits_room() ? post::again : post::done;
  }

  [[gnu::cold, gnu::noinline]] void search() {
    writer_.sent(link_.step(early()));
    outstanding_ = true;
    if (link_.out() != nullptr && (writer_.empty() || write())) merge();
  }

  // Tells whether the kernel took everything.
  bool write() {
    const tcp_connection& out = *link_.out();
    const ssize_t count = writer_.gathering() ? out.send(writer_.entries()) : out.send(writer_.bundle());
    outstanding_ = true;
    if (count > 0) [[likely]] {
      writer_.sent(static_cast<std::size_t>(count));
      credit_ -= std::min(credit_, static_cast<std::size_t>(count) + send_overhead);
      if (writer_.empty()) return true;
    } else if (errno != EAGAIN) {
      link_.end(errno);
      return false;
    }
    credit_ = 0;
    link_.await_room(true);
    return false;
  }

  void merge() {
    const tcp_connection* const before = link_.out();
    link_.merge_if_due();
    if (link_.out() != before) room_ = credit_ = 0;
  }

  std::size_t room_ = 0;    // what may be appended without a second thought
  std::size_t credit_ = 0;  // what the kernel is known to have room for
  frame_writer writer_;
  tcp_commons& commons_;
  tcp_link& link_;
  std::optional<transfer_token> token_;  // of the pending gather
  std::unique_ptr<scratch> held_;        // its entries and bounce space
  bool outstanding_ = false;             // some bytes may be unacknowledged
};

}  // namespace sennit::detail
