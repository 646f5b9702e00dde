// One field of a struct of options, read from text and written as text.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/base/compilation.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace sennit {

struct option_rule {
  // In the field's own unit, such as milliseconds.
  std::int64_t least = INT64_MIN;
  std::int64_t most = INT64_MAX;
  bool allows_zero = false;  // although it is out of that range
  bool must_agree = false;   // every rank must have the same value
};

namespace detail {

// All but a text are loaded and stored as a 64-bit number.
struct named_option {
  enum class kind : std::uint8_t { on_or_off, size, integer, real, time, choice, words };
  static constexpr std::int64_t real_scale = 1'000'000'000;

  std::string name;
  void* field;
  kind type;
  option_rule rule;
  std::int64_t (*load)(const void* field) = nullptr;
  void (*store)(void* field, std::int64_t value) = nullptr;
  std::int64_t tick = 1;     // of a time, in nanoseconds
  const char* choices = "";  // with bars between them
  std::string source{};      // the variable or line that set it, if one did

  // `label` names it in errors. A number that the field can hold is stored even if it breaks the rule.
  [[gnu::cold]] void set(std::string_view label, std::string_view typed) const;
  // Throws if the value breaks the rule.
  [[gnu::cold]] void check() const;
  // As set() would read it.
  [[nodiscard, gnu::cold]] std::string value() const;
};

}  // namespace detail
}  // namespace sennit

#if SENNIT_DEFINITIONS
#include <sennit/base/settings.hpp>
#include <sennit/base/spelling.hpp>

SENNIT_COLD_BEGIN
namespace sennit::detail {

// The position of `typed` among `choices`.
[[nodiscard, gnu::cold]] inline std::int64_t parse_choice(std::string_view label, std::string_view typed,
                                                          std::string_view choices, const char* expected) {
  nearest_name nearest(typed);
  for (std::int64_t position = 0; !choices.empty(); ++position) {
    nearest.consider(next_word(choices, "|"));
    if (nearest.is_exact()) return position;
  }
  fail_setting(label, typed, {expected, ". The nearest valid value is ", nearest.name()});
}

[[nodiscard, gnu::cold]] inline std::int64_t parse_real(std::string_view label, std::string_view typed) {
  const bool negative = typed.starts_with('-');
  const typed_number number(typed.substr(negative ? 1 : 0));
  const std::int64_t scaled = number.times(number.has_unit("") ? named_option::real_scale : 0);
  if (scaled < 0) fail_setting(label, typed, {"a number such as 3 or 0.25"});
  return negative ? -scaled : scaled;
}

[[nodiscard, gnu::cold]] inline std::string spell_value(const named_option& option, std::int64_t number) {
  using kind = named_option::kind;
  if (option.type == kind::on_or_off) return text({number != 0 ? "on" : "off"});
  if (option.type == kind::choice) {
    std::string_view rest = option.choices;
    for (; number > 0 && !rest.empty(); --number) static_cast<void>(next_word(rest, "|"));
    return text({next_word(rest, "|")});
  }
  if (option.type == kind::integer || number == 0) return text({number});
  if (option.type == kind::real) {
    const std::int64_t magnitude = number < 0 ? -number : number;
    const std::string decimals = text({named_option::real_scale + magnitude % named_option::real_scale});
    const std::string_view shown = std::string_view(decimals).substr(1, decimals.find_last_not_of('0'));
    return text({number < 0 ? "-" : "", magnitude / named_option::real_scale, shown.empty() ? "" : ".", shown});
  }
  const bool is_time = option.type == kind::time;
  if (is_time && __builtin_mul_overflow(number, option.tick, &number)) return text({"forever"});
  std::string_view units = is_time ? " ns| us| ms| s" : "|k|M|G|T";
  std::string_view unit = next_word(units, "|");
  for (const int step = is_time ? 1000 : 1024; !units.empty() && number % step == 0; number /= step) {
    unit = next_word(units, "|");
  }
  return text({number, unit});
}

[[gnu::noinline]] SENNIT_DECL void named_option::set(std::string_view label, std::string_view typed) const {
  std::int64_t number = 0;
  switch (type) {
    case kind::words: *static_cast<std::string*>(field) = text({typed}); return;
    case kind::on_or_off:
      number = parse_choice(label, typed, "off|on|no|yes|false|true|0|1|n|y", "on or off") % 2;
      break;
    case kind::choice: number = parse_choice(label, typed, choices, choices); break;
    case kind::size: number = static_cast<std::int64_t>(parse_size(label, typed)); break;
    case kind::integer: number = parse_integer(label, typed, rule.allows_zero ? 0 : rule.least, rule.most); break;
    case kind::real: number = parse_real(label, typed); break;
    case kind::time:
      // Rounded up, since zero often means something other than a short time.
      number = parse_duration(label, typed).count();
      number = number / tick + (number % tick != 0 ? 1 : 0);
  }
  store(field, number);
}

[[gnu::noinline]] SENNIT_DECL void named_option::check() const {
  if (type == kind::words) return;
  const std::int64_t number = load(field);
  if ((number >= rule.least && number <= rule.most) || (number == 0 && rule.allows_zero)) return;
  std::string words = text({"options::", name, " is ", value()});
  if (!source.empty()) append(words, {" (set by ", source, ")"});
  append(words, {", but must be ", rule.allows_zero ? "0 or " : ""});
  if (rule.least != INT64_MIN && rule.most != INT64_MAX) {
    append(words, {"from ", spell_value(*this, rule.least), " to ", spell_value(*this, rule.most), ". "});
  } else {
    append(words, {number < rule.least ? "larger. " : "smaller. "});
  }
  fail(errc::invalid_argument,
       {words, "The nearest valid value is ", spell_value(*this, number < rule.least ? rule.least : rule.most)});
}

[[gnu::noinline]] SENNIT_DECL std::string named_option::value() const {
  if (type == kind::words) return text({"\"", *static_cast<const std::string*>(field), "\""});
  return spell_value(*this, load(field));
}

}  // namespace sennit::detail
SENNIT_COLD_END
#endif
