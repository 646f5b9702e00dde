// What EFA and cxi need beyond libfabric's common rules, on the strict double.
#include "rig.hpp"

namespace sennit::test {
namespace {

TEST_CASE("ofi<> leaves efa-direct to efa_direct") {
  in_a_process([] {
    ofi_node one(on_provider(""));
    ofi_node other(on_provider("efa"));
    introduce({&one, &other});
    EXPECT(contains(one.wire->report(1), "provider efa on"));
  });
}

TEST_CASE("on efa, a sender that dies before its packet is read does not abort the receiver") {
  in_a_process([] {
    ofi_node sender({}, efa_traits::profile);
    ofi_node receiver({}, efa_traits::profile);
    ofi_node other({}, efa_traits::profile);
    introduce({&sender, &receiver, &other});
    deliver({&sender, &receiver}, sender, 0, receiver, 1, "hello");
    const std::uint64_t before = strict_efa::shared_state().sends;
    run_until({&sender}, [&] { return sender.offer(1, std::string(5000, 'x')) == post::done; });
    run_until({&sender}, [&] { return strict_efa::shared_state().sends != before; });
    sender.wire.reset();
    run_until({&receiver}, [&] { return contains(receiver.wire->report(2), "1 errors of no operation"); });
    deliver({&receiver, &other}, other, 2, receiver, 1, "unharmed");

    strict_efa::shared_state().next_event = FI_ENOBUFS;
    run_until({&receiver}, [&] { return receiver.lost.contains(2); });
    EXPECT(contains(receiver.lost[2], "libfabric failed: No buffer space"));
  });
}

TEST_CASE("on efa, what the provider only emulates is left to frames") {
  in_a_process([] {
    ofi_node real({}, efa_traits::profile);
    ofi_node also_real({}, efa_traits::profile);
    strict_efa::shared_state().emulates_writes = true;
    ofi_node reads_only({}, efa_traits::profile);
    strict_efa::shared_state().emulates_reads = true;
    ofi_node neither({}, efa_traits::profile);
    introduce({&real, &also_real, &reads_only, &neither});
    const auto exposes = [](ofi_node& owner, int peer, access_rights rights) {
      std::array<std::byte, 64> memory{};
      region open{};
      const bool exposed = owner.wire->expose(peer, memory, rights, open);
      owner.wire->conceal(peer, open, false);
      return exposed;
    };
    EXPECT(exposes(real, 1, access_rights::read_write));
    EXPECT(exposes(real, 2, access_rights::read) && exposes(reads_only, 0, access_rights::read));
    EXPECT(!exposes(real, 2, access_rights::read_write) && !exposes(reads_only, 0, access_rights::write));
    EXPECT_EQ(real.wire->limits_to(3).rma_bytes + neither.wire->limits_to(0).rma_bytes, 0);
  });
}

TEST_CASE("on cxi, a message that is too long to be eager is read where it lies") {
  in_a_process([] {
    ofi_node one(on_provider("cxi"));
    ofi_node other(one.settings);
    introduce({&one, &other});
    const limits& bounds = one.wire->limits_to(1);
    EXPECT(bounds.gather_bytes == 0 && bounds.rma_bytes != 0 && bounds.rma_from <= bounds.eager_bytes);
    EXPECT(!one.wire->late_writes(1));
  });
}

TEST_CASE("a provider that cannot keep a promise is used only when it is named") {
  in_a_process([] {
    ofi_node one({.ofi = {.domain = "lo"}});
    ofi_node other(on_provider(native_tcp()));
    introduce({&one, &other});
    EXPECT(contains(one.wire->report(1), text({"provider ", native_tcp(), " over"})));
    EXPECT_ERROR(errc::unsupported, "shm is used only when it is named, since it can hang",
                 ofi_node({.ofi = {.domain = "shm"}}));
  });
}

}  // namespace
}  // namespace sennit::test
