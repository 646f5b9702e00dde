// Callers on a rank's own listener that are not of its job.
#include "rig.hpp"
#include "support/descriptors.hpp"

#include <sys/socket.h>

namespace sennit::test {
namespace {

detail::descriptor call_listener(const listener_address& where) {
  detail::descriptor socket(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
  EXPECT(::connect(socket.get(), reinterpret_cast<const sockaddr*>(&where.name), where.length) == 0);
  return socket;
}

void await_hang_up(const detail::descriptor& socket) {
  char nothing = 0;
  EXPECT(::recv(socket.get(), &nothing, 1, 0) <= 0);
}

TEST_CASE("callers that hang up, babble, greet as another job or stay silent cost only their own connections") {
  const shared_value<listener_address> listener;
  const shared_counter steps;
  run_ranks(2, [&](job& ranks) {
    any_communicator comm = open_default(ranks);
    if (comm.rank() == 0) {
      const int before = open_descriptors();
      *listener = own_listener();
      steps.add();
      EXPECT_EQ(swap_checked(comm, 1, mib, 1), errc::ok);
      EXPECT(open_descriptors() <= before + 16 + 3);
      const auto used = processor_time();
      barrier(comm);
      return EXPECT(processor_time() - used < std::chrono::milliseconds(50));
    }
    steps.wait_for(1);
    for (int caller = 0; caller < 50; ++caller) call_listener(*listener);
    for (const std::size_t bytes : {std::size_t{1}, sizeof(detail::shm_note), 60 * kib}) {
      const detail::descriptor socket = call_listener(*listener);
      const std::string junk(bytes, 'x');
      EXPECT(::send(socket.get(), junk.data(), bytes, MSG_NOSIGNAL) > 0);
      await_hang_up(socket);
    }
    const detail::descriptor ring = detail::make_sealed_memory("other-job", 64 * kib);
    for (std::uint64_t secret = 0; secret < 30; ++secret) {
      const detail::descriptor socket = call_listener(*listener);
      detail::shm_note greeting{detail::shm_note::ring, 0, 1, {secret, secret}};
      EXPECT(detail::local_message(&greeting, sizeof greeting).send(socket.get(), ring.get()));
      await_hang_up(socket);
    }
    std::vector<detail::descriptor> silent(100);
    for (detail::descriptor& socket : silent) socket = call_listener(*listener);
    await_hang_up(silent.front());
    EXPECT_EQ(swap_checked(comm, 0, mib, 1), errc::ok);
    ::usleep(200'000);
    barrier(comm);
  });
}

}  // namespace
}  // namespace sennit::test
