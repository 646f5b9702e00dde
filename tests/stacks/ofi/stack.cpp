// The semantic suite on libfabric's software providers, and on the strict test double of EFA.
// SENNIT_TEST_PROVIDER names one of them; without it, all run.
#include <sennit/sennit.hpp>
#include <sennit/transport/resilient.hpp>
#include <sennit/transport/striped.hpp>

#include "stacks/suite/soak.hpp"
#include "stacks/suite/storm.hpp"
#include "support/contexts.hpp"
#include "support/libfabric.hpp"

#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <span>

namespace sennit::test {
namespace {

bool wanted(std::string_view provider) {
  const std::string_view chosen = detail::setting("SENNIT_TEST_PROVIDER");
  return chosen.empty() || chosen == provider;
}

stack_under_test healing_ofi(bool payloads_only = false) {
  return stack_of<communicator<resilient<ofi<>>>>("resilient ofi on tcp", on_provider(native_tcp()), payloads_only);
}

stack_under_test ofi_rails() {
  const auto open = [](job& ranks, const options& settings) -> any_communicator {
    ::setenv("SENNIT_INTERFACE", "net0 | net1", 1);  // NOLINT(concurrency-mt-unsafe): there is one thread
    return communicator<striped<ofi<>, ofi<>>>(ranks, settings);
  };
  return {.name = "ofi rails on two networks", .open = open, .settings = on_provider(native_tcp())};
}

struct enlist_providers {
  enlist_providers() {
    using plain = communicator<ofi<>>;
    if (wanted("tcp")) enlist_stack(stack_of<plain>("ofi on tcp", on_provider(native_tcp())));
    if (wanted("tcp")) enlist_stack(healing_ofi(true));
    if (wanted("rxm")) enlist_stack(stack_of<plain>("ofi on tcp;ofi_rxm", on_provider("tcp;ofi_rxm")));
    if (wanted("shm")) {
      enlist_stack(
          {.name = "ofi on shm", .open = stack_of<plain>("").open, .settings = on_provider("shm"), .fragile = true});
    }
    if (wanted("rxd")) enlist_stack(stack_of<plain>("ofi on udp;ofi_rxd", on_provider("udp;ofi_rxd")));
    if (wanted("sockets")) enlist_stack(stack_of<plain>("ofi on sockets", on_provider("sockets")));
    if (on_verbs()) enlist_stack(stack_of<plain>("ofi on verbs;ofi_rxm", on_provider("verbs;ofi_rxm")));
    if (wanted("efa")) enlist_stack(stack_of<communicator<efa>>("efa, strict", on_provider("")));
    if (wanted("efa-direct")) enlist_stack(stack_of<communicator<efa_direct>>("efa_direct, strict", on_provider("")));
    for (stack_under_test& each : stacks()) each.hoards_peers = each.keeps_buffers = true;
  }
};

const enlist_providers providers;

// What the strict provider saw of one message, in the sender's process or the receiver's.
struct device_use {
  std::uint64_t sends = strict_efa::shared_state().sends;
  std::uint64_t gathered = strict_efa::shared_state().gathered_bytes;
  std::uint64_t read = strict_efa::shared_state().read_bytes;
  std::uint64_t registrations = strict_efa::shared_state().registrations;
};

device_use carry(any_communicator& comm, std::span<unsigned char> buffer) {
  const std::vector<unsigned char> expected = marked(buffer.size());
  meet(comm, 1 - comm.rank());
  const device_use before;
  if (comm.rank() == 0) {
    std::copy(expected.begin(), expected.end(), buffer.begin());
    comm.send(buffer, {.to = 1});
  } else {
    std::fill(buffer.begin(), buffer.end(), 0);
    comm.recv(buffer, {.from = 0});
    EXPECT(std::equal(buffer.begin(), buffer.end(), expected.begin()));
  }
  const device_use after;
  return {after.sends - before.sends, after.gathered - before.gathered, after.read - before.read,
          after.registrations - before.registrations};
}

void on_efa_direct(const std::function<void(any_communicator&)>& body) {
  const options settings = on_provider("");
  run_ranks(2, {}, [&](job& ranks) {
    any_communicator comm = communicator<efa_direct>(ranks, settings);
    body(comm);
  });
}

TEST_CASE("efa_direct sends registered memory where it lies, and copies the rest", "[efa_direct]") {
  on_efa_direct([](any_communicator& comm) {
    constexpr std::size_t bytes = 40'000;
    auto registered = comm.allocate<unsigned char>(bytes);
    std::vector<unsigned char> plain(bytes);
    const device_use first = carry(comm, registered);
    const device_use again = carry(comm, registered);
    const device_use copied = carry(comm, plain);
    if (comm.rank() != 0) return;
    EXPECT_EQ(first.registrations, 1);
    EXPECT_EQ(again.registrations, 0);
    EXPECT_EQ(again.gathered, bytes);
    EXPECT_EQ(copied.gathered + copied.registrations, 0);
  });
}

TEST_CASE("efa_direct streams a long message in packets, and reads a longer one", "[efa_direct]") {
  on_efa_direct([](any_communicator& comm) {
    std::vector<unsigned char> buffer(2 << 20);
    const device_use streamed = carry(comm, std::span(buffer).first(512 << 10));
    const device_use fetched = carry(comm, buffer);
    EXPECT_EQ(streamed.read, 0);
    EXPECT(comm.rank() == 0 ? streamed.sends > 64 && fetched.sends < 8 : fetched.read == buffer.size());
  });
}

TEST_CASE("efa_direct streams a message that either side cannot register", "[efa_direct]") {
  on_efa_direct([](any_communicator& comm) {
    std::vector<unsigned char> buffer(2 << 20);
    for (const int refusing : {0, 1}) {
      strict_efa::shared_state().refuse_registration = comm.rank() == refusing;
      EXPECT_EQ(carry(comm, buffer).read, 0);
    }
  });
}

TEST_CASE("every pair of context counts reaches only its targets, and dump() tells how", "[software]") {
  const auto run = [](const char* provider, const char* arrangement) {
    exchange_for_all_counts(stack_of<communicator<ofi<>, scalable<8>>>("").open, on_provider(provider),
                            [&](any_communicator& comm) {
                              EXPECT(comm.contexts() == 1 || comm.dump().find(arrangement) != std::string::npos);
                            });
  };
  if (!wanted("sockets") && !wanted("tcp")) SKIP("this runs on the providers sockets and tcp");
  if (wanted("sockets")) run("sockets", "context 0 of a scalable endpoint");
  if (wanted("tcp")) run(native_tcp(), "one endpoint for each context");
}

// Throws away what waits on one of this process's own TCP sockets, and ends that connection, as a reset would.
bool break_connection_holding(int bytes) {
  for (int fd = 3; fd < 256; ++fd) {
    int protocol = 0;
    int waiting = 0;
    socklen_t size = sizeof protocol;
    if (::getsockopt(fd, SOL_SOCKET, SO_PROTOCOL, &protocol, &size) != 0 || protocol != IPPROTO_TCP) continue;
    if (::ioctl(fd, FIONREAD, &waiting) != 0 || waiting < bytes) continue;
    std::vector<char> lost(static_cast<std::size_t>(waiting));
    return ::recv(fd, lost.data(), lost.size(), MSG_DONTWAIT) == waiting && ::shutdown(fd, SHUT_RDWR) == 0;
  }
  return false;
}

TEST_CASE("a message that the tcp provider loses with its connection is an error at both ends", "[software]") {
  if (!wanted("tcp") && !wanted("rxm")) SKIP("this runs on the providers tcp and tcp;ofi_rxm");
  const options settings = on_provider(wanted("tcp") ? native_tcp() : "tcp;ofi_rxm");
  const shared_counter steps;
  run_ranks(2, [&](job& ranks) {
    any_communicator comm = communicator<ofi<>>(ranks, settings);
    std::array<char, 3000> data{};
    meet(comm, 1 - comm.rank());
    steps.add();
    if (comm.rank() == 0) {
      steps.wait_for(2);
      comm.send(data, {.to = 1});
      EXPECT_ERROR(errc::peer_lost, "rank 1", comm.recv(data, {.from = 1}));
    } else {
      while (!break_connection_holding(static_cast<int>(data.size()))) ::usleep(200);
      EXPECT_ERROR(errc::peer_lost, "lost with a broken connection", comm.recv(data, {.from = 0}));
    }
    steps.add();
    progress_until(comm, [&] { return steps.value() == 4; });
  });
}

TEST_CASE("resets and link flaps cost resilient ofi no message", "[software]") {
  if (!wanted("tcp")) SKIP("this runs on the provider tcp");
  run_under_faults(healing_ofi(), {});
  lose_a_process_after_healing(healing_ofi());
}

TEST_CASE("a thousand resets and link flaps cost resilient ofi no message", "[.long]") {
  if (!wanted("tcp")) SKIP("this runs on the provider tcp");
  run_under_faults(healing_ofi(), {.faults = 1000, .flap_every = 10, .seed = 2});
}

TEST_CASE("a thousand resets and link flaps cost ofi rails no message", "[.long]") {
  if (!wanted("tcp")) SKIP("this runs on the provider tcp");
  run_under_faults(ofi_rails(), {.faults = 1000, .flap_every = 10, .networks = 2, .seed = 2});
}

TEST_CASE("ofi rails carry on without one that is silent, and take it back", "[software]") {
  if (!wanted("tcp")) SKIP("this runs on the provider tcp");
  outlive_rails(ofi_rails(), 1);
}

TEST_CASE("traffic on libfabric outlives silent networks, until peer_timeout", "[.long]") {
  if (!wanted("tcp")) SKIP("this runs on the provider tcp");
  outlive_rails(ofi_rails());
  outlive_an_outage(healing_ofi());
}

TEST_CASE("a mixed job outlives kills, stops and resets on libfabric, and does not grow", "[.long][soak]") {
  if (!wanted("tcp")) SKIP("this runs on the provider tcp");
  soak(healing_ofi(), soak_links::reset_between_hosts);
}

// Rank 0 stops making calls in the middle of a long message, so rank 1's receive is left with the provider. Rank 2 is
// as silent, and both have made their connections to rank 1, from one host.
TEST_CASE("on tcp a long message lands in place, and its buffer comes back from a stalled sender", "[software]") {
  if (!wanted("tcp")) SKIP("this runs on the provider tcp");
  options settings = on_provider(native_tcp());
  settings.cancel_timeout = std::chrono::milliseconds(50);
  settings.eager_bytes = settings.unexpected_bytes = std::size_t{256} << 20;
  const shared_counter steps;
  const shared_counter posted;  // if rank 1 read meanwhile, the one call of rank 0's could write the whole message
  run_ranks(3, [&](job& ranks) {
    any_communicator comm = communicator<ofi<>>(ranks, settings);
    std::vector<unsigned char> data(std::size_t{32} << 20, comm.rank() == 0 ? 1 : 0);
    int word = 0;
    if (comm.rank() != 1) comm.send(word, {.to = 1});
    if (comm.rank() == 1) comm.recv(word), comm.recv(word);
    barrier(comm);
    if (comm.rank() == 0) {
      progress_until(comm, [&] { return posted.value() == 1; });
      request send = comm.isend(data, {.to = 1});
      posted.add();
      steps.wait_for(1);
      EXPECT_EQ(send.wait(std::nothrow).error, errc::peer_lost);
      steps.add();
    } else if (comm.rank() == 1) {
      request receive = comm.irecv(data, {.from = 0});
      posted.add();
      posted.wait_for(2);
      progress_until(comm, [&] { return data[200'000] == 1; });
      EXPECT(!receive.test() && comm.dump().find(" landed in place") != std::string::npos);
      receive = {};
      std::ranges::fill(data, 9);
      steps.add();
      progress_until(comm, [&] { return steps.value() == 2; });
      EXPECT(data == std::vector<unsigned char>(data.size(), 9));
      comm.recv(word, {.from = 2});
    } else {
      steps.wait_for(1);
      comm.send(word, {.to = 1});
    }
    if (comm.rank() != 0) meet(comm, 3 - comm.rank());
  });
}

TEST_CASE("puts and gets reach memory that has been freed and allocated again", "[brief]") {
  on_every_stack({}, [](any_communicator& comm) {
    constexpr std::size_t bytes = 1 << 20;
    const int other = 1 - comm.rank();
    for (std::size_t round = 0; round < 4; ++round) {
      const std::vector<unsigned char> expected = marked(bytes, round + 1);
      std::vector<unsigned char> got(bytes);
      auto memory = comm.allocate<unsigned char>(bytes);
      window win{comm, memory};
      win.put(expected, {.to = other});
      win.flush();
      barrier(comm);
      EXPECT(std::equal(memory.begin(), memory.end(), expected.begin()));
      win.get(got, {.from = other});
      win.flush();
      EXPECT(got == expected);
    }
  });
}

TEST_CASE("the survivors of a rank that is killed while it floods them carry on", "[brief]") {
  if (std::ranges::all_of(stacks(), &stack_under_test::fragile)) SKIP("a kill inside a call can hang these stacks");
  on_every_stack({.ranks = 3, .processes = {.killed = {2}}, .kills_in_calls = true}, [](any_communicator& comm) {
    std::vector<char> data(2000);
    if (comm.rank() == 2) {
      for (int sent = 0;; ++sent) {
        if (sent == 200) die_after(300);
        comm.send(data, {.to = sent % 2});
      }
    }
    errc outcome = errc::ok;
    while (outcome == errc::ok) outcome = comm.recv(data, {.from = 2}, std::nothrow).error;
    EXPECT_EQ(outcome, errc::peer_lost);
    meet(comm, 1 - comm.rank());
  });
}

TEST_CASE("a completed blocking send arrives while its sender makes no call") {
  on_every_stack({}, [](const rank_run& run) {
    any_communicator comm = run.open();
    for (int round = 1; round <= 50; ++round) {
      int value = round;
      if (comm.rank() == 0) {
        comm.send(value, {.to = 1});
        run.steps.wait_for(round);
      } else {
        comm.recv(value = 0, {.from = 0});
        EXPECT_EQ(value, round);
        run.steps.add();
      }
    }
  });
}

}  // namespace
}  // namespace sennit::test
