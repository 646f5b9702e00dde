// Sizes, times, numbers and switches as people type them.
#include <sennit/base/settings.hpp>

#include "targets.hpp"

#include <string>

namespace {

// Letter case and the spaces around a setting never change what it means.
template <class Parse>
auto read_both_ways(std::string_view typed, Parse parse) {
  std::string shouted = " \t" + std::string(typed) + "\n";
  for (char& letter : shouted) letter = letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
  const auto value = sennit::fuzz::unless_refused([&] { return parse("X", typed); });
  sennit::fuzz::require(value == sennit::fuzz::unless_refused([&] { return parse("X", shouted); }),
                        "case and spaces do not matter");
  return value;
}

}  // namespace

void sennit::fuzz::settings(std::string_view bytes) {
  if (const auto size = read_both_ways(bytes, detail::parse_size)) {
    require(detail::parse_size("X", std::to_string(*size)) == *size, "a size reads back as itself");
  }
  if (const auto time = read_both_ways(bytes, detail::parse_duration)) {
    require(detail::parse_duration("X", std::to_string(time->count()) + "ns") == *time, "a time reads back as itself");
  }
  const auto integer = [](std::string_view name, std::string_view typed) {
    return detail::parse_integer(name, typed, -1000, INT64_MAX);
  };
  if (const auto number = read_both_ways(bytes, integer)) {
    require(*number == std::stoll(std::string(bytes)), "a whole number is what the C library makes of it");
  }
  read_both_ways(bytes, detail::parse_switch);
}
