// SENNIT_SEEDS chooses a test's seeds: "12345" replays one, and "0-1000000" runs up to, but not, the second.
#pragma once

#include <sennit/base/settings.hpp>

#include <cstdint>
#include <string_view>
#include <utility>

namespace sennit::test {

// The first, and one past the last.
[[nodiscard]] inline std::pair<std::uint64_t, std::uint64_t> chosen_seeds(std::uint64_t usual_count) {
  const std::string_view typed = detail::setting("SENNIT_SEEDS");
  if (typed.empty()) return {0, usual_count};
  const auto number = [](std::string_view digits) {
    return static_cast<std::uint64_t>(detail::parse_integer("SENNIT_SEEDS", digits, 0, INT64_MAX));
  };
  const std::size_t dash = typed.find('-');
  const std::uint64_t first = number(typed.substr(0, dash));
  return {first, dash == std::string_view::npos ? first + 1 : number(typed.substr(dash + 1))};
}

}  // namespace sennit::test
