// This program's operator new counts, and can be made to fail. Its ranks have one thread each.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sennit::test {

struct heap_meter {
  std::size_t allocations = 0;
  std::size_t live_bytes = 0;
  std::size_t fail_from = SIZE_MAX;  // every allocation fails once `allocations` has reached this
};

heap_meter& heap() noexcept;

// Memory runs out after `allocations` more, until this ends.
class famine {
 public:
  explicit famine(std::size_t allocations) noexcept { heap().fail_from = heap().allocations + allocations; }
  famine(const famine&) = delete;
  famine& operator=(const famine&) = delete;
  ~famine() { heap().fail_from = SIZE_MAX; }
};

}  // namespace sennit::test
