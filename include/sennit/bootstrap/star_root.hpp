// Rank 0 of a star. It listens only until every rank is in. Until a connection has proved the secret, the root never
// waits for it, reads one claim from it at most, and drops it when newer ones need the room.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/bootstrap/star.hpp>
#include <sennit/os/epoll_set.hpp>
#include <sennit/os/random.hpp>

#include <vector>

SENNIT_COLD_BEGIN
namespace sennit::detail {

class star_root final : public star_exchange {
 public:
  [[gnu::cold]] explicit star_root(const star_setup& setup)
      : ranks_(static_cast<std::size_t>(setup.size)), sockets_(2 * ranks_ + spare_callers) {
    take_place(0, setup.size);
    listen(setup.root);
    const instant deadline = after(clock::now(), setup.timeout);
    try {
      while (admitted_ < ranks_) {
        std::uint64_t label = 0;
        if (clock::now() >= deadline || !next_event(label, deadline)) fail_missing(setup.root);
        if (label == 0) {
          accept();
        } else if (label < ranks_) {
          fail(errc::peer_lost, {"join: rank ", label, " left before every rank had joined"});
        } else {
          hear(label, setup);
        }
      }
    } catch (const error& failure) {
      tell_all(failure.what(), nullptr);
      throw;
    }
    drop(sockets_[0]);
    for (std::size_t index = ranks_; index < sockets_.size(); ++index) drop(sockets_[index]);
    tell_all({}, nullptr);
  }

  [[gnu::cold]] ~star_root() override { leave(); }

 private:
  // There is room for every rank to call at once, and for this many others.
  static constexpr std::size_t spare_callers = 16;

  // A name may mean loopback here and a real interface elsewhere, and a forwarded address is not ours to bind. In
  // both cases the root listens on every interface.
  void listen(const root_address& root) {
    int cause = EADDRNOTAVAIL;
    for (const std::string_view host : {root.host, std::string_view("::"), std::string_view("0.0.0.0")}) {
      const resolved_host numeric(host, root.port, AI_NUMERICHOST);
      if (numeric.first() == nullptr || !(sockets_[0] = open_socket(*numeric.first()))) continue;
      const int socket = sockets_[0].get();
      set_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
      set_option(socket, SOL_SOCKET, SO_RCVLOWAT, sizeof(claim));  // a caller is ready once its whole claim is here
      if (::bind(socket, numeric.first()->ai_addr, numeric.first()->ai_addrlen) == 0 &&
          ::listen(socket, SOMAXCONN) == 0 && events_.add(socket, EPOLLIN, 0)) {
        return;
      }
      cause = errno;
      if (cause != EADDRNOTAVAIL) break;
    }
    fail(errc::io_error, {"join: rank 0 cannot listen at ", root.host, " port ", root.port, ": ", system_message(cause),
                          ". Choose another port in SENNIT_ROOT."});
  }

  // One at a time, so that no event is about a connection that has since been dropped.
  [[gnu::cold, gnu::noinline]] bool next_event(std::uint64_t& label, instant deadline) {
    epoll_event event{};
    while (events_.ready({&event, 1}).empty()) {
      if (!await_ready(events_.fd(), POLLIN, deadline)) return false;
    }
    label = event.data.u64;
    return true;
  }

  // Callers are numbered from ranks_ up, and take their places in a ring.
  [[nodiscard]] descriptor& caller(std::uint64_t number) noexcept {
    return sockets_[ranks_ + number % (ranks_ + spare_callers)];
  }

  [[gnu::cold, gnu::noinline]] void drop(descriptor& socket) noexcept {
    if (socket) events_.remove(socket.get());
    socket.reset();
  }

  void accept() {
    descriptor accepted(::accept4(sockets_[0].get(), nullptr, nullptr, SOCK_CLOEXEC));
    const int socket = accepted.get();
    if (!accepted) {
      if (is_shortage(errno)) drop_oldest_caller();
      return;
    }
    const std::uint64_t number = next_caller_++;
    drop(caller(number));
    caller(number) = std::move(accepted);
    const challenge asked{challenge::version_1, first_nonce_ + number};
    if (!send_all(socket, bytes_of_message(asked), {}) || !events_.add(socket, EPOLLIN, number)) drop(caller(number));
  }

  void drop_oldest_caller() {
    const int cause = errno;
    rlimit limit{};
    const bool ranks_could_fit = ::getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur > ranks_;
    for (std::size_t step = 0; ranks_could_fit && step < ranks_ + spare_callers; ++step) {
      if (descriptor& oldest = caller(next_caller_ + step)) return drop(oldest);
    }
    fail_system(text({"join: rank 0 needs a connection to each of ", ranks_ - 1, " ranks"}), cause);
  }

  void hear(std::uint64_t number, const star_setup& setup) {
    const int socket = caller(number).get();
    claim heard{};
    if (!receive_all(socket, &heard, sizeof heard, {})) return drop(caller(number));
    ruling outcome = setup.secret.judge(first_nonce_ + number, heard, size());
    if (outcome == ruling::admitted && sockets_[heard.rank]) outcome = ruling::rank_taken;
    send_all(socket, bytes_of_message(setup.secret.make_verdict(first_nonce_ + number, heard, outcome)), {});
    if (outcome != ruling::admitted) {
      last_refusal_ = explain(outcome);
      return drop(caller(number));
    }
    set_option(socket, SOL_SOCKET, SO_RCVLOWAT, 1);
    events_.change(socket, EPOLLIN | EPOLLONESHOT, heard.rank);
    sockets_[heard.rank] = std::move(caller(number));
    ++admitted_;
  }

  [[noreturn]] void fail_missing(const root_address& root) const {
    std::size_t missing = 1;
    while (sockets_[missing]) ++missing;
    fail_late({"join: only ", admitted_, " of ", ranks_, " ranks have come to ", root.host, " port ", root.port,
               "; the first one missing is rank ", missing, *last_refusal_ != '\0' ? ". A caller was refused: " : "",
               last_refusal_});
  }

  // Each rank's socket is armed for one event a round, so one that has taken part cannot end the round by leaving.
  [[gnu::cold]] void gather(std::uint64_t /*round*/, std::string_view mine, std::string* all) override {
    append(all[0], {mine});
    try {
      for (std::size_t waiting = ranks_ - 1; waiting != 0; --waiting) {
        std::uint64_t peer = 0;
        if (!next_event(peer, never)) fail_system("all_gather: cannot wait");
        if (!receive_frame(sockets_[peer].get(), all[peer])) fail_gone(static_cast<int>(peer), "left the job");
      }
    } catch (const error& failure) {
      tell_all(failure.what(), nullptr);
      throw;
    }
    tell_all({}, all);
  }

  // A rank that cannot be told shows as gone in the next round. After a failure there is none, so the root hangs up.
  [[gnu::cold, gnu::noinline]] void tell_all(std::string_view failure, const std::string* all) {
    std::string frames;
    append_frame(frames, failure);
    for (std::size_t peer = 0; all != nullptr && peer < ranks_; ++peer) append_frame(frames, all[peer]);
    for (std::size_t peer = 1; peer < ranks_; ++peer) {
      send_all(sockets_[peer].get(), frames, never);
      events_.change(sockets_[peer].get(), EPOLLIN | EPOLLONESHOT, peer);
    }
    if (!failure.empty()) depart(0, {});
  }

  // Closing would not be enough: a forked child may have copies.
  [[gnu::cold, gnu::noinline]] void depart(std::uint64_t /*round*/, duration /*patience*/) override {
    for (descriptor& socket : sockets_) {
      if (socket) ::shutdown(socket.get(), SHUT_RDWR);
      drop(socket);
    }
  }

  std::size_t ranks_;
  std::vector<descriptor> sockets_;  // the listener, ranks 1 and up, then the ring of callers
  epoll_set events_;                 // labelled with 0, a rank, or a caller's number
  std::size_t admitted_ = 1;
  std::uint64_t next_caller_ = ranks_;
  std::uint64_t first_nonce_ = random_word();
  const char* last_refusal_ = "";
};

}  // namespace sennit::detail
SENNIT_COLD_END
