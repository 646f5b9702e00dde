#include <sennit/iov/layouts.hpp>

#include "support/catch.hpp"
#include "support/expect.hpp"

#include <array>
#include <numeric>
#include <vector>

namespace sennit::test {
namespace {

std::vector<int> numbers_in(cursor data) {
  std::vector<int> numbers(data.size() / sizeof(int));
  data.read(reinterpret_cast<std::byte*>(numbers.data()), data.size());
  return numbers;
}

}  // namespace

TEST_CASE("strided layouts count elements and describe the faces of a 3-D array") {
  const int nx = 4;
  const int ny = 3;
  const int nz = 2;
  std::vector<int> cube(nx * ny * nz);
  std::iota(cube.begin(), cube.end(), 0);
  const auto x_face = strided(&cube[1], {.count = ny, .block = 1, .stride = nx}, {.count = nz, .stride = nx * ny});
  const auto y_face = strided(&cube[nx], {.count = nz, .block = nx, .stride = nx * ny});
  const auto inside = strided(&cube[5], {.count = 2, .block = 2, .stride = nx}, {.count = nz, .stride = nx * ny});
  CHECK(numbers_in(x_face.start()) == std::vector{1, 5, 9, 13, 17, 21});
  CHECK(numbers_in(y_face.start()) == std::vector{4, 5, 6, 7, 16, 17, 18, 19});
  CHECK(numbers_in(inside.start()) == std::vector{5, 6, 9, 10, 17, 18, 21, 22});
  CHECK(inside.size_bytes() == 8 * sizeof(int));
}

TEST_CASE("a layout with no gap is contiguous") {
  std::array<int, 24> numbers{};
  CHECK(
      strided(numbers.data(), {.count = 3, .block = 4, .stride = 4}, {.count = 2, .stride = 12}).start().contiguous());
  CHECK(strided(numbers.data(), {.count = 1, .block = 4, .stride = 99}).start().contiguous());
  const std::array<iovec, 3> list{{{nullptr, 0}, {numbers.data(), 8}, {nullptr, 0}}};
  CHECK(pieces(list).start().contiguous());
  CHECK(static_cast<void*>(pieces(list).start().base()) == numbers.data());
}

TEST_CASE("an empty layout needs no memory") {
  int* const nowhere = nullptr;
  CHECK(strided(nowhere, {.count = 0, .block = 4, .stride = 8}).size_bytes() == 0);
  CHECK(strided(nowhere, {.count = 3, .block = 0, .stride = 8}).size_bytes() == 0);
  CHECK(strided(nowhere, {.count = 3, .block = 1, .stride = 8}, {.count = 0, .stride = 1}).size_bytes() == 0);
  CHECK(pieces(std::span<const iovec>()).start().size() == 0);
}

TEST_CASE("blocks of const memory may overlap or repeat") {
  const std::array numbers{1, 2, 3};
  CHECK(numbers_in(strided(numbers.data(), {.count = 2, .block = 2, .stride = 1}).start()) == std::vector{1, 2, 2, 3});
  CHECK(numbers_in(strided(numbers.data(), {.count = 3, .block = 1, .stride = 0}).start()) == std::vector{1, 1, 1});
}

TEST_CASE("a bad shape is refused with its cause") {
  constexpr errc bad = errc::invalid_argument;
  constexpr std::size_t huge = std::size_t{1} << 40;
  double number = 0;
  double* const first = &number;
  EXPECT_ERROR(bad, ".count is negative (-1)", strided(first, {.count = -1, .block = 1, .stride = 2}));
  EXPECT_ERROR(bad, ".block is negative", strided(first, {.count = 1, .block = -1, .stride = 2}));
  EXPECT_ERROR(bad, ".stride is negative (-8)", strided(first, {2, 1, 2}, {.count = 2, .stride = -8}));
  EXPECT_ERROR(bad, "2^63", strided(first, {.count = huge, .block = 1, .stride = huge}));
  EXPECT_ERROR(bad, "2^63", strided(first, {.count = 1, .block = huge << 21, .stride = 1}));
  EXPECT_ERROR(bad, "2^63", strided(&std::as_const(number), {huge, 1, 0}, {.count = huge, .stride = 0}));
  EXPECT_ERROR(bad, "blocks of 4 elements overlap at a stride of 2", strided(first, {3, 4, 2}));
  EXPECT_ERROR(bad, "null", strided(static_cast<int*>(nullptr), {3, 1, 2}));

  std::array<iovec, 2> list{{{first, 8}, {nullptr, 4}}};
  EXPECT_ERROR(bad, "entry 1 has 4 bytes at a null address", pieces(list));
  list[1] = {first, SIZE_MAX};
  EXPECT_ERROR(bad, "2^63", pieces(list));
}

TEST_CASE("a list of pieces may change between operations") {
  std::array numbers{1, 2, 3, 4};
  std::array<iovec, 2> list{{{&numbers[2], 8}, {numbers.data(), 8}}};
  const pieces_layout layout = pieces(list);
  CHECK(numbers_in(layout.start()) == std::vector{3, 4, 1, 2});
  list[0].iov_len = 4;
  CHECK(numbers_in(layout.start()) == std::vector{3, 1, 2});
}

}  // namespace sennit::test
