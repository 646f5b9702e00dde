// Counts this process's descriptors, for tests that compare two counts.
#pragma once

#include <filesystem>
#include <iterator>

namespace sennit::test {

[[nodiscard]] inline int open_descriptors() {
  return static_cast<int>(std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}));
}

}  // namespace sennit::test
