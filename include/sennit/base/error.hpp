// The library's exception. what() tells what was tried, what stopped it and what to do.
#pragma once

#include <sennit/base/errc.hpp>
#include <sennit/base/text.hpp>

#include <stdexcept>
#include <string>

namespace sennit {

class error : public std::runtime_error {
 public:
  error(errc code, const std::string& message) : std::runtime_error(message), code_(code) {}

  [[nodiscard]] errc code() const noexcept { return code_; }

 private:
  errc code_;
};

namespace detail {

// All that a transport can tell of a peer whose end of a link has gone.
inline constexpr const char* closed_or_died = "it has closed its communicator or died";

// fail(errc::invalid_argument, {"send: there is no rank ", to})
[[noreturn, gnu::cold, gnu::noinline]] inline void fail(errc code, phrases parts) { throw error(code, text(parts)); }

}  // namespace detail
}  // namespace sennit
