// The options of policies that have their own: those with a `name`, and a nested struct `options` that can describe
// itself.
#pragma once

#include <sennit/base/option_list.hpp>

#include <concepts>
#include <cstring>
#include <memory>
#include <string_view>
#include <utility>

namespace sennit {

namespace detail {
struct policy_options_access;
}

template <class Policy>
concept configurable = described_options<typename Policy::options> && requires {
  { Policy::name } -> std::convertible_to<std::string_view>;
};

// At most one value of each type counts: the last. Copies share the values, which never change.
class policy_options {
 public:
  policy_options() = default;
  template <described_options... Each>
  policy_options(Each... values) {  // NOLINT(google-explicit-constructor): {.policies = {mine::options{...}}}
    (set(std::move(values)), ...);
  }

  template <described_options Options>
  void set(Options value) {
    last_ = std::make_shared<holder<Options>>(std::move(last_), std::move(value));
  }

  // Default values if none are set.
  template <described_options Options>
  [[nodiscard]] const Options& get() const {
    for (const node* each = last_.get(); each != nullptr; each = each->earlier.get()) {
      if (each->type == name_of<Options>() || std::strcmp(each->type, name_of<Options>()) == 0) {
        return static_cast<const holder<Options>*>(each)->value;
      }
    }
    static const Options defaults{};
    return defaults;
  }

 private:
  friend detail::policy_options_access;

  struct node {
    const char* type;
    std::shared_ptr<const node> earlier;
  };

  template <class Options>
  struct holder : node {
    holder(std::shared_ptr<const node> before, Options given)
        : node{name_of<Options>(), std::move(before)}, value(std::move(given)) {}

    Options value;  // NOLINT(misc-non-private-member-variables-in-classes)
  };

  // The same in libraries that hide their symbols, which an address would not be.
  template <class Options>
  [[nodiscard]] static constexpr const char* name_of() noexcept {
    return __PRETTY_FUNCTION__;
  }

  std::shared_ptr<const node> last_;
};

namespace detail {

struct policy_options_access {
  // A value that no other copy of `all` shares yet, so it may be changed until `all` is next copied.
  template <class Options>
  [[nodiscard]] static Options& own_copy(policy_options& all) {
    const auto made = std::make_shared<policy_options::holder<Options>>(all.last_, all.get<Options>());
    all.last_ = made;
    return made->value;
  }
};

}  // namespace detail
}  // namespace sennit
