// libFuzzer's way into the target that FUZZ_TARGET names. An escaped exception is a crash.
#include "targets.hpp"

extern "C" int LLVMFuzzerTestOneInput([[maybe_unused]] const char* bytes, [[maybe_unused]] std::size_t size) {
#ifdef FUZZ_TARGET
  sennit::fuzz::FUZZ_TARGET({bytes, size});
#endif
  return 0;
}
