#include <sennit/file/file.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

#include <numeric>
#include <vector>

namespace sennit::test {

TEST_CASE("a memory layout paired with a file layout matches a byte-by-byte reference") {
  const temporary_file disk;
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    dice random(seed);
    const random_shape shape(random);
    const std::size_t start = random.upto(100);
    const std::size_t size = shape.places.size();
    const file_layout places =
        file_strided<char>(start, shape.inner(), shape.axes[1], shape.axes[2], shape.axes[3], shape.axes[4]);
    std::vector<std::byte> memory = random.bytes(3 * size);
    const auto data = strided(memory.data(), {.count = size, .block = 1, .stride = 3});
    file_script script{.unreliable = true, .random = dice(seed)};
    file<scripted_backend> target(disk.path(), open_mode::update, {.bounce_bytes = 8 + random.length(10)}, script);

    std::vector<std::byte> model = random.bytes(start + shape.reach);
    disk.fill(model);
    for (std::size_t i = 0; i < size; ++i) model[start + shape.places[i]] = memory[3 * i];
    REQUIRE(target.write(data, places) == size);
    REQUIRE(same(disk.contents(), model));

    model = random.bytes(random.upto(2 * model.size()));
    disk.fill(model);
    std::vector<std::byte> expected = memory;
    std::size_t present = 0;
    for (std::size_t i = 0; i < size; ++i) {
      if (start + shape.places[i] >= model.size()) continue;
      expected[3 * i] = model[start + shape.places[i]];
      ++present;
    }
    REQUIRE(target.read(data, places) == present);
    REQUIRE(same(memory, expected));
  }
}

TEST_CASE("a block of a 3-D array takes one call for each run of the file") {
  const temporary_file disk;
  std::vector<int> cube(4 * 4 * 4);
  std::iota(cube.begin(), cube.end(), 0);
  file_script script;
  file<scripted_backend> target(disk.path(), open_mode::create, {}, script);
  target.write_at(cube, 8);

  script.calls = 0;
  std::vector<int> corner(8);
  target.read(corner, file_strided<int>(8 + 21 * sizeof(int), {.count = 2, .block = 2, .stride = 4}, {2, 16}));
  CHECK(corner == std::vector{21, 22, 25, 26, 37, 38, 41, 42});
  CHECK(std::exchange(script.calls, 0) == 4);

  std::vector<int> whole_rows(16);
  target.read(whole_rows, file_strided<int>(8, {.count = 2, .block = 4, .stride = 4}, {2, 16}));
  CHECK(whole_rows[8] == 16);
  CHECK(script.calls == 2);
}

TEST_CASE("layouts that do not fit are refused before anything moves") {
  const temporary_file disk;
  file<> target(disk.path(), open_mode::create);
  const std::vector<int> five(5);
  EXPECT_ERROR(errc::invalid_argument, "the data has 20 bytes and the file layout 24",
               target.write(five, file_strided<int>(0, {.count = 3, .block = 2, .stride = 4})));
  EXPECT_ERROR(errc::invalid_argument, "past 2^63", target.write_at(five, static_cast<std::uint64_t>(-4)));
  EXPECT_ERROR(errc::invalid_argument, "file_strided: .stride is negative", file_strided<int>(0, {2, 1, -1}));
  CHECK(target.write_at(std::span<const int>(), 100) == 0);
  CHECK(target.size() == 0);
}

}  // namespace sennit::test
