// expect: pieces() borrows its list, so a temporary list would dangle
#include <sennit/file/file.hpp>

#include <vector>

int main() { return static_cast<int>(sennit::pieces(std::vector<iovec>(2)).size_bytes()); }
