// Which device a context takes, and what is said when one does not open.
#include <sennit/transport/striped.hpp>

#include "rig.hpp"

#if __has_include(<infiniband/verbs.h>)
#include <infiniband/verbs.h>
static_assert(offsetof(sennit::detail::verbs_device_facts, max_cqe) == offsetof(ibv_device_attr, max_cqe));
static_assert(sizeof(sennit::detail::verbs_device_facts) >= sizeof(ibv_device_attr));
#endif

#include <filesystem>
#include <fstream>

namespace sennit::test {
namespace {

// What dump() would say of the transport of one rank.
template <class Transport = ofi<>>
std::string report_of(const options& settings, int local_rank, int context = 0, int contexts = 1) {
  const identity self{1, {}, detail::this_location()};
  const detail::chunk_table heap;
  Transport wire(transport_setup{.settings = settings,
                                 .self = self,
                                 .heap = heap,
                                 .context = context,
                                 .contexts = contexts,
                                 .local_rank = local_rank});
  wire.connect(0, {self, wire.describe()});
  return wire.report(0);
}

// The domains that a report names, one for each rail.
std::string devices_in(const std::string& report) {
  std::string names;
  for (std::size_t at = 0; (at = report.find("provider ", at)) != std::string::npos;) {
    at = report.find(" on ", at) + 4;
    names += (names.empty() ? "" : "+") + report.substr(at, report.find(',', at) - at);
  }
  return names;
}

template <class Transport = ofi<>>
std::string devices_of_ranks(const char* provider, const char* domain, int ranks) {
  std::string names;
  for (int rank = 0; rank < ranks; ++rank) {
    names += (rank == 0 ? "" : " ") +
             devices_in(report_of<Transport>({.ofi = {.provider = provider, .domain = domain}}, rank));
  }
  return names;
}

TEST_CASE("ranks, contexts and rails spread over a host's devices, and dump() says why") {
  in_a_process([] {
    strict_efa::shared_state().devices = 3;
    EXPECT_EQ(devices_of_ranks("efa", "", 4), "strict0 strict1 strict2 strict0");
    EXPECT_EQ((devices_of_ranks<striped<ofi<>, ofi<>>>("efa", "", 3)),
              "strict0+strict1 strict1+strict2 strict2+strict0");
    EXPECT_EQ(devices_in(report_of(on_provider("efa"), 0, 1, 2)), "strict1");
    EXPECT(contains(report_of(on_provider("efa"), 4), "one of 3 devices: turn 4 among the 3 alike near this rank"));
  });
}

TEST_CASE("a setting names a device, a list or an exclusion") {
  in_a_process([] {
    strict_efa::shared_state().devices = 3;
    EXPECT_EQ(devices_of_ranks("efa", " STRICT1 ", 2), "strict1 strict1");
    EXPECT_EQ(devices_of_ranks("efa", "strict2, strict0", 3), "strict2 strict0 strict2");
    EXPECT_EQ(devices_of_ranks("efa", "^strict0", 3), "strict1 strict2 strict1");
    EXPECT_EQ(devices_of_ranks("efa", "strict* !strict1", 2), "strict0 strict2");
    EXPECT_EQ((devices_of_ranks<striped<ofi<>, ofi<>>>("efa", "strict2 | strict0,strict1", 2)),
              "strict2+strict0 strict2+strict1");
    EXPECT_ERROR(errc::unsupported, "efa lacks the domain ^strict*", devices_of_ranks("efa", "^strict*", 1));
    ::setenv("SENNIT_OFI_DOMAIN", "strict2", 1);  // NOLINT(concurrency-mt-unsafe): there is one thread
    EXPECT_EQ(devices_of_ranks("efa", "", 1), "strict2");
    EXPECT_EQ(devices_of_ranks("efa", "strict1", 1), "strict1");
  });
}

TEST_CASE("a device that does not open makes way for the next, and the last error lists each with its cause") {
  in_a_process([] {
    strict_efa::shared_state().devices = 3;
    strict_efa::shared_state().broken_devices = 0b011;
    const std::string report = report_of(on_provider("efa"), 0);
    EXPECT_EQ(devices_in(report), "strict2");
    EXPECT(
        contains(report, "did not open: efa on strict0: fi_domain failed: No such device; efa on strict1: fi_domain"));
    strict_efa::shared_state().broken_devices = 0b111;
    for (const char* part : {"no device opened: efa on strict0: fi_domain failed: No such device",
                             "; efa on strict1: fi_domain failed", "; efa on strict2: fi_domain failed"}) {
      EXPECT_ERROR(errc::io_error, part, report_of(on_provider("efa"), 0));
    }
    EXPECT(contains(report_of({}, 0), text({"provider ", native_tcp(), " over IPv4 on lo"})));
  });
}

TEST_CASE("near devices come before far ones, and those on another network last") {
  using order = std::vector<std::size_t>;
  const std::vector<detail::device_facts> devices{{.near = false}, {}, {.alike = false}, {}, {.near = false}};
  CHECK(detail::spread_over(devices, 0) == order{1, 3, 0, 4, 2});
  CHECK(detail::spread_over(devices, 3) == order{3, 1, 4, 0, 2});
}

TEST_CASE("a device is near if the kernel lists one of this thread's CPUs for it") {
  cpu_set_t cpus{};
  CPU_SET(33, &cpus);
  CHECK(detail::lists_any_cpu("0-15,32-47\n", cpus));
  CHECK(detail::lists_any_cpu("1,33", cpus));
  CHECK(!detail::lists_any_cpu("0-32,34,330\n", cpus));

  std::string folder = std::filesystem::temp_directory_path() / "sennit-device-XXXXXX";
  REQUIRE(::mkdtemp(folder.data()) != nullptr);
  CHECK(detail::is_near_device(folder));
  std::ofstream(folder + "/local_cpulist") << ::sched_getcpu() << '\n';
  CHECK(detail::is_near_device(folder));
  std::ofstream(folder + "/local_cpulist") << "100000\n";
  CHECK(!detail::is_near_device(folder));
  std::filesystem::remove_all(folder);
}

TEST_CASE("rxm's completion queue has room for the job, and fits the device") {
  for (const std::size_t limit : {32'767U, 4'194'303U}) {
    for (const std::size_t peers : {0U, 1U, 63U, 255U, 1024U, 3000U}) {
      const auto sizes = detail::rxm_sizes::fitting(peers, limit);
      CHECK(sizes.universe >= std::max<std::size_t>(peers, 128));
      CHECK(sizes.receives + sizes.sends * sizes.universe <= limit);
      CHECK(sizes.receives <= 1024);
    }
  }
}

// tests/verbs/run gives it rxe0 and rxe1 on one subnet, and rxe2 on another.
TEST_CASE("on verbs, ranks spread within a subnet, and rails beyond it", "[.devices]") {
  in_a_process([] {
    EXPECT_EQ(devices_of_ranks("", "", 3), "rxe0 rxe1 rxe0");
    EXPECT_EQ(devices_of_ranks("verbs", "rxe*", 3), "rxe0 rxe1 rxe2");
    EXPECT_EQ((devices_of_ranks<striped<ofi<>, ofi<>, ofi<>>>("", "", 2)), "rxe0+rxe1+rxe2 rxe1+rxe0+rxe2");
    ::setenv("SENNIT_INTERFACE", "roce2", 1);  // NOLINT(concurrency-mt-unsafe): there is one thread
    EXPECT_EQ(devices_of_ranks("verbs", "", 2), "rxe2 rxe2");
    EXPECT(detail::setting("FI_UNIVERSE_SIZE").empty());
  });
}

TEST_CASE("on verbs, frames and gets pass between two devices", "[.devices]") {
  in_a_process([] {
    ofi_node one({.ofi = {.domain = "rxe0"}});
    ofi_node other({.ofi = {.domain = "rxe1"}});
    introduce({&one, &other});
    deliver({&one, &other}, one, 0, other, 1, std::string(10'000, 'a'));
    deliver({&one, &other}, other, 1, one, 0, "back");
    std::vector<std::byte> near(100'000);
    std::vector far(near.size(), std::byte{7});
    region open{};
    EXPECT(other.wire->expose(0, far, access_rights::read, open));
    EXPECT(moved(one, other, false, near, open.key, 0) && near == far);
    other.wire->conceal(0, open, false);
  });
}

}  // namespace
}  // namespace sennit::test
