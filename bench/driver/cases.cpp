#include "driver/cases.hpp"

#include <sched.h>

#include <sennit/base/settings.hpp>

#include <algorithm>
#include <bit>
#include <cctype>
#include <stdexcept>

namespace bench {
namespace {

using sennit::detail::parse_size;

// "8,1k..4k". A range has its two ends, the powers of two between them, and a size halfway between each two of those.
std::vector<std::size_t> parse_sizes(const std::string& typed) {
  std::vector<std::size_t> sizes;
  for (const std::string& item : split(typed, ',')) {
    const std::size_t dots = item.find("..");
    const std::size_t first = parse_size("the size", item.substr(0, dots));
    const std::size_t last = dots == std::string::npos ? first : parse_size("the size", item.substr(dots + 2));
    if (last < first) throw std::invalid_argument("the range " + item + " runs backwards");
    for (std::size_t size = first; size < last;) {
      sizes.push_back(size);
      const std::size_t step = std::max(std::bit_floor(size) / 2, std::size_t{1});
      size += step - size % step;
    }
    sizes.push_back(last);
  }
  return sizes;
}

std::vector<const workload*> workloads_named(const std::string& name) {
  std::vector<const workload*> found;
  std::vector<std::string> known;
  for (const workload& one : workloads()) {
    if (name == one.name || name == one.group || name == "all") found.push_back(&one);
    known.push_back(one.name);
  }
  if (found.empty()) throw std::invalid_argument("there is no workload \"" + name + "\"; there are " + joined(known));
  return found;
}

}  // namespace

std::string test_case::name() const { return what->name + ':' + short_size(size); }

std::vector<test_case> parse_cases(std::span<const std::string> words, const std::string& sizes) {
  std::vector<test_case> cases;
  for (const std::string& word : words) {
    const std::size_t colon = word.find(':');
    const bool own_sizes = colon != std::string::npos;
    for (const workload* what : workloads_named(folded(word.substr(0, colon)))) {
      const std::string typed = own_sizes ? word.substr(colon + 1) : sizes;
      for (const std::size_t size : own_sizes || !sizes.empty() ? parse_sizes(typed) : what->sizes) {
        const test_case one{what, size};
        if (size < what->least || size > what->most) {
          throw std::invalid_argument(one.name() + " is out of range: " + what->name + " takes " +
                                      short_size(what->least) + " to " + short_size(what->most));
        }
        if (std::ranges::find(cases, one) == cases.end()) cases.push_back(one);
      }
    }
  }
  return cases;
}

std::vector<int> parse_cpus(const std::string& typed) {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) throw std::runtime_error("cannot learn which CPUs to use");
  std::vector<int> cpus;
  if (typed.empty()) {
    for (std::size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
      if (CPU_ISSET(cpu, &allowed)) cpus.push_back(static_cast<int>(cpu));
    }
    return cpus;
  }
  for (const std::string& item : split(typed, ',')) {
    const auto cpu = static_cast<int>(sennit::detail::parse_integer("a CPU of --cpus", item, 0, CPU_SETSIZE - 1));
    if (!CPU_ISSET(static_cast<std::size_t>(cpu), &allowed)) {
      throw std::invalid_argument("this process may not run on CPU " + std::to_string(cpu));
    }
    if (std::ranges::find(cpus, cpu) == cpus.end()) cpus.push_back(cpu);
  }
  return cpus;
}

std::string folded(std::string_view typed) {
  std::string text(sennit::detail::trimmed(typed));
  for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

std::string short_size(std::size_t size) {
  std::string unit;
  for (const char* larger : {"k", "M", "G"}) {
    if (size == 0 || size % 1024 != 0) break;
    size /= 1024;
    unit = larger;
  }
  return std::to_string(size) + unit;
}

std::string joined(std::span<const std::string> words, std::string_view separator) {
  std::string text;
  for (const std::string& word : words) text.append(&word == words.data() ? "" : separator).append(word);
  return text;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> items(1);
  for (const char letter : text) letter == separator ? void(items.emplace_back()) : items.back().push_back(letter);
  return items;
}

}  // namespace bench
