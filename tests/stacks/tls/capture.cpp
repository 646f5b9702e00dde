// Captures all that passes between two test hosts while a job joins, talks, heals a link and adds a peer.
#include <sennit/membership.hpp>

#include "stacks.hpp"
#include "stacks/suite/stack.hpp"
#include "support/resets.hpp"

#include <linux/if_ether.h>

namespace sennit::test {
namespace {

// Every packet of one test host. The kernel keeps them until they are read.
class packet_capture {
 public:
  packet_capture(const hosts& cluster, int host) {
    const hosts::visit there(cluster, host);
    socket_.reset(::socket(AF_PACKET, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, htons(ETH_P_ALL)));
    if (!socket_ || !detail::set_socket_option(socket_.get(), SOL_SOCKET, SO_RCVBUFFORCE, 64 << 20)) {
      SKIP("a test host's packets cannot be captured");
    }
  }

  [[nodiscard]] std::string bytes() const {
    std::string all;
    std::string packet(1 << 17, '\0');
    for (ssize_t size = 0; (size = ::recv(socket_.get(), packet.data(), packet.size(), 0)) > 0;) {
      all.append(packet, 0, static_cast<std::size_t>(size));
    }
    return all;
  }

 private:
  detail::descriptor socket_;
};

constexpr std::string_view typed_secret = "a secret that people typed";
constexpr std::string_view payload_words = "words of a payload;";
constexpr std::string_view gathered_words = "what the program gives to job::all_gather";

void trade_payloads(any_communicator& comm, int other) {
  for (const int copies : {1, 20'000}) {
    std::string out;
    for (int copy = 0; copy < copies; ++copy) out += payload_words;
    std::string in(out.size(), '\0');
    comm.sendrecv(out, {.to = other}, in, {.from = other});
    EXPECT(in == out);
  }
}

detail::siphash_key secret_in(const any_communicator& comm) {
  return detail::communicator_access::state(comm)->users().home->local.who.secret;
}

TEST_CASE("a capture shows no payload and no secret, from joining to closing") {
  const hosts cluster(2);
  const packet_capture capture(cluster, 1);
  const shared_array<detail::siphash_key> secrets(4);
  run_ranks(2, [&](job& forked) {
    const int rank = forked.rank();
    cluster.enter(rank);
    ::setenv("SENNIT_RANK", rank == 0 ? "0" : "1", 1);
    ::setenv("SENNIT_SIZE", "2", 1);
    ::setenv("SENNIT_ROOT", (cluster.address(0) + ":4000").c_str(), 1);
    ::setenv("SENNIT_SECRET", std::string(typed_secret).c_str(), 1);
    {
      job joined = job::join();
      static_cast<void>(joined.all_gather(gathered_words));
      healing_tls comm{joined};
      secrets[static_cast<std::size_t>(rank)] = secret_in(comm);
      trade_payloads(comm, 1 - rank);
      if (rank == 1) EXPECT(reset_connections() > 0);
      trade_payloads(comm, 1 - rank);
    }
    // Two jobs of one rank, whose addresses pass by another way.
    job alone = job::alone();
    healing_tls comm{alone, {.accept_remote_peers = true}};
    secrets[2 + static_cast<std::size_t>(rank)] = secret_in(comm);
    membership members{comm};
    bool added = rank == 1;
    members.on_added([&](int /*rank*/) { added = true; });
    const std::string server = forked.all_gather(members.address())[0];
    if (rank == 1) EXPECT_EQ(members.add(server), 1);
    progress_until(comm, [&] { return added; });
    trade_payloads(comm, 1);
  });
  const std::string seen = capture.bytes();
  // The capture is whole, and would show plain text.
  CHECK(seen.size() > 6 * 20'000 * payload_words.size());
  CHECK(mentions(seen, gathered_words));
  CHECK_FALSE(mentions(seen, payload_words));
  CHECK_FALSE(mentions(seen, typed_secret));
  CHECK_FALSE(mentions(seen, detail::bytes_of_message(htole64(detail::greeting::version_1))));
  for (std::size_t nth = 0; nth < 4; ++nth) {
    for (const std::uint64_t word : secrets[nth]) CHECK_FALSE(mentions(seen, detail::bytes_of_message(htole64(word))));
  }
  for (const std::uint64_t word : detail::siphash::key_of(typed_secret)) {
    CHECK_FALSE(mentions(seen, detail::bytes_of_message(htole64(word))));
  }
}

}  // namespace
}  // namespace sennit::test
