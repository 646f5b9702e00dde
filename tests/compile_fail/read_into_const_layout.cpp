// expect: cannot receive into const data
#include <sennit/file/file.hpp>

int main() {
  const int numbers[4]{};
  sennit::file<>("numbers", sennit::open_mode::read).read_at(sennit::strided(numbers, {2, 1, 2}), 0);
}
