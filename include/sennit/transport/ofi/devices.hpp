// Which of a provider's devices a context takes: what the user's setting admits, and in which order the rest are tried.
// It knows devices only as plain facts.
#pragma once

#include <sennit/base/settings.hpp>
#include <sennit/os/cpu_quota.hpp>
#include <sennit/os/interfaces.hpp>

#include <fnmatch.h>
#include <sched.h>

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sennit::detail {

// Names and patterns, such as "mlx5_0, mlx5_2" or "mlx5_* ^mlx5_1". A ^ or ! excludes all the terms after it.
class device_choice {
 public:
  [[gnu::cold]] explicit device_choice(std::string_view typed) {
    bool excluding = false;
    while (!typed.empty()) {
      const std::size_t length =
          std::min({typed.find_first_of(interface_separators), typed.find_first_of("^!"), typed.size()});
      if (length != 0) (excluding ? unwanted_ : wanted_).emplace_back(typed.substr(0, length));
      excluding = excluding || typed.front() == '^' || typed.front() == '!';
      typed.remove_prefix(std::max<std::size_t>(length, 1));
    }
  }

  [[nodiscard]] bool names_some() const noexcept { return !wanted_.empty(); }

  // A device answers to its domain's name and to its own.
  [[nodiscard]] bool admits(const char* domain, const char* device) const noexcept {
    return place(unwanted_, domain, device) == unwanted_.size() &&
           (wanted_.empty() || place_of(domain, device) < wanted_.size());
  }
  [[nodiscard]] std::size_t place_of(const char* domain, const char* device) const noexcept {
    return place(wanted_, domain, device);
  }

 private:
  static std::size_t place(const std::vector<std::string>& terms, const char* domain, const char* device) noexcept {
    const auto found = std::find_if(terms.begin(), terms.end(), [&](const std::string& term) {
      return ::fnmatch(term.c_str(), domain, FNM_CASEFOLD) == 0 || ::fnmatch(term.c_str(), device, FNM_CASEFOLD) == 0;
    });
    return static_cast<std::size_t>(found - terms.begin());
  }

  std::vector<std::string> wanted_;
  std::vector<std::string> unwanted_;
};

// Whether a list in the kernel's form, such as "0-15,32-47", has one of the CPUs.
[[nodiscard, gnu::cold]] inline bool lists_any_cpu(std::string_view list, const cpu_set_t& cpus) noexcept {
  const auto take_number = [&] {
    std::size_t number = 0;
    for (; !list.empty() && is_digit(list.front()); list.remove_prefix(1)) {
      number = 10 * number + static_cast<std::size_t>(list.front() - '0');
    }
    return number;
  };
  while (!list.empty() && is_digit(list.front())) {
    const std::size_t first = take_number();
    std::size_t last = first;
    if (list.starts_with('-')) list.remove_prefix(1), last = take_number();
    for (std::size_t cpu = first; cpu <= last && cpu < CPU_SETSIZE; ++cpu) {
      if (CPU_ISSET(cpu, &cpus)) return true;
    }
    if (list.starts_with(',')) list.remove_prefix(1);
  }
  return false;
}

// Whether the device in this folder of sysfs shares a NUMA node with a CPU that the thread may run on. True if unknown.
[[nodiscard, gnu::cold]] inline bool is_near_device(const std::string& folder) {
  cpu_set_t own;
  const std::string list = read_small_file(folder + "/local_cpulist");
  return list.empty() || ::sched_getaffinity(0, sizeof own, &own) != 0 || lists_any_cpu(list, own);
}

struct device_facts {
  bool alike = true;  // it is on the first device's network, and as fast
  bool near = true;
};

// The devices by index, in the order to try them. Contexts take turns among the near ones of those that are alike. The
// far ones follow, and then the others, in an order that is the same for every rank.
[[nodiscard, gnu::cold]] inline std::vector<std::size_t> spread_over(std::span<const device_facts> devices,
                                                                     std::size_t turn) {
  std::vector<std::size_t> order;
  const auto add = [&](auto belongs, std::size_t first) {
    std::vector<std::size_t> group;
    for (std::size_t index = 0; index < devices.size(); ++index) {
      if (belongs(devices[index])) group.push_back(index);
    }
    for (std::size_t step = 0; step < group.size(); ++step) order.push_back(group[(first + step) % group.size()]);
  };
  add([](const device_facts& one) { return one.alike && one.near; }, turn);
  add([](const device_facts& one) { return one.alike && !one.near; }, turn);
  add([](const device_facts& one) { return !one.alike; }, 0);
  return order;
}

}  // namespace sennit::detail
