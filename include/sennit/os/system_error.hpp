// Puts errno into words, and names the limit when one was hit.
#pragma once

#include <sennit/base/error.hpp>

#include <sys/resource.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <string>

namespace sennit::detail {

[[nodiscard]] constexpr bool is_shortage(int number) noexcept {
  return number == EMFILE || number == ENFILE || number == ENOMEM || number == ENOBUFS || number == ENOSPC;
}

[[nodiscard, gnu::cold, gnu::noinline]] inline std::string system_message(int number) {
  std::array<char, 128> buffer{};
  const char* words = ::strerror_r(number, buffer.data(), buffer.size());
  rlimit limit{};
  if (number != EMFILE || ::getrlimit(RLIMIT_NOFILE, &limit) != 0) return text({words});
  return text({words, " (the descriptor limit is ", limit.rlim_cur, "; raise it with ulimit -n)"});
}

// Throws for the current errno: fail_system("shm: cannot create a ring")
[[noreturn, gnu::cold, gnu::noinline]] inline void fail_system(phrase what, int number = errno) {
  fail(is_shortage(number) ? errc::limit_exceeded : errc::io_error, {what, ": ", system_message(number)});
}

}  // namespace sennit::detail
