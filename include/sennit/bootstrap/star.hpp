// A job with no launcher's store is a star: every rank keeps one TCP connection to rank 0, which does the gathering.
// In a round each rank sends one frame. Rank 0 answers with a frame that is empty or tells why the round failed, and
// if it is empty, with the frame of every rank. This file has what both ends need.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/bootstrap/admission.hpp>
#include <sennit/bootstrap/process_exchange.hpp>
#include <sennit/bootstrap/root_address.hpp>
#include <sennit/os/descriptor.hpp>
#include <sennit/os/resolver.hpp>
#include <sennit/os/socket_wait.hpp>
#include <sennit/os/system_error.hpp>

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <string>

SENNIT_COLD_BEGIN
namespace sennit::detail {

struct star_setup {
  int rank;
  int size;
  root_address root;
  job_secret secret;
  duration timeout;
};

class star_exchange : public process_exchange {
 protected:
  [[gnu::cold, gnu::noinline]] static void set_option(int socket, int level, int name, int value) noexcept {
    ::setsockopt(socket, level, name, &value, sizeof value);
  }

  // Empty if this host lacks the address family. Accepted sockets inherit the options.
  [[nodiscard, gnu::cold, gnu::noinline]] static descriptor open_socket(const addrinfo& address) {
    descriptor socket(::socket(address.ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (!socket && is_shortage(errno)) fail_system("join: cannot open a socket");
    if (!socket) return socket;
    set_option(socket.get(), SOL_SOCKET, SO_REUSEADDR, 1);  // a job can be run again at once on the same port
    set_option(socket.get(), IPPROTO_TCP, TCP_NODELAY, 1);
    // The peer's kernel answers these, so a silent host is given up after 30 s, and a busy rank never.
    set_option(socket.get(), SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(socket.get(), IPPROTO_TCP, TCP_KEEPIDLE, 10);
    set_option(socket.get(), IPPROTO_TCP, TCP_KEEPINTVL, 4);
    set_option(socket.get(), IPPROTO_TCP, TCP_KEEPCNT, 5);
    return socket;
  }

  [[gnu::cold, gnu::noinline]] static void append_frame(std::string& out, std::string_view bytes) {
    const little<std::uint32_t> length = static_cast<std::uint32_t>(bytes.size());
    append(out, {bytes_of_message(length), bytes});
  }

  // False if the connection ended, or the length is one that no rank would send.
  [[nodiscard, gnu::cold, gnu::noinline]] static bool receive_frame(int socket, std::string& bytes) {
    little<std::uint32_t> length{};
    if (!receive_all(socket, &length, sizeof length, never) || length > max_contribution) return false;
    bytes.resize(length);
    return receive_all(socket, bytes.data(), bytes.size(), never);
  }
};

}  // namespace sennit::detail
SENNIT_COLD_END
