// Liveness for transports that have no connection of their own.
//
// A watcher holds an idle TCP connection to the peer's lifeline. The peer's kernel completes it, answers its probes and
// resets it when the process ends, so a busy or stopped peer is never reported. A pidfd covers a process on this host
// whose forked child keeps the sockets open. It costs four descriptors, one for each watcher and two for each watched.
#pragma once

#include <sennit/base/options.hpp>
#include <sennit/os/link_state.hpp>
#include <sennit/os/redial.hpp>

#include <sys/syscall.h>
#include <sys/timerfd.h>

#include <concepts>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace sennit::detail {

class lifeline {
 public:
  // lifeline(setup.settings, setup.self, setup.loopback_only). `rail` picks one of the choices in "eth0 | eth1".
  lifeline(const options& settings, const identity_like auto& self, bool loopback_only, std::size_t rail = 0)
      : with_{self.id, keepalive(settings.peer_timeout), saturated(settings.connect_timeout)},
        patience_(saturated(settings.peer_timeout)),
        here_(self.where),
        listener_(events_, label(source::listener, 0), {self.id, self.secret}, with_.liveness, loopback_only, {}, rail),
        timer_(::timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC)) {
    if (!timer_ || !events_.add(timer_.get(), EPOLLIN, label(source::timer, 0))) fail_system("cannot create a timer");
  }
  lifeline(const lifeline&) = delete;
  lifeline& operator=(const lifeline&) = delete;

  // Every watcher reports this rank as lost.
  ~lifeline() {
    if (::getpid() != process_) return;
    for (const cipher_socket& watcher : watchers_) ::shutdown(watcher.get(), SHUT_RDWR);
  }

  [[nodiscard]] const std::string& describe() const noexcept { return listener_.address(); }

  // From now on a connection that is reset or silent is made again for as long as it takes. Only a refusal or the end
  // of its process loses a peer, until limit_silence() lets options::peer_timeout do so too.
  void enable_reconnect() noexcept {
    reconnects_ = true;
    with_.liveness = keepalive(break_timeout);
  }
  void limit_silence(int peer) noexcept {
    if (line* const to = find(peer)) to->silence_is_limited = true;
  }

  // A peer whose connection has broken since it was last up, or -1.
  [[nodiscard]] int next_break() noexcept {
    if (breaks_.empty()) return -1;
    const int peer = breaks_.back();
    breaks_.pop_back();
    return peer;
  }

  [[nodiscard]] link_state state_of(int peer) noexcept {
    const line* const to = find(peer);
    if (to == nullptr || !to->broken) return link_state::up;
    return to->dial && to->dial->connected() ? link_state::answered : link_state::silent;
  }

  // If the peer offers this address, no other is tried. The lifeline then shares the fate of that path.
  [[gnu::cold]] void pin_address(int peer, const ip_address& path) {
    std::string& offered = find(peer)->callee.address;
    const std::string_view wanted(reinterpret_cast<const char*>(&path), sizeof path);
    for (std::size_t at = sizeof(std::uint16_t); at < offered.size(); at += sizeof path) {
      if (offered.compare(at, sizeof path, wanted) == 0) offered.replace(sizeof(std::uint16_t), offered.size(), wanted);
    }
  }

  // Opens nothing. Throws if `address` is not what a describe() gave.
  void learn(int peer, const identity_like auto& who, std::string_view address) {
    learn(peer, {who.id, who.secret}, who.where, address);
  }

  // From now on service() reports the peer's end, even one that has come already. A second call does nothing.
  [[gnu::cold, gnu::noinline]] void watch(int peer) {
    line* to = find(peer);
    if (to == nullptr || to->watched) return;
    to->watched = true;
    if (to->process != 0) {
      to->pidfd.reset(static_cast<int>(::syscall(SYS_pidfd_open, to->process, 0)));
      if (!to->pidfd && errno == ESRCH) return lose(peer, exited);
      if (to->pidfd) events_.add(to->pidfd.get(), EPOLLIN, label(source::process, peer));
    }
    dial(peer, reconnects_ ? to->pace.next(with_) : with_);
  }

  // The peer is never reported after this. It does not see this rank as lost.
  [[gnu::cold, gnu::noinline]] void forget(int peer) noexcept {
    line* to = find(peer);
    if (to == nullptr) return;
    hang_up(*to);
    std::erase(breaks_, peer);
    lines_[static_cast<std::size_t>(peer)].reset();
  }

  // Readable whenever service() has work. It covers the timers too.
  [[nodiscard]] int fd() const noexcept { return events_.fd(); }

  // One system call when nothing has happened. Reports each peer once, with a cause that continues the words
  // "rank 3 is lost: ", and tells whether it reported any. on_lost may call watch() and forget().
  template <std::invocable<int, std::string_view> OnLost>
  bool service(OnLost&& on_lost) {
    look();
    bool reported = false;
    for (std::size_t peer = 0; has_news_ && peer < lines_.size(); ++peer) {
      if (!lines_[peer] || lines_[peer]->cause.empty()) continue;
      const std::unique_ptr<line> lost = std::move(lines_[peer]);
      on_lost(static_cast<int>(peer), std::string_view(lost->cause));
      reported = true;
    }
    has_news_ = false;
    return reported;
  }

 private:
  static constexpr const char* exited = "its process has ended";
  static constexpr std::chrono::seconds longest_attempt{2};

  enum class source : std::uint8_t { listener, timer, watcher, socket, process };

  struct line {
    contact callee;
    std::uint32_t process = 0;  // 0 if it cannot be seen from here
    bool watched = false;
    bool broken = false;
    bool silence_is_limited = false;
    std::unique_ptr<dialer> dial{};
    instant dialed{};
    cipher_socket socket{};
    descriptor pidfd{};
    redial_pace pace{};
    duration silence{};   // what the attempts since its connection broke have taken
    std::string cause{};  // set once it is lost
  };

  static std::uint64_t label(source kind, int index) noexcept {
    return static_cast<std::uint64_t>(index) << 8 | static_cast<std::uint64_t>(kind);
  }

  line* find(int peer) noexcept {
    const auto index = static_cast<std::size_t>(peer);
    return index < lines_.size() ? lines_[index].get() : nullptr;
  }

  [[gnu::cold, gnu::noinline]] void learn(int peer, const credentials& who, const location& where,
                                          std::string_view address) {
    if (!contact::well_formed(address)) fail(errc::mismatch, {"peer ", peer, " gave a malformed lifeline address"});
    const auto index = static_cast<std::size_t>(peer);
    if (index >= lines_.size()) lines_.resize(index + 1);
    lines_[index] = std::make_unique<line>(line{.callee = {who, std::string(address), here_.same_host(where)},
                                                .process = here_.sees_process_of(where) ? where.process : 0});
  }

  [[gnu::noinline]] void look() {
    std::array<epoll_event, 32> room;
    for (const epoll_event& event : events_.ready(room)) {
      const auto index = static_cast<int>(event.data.u64 >> 8);
      switch (static_cast<source>(event.data.u64 & 0xff)) {
        case source::listener: admit(); break;
        case source::timer: on_timer(); break;
        case source::watcher: release(watchers_[static_cast<std::size_t>(index)]); break;
        case source::socket: check_socket(index); break;
        case source::process: lose(index, exited); break;
      }
    }
  }

  [[gnu::cold]] void admit() {
    for (visitor guest; (guest = listener_.next()).socket;) {
      std::size_t place = 0;
      while (place < watchers_.size() && watchers_[place]) ++place;
      if (place == watchers_.size()) watchers_.emplace_back();
      const bool room =
          !guest.exhausted && events_.add(guest.socket.get(), EPOLLIN, label(source::watcher, static_cast<int>(place)));
      guest.reply(room ? answer::welcome : answer::exhausted);
      if (room) watchers_[place] = std::move(guest.socket);
    }
    wake_by(listener_.due());
  }

  [[gnu::cold]] void on_timer() {
    const itimerspec off{};
    ::timerfd_settime(timer_.get(), 0, &off, nullptr);
    alarm_ = never;
    admit();
    for (std::size_t peer = 0; peer < lines_.size(); ++peer) {
      if (lines_[peer] && lines_[peer]->dial) check_socket(static_cast<int>(peer));
    }
  }

  [[gnu::cold]] void dial(int peer, const dialer::settings& with) {
    line& to = *find(peer);
    release(to.socket);
    to.dial = std::make_unique<dialer>(events_, label(source::socket, peer), with, to.callee, listener_.interfaces());
    to.dialed = clock::now();
    reconnects_ ? wake_by(to.dialed) : check_socket(peer);
  }

  // Tells whether it is worth another attempt. The time that this rank spent computing is no silence of the peer's.
  [[gnu::cold]] bool redial(int peer, bool was_connected) {
    line& to = *find(peer);
    to.silence =
        was_connected ? duration() : to.silence + std::min<duration>(clock::now() - to.dialed, longest_attempt);
    if (!reconnects_ || (to.silence_is_limited && to.silence >= patience_)) return false;
    if (!std::exchange(to.broken, true)) breaks_.push_back(peer);
    to.pace.note_end(was_connected);
    dial(peer, to.pace.next(with_));
    return true;
  }

  [[gnu::cold]] void check_socket(int peer) {
    line* to = find(peer);
    if (to == nullptr || !to->cause.empty()) return;
    if (to->dial) {
      switch (to->dial->step()) {
        case dialer::outcome::trying: return wake_by(to->dial->due());
        case dialer::outcome::failed:
          if (to->dial->conclusive() || !redial(peer, false)) lose(peer, to->dial->failure());
          return;
        case dialer::outcome::welcomed: break;
      }
      to->socket = to->dial->take();
      to->dial.reset();
      to->broken = false;
      if (!events_.add(to->socket.get(), EPOLLIN, label(source::socket, peer))) {
        return lose(peer, text({"cannot watch it: ", system_message(errno)}));
      }
    }
    char byte = 0;
    const int error = ::recv(to->socket.get(), &byte, 1, 0) < 0 ? errno : ECONNRESET;
    if (error != EAGAIN && !redial(peer, true)) lose(peer, with_.liveness.cause_of(error));
  }

  [[gnu::cold]] void lose(int peer, std::string cause) {
    line* to = find(peer);
    if (to == nullptr || !to->cause.empty()) return;
    to->cause = std::move(cause);
    hang_up(*to);
    has_news_ = true;
    wake_by(clock::now());
  }

  void hang_up(line& to) noexcept {
    to.dial.reset();
    release(to.socket);
    release(to.pidfd);
  }

  template <class Descriptor>
  void release(Descriptor& held) noexcept {
    if (held) events_.remove(held.get());
    held.reset();
  }

  void wake_by(instant when) noexcept {
    if (when >= alarm_) return;
    alarm_ = when;
    const std::int64_t delay = std::max<std::int64_t>(duration(when - clock::now()).count(), 1);
    const itimerspec setting{.it_interval = {}, .it_value = {delay / 1'000'000'000, delay % 1'000'000'000}};
    ::timerfd_settime(timer_.get(), 0, &setting, nullptr);
  }

  dialer::settings with_;
  duration patience_;
  location here_;
  epoll_set events_;
  listener listener_;
  descriptor timer_;
  instant alarm_ = never;
  std::vector<std::unique_ptr<line>> lines_;
  std::vector<cipher_socket> watchers_;
  std::vector<int> breaks_;
  bool reconnects_ = false;
  bool has_news_ = false;
  pid_t process_ = ::getpid();
};

}  // namespace sennit::detail
