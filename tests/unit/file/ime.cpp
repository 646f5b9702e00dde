// Everything here runs on the test double in support/ime, not on DDN's client.
#include <sennit/file/ime.hpp>
#include <sennit/iov/vectored.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/ime/ime_double.hpp"
#include "support/ranks.hpp"

#include <vector>

namespace sennit::test {

static_assert(file_backend<ime> && file_backend<posix>);

TEST_CASE("on the IME double, short transfers resume and a long list loses nothing") {
  const temporary_file disk;
  std::vector<std::byte> memory = dice(3).bytes(3 * 20'000);
  std::vector<extent> list(20'000);
  std::vector<std::byte> expected;
  for (std::size_t i = 0; i < list.size(); ++i) {
    list[i] = {&memory[3 * i], 2, 2 * i};
    expected.insert(expected.end(), {memory[3 * i], memory[3 * i + 1]});
  }
  ime_double().longest_transfer = GENERATE(as<std::size_t>(), 777, SIZE_MAX);
  file<ime, vectored> target(disk.path(), open_mode::create);
  CHECK(target.write(list) == expected.size());
  target.sync();
  CHECK(same(disk.contents(), expected));

  target.resize(1001);
  CHECK(target.size() == 1001);
  std::vector<std::byte> back(2000);
  CHECK(file<ime>(disk.path(), open_mode::read).read_at(back, 0) == 1001);
  CHECK(std::memcmp(back.data(), expected.data(), 1001) == 0);
}

TEST_CASE("on the IME double, errors surface and the next call works") {
  const temporary_file disk;
  EXPECT_ERROR(errc::io_error, "No such file", file<ime>(disk.path() + ".missing", open_mode::read));
  file<ime> target(disk.path(), open_mode::create);
  ime_double().next_error = ENOSPC;
  EXPECT_ERROR(errc::io_error, "No space left on device, at offset 4", target.write_at(1, 4));
  ime_double().next_error = EAGAIN;
  CHECK(target.write_at(1, 4) == sizeof(int));
}

TEST_CASE("on the IME double, every spelling of a path reaches the client in its long form") {
  const temporary_file disk;
  const file<ime> target(GENERATE("", "ime:", "ime://") + disk.path(), open_mode::read);
  CHECK(ime_double().last_path == "ime://" + disk.path());
  EXPECT_ERROR(errc::io_error, "No such file", file<ime>("no-such-folder/name", open_mode::read));
  CHECK(ime_double().last_path.starts_with("ime:///"));
  CHECK(ime_double().last_path.ends_with("/no-such-folder/name"));
}

TEST_CASE("on the IME double, each process initialises the client once and finalises it once") {
  const temporary_file disk;
  file<ime>(disk.path(), open_mode::create).close();
  CHECK(ime_double().initializations == 1);
  CHECK(ime_double().open_files == 0);
  run_ranks(2, [&](job& ranks) {
    file<ime>(disk.path(), open_mode::update).write_at('x', static_cast<std::uint64_t>(ranks.rank()));
    file<ime>(disk.path(), open_mode::read).close();
    ime::finalize();
    ime::finalize();
    EXPECT(ime_double().initializations == 2 && ime_double().finalizations == 1);
    EXPECT_ERROR(errc::invalid_state, "finalised", file<ime>(disk.path(), open_mode::read));
  });
  CHECK(file<ime>(disk.path(), open_mode::read).size() == 2);
}

TEST_CASE("on the IME double, a program may run the client itself") {
  const temporary_file disk;
  run_ranks(1, [&](job& /*ranks*/) {
    ::ime_native_init();
    file<ime>(disk.path(), open_mode::update, {}, {.manage_client = false}).write_at('x', 0);
    ime::finalize();
    EXPECT_EQ(::ime_native_finalize(), 0);
  });
  CHECK(disk.contents().size() == 1);
}

}  // namespace sennit::test
