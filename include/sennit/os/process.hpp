// Small chores of a process that forks: flushing, reporting, and putting a wait status into words.
#pragma once

#include <sennit/base/text.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <ostream>
#include <string>

namespace sennit::detail {

// libstdc++'s std::cout and std::clog, which have buffers of their own after sync_with_stdio(false). Naming the symbols
// spares every user <iostream> and its static initializer. With another standard library their addresses are null.
[[gnu::weak, gnu::visibility("default")]] extern std::ostream standard_output asm("_ZSt4cout");
[[gnu::weak, gnu::visibility("default")]] extern std::ostream standard_log asm("_ZSt4clog");

// Before a fork, so that nothing is written twice, and before _exit, so that nothing is lost.
[[gnu::cold, gnu::noinline]] inline void flush_output() noexcept {
  const std::ios_base::Init streams_exist;
  for (std::ostream* stream : {&standard_output, &standard_log}) {
    if (stream != nullptr && stream->rdbuf() != nullptr) stream->rdbuf()->pubsync();
  }
  static_cast<void>(std::fflush(nullptr));
}

// One line on standard error, in one write, so that the lines of several ranks do not mix.
[[gnu::cold, gnu::noinline]] inline void report(phrases parts) {
  const std::string line = text({"sennit: ", text(parts), "\n"});
  [[maybe_unused]] const auto written = ::write(STDERR_FILENO, line.data(), line.size());
}

// "exited with status 3"
[[nodiscard, gnu::cold, gnu::noinline]] inline std::string describe_end(int wait_status) {
  if (WIFEXITED(wait_status)) return text({"exited with status ", WEXITSTATUS(wait_status)});
  return text({"was killed by signal ", WTERMSIG(wait_status), " (", ::strsignal(WTERMSIG(wait_status)), ")"});
}

// As a shell would give it.
[[nodiscard]] constexpr int exit_code_of(int wait_status) noexcept {
  return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

}  // namespace sennit::detail
