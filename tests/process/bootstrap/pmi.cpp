// The PMI-1 client against a scripted server, for the faults that real launchers cannot be made to show.
#include <sennit/bootstrap/pmi.hpp>
#include <sennit/os/socket_wait.hpp>

#include "fixtures.hpp"

#include <sys/socket.h>

#include <map>

using namespace sennit;

namespace {

struct pmi_server {
  std::size_t value_limit = 1024;
  std::size_t cut_values_at = 1024;
  std::string failing_command{};  // answered with `failure`
  std::string failure{};

  // For one rank. It insists, as Slurm does, on one whole request in each read of 1024 bytes.
  void serve(int socket) const {
    std::map<std::string, std::string> store;
    std::array<char, 1024> buffer{};
    for (ssize_t length = 0; (length = ::read(socket, buffer.data(), buffer.size())) > 0;) {
      const std::string_view line(buffer.data(), static_cast<std::size_t>(length));
      EXPECT_EQ(line.find('\n'), line.size() - 1);
      const std::string_view command = detail::pmi_field(line, "cmd");
      const std::string key(detail::pmi_field(line, "key"));
      const std::string_view value = detail::pmi_field(line, "value");
      EXPECT(key.size() < 64 && value.size() < value_limit);
      if (command == "put") EXPECT(store.emplace(key, value.substr(0, cut_values_at)).second);
      const std::map<std::string_view, std::string> replies{
          {"init", "response_to_init rc=0 pmi_version=1 pmi_subversion=1"},
          {"get_maxes", detail::text({"maxes rc=0 kvsname_max=256 keylen_max=64 vallen_max=", value_limit})},
          {"get_my_kvsname", "my_kvsname rc=0 kvsname=" + std::string(255, 'k')},
          {"put", "put_result rc=0"},
          {"barrier_in", "barrier_out"},
          {"get", store.contains(key) ? "get_result rc=0 value=" + store[key] : "get_result rc=1"},
          {"finalize", "finalize_ack rc=0"}};
      const std::string reply = command == failing_command ? failure : "cmd=" + replies.at(command) + "\n";
      if (reply == "hang up") return;
      detail::send_all(socket, reply.substr(0, reply.size() / 2), detail::never);
      detail::send_all(socket, reply.substr(reply.size() / 2), detail::never);
    }
  }

  void run(const std::function<void()>& client) const {
    std::array<int, 2> ends{};
    REQUIRE(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0);
    const detail::descriptor servers(ends[0]);
    const detail::descriptor clients(ends[1]);
    test::run_ranks(2, [&](job& place) {
      if (place.rank() == 0) {
        serve(servers.get());
      } else {
        test::set_variable("PMI_FD", clients.get());
        test::set_variable("PMI_RANK", 0);
        test::set_variable("PMI_SIZE", 1);
        client();
      }
      ::shutdown(clients.get(), SHUT_RDWR);
    });
  }
};

}  // namespace

TEST_CASE("PMI requests keep within the server's limits, and a second join is refused") {
  pmi_server{.value_limit = GENERATE(1024U, 64U, 65U)}.run([] {
    {
      job joined = job::join();
      test::gather_rounds(joined, 4);
    }
    EXPECT_ERROR(errc::invalid_state, "only once", job::join());
  });
}

TEST_CASE("a value that the PMI server cut is an error") {
  pmi_server{.cut_values_at = GENERATE(100U, 101U)}.run(
      [] { EXPECT_ERROR(errc::corrupted, "damaged", job::join().all_gather(std::string(200, 'x'))); });
}

TEST_CASE("a PMI server that refuses, babbles, hangs up or stays silent is an error") {
  pmi_server{.failing_command = "init", .failure = "cmd=response_to_init rc=-1\n"}.run(
      [] { EXPECT_ERROR(errc::io_error, "rc=-1", job::join()); });
  pmi_server{.failing_command = "put", .failure = std::string(5000, 'x')}.run(
      [] { EXPECT_ERROR(errc::io_error, "put_result", job::join().all_gather("x")); });
  pmi_server{.failing_command = "barrier_in", .failure = "hang up"}.run(
      [] { EXPECT_ERROR(errc::peer_lost, "launcher has gone", job::join()); });
  pmi_server{.failing_command = "barrier_in"}.run([] {
    test::set_variable("SENNIT_JOIN_TIMEOUT", "50ms");
    EXPECT_ERROR(errc::timed_out, "SENNIT_JOIN_TIMEOUT", job::join());
  });
}
