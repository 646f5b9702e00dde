// Prints the version, once the macros and the constant are seen to agree.
#include <sennit/version.hpp>

#include <cstdio>

#if SENNIT_VERSION < 100
#error "the version cannot be compared in the preprocessor"
#endif

using sennit::version;
static_assert(SENNIT_VERSION == version.major * 10000 + version.minor * 100 + version.patch);
static_assert(version >= sennit::version_number{0, 1} && version < sennit::version_number{99});

int main() { std::printf("%s %d.%d.%d\n", SENNIT_VERSION_STRING, version.major, version.minor, version.patch); }
