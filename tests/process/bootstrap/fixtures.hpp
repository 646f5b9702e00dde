// What the tests of launching share.
#pragma once

#include <sennit/launch.hpp>

#include "support/ranks.hpp"

#include <cstdlib>

namespace sennit::test {

// Only inside a rank, whose environment is its own.
inline void set_variable(const char* name, detail::phrase value) { ::setenv(name, detail::text({value}).c_str(), 1); }

struct launch_outcome {
  int status = 0;
  std::string output;  // standard output and standard error
};

// Runs `program` as if it were the main function of a process.
inline launch_outcome run_captured(const std::function<int()>& program) {
  const detail::descriptor file(::memfd_create("output", MFD_CLOEXEC));
  ::fcntl(file.get(), F_SETFL, O_APPEND);
  const shared_value<int> status;
  run_ranks(1, {.check_leaks = false}, [&](job&) {
    ::dup2(file.get(), STDOUT_FILENO);
    ::dup2(file.get(), STDERR_FILENO);
    *status = program();
  });
  std::string output(static_cast<std::size_t>(::lseek(file.get(), 0, SEEK_END)), '\0');
  REQUIRE(::pread(file.get(), output.data(), output.size(), 0) == static_cast<ssize_t>(output.size()));
  return {*status, output};
}

inline int occurrences_of(std::string_view words, std::string_view output) {
  int count = 0;
  for (auto at = output.find(words); at != std::string_view::npos; at = output.find(words, at + 1)) ++count;
  return count;
}

// Binary, different for each rank and round, and sometimes empty.
inline std::string contribution(int rank, int round) {
  std::string bytes(static_cast<std::size_t>((rank * 7919 + round * 104729) % 3001 * (round % 4)), '\0');
  for (std::size_t at = 0; at < bytes.size(); ++at) bytes[at] = static_cast<char>(static_cast<int>(at) * rank + round);
  return bytes;
}

inline void gather_rounds(job& job, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    const std::vector<std::string> all = job.all_gather(contribution(job.rank(), round));
    for (int rank = 0; rank < job.size(); ++rank) {
      EXPECT(all[static_cast<std::size_t>(rank)] == contribution(rank, round));
    }
  }
}

}  // namespace sennit::test
