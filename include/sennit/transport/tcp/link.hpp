// The connections to one peer, seen as one stream each way.
//
// Either end may dial, and both may at once. Each then starts its stream on the connection that it dialed. The end
// with the higher id closes its own as soon as it can and goes on in the other, so one remains. Hence the one rule for
// reading: the accepted connection up to its clean end, then the dialed one.
#pragma once

#include <sennit/os/dialer.hpp>
#include <sennit/transport/reconnection.hpp>
#include <sennit/transport/tcp/connection.hpp>
#include <sennit/transport/tcp/scratch.hpp>

#include <memory>
#include <string>

namespace sennit::detail {

// What all the peers of one transport share.
struct tcp_commons {
  const tcp_options& settings;
  dialer::settings dialing;
  epoll_set events{};
  boost::asio::io_context io{1};
  scratch_pool scratch{};
  std::size_t awaited = 0;  // links that are dialing or waiting for room, of which only `events` tells
  bool reconnects = false;
};

class tcp_link {
 public:
  // An event's label is twice the peer's number, and one more for a connection that this end dialed.
  tcp_link(tcp_commons& commons, int peer, bool same_host, bool yields)
      : commons_(commons),
        accepted_(commons.io, commons.events, 2 * static_cast<std::uint64_t>(peer)),
        dialed_(commons.io, commons.events, 2 * static_cast<std::uint64_t>(peer) + 1),
        peer_(peer),
        same_host_(same_host),
        yields_(yields) {}
  tcp_link(const tcp_link&) = delete;
  tcp_link& operator=(const tcp_link&) = delete;
  ~tcp_link() { commons_.awaited -= awaited_ ? 1 : 0; }

  [[nodiscard]] int peer() const noexcept { return peer_; }
  // Each is null while there is none.
  [[nodiscard]] tcp_connection* in() const noexcept { return in_; }
  [[nodiscard]] tcp_connection* out() const noexcept { return out_; }
  [[nodiscard]] dialer* search() const noexcept { return search_.get(); }

  // Once it is ending, nothing more is sent, and what has arrived is read to the end.
  [[nodiscard]] bool ending() const noexcept { return !cause_.empty(); }
  [[nodiscard]] const std::string& cause() const noexcept { return cause_; }

  // Whether a new link might do better, after its end.
  [[nodiscard]] bool recoverable() const noexcept { return recoverable_; }
  // Whether the peer may know of this link, and whether it has ever had a connection.
  [[nodiscard]] bool known() const noexcept { return known_; }
  [[nodiscard]] bool was_connected() const noexcept { return was_connected_; }

  [[nodiscard]] link_state state() const noexcept {
    if (out_ != nullptr) return link_state::up;
    return search_ && search_->connected() ? link_state::answered : link_state::silent;
  }

  [[gnu::cold, gnu::noinline]] void end(std::string cause, bool recoverable = false) {
    if (!ending()) cause_ = std::move(cause);
    recoverable_ &= recoverable;
    search_.reset();
    out_ = nullptr;
    arrange();
  }
  [[gnu::cold, gnu::noinline]] void end(int error) {
    const cipher* const failed = error == EPROTO && in_ != nullptr ? in_->encrypted() : nullptr;
    end(failed != nullptr ? failed->failure() : commons_.dialing.liveness.cause_of(error), /*recoverable=*/true);
  }

  [[gnu::cold]] void dial(const contact& callee, const dialer::settings& with, std::span<const interface_address> own) {
    const std::uint64_t label = 2 * static_cast<std::uint64_t>(peer_) + 1;
    search_ = std::make_unique<dialer>(commons_.events, label, with, callee, own);
    arrange();
  }

  // Moves the search on. Returns how many of the `early` bytes are now on their way for good.
  [[gnu::cold, gnu::noinline]] std::size_t step(bytes_view early) {
    const dialer::outcome outcome = search_->step(early);
    known_ |= search_->has_greeted();
    if (outcome == dialer::outcome::trying) return 0;
    const std::unique_ptr<dialer> over = std::move(search_);
    std::size_t sent = 0;
    if (outcome == dialer::outcome::welcomed) {
      sent = over->early_bytes_sent();
      if (take(dialed_, over->take())) out_ = &dialed_;
    } else if (accepted_ && early.empty()) {
      out_ = &accepted_;  // the peer can call here, though not be called
    } else {
      end(over->failure(), /*recoverable=*/!over->conclusive());
    }
    arrange();
    return sent;
  }

  // The peer's stream starts in one place only. Its other calls carry copies.
  [[nodiscard]] bool may_accept() const noexcept { return !stream_found_; }
  void note_bytes_read() noexcept { stream_found_ = true; }

  [[gnu::cold, gnu::noinline]] void accept(visitor guest) {
    guest.reply(answer::welcome);
    stream_found_ = known_ = true;
    if (!take(accepted_, std::move(guest.socket))) return;
    // The peer has greeted, so it keeps its call. Ours can go if the peer has heard nothing of it.
    if (search_ && !search_->has_greeted()) search_.reset();
    if (!search_ && !dialed_ && !ending()) out_ = &accepted_;
    arrange();
  }

  // Call it between frames, when the kernel has all that was sent.
  void merge_if_due() {
    if (!yields_ || out_ != &dialed_ || !accepted_) [[likely]]
      return;
    if (!dialed_.end_output()) return;
    out_ = &accepted_;
    retired_ = true;
    arrange();
  }

  // The peer closes a retired connection when it has read all of it.
  void on_dialed_event() {
    std::byte unused{};
    if (retired_ && dialed_ && (dialed_.receive({&unused, 1}) >= 0 || errno != EAGAIN)) dialed_.close();
  }

  // in() has reached its end, or failed with this errno. Tells whether the stream may go on elsewhere.
  [[gnu::cold, gnu::noinline]] bool on_input_end(int error) {
    if (error != 0 || in_ != &accepted_ || out_ == &accepted_ || retired_ || !(dialed_ || search_)) {
      end(error);
      return false;
    }
    accepted_.close();
    arrange();
    return true;
  }

  [[nodiscard]] bool awaits_room() const noexcept { return awaits_room_; }
  void await_room(bool waiting) {
    awaits_room_ = waiting;
    arrange();
  }

  // While every poll reads in() anyway, it needs no events.
  void spin_on(bool spinning) {
    if (std::exchange(spinning_, spinning) != spinning) arrange();
  }

  // Whether the peer's kernel has acknowledged all that the connections have taken.
  [[nodiscard]] bool acknowledged() const noexcept {
    return (!accepted_ || unacknowledged_bytes(accepted_.fd()) == 0) &&
           (!dialed_ || unacknowledged_bytes(dialed_.fd()) == 0);
  }

  [[nodiscard]] bool silent() const noexcept {
    const keepalive& liveness = commons_.dialing.liveness;
    return (accepted_ && liveness.silent(accepted_.fd())) || (dialed_ && liveness.silent(dialed_.fd()));
  }

  [[nodiscard, gnu::cold, gnu::noinline]] std::string report() const {
    if (ending()) return text({"ending: ", cause_});
    if (search_) return text({"connecting: ", search_->account()});
    return text({out_ == &dialed_ ? "dialed " : "accepted from ", out_->far_end(),
                 out_->encrypted() != nullptr ? " under TLS 1.3" : "",
                 accepted_ && dialed_ ? " (one of two connections)" : "", ", ", unacknowledged_bytes(out_->fd()),
                 " bytes unacknowledged", awaits_room_ ? ", waiting for the peer to read" : ""});
  }

 private:
  bool take(tcp_connection& place, cipher_socket socket) {
    was_connected_ = true;
    if (commons_.reconnects) commons_.dialing.liveness.apply(socket.get());
    const int error = place.adopt(std::move(socket), commons_.settings, same_host_);
    if (error != 0) end(error);
    return error == 0;
  }

  [[gnu::noinline]] void arrange() {
    in_ = accepted_ ? &accepted_ : dialed_ && !retired_ ? &dialed_ : nullptr;
    for (tcp_connection* one : {&accepted_, &dialed_}) {
      one->lend(one == in_ && spinning_);
      const bool read = (one == in_ && !spinning_) || (one == &dialed_ && retired_);
      if (one->want((read ? EPOLLIN : 0U) | (one == out_ && awaits_room_ ? EPOLLOUT : 0U)) || ending()) continue;
      return end(text({"cannot watch its connection: ", system_message(errno)}));
    }
    commons_.awaited -= awaited_ ? 1 : 0;
    awaited_ = search_ || awaits_room_;
    commons_.awaited += awaited_ ? 1 : 0;
  }

  tcp_commons& commons_;
  tcp_connection* in_ = nullptr;
  tcp_connection* out_ = nullptr;
  tcp_connection accepted_;
  tcp_connection dialed_;
  std::unique_ptr<dialer> search_;
  std::string cause_;
  int peer_;
  bool same_host_;
  bool yields_;           // this end gives up its own connection when there are two
  bool retired_ = false;  // and has done so
  bool stream_found_ = false;
  bool known_ = false;
  bool was_connected_ = false;
  bool recoverable_ = true;
  bool awaits_room_ = false;
  bool spinning_ = false;
  bool awaited_ = false;  // counted in commons_.awaited
};

}  // namespace sennit::detail
