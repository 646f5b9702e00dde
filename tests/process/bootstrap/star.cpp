// Jobs made from the SENNIT_ variables and from torchrun's, on loopback ports that the tests hold.
#include <sennit/bootstrap/join.hpp>

#include "fixtures.hpp"

#include <arpa/inet.h>
#include <sched.h>
#include <sys/mount.h>

#include <fstream>

using namespace sennit;

namespace {

// Bound but not listening, which keeps others off the port and lets the root have it.
class reserved_port {
 public:
  explicit reserved_port(const char* host = "127.0.0.1") : host_(host) {
    const detail::resolved_host any_port(host, 0, AI_NUMERICHOST);
    socket_.reset(::socket(any_port.first()->ai_family, SOCK_STREAM, 0));
    const int on = 1;
    ::setsockopt(socket_.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (::bind(socket_.get(), any_port.first()->ai_addr, any_port.first()->ai_addrlen) != 0) {
      SKIP(detail::text({"this host has no address ", host}));
    }
    sockaddr_in6 bound{};  // the port has the same place in both families
    socklen_t length = sizeof bound;
    ::getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&bound), &length);
    number_ = ntohs(bound.sin6_port);
  }

  [[nodiscard]] int number() const { return number_; }
  [[nodiscard]] int socket() const { return socket_.get(); }

  void describe_job(int rank, int size, const char* host = "127.0.0.1") const {
    test::set_variable("SENNIT_RANK", rank);
    test::set_variable("SENNIT_SIZE", size);
    test::set_variable("SENNIT_ROOT", detail::text({host, ":", number_}));
    test::set_variable("SENNIT_SECRET", "open sesame");
  }

  // Waits until the root listens, and has challenged this connection.
  [[nodiscard]] detail::descriptor call() const {
    const detail::resolved_host root(host_, number_, AI_NUMERICHOST);
    for (;; ::usleep(1000)) {
      detail::descriptor caller(::socket(root.first()->ai_family, SOCK_STREAM, 0));
      if (::connect(caller.get(), root.first()->ai_addr, root.first()->ai_addrlen) != 0) continue;
      detail::challenge asked{};
      if (detail::receive_all(caller.get(), &asked, sizeof asked, detail::never)) return caller;
    }
  }

 private:
  const char* host_;
  detail::descriptor socket_;
  int number_ = 0;
};

void join_and_gather(int rank, int size, int rounds = 8) {
  job joined = job::join();
  EXPECT_EQ(joined.rank(), rank);
  EXPECT_EQ(joined.size(), size);
  test::gather_rounds(joined, rounds);
}

void limit_descriptors(rlim_t count) {
  ::closefrom(3);
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = count;
  EXPECT_EQ(::setrlimit(RLIMIT_NOFILE, &limit), 0);
}

void use_private_hosts_file() {
  EXPECT_EQ(::unshare(CLONE_NEWNS), 0);
  EXPECT_EQ(::mount("none", "/", nullptr, MS_REC | MS_PRIVATE, nullptr), 0);
  EXPECT_EQ(::mount("none", "/etc", "tmpfs", 0, nullptr), 0);
  std::ofstream("/etc/nsswitch.conf") << "hosts: files\n";
  std::ofstream("/etc/hosts") << "127.0.0.1 root.test\n";
}

void gather_twice_at(const reserved_port& port, const char* host) {
  const test::shared_array<test::watched_thread> callers(4);
  test::run_ranks(4, [&](job& place) {
    port.describe_job(place.rank(), 4, host);
    // The root comes last, so the others must wait for it.
    for (std::size_t other = 1; place.rank() == 0 && other < 4; ++other) callers[other].await_sleep();
    callers[static_cast<std::size_t>(place.rank())].enter();
    join_and_gather(place.rank(), 4);
    place.all_gather("");
    join_and_gather(place.rank(), 4);
  });
}

}  // namespace

TEST_CASE("ranks meet at an IPv4 root, and again on the same port") {
  gather_twice_at(reserved_port(), GENERATE("127.0.0.1", "localhost"));
}

TEST_CASE("ranks meet at an IPv6 root") { gather_twice_at(reserved_port("::1"), "[::1]"); }

TEST_CASE("ranks meet at a root that is given by name") {
  if (!test::try_ranks(1, {}, [](job&) { use_private_hosts_file(); }).empty()) SKIP("cannot make a mount namespace");
  const reserved_port port;
  test::run_ranks(3, [&](job& place) {
    use_private_hosts_file();
    port.describe_job(place.rank(), 3, "root.test");
    join_and_gather(place.rank(), 3);
  });
}

TEST_CASE("a star carries contributions larger than its sockets' buffers") {
  const reserved_port port;
  test::run_ranks(3, [&](job& place) {
    port.describe_job(place.rank(), 3);
    const auto bytes = [](int rank) { return std::string(8 * detail::mib, static_cast<char>('a' + rank)); };
    EXPECT(job::join().all_gather(bytes(place.rank())) == std::vector{bytes(0), bytes(1), bytes(2)});
  });
}

TEST_CASE("junk, silence and wrong claims on the root's listener cost only their connections") {
  const reserved_port port;
  const rlim_t root_limit = GENERATE(12U, 256U);
  test::run_ranks(2, {.check_leaks = false}, [&](job& place) {
    port.describe_job(place.rank(), 2);
    if (place.rank() == 0) {
      limit_descriptors(root_limit);
      return join_and_gather(0, 2);
    }
    std::vector<detail::descriptor> lingering;
    for (int repeat = 0; repeat < 20; ++repeat) {
      static_cast<void>(port.call());
      for (const std::size_t junk : {0U, 5U, 24U, 10'000U}) {
        lingering.push_back(port.call());
        detail::send_all(lingering.back().get(), std::string(junk, 'j'), detail::never);
      }
    }
    test::set_variable("SENNIT_SECRET", "open barley");
    EXPECT_ERROR(errc::access_denied, "another SENNIT_SECRET", job::join());
    port.describe_job(1, 3);
    EXPECT_ERROR(errc::access_denied, "another size", job::join());
    port.describe_job(1, 2);
    join_and_gather(1, 2);
  });
}

TEST_CASE("a rank is given to one process only") {
  const reserved_port port;
  const test::shared_counter refused;
  test::run_ranks(4, [&](job& place) {
    const int rank = place.rank() == 3 ? 1 : place.rank();
    port.describe_job(rank, 3);
    if (rank == 2) refused.wait_for(1);
    try {
      join_and_gather(rank, 3);
    } catch (const error& failure) {
      EXPECT_EQ(test::occurrences_of("another process has that rank", failure.what()), 1);
      refused.add();
    }
  });
  CHECK(refused.value() == 1);
}

TEST_CASE("at the deadline every rank is told who is missing") {
  const reserved_port port;
  test::run_ranks(2, [&](job& place) {
    port.describe_job(place.rank(), 3);
    if (place.rank() == 0) test::set_variable("SENNIT_JOIN_TIMEOUT", "1 s");
    EXPECT_ERROR(place.rank() == 0 ? errc::timed_out : errc::peer_lost, "missing is rank 2", job::join());
  });
}

TEST_CASE("a root that is absent, silent or another service is an error that says so") {
  const reserved_port port;
  test::run_ranks(1, [&](job&) {
    port.describe_job(1, 2);
    test::set_variable("SENNIT_JOIN_TIMEOUT", "100ms");
    EXPECT_ERROR(errc::timed_out, "Connection refused", job::join());
    ::listen(port.socket(), 8);
    EXPECT_ERROR(errc::timed_out, "cannot reach rank 0", job::join());
    port.describe_job(0, 2);
    EXPECT_ERROR(errc::io_error, "Address already in use", job::join());
  });

  const reserved_port other;
  ::listen(other.socket(), 8);
  test::run_ranks(2, [&](job& place) {
    other.describe_job(1, 2);
    if (place.rank() == 1) return EXPECT_ERROR(errc::mismatch, "another service", job::join());
    const detail::descriptor caller(::accept(other.socket(), nullptr, nullptr));
    detail::send_all(caller.get(), "220 mail service ready\r\n", detail::never);
  });
}

TEST_CASE("a rank of a star that leaves or dies is named to the others") {
  const reserved_port port;
  const int leaver = GENERATE(0, 2);
  const bool dies = GENERATE(false, true);
  test::run_ranks(3, {.killed = dies ? std::vector{leaver} : std::vector<int>{}}, [&](job& place) {
    port.describe_job(place.rank(), 3);
    job joined = job::join();
    test::gather_rounds(joined, 2);
    if (place.rank() == leaver && dies) test::die();
    if (place.rank() == leaver) return;
    EXPECT_ERROR(errc::peer_lost, detail::text({"rank ", leaver, " left"}), joined.all_gather("x"));
  });
}

TEST_CASE("a forked child that destroys its copy of a job leaves the job whole") {
  const reserved_port port;
  test::run_ranks(2, [&](job& place) {
    port.describe_job(place.rank(), 2);
    job joined = job::join();
    if (::fork() == 0) {
      joined = job::alone();
      ::_exit(0);
    }
    ::wait(nullptr);
    test::gather_rounds(joined, 2);
  });
}

TEST_CASE("a root with too few descriptors for its ranks names the limit") {
  const reserved_port port;
  test::run_ranks(9, {.check_leaks = false}, [&](job& place) {
    port.describe_job(place.rank(), 9);
    if (place.rank() == 0) {
      limit_descriptors(10);
      return EXPECT_ERROR(errc::limit_exceeded, "descriptor limit is 10", job::join());
    }
    test::set_variable("SENNIT_JOIN_TIMEOUT", "1");
    try {
      static_cast<void>(job::join());
      EXPECT(false);
    } catch (const error& failure) {
      EXPECT(failure.code() == errc::peer_lost || failure.code() == errc::timed_out);
    }
  });
}

TEST_CASE("torchrun's variables make a job, off MASTER_PORT and after a restart") {
  const reserved_port port;
  const char* ranks_on_this_host = GENERATE("3", "1");
  test::run_ranks(3, [&](job& place) {
    test::set_variable("RANK", place.rank());
    test::set_variable("WORLD_SIZE", 3);
    test::set_variable("LOCAL_WORLD_SIZE", ranks_on_this_host);
    test::set_variable("MASTER_ADDR", "127.0.0.1");
    test::set_variable("MASTER_PORT", port.number() - detail::torchrun_port_offset);
    test::set_variable("PMI_FD", 99);  // as an outer srun would leave it
    if (place.rank() == 1) {
      test::set_variable("TORCHELASTIC_RUN_ID", "another run");
      EXPECT_ERROR(errc::access_denied, "another job", job::join());
    }
    test::set_variable("TORCHELASTIC_RUN_ID", "run");
    test::set_variable("TORCHELASTIC_RESTART_COUNT", place.rank() % 2);  // each node counts only its own failures
    join_and_gather(place.rank(), 3);
  });
}
