// Reads quotas from a made-up cgroup tree.
#include <sennit/os/cpu_quota.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

#include <filesystem>
#include <fstream>

namespace {

using sennit::detail::tightest_quota;

TEST_CASE("the tightest quota of a cgroup and its ancestors counts, in both versions") {
  const sennit::test::temporary_file unique;
  const std::string root = unique.path() + ".cgroup";
  const auto write = [&](const std::filesystem::path& name, const char* words) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << words << '\n';
  };
  write("job/cpu.max", "150000 100000");
  write("job/step/cpu.max", "max 100000");
  write("job/other/cpu.max", "400000 100000");
  write("job/tight/cpu.max", "5000 10000");
  CHECK(tightest_quota("0::/job/step\n", root).millicores == 1500);
  CHECK(tightest_quota("0::/job/step\n", root).cgroup == tightest_quota("0::/job/other\n", root).cgroup);
  CHECK(tightest_quota("0::/job/tight\n", root).millicores == 500);
  CHECK(tightest_quota("0::/\n", root).millicores == 0);

  write("cpu/cpu.cfs_quota_us", "-1");
  write("cpu/cpu.cfs_period_us", "100000");
  CHECK(tightest_quota("3:cpuset:/job\n2:cpu,cpuacct:/docker/abc\n", root).millicores == 0);
  write("cpu/cpu.cfs_quota_us", "200000");
  CHECK(tightest_quota("3:cpuset:/job\n2:cpu,cpuacct:/docker/abc\n", root).millicores == 2000);
  for (const char* junk : {"", "\n", "no colon\n", "0::no-slash\n", "0::/job"}) {
    CHECK(tightest_quota(junk, root).millicores == 0);
  }
  std::filesystem::remove_all(root);
}

}  // namespace
