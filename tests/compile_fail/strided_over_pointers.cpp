// expect: strided() needs a pointer to trivially copyable elements
#include <sennit/file/file.hpp>

int main() {
  int* addresses[4]{};
  return static_cast<int>(sennit::strided(addresses, {.count = 2, .block = 1, .stride = 2}).size_bytes());
}
