// sennit's errors as Boost's error codes, so that `code == sennit::errc::truncated` works.
#pragma once

#include <sennit/base/errc.hpp>

#include <boost/asio/error.hpp>
#include <boost/system/error_code.hpp>

#include <string>
#include <type_traits>

template <>
struct boost::system::is_error_code_enum<sennit::errc> : std::true_type {};

namespace sennit {
namespace detail {

// Categories with the same number are equal, even in libraries that hide their symbols.
class errc_category final : public boost::system::error_category {  // NOLINT(*-virtual-class-destructor)
 public:
  errc_category() noexcept : error_category(0x73656e6e69740001) {}

  [[nodiscard]] const char* name() const noexcept override { return "sennit"; }
  using error_category::message;
  [[nodiscard]] std::string message(int value) const override {
    return std::string(to_string(static_cast<errc>(value)));
  }
};

}  // namespace detail

// errc::cancelled becomes asio::error::operation_aborted, which is what Asio's own combinators expect.
[[nodiscard]] inline boost::system::error_code make_error_code(errc code) noexcept {
  static const detail::errc_category category;
  if (code == errc::ok) return {};
  if (code == errc::cancelled) return boost::asio::error::operation_aborted;
  return {static_cast<int>(code), category};
}

}  // namespace sennit
