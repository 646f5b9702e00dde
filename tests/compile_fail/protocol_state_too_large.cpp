// expect: holds 48 bytes
// names: roomy
#include <sennit/sennit.hpp>

using namespace sennit;

struct roomy {
  std::array<std::uint64_t, 7> words;
};

void use(transfer& end) { end.state<roomy>().words[0] = 1; }
