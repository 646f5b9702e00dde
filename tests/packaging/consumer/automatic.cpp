// Shows that the package brings Boost's headers and links libfabric. The stack itself is slow to compile.
#include <sennit/version.hpp>

#include <rdma/fabric.h>
#include <boost/version.hpp>

#include <cstdio>

int main() { std::puts(fi_version() != 0 && BOOST_VERSION >= 108100 ? "automatic works" : "a library is too old"); }
