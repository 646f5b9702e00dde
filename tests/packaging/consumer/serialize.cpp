// Shows that the package brings both sennit's headers and cereal's.
#include <sennit/serialize/reader.hpp>

#include <cstdio>

int main() { std::puts("serialize works"); }
