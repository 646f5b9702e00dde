// Callers that send anything, in any pieces, to a loopback listener of the target's own. Exactly those whose first
// bytes are the right greeting are admitted.
#include <sennit/os/listener.hpp>

#include "loopback.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cstring>
#include <string>

namespace {

struct fuzzed_caller {
  sennit::detail::descriptor socket;
  std::string said;

  void dial(const std::string& address) {
    std::uint16_t port = 0;
    std::memcpy(&port, address.data(), sizeof port);
    sennit::detail::ip_endpoint own{.port = ntohs(port)};
    std::memcpy(own.address.bytes.data(), &address[sizeof port], sizeof own.address);
    socket = sennit::fuzz::abrupt_socket(own.family());
    sennit::fuzz::require(own.address.is_loopback() && own.apply(::connect, socket.get()) == 0, "the listener answers");
  }
};

}  // namespace

void sennit::fuzz::tcp_handshake(std::string_view bytes) {
  const detail::credentials self{7, {11, 13}};
  const detail::greeting hello = detail::greeting::to(self, 0);
  const std::string_view right(reinterpret_cast<const char*>(&hello), sizeof hello);
  detail::epoll_set events;
  detail::listener door(events, 0, self, detail::keepalive(std::chrono::seconds(15)), true, "*");
  std::size_t admitted = 0;
  const auto answer = [&] {
    for (detail::visitor guest; (guest = door.next()).socket; ++admitted) {
      require(guest.heard.is_for(self), "only a right greeting is admitted");
    }
  };

  // Each step sends the next bytes of the right greeting, or bytes of the input.
  std::array<fuzzed_caller, 4> callers;
  input in(bytes);
  for (int count = 0; count < 24 && !in.empty(); ++count) {
    const std::uint64_t step = in.number();
    fuzzed_caller& one = callers[step % callers.size()];
    if (!one.socket) one.dial(door.address());
    const std::size_t length = step / 8 + 1;
    const std::string_view words =
        (step & 4) != 0 ? right.substr(std::min(one.said.size(), right.size()), length) : in.take(length);
    ::send(one.socket.get(), words.data(), words.size(), MSG_NOSIGNAL);
    one.said += words;
    answer();
  }

  std::size_t deserving = 0;
  for (const fuzzed_caller& one : callers) deserving += one.said.starts_with(right) ? 1U : 0U;
  for (pollfd ready{events.fd(), POLLIN, 0}; admitted < deserving && ::poll(&ready, 1, 10'000) == 1;) answer();
  require(admitted == deserving, "every right greeting is admitted, whatever the others do");
}
