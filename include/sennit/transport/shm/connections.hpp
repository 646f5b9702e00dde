// Opens, accepts and closes the links of the shared-memory transport: everything in it that takes a system call.
// No step waits for the peer, so a frame can be sent to a rank that is computing and read after its sender has gone.
#pragma once

#include <sennit/base/clock.hpp>
#include <sennit/base/cold.hpp>
#include <sennit/base/compilation.hpp>
#include <sennit/os/epoll_set.hpp>
#include <sennit/os/local_socket.hpp>
#include <sennit/os/system_error.hpp>
#include <sennit/transport/setup.hpp>
#include <sennit/transport/shm/link.hpp>
#include <sennit/transport/shm/poll_set.hpp>

#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <vector>

namespace sennit::detail {

class shm_connections {
 public:
  static constexpr const char* gone = closed_or_died;

  [[gnu::cold]] explicit shm_connections(const transport_setup& setup);
  shm_connections(const shm_connections&) = delete;
  shm_connections& operator=(const shm_connections&) = delete;
  [[gnu::cold]] ~shm_connections();

  [[nodiscard]] int fd() const noexcept { return events_.fd(); }
  [[nodiscard, gnu::always_inline]] shm_link& at(int peer) noexcept { return all[static_cast<std::size_t>(peer)]; }

  // Makes the ring to the peer. If that fails for now, `retrying` is set; if for good, the link ends.
  [[gnu::cold]] void open(int peer) noexcept;

  // A socket outlives its process if a forked child has a copy, so the process is watched as well where it can be.
  [[gnu::cold]] void watch(int peer) noexcept;

  [[nodiscard, gnu::cold]] bool send_note(int socket, const shm_link& to, shm_note::subject about, std::uint32_t number,
                                          int file) const noexcept;

  // Has polls look at the peer's ring again.
  [[gnu::noinline]] void wake_ring(int peer) noexcept {
    if (!rings.is_dormant(peer)) return;
    rings.activate(peer);
    at(peer).reader.awake();
    at(peer).idle_rounds = 0;
  }

  // Empties the socket of doorbells and takes the chunks that came among them.
  void read_socket(shm_link& link, const descriptor& socket);

  // Returns whether a ring has come or woken.
  bool handle_events();

  // Takes every connection that waits, so that afterwards a peer known to be gone has no ring still to come.
  [[gnu::cold]] void accept();

  void end(shm_link& link, const char* why, int number = 0) noexcept {
    link.end(why, number);
    ending = true;
  }

  [[gnu::cold]] void close(int peer) noexcept;

  std::vector<shm_link> all;
  poll_set rings;         // the peers whose ring has come
  bool ending = false;    // some link may be
  bool retrying = false;  // a link could not be opened yet, and no descriptor will tell when it can

 private:
  enum class source : std::uint8_t { listener, inbound, outbound, process };

  static local_name name_of(std::uint64_t id) noexcept { return {"sennit-shm-", id}; }
  static std::uint64_t event(source from, int peer) noexcept {
    return static_cast<std::uint64_t>(peer) << 8 | static_cast<std::uint8_t>(from);
  }

  [[gnu::cold]] void cannot_open(shm_link& link, const char* what) noexcept;

  // False while the connection has said nothing. A good greeting moves the socket to its link.
  [[nodiscard, gnu::cold]] bool hear(descriptor& socket);

  // accept4 takes a descriptor before it looks for a caller, so its failure does not mean that there is one.
  [[nodiscard, gnu::cold]] bool has_caller() const noexcept;

  // There is no telling whose connection could not be taken, so every peer that has not been heard yet is given up.
  [[gnu::cold]] void stop_listening(int number) noexcept;

  void drop(descriptor& fd) noexcept;

  // The shutdown reaches the peer even if a forked child holds a copy. A child that merely unwinds must not do it.
  [[gnu::cold, gnu::noinline]] void hang_up(descriptor& socket) noexcept {
    if (!socket || static_cast<std::uint32_t>(::getpid()) != self_.where.process) return;
    ::shutdown(socket.get(), SHUT_RDWR);
    drop(socket);
  }

  [[gnu::cold, gnu::noinline]] void hang_up(shm_link& link) noexcept {
    hang_up(link.out.socket);
    hang_up(link.in.socket);
    hang_up(link.process_watch);
  }

  const identity& self_;
  std::uint32_t origin_;
  std::size_t first_bytes_;  // of a ring, until its traffic needs more
  epoll_set events_;
  descriptor listener_;
  std::array<descriptor, 16> strangers_;  // accepted, and silent so far
  std::size_t next_stranger_ = 0;
};

#if SENNIT_DEFINITIONS
SENNIT_COLD_BEGIN

SENNIT_DECL shm_connections::shm_connections(const transport_setup& setup)
    : self_(setup.self),
      origin_(setup.settings.counter_origin),
      first_bytes_(setup.crowded ? ring_layout::crowded_bytes : ring_layout::narrow_bytes),
      listener_(name_of(self_.id).listen()) {
  if (!listener_ || !events_.add(listener_.get(), EPOLLIN, event(source::listener, 0))) fail_system("cannot listen");
}

SENNIT_DECL shm_connections::~shm_connections() {
  hang_up(listener_);
  for (shm_link& link : all) hang_up(link);
}

[[gnu::noinline]] SENNIT_DECL void shm_connections::open(int peer) noexcept {
  shm_link& link = at(peer);
  descriptor socket = name_of(link.id).connect();
  if (!socket) return cannot_open(link, "cannot connect to it");
  const ucred who = peer_credentials(socket.get());
  if (who.uid != self_.where.user) return end(link, "another user holds its address");
  const descriptor file = make_sealed_memory("sennit-ring", link.ring_bytes);
  // Reserved now, so that a shortage is an error and not SIGBUS in the middle of a frame.
  const std::size_t used = std::min(link.ring_bytes, first_bytes_);
  const bool reserved = file && ::fallocate(file.get(), 0, 0, static_cast<off_t>(used)) == 0;
  mapping memory = reserved ? mapping(file.get(), link.ring_bytes) : mapping();
  if (!memory) return cannot_open(link, "cannot make a ring to it");
  if (!send_note(socket.get(), link, shm_note::ring, origin_, file.get()) ||
      !events_.add(socket.get(), EPOLLIN, event(source::outbound, peer))) {
    return cannot_open(link, "cannot pass a ring to it");
  }
  link.process = who.pid;
  link.writer = ring_writer<>({memory.data(), memory.size()}, origin_, used);
  link.out = {std::move(socket), std::move(memory)};
}

[[gnu::noinline]] SENNIT_DECL void shm_connections::watch(int peer) noexcept {
  shm_link& link = at(peer);
  link.watched = true;
  if (link.state == shm_link::phase::open && !link.out.socket && !link.in.socket) open(peer);
  if (link.state != shm_link::phase::open || link.process == 0 || link.process_watch) return;
  link.process_watch.reset(static_cast<int>(::syscall(SYS_pidfd_open, link.process, 0)));
  if (link.process_watch) {
    events_.add(link.process_watch.get(), EPOLLIN | EPOLLONESHOT, event(source::process, peer));
  } else if (errno == ESRCH) {
    end(link, gone);
  }
}

SENNIT_DECL bool shm_connections::send_note(int socket, const shm_link& to, shm_note::subject about,
                                            std::uint32_t number, int file) const noexcept {
  shm_note note{about, number, self_.id, {to.secret[0], to.secret[1]}};
  return local_message(&note, sizeof note).send(socket, file);
}

[[gnu::noinline]] SENNIT_DECL void shm_connections::read_socket(shm_link& link, const descriptor& socket) {
  if (&socket == &link.in.socket) wake_ring(static_cast<int>(&link - all.data()));
  for (int round = 0; round < 512; ++round) {
    shm_note note{};
    descriptor file;
    const ssize_t size = local_message(&note, sizeof note).receive(socket.get(), file);
    if (size == 0) end(link, gone);
    if (size == 0 || (size < 0 && errno != EMFILE)) return;
    if (size != sizeof note || note.about != shm_note::chunk || note.number >= chunk_table::max_chunks) continue;
    if (!link.chunks) link.chunks = std::make_unique<std::array<mapping, chunk_table::max_chunks>>();
    mapping& chunk = (*link.chunks)[note.number];
    if (!chunk) chunk = mapping(file.get(), sealed_size(file.get()));
  }
}

[[gnu::noinline]] SENNIT_DECL bool shm_connections::handle_events() {
  const std::size_t active = rings.active().size();
  std::array<epoll_event, 64> room;  // NOLINT(*-member-init): filled by the kernel
  for (const epoll_event& ready : events_.ready(room)) {
    const auto peer = static_cast<int>(ready.data.u64 >> 8);
    switch (static_cast<source>(ready.data.u64)) {
      case source::listener: accept(); break;
      case source::inbound: read_socket(at(peer), at(peer).in.socket); break;
      case source::outbound: read_socket(at(peer), at(peer).out.socket); break;
      case source::process: end(at(peer), gone); break;
    }
  }
  if (std::exchange(retrying, false)) {
    for (std::size_t peer = 0; peer < all.size(); ++peer) {
      if (all[peer].watched) watch(static_cast<int>(peer));
    }
  }
  return rings.active().size() != active;
}

[[gnu::noinline]] SENNIT_DECL void shm_connections::accept() {
  for (descriptor& socket : strangers_) {
    if (socket && hear(socket)) drop(socket);
  }
  for (int round = 0; listener_ && round < 2 * SOMAXCONN; ++round) {
    descriptor socket(::accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (const int number = errno; !socket) return is_shortage(number) && has_caller() ? stop_listening(number) : void();
    if (peer_credentials(socket.get()).uid != self_.where.user) continue;
    if (!events_.add(socket.get(), EPOLLIN, event(source::listener, 0))) return stop_listening(errno);
    if (!hear(socket)) {
      // It takes the place of the oldest silent one. A peer's greeting now either is there or fails and is retried.
      std::swap(socket, strangers_[next_stranger_++ % strangers_.size()]);
      if (socket && ::shutdown(socket.get(), SHUT_RD) == 0) static_cast<void>(hear(socket));
    }
    drop(socket);
  }
}

[[gnu::noinline]] SENNIT_DECL void shm_connections::close(int peer) noexcept {
  shm_link& link = at(peer);
  hang_up(link);
  link = {};
  rings.remove(peer);
}

[[gnu::noinline]] SENNIT_DECL void shm_connections::cannot_open(shm_link& link, const char* what) noexcept {
  if (errno == ECONNREFUSED) return end(link, gone);
  const bool passing =
      errno == EAGAIN || errno == EINTR || errno == EPIPE || errno == ECONNRESET || errno == ETOOMANYREFS;
  if (!passing) return end(link, what, errno);
  retrying = true;
}

[[gnu::noinline]] SENNIT_DECL bool shm_connections::hear(descriptor& socket) {
  shm_note note{};
  descriptor file;
  const ssize_t size = local_message(&note, sizeof note).receive(socket.get(), file);
  if (size < 0 && errno == EAGAIN) return false;
  const bool no_descriptor = size < 0 && errno == EMFILE;
  if (note.about != shm_note::ring || note.secret[0] != self_.secret[0] || note.secret[1] != self_.secret[1]) {
    return true;
  }
  std::size_t index = 0;
  while (index < all.size() && (all[index].state == shm_link::phase::absent || all[index].id != note.sender)) {
    ++index;
  }
  if (index == all.size() || all[index].in.socket) return true;
  shm_link& link = all[index];
  const auto peer = static_cast<int>(index);
  const std::size_t bytes = sealed_size(file.get());
  if (no_descriptor) {
    end(link, "cannot take its ring", EMFILE);
  } else if (bytes < ring_layout::min_bytes || bytes > 1024 * mib || bytes % cache_line != 0) {
    end(link, "it passed a ring that is unsealed or of a bad size");
  } else if (link.in.memory = mapping(file.get(), bytes); !link.in.memory) {
    end(link, "cannot map its ring", errno);
  } else {
    rings.add(peer);
    events_.change(socket.get(), EPOLLIN, event(source::inbound, peer));
    link.process = peer_credentials(socket.get()).pid;
    link.reader = ring_reader<>({link.in.memory.data(), bytes}, note.number);
    link.in.socket = std::move(socket);
  }
  return true;
}

SENNIT_DECL bool shm_connections::has_caller() const noexcept {
  pollfd listener{listener_.get(), POLLIN, 0};
  return ::poll(&listener, 1, 0) != 0;
}

[[gnu::noinline]] SENNIT_DECL void shm_connections::stop_listening(int number) noexcept {
  hang_up(listener_);
  for (shm_link& link : all) {
    if (!link.in.socket) end(link, "cannot accept its connection", number);
  }
}

[[gnu::noinline]] SENNIT_DECL void shm_connections::drop(descriptor& fd) noexcept {
  if (fd) events_.remove(fd.get());
  fd.reset();
}

SENNIT_COLD_END
#endif

}  // namespace sennit::detail
