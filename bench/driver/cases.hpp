// Reads what the user asked for: cases, CPUs and changes to sennit::options. Bad input throws, naming what would do.
#pragma once

#include <sennit/base/options.hpp>

#include <span>
#include <string>
#include <vector>

#include "harness/registry.hpp"

namespace bench {

struct test_case {
  const workload* what;
  std::size_t size;

  [[nodiscard]] int ranks() const {
    return what->ranks == workload::size_is_ranks ? static_cast<int>(size) : what->ranks;
  }
  [[nodiscard]] std::string name() const;
  bool operator==(const test_case&) const = default;
};

// Each word is a workload, a group or "all", and may end in ":SIZES". Words that do not take `sizes`, if there are any.
std::vector<test_case> parse_cases(std::span<const std::string> words, const std::string& sizes);

// The CPUs typed, or else those that this process may use.
std::vector<int> parse_cpus(const std::string& typed);

struct option_value {
  std::string name;
  std::string value;
};

// The defaults, as the options file and the environment change them.
sennit::options options_from_outside();
// Carries out NAME=VALUE.
option_value change_option(sennit::options& options, const std::string& assignment);
option_value option_in(sennit::options options, const std::string& name);
// Sets its variable, which beats the file and any earlier variable in the ranks that start from now on.
void export_option(const option_value& one);
std::vector<std::string> option_names();

std::string folded(std::string_view typed);  // trimmed, in lower case
std::string short_size(std::size_t size);    // 65536 is "64k"
std::string joined(std::span<const std::string> words, std::string_view separator = ", ");
std::vector<std::string> split(std::string_view text, char separator);

}  // namespace bench
