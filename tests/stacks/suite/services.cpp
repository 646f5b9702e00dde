// Servers at a place that does not change.
#include <sennit/membership.hpp>

#include "stack.hpp"
#include "support/files.hpp"

#include <array>
#include <cstdlib>
#include <span>
#include <string>
#include <string_view>

namespace sennit::test {
namespace {

void set_secret(const char* words) { ::setenv("SENNIT_SERVICE_SECRET", words, 1); }  // NOLINT(concurrency-mt-unsafe)

std::string own_name() { return "test of " + std::to_string(::getppid()); }

std::string write_to(const temporary_file& file, std::string_view words) {
  const auto bytes = std::as_bytes(std::span(words));
  file.fill({bytes.begin(), bytes.end()});
  return file.path();
}

bool could_listen(membership& peers, const service_address& place) {
  try {
    return peers.listen(place) == place.at;
  } catch (const error&) {
    return false;
  }
}

// Ranks 0 and 1 are two lives of one server. The first is killed.
TEST_CASE("a client finds a server again after its restart, and never takes it for the old one") {
  for (const bool by_name : {false, true}) {
    on_every_stack({.ranks = 3, .processes = {.killed = {0}}, .one_context = true}, [&](const rank_run& run) {
      set_secret(run.ranks.rank() == 2 ? " open sesame\r\n" : "open sesame");
      suite_communicator comm = run.open_alone();
      membership peers{comm};
      const int life = run.ranks.rank();
      const std::string first = life == 0 ? peers.listen({by_name ? own_name() : "LocalHost : 0"}) : "";
      const service_address place{run.ranks.all_gather(first)[0]};
      int value = -1;
      if (life == 2) {
        const int old = peers.connect(place);
        EXPECT_EQ(peers.connect(place), old);
        comm.sendrecv(0, {.to = old}, value, {.from = old});
        EXPECT_EQ(value, 0);
        run.steps.add();
        EXPECT_ERROR(errc::peer_lost, "rank 1", comm.recv(value, {.from = old}));
        run.steps.add();
        const int renewed = peers.connect(place);
        comm.sendrecv(0, {.to = renewed}, value, {.from = renewed});
        EXPECT(renewed != old && value == 1 && comm.send(0, {.to = old}, std::nothrow).error == errc::peer_lost);
        run.steps.add();
        return;
      }
      if (life == 1) {
        run.steps.wait_for(2);
        // The kernel may close the old one's descriptors in any order.
        await([&] { return could_listen(peers, place); });
      }
      comm.send(life, {.to = comm.recv(value).source});
      progress_until(comm, [&] { return run.steps.value() == 1 + 2 * life; });
      if (life == 0) die();
    });
  }
}

TEST_CASE("a wrong secret, an absent server and a bad place are clear errors, and the server goes on") {
  const std::array<temporary_file, 4> files;
  const std::string secret = write_to(files[0], "\xef\xbb\xbfopen\r\nsesame\r\n");
  const std::string wrong = write_to(files[1], "open barley\n");
  const std::string blank = write_to(files[2], " \n");
  const std::string huge = write_to(files[3], std::string(5000, 'x'));
  on_every_stack({.one_context = true}, [&](const rank_run& run) {
    set_secret(run.ranks.rank() == 0 ? "open sesame" : "");
    suite_communicator comm = run.open_alone();
    membership peers{comm};
    const std::string at = run.ranks.all_gather(run.ranks.rank() == 0 ? peers.listen({"127.0.0.1:0"}) : "")[0];
    int value = 0;
    if (run.ranks.rank() == 0) {
      EXPECT_ERROR(errc::invalid_state, "listens at " + at, peers.listen({own_name()}));
      comm.recv(value);
      return EXPECT_EQ(value, 7);
    }
    EXPECT_ERROR(errc::invalid_argument, "SENNIT_SERVICE_SECRET", peers.connect({at}));
    EXPECT_ERROR(errc::invalid_argument, "is empty", peers.connect({at, blank}));
    EXPECT_ERROR(errc::invalid_argument, "cannot read", peers.connect({at, secret + ".gone"}));
    EXPECT_ERROR(errc::invalid_argument, "longer than 4096", peers.connect({at, huge}));
    for (const char* half : {" ", "4000", "127.0.0.1", ":4000"})
      EXPECT_ERROR(errc::invalid_argument, "host:port", peers.connect({half, secret}));
    EXPECT_ERROR(errc::invalid_argument, "port", peers.connect({"127.0.0.1:http", secret}));
    EXPECT_ERROR(errc::invalid_argument, "accept_remote_peers", peers.listen({"0.0.0.0:0", secret}));
    EXPECT_ERROR(errc::io_error, "in use", peers.listen({at, secret}));
    EXPECT_ERROR(errc::access_denied, "does not share this secret", peers.connect({at, wrong}));
    EXPECT_EQ(peers.connect({at, wrong}, std::nothrow).error, errc::access_denied);
    comm.send(7, {.to = peers.connect({at, secret}, std::nothrow).source});

    job own = job::alone();
    options hasty = run.settings;
    hasty.connect_timeout = std::chrono::milliseconds(30);
    const suite_communicator other = run.stack.open(own, hasty);
    EXPECT_ERROR(errc::timed_out, "nobody on this host has that name", membership(other).connect({own_name(), secret}));
  });
}

TEST_CASE("connect tells that a server is full, and succeeds once there is room") {
  const auto one_client = [](options& numbers) { numbers.max_added_peers = 1; };
  on_every_stack({.adjust = one_client, .one_context = true}, [](const rank_run& run) {
    set_secret("open sesame");
    const service_address place{own_name()};
    suite_communicator comm = run.open_alone();
    membership peers{comm};
    if (run.ranks.rank() == 0) {
      peers.listen(place);
      progress_until(comm, [&] { return run.steps.value() == 1; });
      peers.remove(1);
      run.steps.add();
      return progress_until(comm, [&] { return run.steps.value() == 3; });
    }
    peers.connect(place);
    EXPECT_ERROR(errc::peer_lost, "max_added_peers", membership(run.open_alone()).connect(place));
    run.steps.add();
    run.steps.wait_for(2);
    EXPECT_EQ(membership(run.open_alone()).connect(place), 1);
    run.steps.add();
  });
}

TEST_CASE("a recorded greeting does not get a server's address") {
  on_every_stack({.ranks = 1, .one_context = true}, [](const rank_run& run) {
    set_secret("open sesame");
    suite_communicator comm = run.open_alone();
    membership peers{comm};
    const detail::service_place place("test", {peers.listen({"127.0.0.1:0"})}, 1);
    const detail::descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    EXPECT_EQ(place.endpoints()[0].apply(::connect, socket.get()), 0);
    const struct {
      detail::greeting hello;
      std::uint64_t proof;
    } recorded{detail::greeting::to(place.who(), 7), place.client_proof(0)};
    EXPECT_EQ(::send(socket.get(), &recorded, sizeof recorded, MSG_NOSIGNAL), sizeof recorded);
    ssize_t heard = 0;
    progress_until(comm, [&] {
      std::array<char, 64> part{};
      const ssize_t count = ::recv(socket.get(), part.data(), part.size(), MSG_DONTWAIT);
      heard += std::max<ssize_t>(count, 0);
      return count == 0 || (count < 0 && errno != EAGAIN);
    });
    EXPECT(heard <= 16);  // the welcome and the challenge
  });
}

}  // namespace
}  // namespace sennit::test
