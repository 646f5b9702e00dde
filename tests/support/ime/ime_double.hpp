// The controls of the test double for DDN's IME client. It keeps its files in the ordinary file system.
// It ends the process when a caller breaks the client's rules, so a test that passes has kept them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace sennit::test {

struct ime_controls {
  std::size_t longest_transfer = SIZE_MAX;  // longer ones are short
  int next_error = 0;                       // the next transfer fails with this errno

  int initializations = 0;  // in this process and those that it was forked from
  int finalizations = 0;
  int open_files = 0;
  std::string last_path;
};

ime_controls& ime_double();

}  // namespace sennit::test
