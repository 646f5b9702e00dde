// Reads settings as people type them: in any letter case, with stray spaces, with or without a space before the unit.
// Each parser takes the setting's name, and throws errc::invalid_argument with that name and what it would accept.
#pragma once

#include <sennit/base/clock.hpp>
#include <sennit/base/cold.hpp>
#include <sennit/base/error.hpp>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>

SENNIT_COLD_BEGIN
namespace sennit::detail {

[[nodiscard]] constexpr bool is_space(char letter) noexcept {
  return letter == ' ' || (letter >= '\t' && letter <= '\r');
}
[[nodiscard]] constexpr bool is_digit(char letter) noexcept { return letter >= '0' && letter <= '9'; }

[[nodiscard, gnu::cold, gnu::noinline]] constexpr std::string_view trimmed(std::string_view typed) noexcept {
  while (!typed.empty() && is_space(typed.front())) typed.remove_prefix(1);
  while (!typed.empty() && is_space(typed.back())) typed.remove_suffix(1);
  return typed;
}

// An environment variable, trimmed. Unset and empty are the same.
[[nodiscard, gnu::cold, gnu::noinline]] inline std::string_view setting(const char* name) noexcept {
  const char* value = std::getenv(name);
  return trimmed(value != nullptr ? value : "");
}

// Whether `typed` is, in any letter case, one of the lower-case `words`, which bars separate.
[[nodiscard, gnu::cold, gnu::noinline]] constexpr bool is_one_of(std::string_view typed, const char* words) noexcept {
  std::size_t matched = 0;  // past typed.size() once this word has differed
  for (;; ++words) {
    if (*words == '|' || *words == '\0') {
      if (matched == typed.size()) return true;
      if (*words == '\0') return false;
      matched = 0;
    } else {
      const char letter = matched < typed.size() ? typed[matched] : '\0';
      const bool same = *words == (letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter);
      matched = same ? matched + 1 : typed.size() + 1;
    }
  }
}

// A decimal number and its unit: "1.5 MiB" is 15, with one decimal, of "MiB".
class typed_number {
 public:
  [[gnu::cold, gnu::noinline]] explicit constexpr typed_number(std::string_view typed) noexcept
      : unit_(trimmed(typed)) {
    if (!unit_.empty() && unit_.front() == '+') unit_.remove_prefix(1);
    bool fits = true;
    for (; !unit_.empty(); unit_.remove_prefix(1)) {
      if (unit_.front() == '.' && !has_point_) {
        has_point_ = true;
        continue;
      }
      if (!is_digit(unit_.front())) break;
      fits = fits && !__builtin_mul_overflow(digits_, 10, &digits_) &&
             !__builtin_add_overflow(digits_, unit_.front() - '0', &digits_);
      valid_ = fits;
      decimals_ += has_point_ ? 1 : 0;
    }
    unit_ = trimmed(unit_);
  }

  [[nodiscard]] constexpr bool has_unit(const char* words) const noexcept { return is_one_of(unit_, words); }
  [[nodiscard]] constexpr bool is_integer() const noexcept { return !has_point_ && unit_.empty(); }

  // The number times `scale`, rounded down; or -1 if there is no number, the scale is 0 or the result is too large.
  [[nodiscard, gnu::cold, gnu::noinline]] constexpr std::int64_t times(std::int64_t scale) const noexcept {
    std::int64_t whole = digits_;
    std::int64_t fraction = 0;
    for (int place = 0; place < decimals_; ++place, whole /= 10) fraction = (fraction + whole % 10 * scale) / 10;
    const bool overflows =
        __builtin_mul_overflow(whole, scale, &whole) || __builtin_add_overflow(whole, fraction, &whole);
    return valid_ && scale != 0 && !overflows ? whole : -1;
  }

 private:
  std::string_view unit_;
  std::int64_t digits_ = 0;
  int decimals_ = 0;
  bool has_point_ = false;
  bool valid_ = false;
};

[[noreturn, gnu::cold, gnu::noinline]] inline void fail_setting(std::string_view name, std::string_view typed,
                                                                phrases expected) {
  fail(errc::invalid_argument, {name, " is \"", typed, "\", but must be ", text(expected)});
}

[[nodiscard, gnu::cold, gnu::noinline]] inline std::int64_t parse_integer(std::string_view name, std::string_view typed,
                                                                          std::int64_t least, std::int64_t most) {
  std::string_view digits = trimmed(typed);
  const bool negative = digits.size() > 1 && digits[0] == '-' && is_digit(digits[1]);
  if (negative) digits.remove_prefix(1);
  const typed_number number(digits);
  const std::int64_t magnitude = number.times(number.is_integer() ? 1 : 0);
  const std::int64_t value = negative ? -magnitude : magnitude;
  if (magnitude < 0) fail_setting(name, typed, {"a whole number from ", least, " to ", most});
  if (value < least || value > most) {
    fail_setting(
        name, typed,
        {"a whole number from ", least, " to ", most, ". The nearest valid value is ", value < least ? least : most});
  }
  return value;
}

// Every unit is a power of 1024: 64k, 64 kB and 64 KiB are the same.
[[nodiscard, gnu::cold, gnu::noinline]] inline std::size_t parse_size(std::string_view name, std::string_view typed) {
  const typed_number number(typed);
  std::int64_t scale = 0;
  int shift = 0;
  for (const char* unit : {"|b|byte|bytes", "k|kb|ki|kib", "m|mb|mi|mib", "g|gb|gi|gib", "t|tb|ti|tib"}) {
    if (number.has_unit(unit)) scale = std::int64_t{1} << shift;
    shift += 10;
  }
  const std::int64_t bytes = number.times(scale);
  const bool splits_a_byte = scale == 1 && number.times(1000) % 1000 > 0;
  if (bytes < 0 || splits_a_byte) fail_setting(name, typed, {"a size such as 4096, 64k or 1.5 MiB, below 2^63 bytes"});
  return static_cast<std::size_t>(bytes);
}

// A bare number is in seconds.
[[nodiscard, gnu::cold, gnu::noinline]] inline duration parse_duration(std::string_view name, std::string_view typed) {
  if (is_one_of(trimmed(typed), "forever|never|inf|infinite")) return forever;
  constexpr std::int64_t second = 1'000'000'000;
  const typed_number number(typed);
  std::int64_t scale = 0;
  if (number.has_unit("ns|nsec")) scale = 1;
  if (number.has_unit("us|usec|µs")) scale = 1000;
  if (number.has_unit("ms|msec")) scale = second / 1000;
  if (number.has_unit("|s|sec|secs|second|seconds")) scale = second;
  if (number.has_unit("m|min|mins|minute|minutes")) scale = 60 * second;
  if (number.has_unit("h|hr|hour|hours")) scale = 3600 * second;
  const std::int64_t nanoseconds = number.times(scale);
  if (nanoseconds < 0) fail_setting(name, typed, {"a time such as 30, 250ms, 1.5 min or forever"});
  return duration(nanoseconds);
}

[[nodiscard, gnu::cold, gnu::noinline]] inline bool parse_switch(std::string_view name, std::string_view typed) {
  if (is_one_of(trimmed(typed), "1|on|y|yes|true")) return true;
  if (is_one_of(trimmed(typed), "0|off|n|no|false")) return false;
  fail_setting(name, typed, {"on or off (or yes, no, true, false, 1, 0)"});
}

}  // namespace sennit::detail
SENNIT_COLD_END
