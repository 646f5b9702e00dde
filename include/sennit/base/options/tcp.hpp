// The numbers of the tcp transport.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/base/option_list.hpp>

#include <cstddef>
#include <string>

namespace sennit {

struct tcp_options {
  // The interfaces that this rank offers to other hosts, written like SENNIT_INTERFACE. Empty leaves it to that.
  std::string interfaces{};
  // The kernel's name for an algorithm. Empty means the system's between hosts, and reno, which does not pace, within
  // one.
  std::string congestion_control{};
  // Small frames that may share one system call, up to 64 KiB. With 0 each leaves by itself.
  std::size_t bundle_bytes = 32 * detail::kib;
  // SO_SNDBUF for each connection. 0 lets the kernel tune it.
  std::size_t send_buffer_bytes = 0;

  [[gnu::cold]] void describe(option_list& list) {
    list.add("interfaces", interfaces);
    list.add("congestion_control", congestion_control);
    list.add("bundle_bytes", bundle_bytes, {.least = 0, .most = 64 << 10});
    list.add("send_buffer_bytes", send_buffer_bytes);
  }
};

}  // namespace sennit
