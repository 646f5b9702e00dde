// Listens for other ranks, and hands over only connections that have greeted properly.
//
// No deadline applies to a greeting, since its caller may be computing. Instead few connections may wait for theirs,
// and a new one displaces the oldest, whose dialer calls again. A handshake holds more memory than a greeting, so
// under a cipher they also have a deadline.
#pragma once

#include <sennit/base/clock.hpp>
#include <sennit/os/cipher.hpp>
#include <sennit/os/epoll_set.hpp>
#include <sennit/os/greeting.hpp>
#include <sennit/os/interfaces.hpp>
#include <sennit/os/keepalive.hpp>

#include <fcntl.h>
#include <poll.h>

#include <array>
#include <cstdlib>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace sennit::detail {

// A connection that has greeted. Its new owner answers it.
struct visitor {
  cipher_socket socket{};
  greeting heard{};
  bool exhausted = false;  // it has the last descriptor, and must be turned away

  [[nodiscard]] std::uint64_t caller() const noexcept { return le64toh(heard.caller); }
  [[nodiscard]] std::uint64_t generation() const noexcept { return le64toh(heard.generation); }

  void reply(answer kind) const {
    std::uint64_t word = answer_word(heard, kind);
    const iovec entry{&word, sizeof word};
    socket.send({&entry, 1});  // an empty socket has room
  }
};

class listener {
 public:
  static constexpr std::size_t max_addresses = 32;
  static constexpr std::size_t max_strangers = 16;
  static constexpr std::size_t max_handshakes = 1024;

  // An empty `choice` of interfaces defers to SENNIT_INTERFACE. Its descriptors join `events` under `label`.
  [[gnu::cold, gnu::noinline]] listener(epoll_set& events, std::uint64_t label, const credentials& self,
                                        const keepalive& liveness, bool loopback_only, std::string_view choice = {},
                                        std::size_t rail = 0)
      : events_(events), label_(label), self_(self), interfaces_(host_interfaces()) {
    std::string_view setting = "options.tcp.interfaces";
    if (const char* variable = std::getenv("SENNIT_INTERFACE"); variable != nullptr && names_no_interface(choice)) {
      choice = variable;
      setting = "SENNIT_INTERFACE";
    }
    std::vector<interface_address> chosen = choose_interfaces(interfaces_, choice_of_rail(choice, rail), setting);
    if (loopback_only || chosen.empty()) {
      chosen.assign(1, {.address = ip_address::loopback_v4()});
      if (!open(chosen[0].address, liveness) && !is_shortage(errno)) {
        open(chosen[0].address = ip_address::loopback_v6(), liveness);
      }
    } else if (chosen.size() == 1) {
      open(chosen[0].address, liveness);
    } else if (!open({}, liveness)) {
      open(ip_address::from_v4({}), liveness);
    }
    start("cannot listen for other ranks", chosen);
  }
  // At `where` alone, even while connections of an earlier listener there linger. `failure` opens the error.
  [[gnu::cold, gnu::noinline]] listener(epoll_set& events, const credentials& self, const keepalive& liveness,
                                        const ip_endpoint& where, std::string_view failure)
      : events_(events), label_(0), self_(self) {
    if (!open(where.address, liveness, where.port) && where.address == ip_address{} && errno == EAFNOSUPPORT) {
      open(ip_address::from_v4({}), liveness, where.port);
    }
    start(failure, std::array{interface_address{.address = where.address}});
  }
  listener(const listener&) = delete;
  listener& operator=(const listener&) = delete;

  // A forked child may hold copies of the sockets, so closing them would not be enough.
  ~listener() {
    if (::getpid() != process_) return;
    ::shutdown(socket_.get(), SHUT_RDWR);
    for (const stranger& one : strangers_) ::shutdown(one.socket.get(), SHUT_RDWR);
  }

  // Callers must now greet under a cipher, within `patience`. That takes several turns, so there is room for all the
  // `callers` that may come at once.
  void encrypt(const keyring& keys, std::size_t callers, duration patience) {
    keys_ = &keys;
    patience_ = patience;
    strangers_.resize(max_strangers + std::min(callers, max_handshakes));
  }

  // The port in network order, then 16 bytes for each address, best first.
  [[nodiscard]] const std::string& address() const noexcept { return address_; }
  // The same in words: "eth0 (10.0.0.7), ib0 (10.1.0.7)".
  [[nodiscard, gnu::cold, gnu::noinline]] std::string offered() const {
    std::string words;
    for (std::size_t at = sizeof(in_port_t); at < address_.size(); at += sizeof(ip_address)) {
      const char* name = "an interface";
      ip_address one;
      std::memcpy(static_cast<void*>(&one), address_.data() + at, sizeof one);
      for (const interface_address& each : interfaces_) name = each.address == one ? each.name.data() : name;
      append(words, {words.empty() ? "" : ", ", name, " (", one.to_string(), ")"});
    }
    return words;
  }
  [[nodiscard]] const std::vector<interface_address>& interfaces() const noexcept { return interfaces_; }

  // When next() should be called even without an event.
  [[nodiscard]] instant due() const noexcept { return std::min(resume_, expiry_); }

  // Call it until the socket is empty. It may stop early in a flood, and `events` then stays ready.
  [[nodiscard, gnu::cold, gnu::noinline]] visitor next() {
    if (resume_ != never && clock::now() >= resume_) {
      resume_ = never;
      events_.change(socket_.get(), EPOLLIN, label_);
    }
    for (stranger& one : strangers_) {
      if (one.socket && hear(one)) return admit(one);
      if (one.socket && one.deadline != never && clock::now() >= one.deadline) drop(one);
    }
    for (std::size_t turn = 0; turn < max_strangers && resume_ == never && has_caller(); ++turn) {
      stranger* one = accept();
      if (one != nullptr && hear(*one)) return admit(*one);
    }
    keep_spare();
    expiry_ = never;
    for (const stranger& one : strangers_) expiry_ = std::min(expiry_, one.socket ? one.deadline : never);
    return {};
  }

 private:
  struct stranger {
    cipher_socket socket;
    greeting heard;
    std::size_t bytes = 0;
    std::uint64_t arrival = 0;
    instant deadline = never;
  };

  void start(std::string_view failure, std::span<const interface_address> chosen) {
    if (!socket_ || !events_.add(socket_.get(), EPOLLIN, label_) || !keep_spare()) fail_system(failure);
    sockaddr_in6 bound{};  // the port lies at the same place for IPv4
    socklen_t size = sizeof bound;
    ::getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&bound), &size);
    address_.append(reinterpret_cast<const char*>(&bound.sin6_port), sizeof bound.sin6_port);
    for (std::size_t i = 0; i < std::min(chosen.size(), max_addresses); ++i) {
      address_.append(reinterpret_cast<const char*>(&chosen[i].address), sizeof(ip_address));
    }
  }

  // With no `port`, the system chooses one.
  bool open(const ip_address& address, const keepalive& liveness, std::optional<std::uint16_t> port = {}) noexcept {
    const ip_endpoint where{address, port.value_or(0)};
    descriptor socket(::socket(where.family(), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (!socket) return false;
    if (!address.is_v4()) set_socket_option(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, 0);
    if (port) set_socket_option(socket.get(), SOL_SOCKET, SO_REUSEADDR, 1);
    liveness.apply(socket.get());
    // The kernel cuts the backlog down to net.core.somaxconn. It holds the callers of a busy rank.
    if (where.apply(::bind, socket.get()) != 0 || ::listen(socket.get(), 1 << 20) != 0) return false;
    socket_ = std::move(socket);
    return true;
  }

  [[nodiscard]] bool has_caller() const noexcept {
    pollfd query{.fd = socket_.get(), .events = POLLIN, .revents = 0};
    return ::poll(&query, 1, 0) == 1;
  }

  stranger* accept() {
    descriptor socket(::accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!socket) {
      if (errno != EAGAIN && errno != ECONNABORTED && !free_descriptor()) {
        resume_ = clock::now() + std::chrono::milliseconds(100);
        events_.change(socket_.get(), 0, label_);
      }
      return nullptr;
    }
    stranger* place = strangers_.data();
    for (stranger& one : strangers_) place = one.arrival < place->arrival ? &one : place;
    drop(*place);
    cipher_socket line(std::move(socket), keys_, call_side::callee, self_.secret);
    if (!events_.add(line.get(), EPOLLIN, label_)) return nullptr;
    *place = {std::move(line), {}, 0, ++arrivals_, after(clock::now(), patience_)};
    return place;
  }

  // Whether a right greeting is complete.
  bool hear(stranger& one) {
    const ssize_t count =
        one.socket.receive(reinterpret_cast<char*>(&one.heard) + one.bytes, sizeof one.heard - one.bytes);
    if (count < 0 && errno == EAGAIN) return false;
    if (count > 0) {
      one.bytes += static_cast<std::size_t>(count);
      if (one.bytes < sizeof one.heard) return false;
      if (one.heard.is_for(self_)) return true;
      release(one).reply(answer::stranger);
    }
    drop(one);
    return false;
  }

  visitor admit(stranger& one) noexcept {
    visitor guest = release(one);
    while (!keep_spare() && !guest.exhausted) guest.exhausted = !free_descriptor();
    return guest;
  }

  visitor release(stranger& one) noexcept {
    events_.remove(one.socket.get());
    one.arrival = 0;
    return {std::move(one.socket), one.heard};
  }

  void drop(stranger& one) noexcept {
    if (one.socket) release(one);
  }

  // At the descriptor limit, the spare lets a caller in for long enough to be told so.
  bool keep_spare() noexcept {
    if (!spare_) spare_.reset(::fcntl(events_.fd(), F_DUPFD_CLOEXEC, 0));
    return static_cast<bool>(spare_);
  }

  bool free_descriptor() noexcept {
    if (spare_) {
      spare_.reset();
      return true;
    }
    stranger* oldest = nullptr;
    for (stranger& one : strangers_) {
      if (one.socket && (oldest == nullptr || one.arrival < oldest->arrival)) oldest = &one;
    }
    if (oldest != nullptr) drop(*oldest);
    return oldest != nullptr;
  }

  epoll_set& events_;
  std::uint64_t label_;
  credentials self_;
  std::vector<interface_address> interfaces_;
  std::string address_;
  descriptor socket_;
  descriptor spare_;
  const keyring* keys_ = nullptr;
  duration patience_ = forever;
  std::vector<stranger> strangers_{max_strangers};
  std::uint64_t arrivals_ = 0;
  instant resume_ = never;
  instant expiry_ = never;  // the first deadline of a stranger
  pid_t process_ = ::getpid();
};

}  // namespace sennit::detail
