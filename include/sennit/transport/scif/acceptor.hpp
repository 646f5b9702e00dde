// The listening port, and a thread that does nothing but accept on it.
//
// The driver makes all of a node's non-blocking connects on one queue, and finishing or closing any of them waits for
// that whole queue. So a thread that connects may be waiting for its own rank to accept, and cannot be the one to do
// it.
#pragma once

#include <sennit/os/descriptor.hpp>
#include <sennit/os/system_error.hpp>
#include <sennit/transport/scif/endpoint.hpp>

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <mutex>
#include <vector>

namespace sennit::detail {

[[nodiscard, gnu::cold]] inline descriptor open_scif_bell() {
  descriptor bell(::eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC));
  if (!bell) fail_system("cannot create an event descriptor");
  return bell;
}

// Runs owner.run(). The program's signals must not be delivered to the library's thread.
template <class Owner>
[[nodiscard, gnu::cold]] pthread_t start_scif_thread(Owner& owner) {
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  const auto body = [](void* self) -> void* {
    static_cast<Owner*>(self)->run();
    return nullptr;
  };
  pthread_t thread{};
  const int failure = ::pthread_create(&thread, nullptr, body, &owner);
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (failure != 0) fail_system("cannot start a thread for SCIF", failure);
  return thread;
}

class scif_acceptor {
 public:
  // It rings `bell` whenever take() or take_failure() has something new.
  [[gnu::cold]] explicit scif_acceptor(const descriptor& bell) : bell_(bell), port_(::scif_open()) {
    if (!port_) fail_system("cannot open the SCIF device (is its driver loaded, and of the library's version?)");
    const int number = ::scif_bind(port_.get(), 0);
    if (number < 0 || ::scif_listen(port_.get(), backlog) != 0) fail_system("cannot listen on a SCIF port");
    if (::scif_get_nodeIDs(nullptr, 0, &name_.node) < 0) fail_system("cannot learn this SCIF node's number");
    name_.port = static_cast<std::uint16_t>(number);
    accepted_.reserve(backlog);
    thread_ = start_scif_thread(*this);
  }
  scif_acceptor(const scif_acceptor&) = delete;
  scif_acceptor& operator=(const scif_acceptor&) = delete;
  [[gnu::cold]] ~scif_acceptor() {
    if (::getpid() != process_) return;  // a forked child has no such thread
    ::eventfd_write(stop_.get(), 1);
    ::pthread_join(thread_, nullptr);
  }

  [[nodiscard]] scif_portID name() const noexcept { return name_; }

  // The oldest connection not yet taken, or none.
  [[nodiscard]] scif_endpoint take() noexcept {
    const std::lock_guard lock(mutex_);
    if (accepted_.empty()) return {};
    scif_endpoint oldest = std::move(accepted_.front());
    accepted_.erase(accepted_.begin());
    return oldest;
  }

  // Once, after the last connection has been taken: the error for which the port was closed. Otherwise 0.
  [[nodiscard]] int take_failure() noexcept {
    const std::lock_guard lock(mutex_);
    return accepted_.empty() ? std::exchange(failure_, 0) : 0;
  }

 private:
  friend pthread_t start_scif_thread<>(scif_acceptor&);

  static constexpr int backlog = 4096;

  void run() noexcept {
    while (port_) {
      std::array<pollfd, 2> watched{{{stop_.get(), POLLIN, 0}, {port_.fd(), POLLIN, 0}}};
      ::poll(watched.data(), watched.size(), -1);
      if (watched[0].revents != 0) return;
      accept();
    }
  }

  void accept() noexcept {
    scif_portID from{};
    scif_epd_t handle = SCIF_OPEN_FAILED;
    reserve_standard_descriptors();
    const int failure = ::scif_accept(port_.get(), &from, &handle, 0) == 0 ? 0 : errno;
    if (failure != 0 && !is_shortage(failure)) return;
    scif_endpoint line(failure == 0 ? handle : SCIF_OPEN_FAILED);
    if (line) ::fcntl(line.fd(), F_SETFD, FD_CLOEXEC);
    if (failure != 0) port_ = {};
    const std::lock_guard lock(mutex_);
    failure_ = failure;
    if (line && accepted_.size() < accepted_.capacity()) accepted_.push_back(std::move(line));
    ::eventfd_write(bell_.get(), 1);
  }

  const descriptor& bell_;
  scif_endpoint port_;
  scif_portID name_{};
  descriptor stop_ = open_scif_bell();
  pid_t process_ = ::getpid();
  std::mutex mutex_;
  std::vector<scif_endpoint> accepted_;
  int failure_ = 0;
  pthread_t thread_{};
};

}  // namespace sennit::detail
