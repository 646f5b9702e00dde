// A bare TCP connection between a case's two ranks, for the baselines.
#pragma once

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <sennit/os/descriptor.hpp>

#include "harness/trial.hpp"

namespace bench {

inline sennit::detail::descriptor connect_over_loopback(trial& run) {
  sennit::detail::descriptor line(::socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_port = 0, .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t length = sizeof address;
  if (run.rank() == 0) {
    run.check(bind(line.get(), generic, length) == 0 && listen(line.get(), 1) == 0 &&
                  getsockname(line.get(), generic, &length) == 0,
              "cannot listen on loopback");
    run.agree(address.sin_port);
    line = sennit::detail::descriptor(accept(line.get(), nullptr, nullptr));
  } else {
    address.sin_port = static_cast<in_port_t>(run.agree());
    run.check(connect(line.get(), generic, length) == 0, "cannot connect over loopback");
  }
  const int on = 1;
  run.check(setsockopt(line.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0, "cannot set TCP_NODELAY");
  return line;
}

}  // namespace bench
