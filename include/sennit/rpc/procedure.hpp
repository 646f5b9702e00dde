// What the two ends of a call agree on, where a call goes, and the limits of one end.
#pragma once

#include <sennit/base/clock.hpp>
#include <sennit/base/option_list.hpp>
#include <sennit/base/status.hpp>
#include <sennit/rpc/signature.hpp>

#include <chrono>
#include <climits>
#include <cstdint>
#include <string_view>

namespace sennit {

template <class Signature>
class procedure;

// The name is borrowed, and is meant to be a literal.
template <class Result, class... Parameters>
class procedure<Result(Parameters...)> {
  static_assert(!std::is_reference_v<Result> && !detail::plain_view<Result>,
                "sennit: a procedure's result cannot be a reference or a view. Name a container in the signature; the "
                "handler may still return a view, and the caller may receive it into() one.");

 public:
  constexpr explicit procedure(std::string_view name) noexcept
      : name_(name), key_(detail::procedure_key<Result, Parameters...>(name)) {}

  [[nodiscard]] constexpr std::string_view name() const noexcept { return name_; }
  // Equal at two ends if the names are, and the signatures mean the same bytes.
  [[nodiscard]] constexpr std::uint64_t key() const noexcept { return key_; }

 private:
  std::string_view name_;
  std::uint64_t key_;
};

struct call_destination {
  int to = INT_MIN;  // has no valid default
  std::chrono::nanoseconds timeout = detail::forever;
};

// What a call with std::nothrow returns. `value` counts only if `error` is errc::ok.
template <class Result>
struct call_result : status {
  Result value{};
};

struct rpc_options {
  // The most that this end allocates for the arguments of one call or for one result, and again for what each
  // serialized value decodes into.
  std::size_t max_bytes = 256 * detail::mib;
  // How deep a serialized value may nest.
  std::size_t max_depth = 128;
  // A caller's next calls wait while it has this many whose replies have not left, or this much in those replies.
  std::size_t max_open_calls = 1024;
  std::size_t max_unsent_bytes = 16 * detail::mib;

  [[gnu::cold]] void describe(option_list& list) {
    list.add("max_bytes", max_bytes);
    list.add("max_depth", max_depth, {.least = 1});
    list.add("max_open_calls", max_open_calls, {.least = 1});
    list.add("max_unsent_bytes", max_unsent_bytes, {.least = 1});
  }
};

}  // namespace sennit
