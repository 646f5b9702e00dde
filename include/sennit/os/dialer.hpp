// Finds an address that leads to a peer, without ever waiting for the peer's process.
//
// Addresses are tried in order, each a moment after the last. Every connection gets the greeting and the same early
// bytes, so whichever one the peer takes already holds them. The peer welcomes one, and that ends the search. The only
// deadlines are for answers from its kernel.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/os/listener.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace sennit::detail {

// How to reach one peer's listener.
struct contact {
  credentials who{};
  std::string address{};  // listener::address(), which well_formed() has passed
  bool same_host = false;

  [[nodiscard]] static bool well_formed(std::string_view address) noexcept {
    return address.size() % sizeof(ip_address) == sizeof(std::uint16_t) &&
           address.size() / sizeof(ip_address) <= listener::max_addresses;
  }

  // Whether no other host can call it.
  [[nodiscard]] static bool only_loopback(std::string_view address) noexcept {
    ip_address one;
    for (std::size_t at = sizeof(std::uint16_t); at + sizeof one <= address.size(); at += sizeof one) {
      std::memcpy(one.bytes.data(), &address[at], sizeof one);
      if (!one.is_loopback()) return false;
    }
    return true;
  }
};

class dialer {
 public:
  enum class outcome : std::uint8_t { trying, welcomed, failed };

  struct settings {
    std::uint64_t caller;
    keepalive liveness;
    duration connect_timeout;
    const keyring* keys = nullptr;  // null for plain text
    std::uint64_t generation = 0;
    instant start{};  // nothing is tried before it
  };

  // Its sockets join `events` under `label`, edge-triggered. `own` holds this host's addresses.
  [[gnu::cold, gnu::noinline]] dialer(epoll_set& events, std::uint64_t label, const settings& with,
                                      const contact& callee, std::span<const interface_address> own)
      : events_(events),
        label_(label),
        with_(with),
        secret_(callee.who.secret),
        hello_(greeting::to(callee.who, with.caller, with.generation)) {
    std::uint16_t port = 0;
    std::memcpy(&port, callee.address.data(), sizeof port);
    for (const reach wanted : {reach::this_host, reach::same_subnet, reach::routed, reach::doubtful}) {
      for (std::size_t at = sizeof port; at < callee.address.size(); at += sizeof(ip_address)) {
        ip_endpoint where{.port = ntohs(port)};
        std::memcpy(where.address.bytes.data(), &callee.address[at], sizeof(ip_address));
        if (reach_of(where.address, callee.same_host, own) != wanted) continue;
        attempts_.push_back({.where = where, .way = wanted});
      }
    }
    // One address is enough on this host, where all lead to the same listener.
    if (callee.same_host && attempts_.size() > 1) attempts_.resize(1);
  }
  dialer(const dialer&) = delete;
  dialer& operator=(const dialer&) = delete;
  ~dialer() {
    for (attempt& one : attempts_) close(one, ::getpid() == process_);
  }

  // Call it on an event, at due(), and when `early` has grown. `early` follows the greeting, and only ever grows.
  [[gnu::cold, gnu::noinline]] outcome step(bytes_view early = {}) {
    const instant now = clock::now();
    due_ = now < with_.start ? with_.start : never;
    if (due_ != never) return outcome::trying;
    bool open = false;
    for (attempt& one : attempts_) {
      if (one.calls == 0) {
        if (open && now < next_start_ && give_up_ == never) {
          due_ = std::min(due_, next_start_);
          break;
        }
        call(one, now);
        next_start_ = now + head_start;
      }
      while (one.socket && !advance(one, early, now)) call(one, now);
      if (winner_ != nullptr) return outcome::welcomed;
      if (!one.socket) continue;
      open = true;
      due_ = std::min(due_, one.connected() ? now + with_.liveness.period() : one.deadline);
    }
    if (!open || (!connected() && now >= give_up_)) return outcome::failed;
    if (!connected()) due_ = std::min(due_, give_up_);
    return outcome::trying;
  }

  [[nodiscard]] instant due() const noexcept { return due_; }

  // Whether some host's kernel has answered.
  [[nodiscard]] bool connected() const noexcept {
    for (const attempt& one : attempts_) {
      if (one.connected()) return true;
    }
    return false;
  }

  // After `failed`: whether the peer is gone or will not have this rank, so that another search would be in vain.
  [[nodiscard]] bool conclusive() const noexcept { return refused_ || attempts_.empty(); }

  // After `failed`: whether a listener has answered, and one end does not accept the other's secret or certificate.
  [[nodiscard]] bool mistrusted() const noexcept { return mistrusted_; }

  // Whether the peer may ever have been greeted. If not, it knows nothing of this search.
  [[nodiscard]] bool has_greeted() const noexcept { return greeted_; }

  // Whether some connection has taken the greeting and `early_bytes`, and would take `more`.
  [[nodiscard]] bool has_written(std::size_t early_bytes, std::size_t more = 0) const noexcept {
    for (const attempt& one : attempts_) {
      if (!one.socket || one.sent != sizeof hello_ + early_bytes) continue;
      if (more == 0 || send_room(one.socket.get(), more) != 0) return true;
    }
    return false;
  }

  // Whether those bytes lie with every host that answers, and so with the peer's.
  [[nodiscard]] bool has_delivered(std::size_t early_bytes) const noexcept {
    for (const attempt& one : attempts_) {
      if (one.calls == 0) return false;
      if (!one.socket || (!one.connected() && clock::now() >= next_start_)) continue;
      if (one.sent != sizeof hello_ + early_bytes || unacknowledged_bytes(one.socket.get()) != 0) return false;
    }
    return has_written(early_bytes);
  }

  // After `welcomed`: how many early bytes the chosen connection has taken, and the connection, out of `events`.
  [[nodiscard]] std::size_t early_bytes_sent() const noexcept { return winner_->sent - sizeof hello_; }
  [[nodiscard]] cipher_socket take() noexcept {
    events_.remove(winner_->socket.get());
    return std::move(winner_->socket);
  }

  // What became of each address. After `failed`, it continues the words "rank 3 is lost: ".
  [[nodiscard, gnu::cold, gnu::noinline]] std::string account() const {
    if (attempts_.empty()) return "it listens only on the loopback interface of another host";
    std::string words;
    for (const attempt& one : attempts_) {
      const char* state = one.calls == 0 ? "not tried" : one.connected() ? "connected, not yet welcomed" : "no answer";
      append(words, {words.empty() ? "tried " : "; ", one.where.to_string(), ": ",
                     one.socket || one.calls == 0 ? state : one.fate.c_str()});
    }
    return words;
  }

  [[nodiscard, gnu::cold, gnu::noinline]] std::string failure() const {
    if (give_up_ != never) return text({closed_or_died, " (", account(), ")"});
    return text({"no connection could be made (", account(), ")",
                 cause_is_known_ ? "" : ". SENNIT_INTERFACE chooses the addresses that a rank offers"});
  }

 private:
  // How long an address is tried alone, so that the best one wins if it works.
  static constexpr std::chrono::milliseconds head_start{200};
  // How long other addresses may stay silent once a near one has said that nobody listens.
  static constexpr std::chrono::milliseconds refusal_grace{600};
  // A listener drops a connection that is slow to greet when others crowd in.
  static constexpr int max_calls = 8;

  enum class reach : std::uint8_t { this_host, same_subnet, routed, doubtful, none };

  struct attempt {
    ip_endpoint where{};
    reach way = reach::none;
    cipher_socket socket{};
    int calls = 0;
    instant deadline = never;
    std::size_t sent = 0;
    std::uint64_t reply = 0;
    std::size_t reply_bytes = 0;
    std::string fate{};

    [[nodiscard]] bool connected() const noexcept {
      return socket && (sent != 0 || (socket.encrypted() != nullptr && socket.encrypted()->has_spoken()));
    }
  };

  // An address that both hosts have, such as a container bridge's, leads back here.
  static reach reach_of(const ip_address& address, bool same_host, std::span<const interface_address> own) noexcept {
    if (address.is_loopback()) return same_host ? reach::this_host : reach::none;
    reach best = same_host ? reach::same_subnet : reach::routed;
    for (const interface_address& mine : own) {
      if (mine.address == address && !same_host) return reach::doubtful;
      if (mine.address.shares_prefix(address, mine.prefix)) best = reach::same_subnet;
    }
    return best;
  }

  void call(attempt& one, instant now) {
    close(one);
    ++one.calls;
    one.sent = one.reply_bytes = 0;
    one.deadline = after(now, with_.connect_timeout);
    descriptor socket(::socket(one.where.family(), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    one.socket = cipher_socket(std::move(socket), with_.keys, call_side::caller, secret_);
    if (one.socket) with_.liveness.apply(one.socket.get());
    if (!one.socket || (one.where.apply(::connect, one.socket.get()) != 0 && errno != EINPROGRESS) ||
        !events_.add(one.socket.get(), EPOLLIN | EPOLLOUT | EPOLLET, label_)) {
      end(one, errno, now);
    }
  }

  // Returns false if the address should be called again.
  bool advance(attempt& one, bytes_view early, instant now) {
    int error = 0;
    while (error == 0 && one.reply_bytes < sizeof one.reply) {
      const ssize_t count =
          one.socket.receive(reinterpret_cast<char*>(&one.reply) + one.reply_bytes, sizeof one.reply - one.reply_bytes);
      if (count > 0) one.reply_bytes += static_cast<std::size_t>(count);
      if (count <= 0) error = count == 0 ? ECONNRESET : errno;
    }
    if (error == 0) {
      judge_reply(one);
      return true;
    }
    if (error == EAGAIN) error = write(one, early);
    // A reset may have overtaken an answer. The next event reads whatever is there.
    if (error == EPIPE) return true;
    // The listener gave up on a handshake that this rank, being busy, left waiting.
    if (error == ECONNRESET && with_.keys != nullptr && now >= one.deadline) one.calls = 1;
    if (error == ECONNRESET && one.calls < max_calls) return false;
    if (error != 0) {
      end(one, error, now);
    } else if (!one.connected() ? now >= one.deadline : with_.liveness.silent(one.socket.get())) {
      end(one, ETIMEDOUT, now);
    }
    return true;
  }

  int write(attempt& one, bytes_view early) {
    // A cipher counts no byte of a batch until all have left, and the answer to the greeting may come before that.
    if (one.socket.encrypted() != nullptr && one.sent == 0 && !early.empty()) {
      if (const int error = write(one, {}); error != 0 || one.sent == 0) return error;
    }
    const std::size_t greeted = std::min(one.sent, sizeof hello_);
    early = early.subspan(one.sent - greeted);
    if (greeted == sizeof hello_ && early.empty()) return 0;
    const std::array parts{entry_for(std::as_bytes(std::span(&hello_, 1)).subspan(greeted)), entry_for(early)};
    const ssize_t count = one.socket.send(parts);
    if (count < 0) return errno == EAGAIN ? 0 : errno == ECONNRESET ? EPIPE : errno;
    one.sent += static_cast<std::size_t>(count);
    greeted_ = true;
    return 0;
  }

  void judge_reply(attempt& one) {
    const auto is = [&](answer kind) { return one.sent >= sizeof hello_ && one.reply == answer_word(hello_, kind); };
    if (is(answer::welcome)) {
      winner_ = &one;
      return;
    }
    cause_is_known_ |= is(answer::exhausted);
    mistrusted_ |= is(answer::stranger);
    if (!is(answer::outdated)) note_refusal(one);
    one.fate = is(answer::stranger)    ? "another rank or job listens there"
               : is(answer::unwanted)  ? "it turned the connection away"
               : is(answer::outdated)  ? "it has a newer connection"
               : is(answer::exhausted) ? "it has reached its descriptor limit; raise it with ulimit -n"
                                       : "something else listens there";
    close(one);
  }

  void end(attempt& one, int error, instant now) {
    // A refusal from so near almost surely comes from the peer's host.
    if (error == ECONNREFUSED && one.way <= reach::same_subnet && give_up_ == never) give_up_ = now + refusal_grace;
    const bool mistrusted = error == EPROTO && one.socket.encrypted() != nullptr;
    mistrusted_ |= mistrusted;
    cause_is_known_ |= mistrusted || is_shortage(error);
    if (mistrusted || error == ECONNREFUSED || is_shortage(error)) note_refusal(one);
    one.fate = mistrusted           ? one.socket.encrypted()->failure()
               : error == ETIMEDOUT ? "no answer"
                                    : system_message(error);
    close(one);
  }

  // What a doubtful address says may be this host's own word, unless there is no better one.
  void note_refusal(const attempt& one) noexcept {
    refused_ |= one.way != reach::doubtful || attempts_.front().way == reach::doubtful;
  }

  // A forked child may hold a copy of the socket, so closing it would not be enough.
  void close(attempt& one, bool owner = true) noexcept {
    if (one.socket && owner) {
      events_.remove(one.socket.get());
      ::shutdown(one.socket.get(), SHUT_WR);
    }
    one.socket.reset();
  }

  epoll_set& events_;
  std::uint64_t label_;
  settings with_;
  siphash_key secret_;
  greeting hello_;
  std::vector<attempt> attempts_;
  attempt* winner_ = nullptr;
  instant next_start_{};
  instant give_up_ = never;
  instant due_{};
  bool greeted_ = false;
  bool refused_ = false;
  bool mistrusted_ = false;
  bool cause_is_known_ = false;  // and it is not the choice of addresses
  pid_t process_ = ::getpid();
};

}  // namespace sennit::detail
