// The processor time that this process's cgroup may use. A quota does not show in the affinity mask or in sched_yield.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/base/text.hpp>
#include <sennit/os/descriptor.hpp>
#include <sennit/os/host.hpp>

#include <fcntl.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

SENNIT_COLD_BEGIN
namespace sennit::detail {

struct cpu_quota {
  std::uint64_t millicores = 0;  // 0 if there is no quota
  std::uint64_t cgroup = 0;      // the same in all processes of a host that share the quota
};

// Empty if the file cannot be read.
[[nodiscard, gnu::cold]] inline std::string read_small_file(const std::string& path) {
  std::array<char, 4096> bytes{};
  const descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  static_cast<void>(::read(file.get(), bytes.data(), bytes.size() - 1) < 0);
  return text({bytes.data()});
}

// Version 2 has "quota period" or "max period" in one file. Version 1 has a file for each, and -1 for no quota.
[[nodiscard, gnu::cold]] inline std::uint64_t millicores_of(const std::string& folder) {
  const std::string both =
      text({read_small_file(text({folder, "/cpu.max"})), read_small_file(text({folder, "/cpu.cfs_quota_us"})),
            read_small_file(text({folder, "/cpu.cfs_period_us"}))});
  char* rest = nullptr;
  const long quota = std::strtol(both.c_str(), &rest, 10);
  const long period = std::strtol(rest, nullptr, 10);
  return quota > 0 && period > 0 ? static_cast<std::uint64_t>(1000 * quota / period) : 0;
}

// The tightest quota of the cgroups in `membership`, which is written like /proc/self/cgroup, and of their ancestors.
// In a container the mount's root is the container's own cgroup, which the walk upwards reaches too.
[[nodiscard, gnu::cold]] inline cpu_quota tightest_quota(std::string_view membership, std::string_view mount) {
  cpu_quota tightest;
  for (std::size_t end = 0; (end = membership.find('\n')) != std::string_view::npos;) {
    std::string_view path = membership.substr(0, end);
    membership.remove_prefix(end + 1);
    path.remove_prefix(path.find(':') + 1);
    const std::string_view controllers = path.substr(0, path.find(':'));
    path.remove_prefix(path.find(':') + 1);
    if (!controllers.empty() && text({",", controllers, ","}).find(",cpu,") == std::string::npos) continue;
    for (;; path = path.substr(0, path.rfind('/'))) {
      const std::string folder = text({mount, controllers.empty() ? "" : "/cpu", path});
      const std::uint64_t millicores = millicores_of(folder);
      if (millicores != 0 && (tightest.millicores == 0 || millicores < tightest.millicores)) {
        tightest = {millicores, inode_of(folder.c_str())};
      }
      if (!path.starts_with('/')) break;
    }
  }
  return tightest;
}

[[nodiscard, gnu::cold]] inline cpu_quota this_cpu_quota() {
  return tightest_quota(read_small_file(text({"/proc/self/cgroup"})), "/sys/fs/cgroup");
}

}  // namespace sennit::detail
SENNIT_COLD_END
