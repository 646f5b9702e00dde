// Tells a silent host from a busy process. Only the peer's kernel has to answer.
//
// TCP_USER_TIMEOUT is not used: it also ends a connection whose reader is alive and merely leaves its window closed.
#pragma once

#include <sennit/base/clock.hpp>
#include <sennit/base/error.hpp>
#include <sennit/os/socket_state.hpp>
#include <sennit/os/system_error.hpp>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <chrono>
#include <string>

namespace sennit::detail {

class keepalive {
 public:
  // The kernel counts in seconds, and needs one to idle and one to probe.
  explicit keepalive(std::chrono::milliseconds peer_timeout) noexcept
      : seconds_(static_cast<int>(std::clamp<std::int64_t>(peer_timeout.count() / 1000, 2, longest_seconds))) {}

  // Makes the kernel end an idle connection to a silent host. Accepted sockets inherit it from their listener.
  void apply(int socket) const noexcept {
    const int idle = std::max(seconds_ / 3, 1);
    const int interval = std::max(seconds_ / 15, 1);
    set_socket_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_socket_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, idle);
    set_socket_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, interval);
    set_socket_option(socket, IPPROTO_TCP, TCP_KEEPCNT, (seconds_ - idle) / interval);
    set_socket_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    // The kernel also gives up after 15 retries, so their spacing must leave room for the whole timeout.
    set_socket_option(socket, IPPROTO_TCP, longest_retry_option, std::clamp(seconds_ * 125, 1000, 120'000));
  }

  // Covers a connection with data outstanding, on which the kernel sends no keepalive probes.
  [[nodiscard]] bool silent(int socket) const noexcept {
    tcp_info facts{};
    socklen_t size = sizeof facts;
    if (::getsockopt(socket, IPPROTO_TCP, TCP_INFO, &facts, &size) != 0) return false;
    const bool ignored = facts.tcpi_retransmits >= 3 || facts.tcpi_probes >= 3;
    return ignored && std::min(facts.tcpi_last_ack_recv, facts.tcpi_last_data_recv) / 1000 >= unsigned(seconds_);
  }

  // How often to ask silent().
  [[nodiscard]] duration period() const noexcept { return std::chrono::milliseconds(seconds_ * 1000 / 16); }

  // Whether the kernel ends a connection with this errno when its probes go unanswered.
  [[nodiscard]] static bool is_silence(int error) noexcept {
    return error == ETIMEDOUT || error == EHOSTUNREACH || error == ENETUNREACH;
  }

  // Why a connection ended with this errno, continuing the words "rank 3 is lost: ". 0 is the end of the stream.
  [[nodiscard, gnu::cold, gnu::noinline]] std::string cause_of(int error) const {
    if (error == 0 || error == ECONNRESET || error == EPIPE) return closed_or_died;
    if (!is_silence(error)) return text({"its connection failed: ", system_message(error)});
    return text({"its host has not answered for ", seconds_, " s (options.peer_timeout)"});
  }

 private:
  static constexpr int longest_seconds = 24 * 3600;  // a third of it fits TCP_KEEPIDLE
  static constexpr int longest_retry_option = 44;    // TCP_RTO_MAX_MS, from Linux 6.15; older kernels refuse it

  int seconds_;
};

}  // namespace sennit::detail
