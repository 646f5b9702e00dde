// Options by name, so that those who run a program can set them. A struct of options lists its fields in describe().
#pragma once

#include <sennit/base/named_option.hpp>
#include <sennit/base/text.hpp>

#include <algorithm>
#include <chrono>
#include <concepts>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace sennit {

// It borrows the fields.
class option_list {
 public:
  // An unsigned 64-bit field is a size, such as 64k.
  template <std::integral Number>
  [[gnu::cold, gnu::noinline]] void add(std::string_view name, Number& field, option_rule rule = {}) {
    constexpr bool is_size = std::is_unsigned_v<Number> && sizeof(Number) == sizeof(std::uint64_t);
    if constexpr (!is_size) {
      rule.least = std::max<std::int64_t>(rule.least, std::numeric_limits<Number>::min());
      rule.most = std::min<std::int64_t>(rule.most, std::numeric_limits<Number>::max());
    }
    const kind type = std::same_as<Number, bool> ? kind::on_or_off : is_size ? kind::size : kind::integer;
    detail::named_option& made = append(name, &field, type, rule);
    made.load = [](const void* at) {
      const auto value = static_cast<std::int64_t>(*static_cast<const Number*>(at));
      return is_size && value < 0 ? INT64_MAX : value;
    };
    made.store = [](void* at, std::int64_t value) { *static_cast<Number*>(at) = static_cast<Number>(value); };
  }

  // It is read to nine decimals.
  template <std::floating_point Number>
  [[gnu::cold, gnu::noinline]] void add(std::string_view name, Number& field, option_rule rule = {}) {
    constexpr std::int64_t scale = detail::named_option::real_scale;
    for (std::int64_t* bound : {&rule.least, &rule.most}) {
      if (*bound > INT64_MIN / scale && *bound < INT64_MAX / scale) *bound *= scale;
    }
    detail::named_option& made = append(name, &field, kind::real, rule);
    made.load = [](const void* at) {
      const double scaled = static_cast<double>(*static_cast<const Number*>(at)) * double{scale};
      return scaled > -9e18 && scaled < 9e18 ? static_cast<std::int64_t>(scaled + (scaled < 0 ? -0.5 : 0.5))
             : scaled < 0                    ? -INT64_MAX
                                             : INT64_MAX;
    };
    made.store = [](void* at, std::int64_t value) {
      *static_cast<Number*>(at) = static_cast<Number>(static_cast<double>(value) / double{scale});
    };
  }

  template <class Period>
    requires std::ratio_greater_equal_v<Period, std::nano>
  [[gnu::cold, gnu::noinline]] void add(std::string_view name, std::chrono::duration<std::int64_t, Period>& field,
                                        option_rule rule = {}) {
    using time = std::chrono::duration<std::int64_t, Period>;
    detail::named_option& made = append(name, &field, kind::time, rule);
    made.load = [](const void* at) { return static_cast<const time*>(at)->count(); };
    made.store = [](void* at, std::int64_t value) { *static_cast<time*>(at) = time(value); };
    made.tick = std::chrono::nanoseconds(time(1)).count();
  }

  // `choices` is a literal that names the values from 0, with bars between them: "automatic|always|never".
  template <class Enum>
    requires std::is_enum_v<Enum>
  [[gnu::cold, gnu::noinline]] void add(std::string_view name, Enum& field, const char* choices,
                                        option_rule rule = {}) {
    detail::named_option& made = append(name, &field, kind::choice, rule);
    made.load = [](const void* at) { return static_cast<std::int64_t>(*static_cast<const Enum*>(at)); };
    made.store = [](void* at, std::int64_t value) { *static_cast<Enum*>(at) = static_cast<Enum>(value); };
    made.choices = choices;
  }

  void add(std::string_view name, std::string& field, option_rule rule = {}) {
    append(name, &field, kind::words, rule);
  }

 protected:
  // Later names get "group." before them. The name is borrowed.
  void begin_group(std::string_view group) noexcept { group_ = group; }
  [[nodiscard]] std::vector<detail::named_option>& entries() noexcept { return entries_; }

 private:
  using kind = detail::named_option::kind;

  [[gnu::cold]] detail::named_option& append(std::string_view name, void* field, kind type, const option_rule& rule);

  std::string_view group_;
  std::vector<detail::named_option> entries_;
};

// describe() is tested first, so that asking this of a type never asks whether that type can be copied.
template <class Options>
concept described_options =
    requires(Options& all, option_list& list) { all.describe(list); } && std::semiregular<Options>;

#if SENNIT_DEFINITIONS
SENNIT_COLD_BEGIN

[[gnu::noinline]] SENNIT_DECL detail::named_option& option_list::append(std::string_view name, void* field, kind type,
                                                                        const option_rule& rule) {
  entries_.push_back({detail::text({group_, group_.empty() ? "" : ".", name}), field, type, rule});
  return entries_.back();
}

SENNIT_COLD_END
#endif

}  // namespace sennit
