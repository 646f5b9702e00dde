// Randomness from the kernel, for names and secrets.
#pragma once

#include <sennit/os/system_error.hpp>

#include <sys/random.h>

#include <cerrno>
#include <cstdint>

namespace sennit::detail {

[[nodiscard, gnu::cold, gnu::noinline]] inline std::uint64_t random_word() {
  std::uint64_t word = 0;
  while (::getrandom(&word, sizeof word, 0) != sizeof word) {
    if (errno != EINTR) fail_system("cannot get random bytes");
  }
  return word;
}

}  // namespace sennit::detail
