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
  const auto naming = [&](auto resource, const char* name, const char* option) {
    rlimit limit{};
    if (::getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return text({words});
    return text({words, " (the ", name, " is ", limit.rlim_cur, "; raise it with ulimit ", option, ")"});
  };
  switch (number) {
    case EMFILE: return naming(RLIMIT_NOFILE, "descriptor limit", "-n");
    case EFBIG: return naming(RLIMIT_FSIZE, "limit on a file's bytes", "-f");
    case ENOMEM: return naming(RLIMIT_AS, "limit on bytes of memory", "-v");
    default: return text({words});
  }
}

// Throws for the current errno: fail_system("shm: cannot create a ring")
[[noreturn, gnu::cold, gnu::noinline]] inline void fail_system(phrase what, int number = errno) {
  fail(is_shortage(number) ? errc::limit_exceeded : errc::io_error, {what, ": ", system_message(number)});
}

}  // namespace sennit::detail
