// Hosts for a test: network namespaces, each joined by veth to a switch for every network. They have no names and no
// route out, and vanish with this object and the processes inside them.
//
//   const test::hosts cluster(2);                     // skips the test case without the privilege
//   test::run_ranks(4, [&](sennit::job& job) {
//     cluster.enter(job.rank() / 2);
//     ...
//     cluster.cut(1);                                 // from any process
//   });
//
// Host h has the interface net<n> on network n, with the address 10.77.<n>.<h+1>, or fd77:<n>::<h+1>.
#pragma once

#include <sennit/base/text.hpp>
#include <sennit/os/descriptor.hpp>

#include "support/catch.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <stdexcept>
#include <string>
#include <vector>

namespace sennit::test {

struct host_options {
  int networks = 1;
  bool ipv6 = false;  // instead of IPv4
};

class hosts {
 public:
  // Keeps the calling thread on a host for a scope. Sockets stay on the host where they were made.
  class visit {
   public:
    visit(const hosts& cluster, int host) { cluster.enter(host); }
    visit(const visit&) = delete;
    visit& operator=(const visit&) = delete;
    ~visit() { ::setns(origin_.get(), CLONE_NEWNET); }

   private:
    detail::descriptor origin_ = own_space();
  };

  explicit hosts(int count, host_options how = {}) : how_(how) {
    const detail::descriptor origin = own_space();
    // Asking first for the way back means that a refusal leaves this thread where it was.
    if (::setns(origin.get(), CLONE_NEWNET) != 0) SKIP("network namespaces need CAP_SYS_ADMIN");
    for (int space = 0; space <= count; ++space) {
      if (::unshare(CLONE_NEWNET) != 0) SKIP("network namespaces cannot be made here");
      spaces_.push_back(own_space());
      ::setns(origin.get(), CLONE_NEWNET);
    }
    std::string wiring;
    for (int network = 0; network < how.networks; ++network) {
      detail::append(wiring, {"link add switch", network, " up type bridge mcast_snooping 0\n"});
      for (int host = 0; host < count; ++host) {
        detail::append(wiring, {"link add ", port(host, network), " up master switch", network,
                                " type veth peer name net", network, " netns /proc/self/fd/", space(host), "\n"});
      }
    }
    if (!try_ip(spaces_.back().get(), wiring)) SKIP("hosts need ip from iproute2, veth and bridges");
    for (int host = 0; host < count; ++host) {
      std::string commands = "link set lo up\n";
      for (int network = 0; network < how.networks; ++network) {
        detail::append(commands, {"link set net", network, " up\naddress add ", address(host, network),
                                  how.ipv6 ? "/64 nodad" : "/24", " dev net", network, "\n"});
      }
      if (!try_ip(space(host), commands)) SKIP("hosts cannot be given their addresses");
    }
  }

  [[nodiscard]] std::string address(int host, int network = 0) const {
    return how_.ipv6 ? detail::text({"fd77:", network, "::", host + 1})
                     : detail::text({"10.77.", network, ".", host + 1});
  }

  // Moves the calling thread there for good.
  void enter(int host) const {
    if (::setns(space(host), CLONE_NEWNET) != 0) throw std::runtime_error("cannot enter a test host");
  }

  // The switch drops everything to and from the host. Its link stays up, so nobody is told.
  void cut(int host, int network = 0) const {
    ip(switches(), detail::text({"link set ", port(host, network), " nomaster"}));
  }
  void restore(int host, int network = 0) const {
    ip(switches(), detail::text({"link set ", port(host, network), " master switch", network}));
  }

  // Runs lines of ip(8) on a host.
  void ip(int host, const std::string& commands) const {
    if (!try_ip(space(host), commands + "\n")) throw std::runtime_error("ip failed: " + commands);
  }

 private:
  static detail::descriptor own_space() {
    return detail::descriptor(::open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC));
  }
  static std::string port(int host, int network) { return detail::text({"host", host, "net", network}); }

  [[nodiscard]] int switches() const { return static_cast<int>(spaces_.size()) - 1; }
  [[nodiscard]] int space(int host) const { return spaces_.at(static_cast<std::size_t>(host)).get(); }

  [[nodiscard]] bool try_ip(int where, const std::string& commands) const {
    const pid_t child = ::fork();
    if (child == 0) {
      for (const detail::descriptor& each : spaces_) ::fcntl(each.get(), F_SETFD, 0);
      const char* script = R"(printf %s "$1" | PATH="$PATH:/usr/sbin:/sbin" ip -batch -)";
      if (::setns(where, CLONE_NEWNET) == 0) ::execl("/bin/sh", "sh", "-c", script, "sh", commands.c_str(), nullptr);
      ::_exit(1);
    }
    int status = 1;
    return child > 0 && ::waitpid(child, &status, 0) == child && status == 0;
  }

  host_options how_;
  std::vector<detail::descriptor> spaces_;  // the hosts', then that of the switches
};

}  // namespace sennit::test
