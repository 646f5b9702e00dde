// Shows that the package brings sennit's headers, and libfabric's headers and library.
#include <sennit/version.hpp>

#include <rdma/fabric.h>

#include <cstdio>

int main() {
  if (fi_version() >= FI_VERSION(1, 17)) std::puts("ofi works");
}
