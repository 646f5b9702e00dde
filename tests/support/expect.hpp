// Assertions that throw, for forked ranks and threads, where Catch2's cannot report.
#pragma once

#include <sennit/base/error.hpp>

#include "support/catch.hpp"

#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#define EXPECT(...) ::sennit::test::expect(static_cast<bool>(__VA_ARGS__), {__FILE__, __LINE__, #__VA_ARGS__})

#define EXPECT_EQ(actual, ...) \
  ::sennit::test::expect_equal((actual), (__VA_ARGS__), {__FILE__, __LINE__, #actual " == " #__VA_ARGS__})

// The expression must throw a sennit::error with this code, whose text contains `words`.
#define EXPECT_ERROR(code, words, ...)                                                   \
  ::sennit::test::expect_error((code), (words), [&] { static_cast<void>(__VA_ARGS__); }, \
                               {__FILE__, __LINE__, #__VA_ARGS__})

namespace sennit::test {

// Not a sennit::error, so that a test which catches those lets it pass.
class expectation_failed : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

struct expectation {
  const char* file;
  int line;
  const char* expression;

  [[noreturn]] void fail(detail::phrases why) const {
    throw expectation_failed(detail::text({file, ":", line, ": ", expression, ": ", detail::text(why)}));
  }
};

inline void expect(bool holds, const expectation& where) {
  if (!holds) where.fail({"is false"});
}

[[nodiscard]] inline bool mentions(std::string_view all, std::string_view part) {
  return all.find(part) != std::string_view::npos;
}

template <class Value>
std::string shown(const Value& value) {
  constexpr std::size_t longest = 600;
  if constexpr (std::is_same_v<Value, errc>) {
    return std::string(to_string(value));
  } else {
    return Catch::Detail::stringify(value).substr(0, longest);
  }
}

template <class Number>
concept comparable_integer = std::is_integral_v<Number> && sizeof(Number) > 1;

template <class Actual, class Expected>
void expect_equal(const Actual& actual, const Expected& expected, const expectation& where) {
  if constexpr (comparable_integer<Actual> && comparable_integer<Expected>) {
    if (std::cmp_equal(actual, expected)) return;
  } else {
    if (actual == expected) return;
  }
  where.fail({"got ", shown(actual), ", expected ", shown(expected)});
}

template <class Action>
void expect_error(errc code, std::string_view words, Action action, const expectation& where) {
  try {
    action();
  } catch (const error& failure) {
    if (failure.code() == code && std::string_view(failure.what()).find(words) != std::string_view::npos) return;
    where.fail({"threw ", to_string(failure.code()), " \"", failure.what(), "\", expected ", to_string(code),
                " with \"", words, "\""});
  }
  where.fail({"did not throw, expected ", to_string(code)});
}

}  // namespace sennit::test
