// How a provider, an interface and a way to sleep are chosen, and what is said when none will do.
#include "rig.hpp"

namespace sennit::test {
namespace {

TEST_CASE("when no provider fits, the error names each one and what it lacks") {
  in_a_process([] {
    EXPECT_ERROR(errc::unsupported, "sockets is not the one asked for", ofi_node(on_provider("verbs2")));
    EXPECT_ERROR(errc::unsupported, "sockets lacks the domain mlx5_0",
                 ofi_node({.ofi = {.provider = "sockets", .domain = "mlx5_0"}}));
    EXPECT_ERROR(errc::unsupported, "efa lacks the fabric other", ofi_node({}, {.provider = "efa", .fabric = "other"}));
  });
}

TEST_CASE("a provider's name may have any letter case and stray spaces") {
  in_a_process([] {
    ofi_node one(on_provider(" UDP;ofi_RXD "));
    ofi_node other(on_provider("udp;ofi_rxd"));
    introduce({&one, &other});
    EXPECT(contains(one.wire->report(1), "provider udp;ofi_rxd"));
  });
}

TEST_CASE("a get on udp;ofi_rxd is no longer than a packet, so that those in flight fit a socket's buffer") {
  in_a_process([] {
    ofi_node one(on_provider("udp;ofi_rxd"));
    ofi_node other(one.settings);
    introduce({&one, &other});
    EXPECT_EQ(one.wire->limits_to(1).rma_bytes, 8192);
  });
}

TEST_CASE("a job on one host stays on loopback") {
  in_a_process([] {
    for (const char* provider : {"tcp", "udp;ofi_rxd", "sockets"}) {
      ofi_node one(on_provider(provider));
      ofi_node other(on_provider(provider));
      introduce({&one, &other});
      EXPECT(contains(one.wire->report(1), " on lo,"));
    }
  });
}

TEST_CASE("SENNIT_INTERFACE chooses the address of a job on several hosts") {
  in_a_process([] {
    const auto chosen = [](const char* interface) {
      const auto info = detail::ofi_selection(
                            {.provider = "tcp", .fabric = {}, .domain = {}, .interface = interface, .loopback = false})
                            .choose();
      return detail::ofi_ip_address(*info).value().to_string();
    };
    EXPECT_EQ(chosen(" LO "), "127.0.0.1");
    EXPECT_EQ(chosen("127.0.0.0/8"), "127.0.0.1");
    EXPECT_ERROR(errc::invalid_argument, "SENNIT_INTERFACE", chosen("no-such-interface"));
  });
}

TEST_CASE("the ready-made stack's libfabric opens between hosts on a device, and otherwise only when it is named") {
  in_a_process([] {
    const auto provider_between_hosts = [](const options& settings) {
      const identity self;
      const detail::chunk_table chunks;
      const transport_setup setup{.settings = settings, .self = self, .heap = chunks, .loopback_only = false};
      const auto info = detail::ofi_selection(detail::ofi_wish_of(setup, {.optional = true}, 0)).choose();
      return std::string(detail::ofi_provider(*info));
    };
    EXPECT_ERROR(errc::unsupported, "a job on one host does not need it", ofi_node({}, {.optional = true}));
    const ofi_node named({.routes = "ofi"}, {.optional = true});
    EXPECT_EQ(provider_between_hosts({}), "efa");
    EXPECT_ERROR(errc::unsupported, "since it has no device", provider_between_hosts({.ofi = {.domain = "lo"}}));
    EXPECT(!provider_between_hosts({.routes = "shm,OFI", .ofi = {.domain = "lo"}}).empty());
    EXPECT(provider_between_hosts({.ofi = {.provider = "tcp", .domain = "lo"}}).starts_with("tcp"));
  });
}

TEST_CASE("an option out of range is refused by name") {
  in_a_process([] {
    EXPECT_ERROR(errc::invalid_argument, "options.ofi.packet_bytes is 10", ofi_node({.ofi = {.packet_bytes = 10}}));
    EXPECT_ERROR(errc::invalid_argument, "options.ofi.operations is 0", ofi_node({.ofi = {.operations = 0}}));
    EXPECT_ERROR(errc::invalid_argument, "options.ofi.receive_slots", ofi_node({.ofi = {.receive_slots = 1 << 20}}));
  });
}

TEST_CASE("a peer on another provider, on another host or with a bad address is refused") {
  in_a_process([] {
    const ofi_node one({}, efa_traits::profile);
    const ofi_node direct({}, efa_direct_traits::profile);
    EXPECT(contains(one.wire->refusal({direct.self, direct.wire->describe()}), "efa here and efa-direct there"));
    EXPECT_ERROR(errc::unreachable, "one provider at both ends", one.meet(1, direct));

    const ofi_node local(on_provider("shm"));
    identity far = local.self;
    ++far.where.kernel;
    EXPECT(contains(local.wire->refusal({far, local.wire->describe()}), "needs the same host"));

    const std::string address = one.wire->describe();
    for (std::size_t length = 0; length < address.size(); ++length) {
      EXPECT_ERROR(errc::mismatch, "malformed", one.wire->connect(1, {direct.self, address.substr(0, length)}));
    }
  });
}

TEST_CASE("a frame makes an armed descriptor readable, before and after a spell of activity") {
  for (const char* provider : {"tcp", "tcp;ofi_rxm", "efa"}) {
    in_a_process([&] {
      ofi_node sender(on_provider(provider));
      ofi_node sleeper(sender.settings);
      introduce({&sender, &sleeper});
      for (int spell = 0; spell < 3; ++spell) {
        for (int round = 0; round < 50; ++round) deliver({&sender, &sleeper}, sender, 0, sleeper, 1, "awake");
        pollfd armed{.fd = sleeper.wire->wait_fd(), .events = POLLIN, .revents = 0};
        run_until({&sender, &sleeper}, [&] { return sleeper.wire->arm().count() != 0 && ::poll(&armed, 1, 0) == 0; });
        EXPECT(sender.offer(1, "wake up") == post::done);
        EXPECT_EQ(::poll(&armed, 1, 5000), 1);
        run_until({&sleeper}, [&] { return sleeper.heard[0].back() == "wake up"; });
      }
    });
  }
}

TEST_CASE("limits follow the device and the smaller of two peers") {
  in_a_process([] {
    ofi_node greedy({.ofi = {.packet_bytes = 1 << 20}}, efa_direct_traits::profile);
    ofi_node peer(greedy.settings, efa_direct_traits::profile);
    strict_efa::shared_state().has_rma = false;
    ofi_node plain({}, efa_direct_traits::profile);
    introduce({&greedy, &peer, &plain});
    EXPECT_EQ(greedy.wire->limits_to(1).frame_bytes, 8928 - detail::ofi_overhead);
    EXPECT_EQ(greedy.wire->limits_to(1).rma_bytes, 1 << 30);
    EXPECT_EQ(greedy.wire->limits_to(2).frame_bytes, 8192 - detail::ofi_overhead);
    EXPECT_EQ(greedy.wire->limits_to(2).rma_bytes, 0);
    deliver({&greedy, &plain}, greedy, 0, plain, 2, std::string(8192 - detail::ofi_overhead, 'x'));
  });
}

}  // namespace
}  // namespace sennit::test
