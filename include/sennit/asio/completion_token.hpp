// What the last argument of an asynchronous operation must be: one of Asio's completion tokens, by itself or under
// within() and explained().
#pragma once

#include <sennit/base/clock.hpp>
#include <sennit/base/status.hpp>

#include <boost/asio/async_result.hpp>
#include <boost/system/error_code.hpp>

#include <algorithm>
#include <chrono>
#include <exception>
#include <type_traits>
#include <utility>

namespace sennit {
namespace detail {

// `Outcome` is the type of its handler's first argument.
template <class Token, class Outcome>
struct adapted_token {
  Token inner;
  duration timeout;
};

template <class Token>
struct token_traits {
  using inner = Token;
  using outcome = boost::system::error_code;

  static duration timeout(const std::remove_reference_t<Token>& /*token*/) noexcept { return forever; }
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): the token outlives the initiation
  static std::remove_reference_t<Token>& unwrap(std::remove_reference_t<Token>& token) noexcept { return token; }
};

template <class Token, class Outcome>
struct token_traits<adapted_token<Token, Outcome>> {
  using inner = Token;
  using outcome = Outcome;

  static duration timeout(const adapted_token<Token, Outcome>& token) noexcept { return token.timeout; }
  static Token& unwrap(adapted_token<Token, Outcome>& token) noexcept { return token.inner; }
};

// One that is kept in a variable is copied from.
template <class Token, class Outcome>
struct token_traits<const adapted_token<Token, Outcome>&> : token_traits<adapted_token<Token, Outcome>> {
  using inner = const Token&;

  static const Token& unwrap(const adapted_token<Token, Outcome>& token) noexcept { return token.inner; }
};
template <class Token, class Outcome>
struct token_traits<adapted_token<Token, Outcome>&> : token_traits<const adapted_token<Token, Outcome>&> {};

template <class Token>
using signature_for = void(typename token_traits<Token>::outcome, status);

template <class Outcome, class Token>
[[nodiscard]] auto adapt(std::remove_reference_t<Token>& token, duration timeout) {
  using traits = token_traits<Token>;
  return adapted_token<std::decay_t<typename traits::inner>, Outcome>{
      std::forward<typename traits::inner>(traits::unwrap(token)), std::min(timeout, traits::timeout(token))};
}

}  // namespace detail

template <class Token>
concept completion_token =
    boost::asio::completion_token_for<typename detail::token_traits<Token>::inner, detail::signature_for<Token>>;

// The operation is cancelled if it is still pending `timeout` after its start. It then ends with errc::timed_out,
// unless it could only end as it would have.
template <class Rep, class Period, class Token>
[[nodiscard]] auto within(std::chrono::duration<Rep, Period> timeout, Token&& token) {
  return detail::adapt<typename detail::token_traits<Token>::outcome, Token>(token, detail::saturated(timeout));
}

// The signature becomes void(std::exception_ptr, status), with the sennit::error that a blocking call would throw.
template <class Token>
[[nodiscard]] auto explained(Token&& token) {
  return detail::adapt<std::exception_ptr, Token>(token, detail::forever);
}

}  // namespace sennit
