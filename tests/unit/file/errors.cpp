#include <sennit/file/file.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

#include <sys/stat.h>

#include <vector>

namespace sennit::test {
namespace {

template <class Action>
file_error failure_of(Action action) {
  try {
    action();
  } catch (const file_error& failure) {
    return failure;
  }
  throw expectation_failed("the call did not fail");
}

// Five runs of two 50-byte pieces, 1000 bytes apart in the file.
std::vector<extent> five_runs(std::vector<std::byte>& memory) {
  std::vector<extent> list(10);
  for (std::size_t i = 0; i < list.size(); ++i) list[i] = {&memory[i * 60], 50, i / 2 * 1000 + i % 2 * 50};
  return list;
}

}  // namespace

TEST_CASE("an error at any batch tells the path, the offset and the bytes moved, and the next call works") {
  const int number = GENERATE(ENOSPC, EIO);
  const std::size_t failing = GENERATE(range(std::size_t{0}, std::size_t{5}));
  const temporary_file disk;
  std::vector<std::byte> memory = dice(1).bytes(600);
  file_script script{.fail_from = failing, .number = number};
  file<scripted_backend> target(disk.path(), open_mode::create, {}, script);

  const file_error failure = failure_of([&] { target.write(five_runs(memory)); });
  CHECK(failure.code() == errc::io_error);
  CHECK(failure.path() == disk.path());
  CHECK(failure.number() == number);
  CHECK(failure.offset() == failing * 1000);
  CHECK(failure.bytes_moved() == failing * 100);
  CHECK(failure.what() == detail::text({"cannot write '", disk.path(), "': ", std::strerror(number), ", at offset ",
                                        failing * 1000, ", after ", failing * 100, " bytes were moved"}));
  REQUIRE(target.write(five_runs(memory)) == 500);

  std::vector<std::byte> back(600);
  script.fail_from = script.calls + failing;
  CHECK(failure_of([&] { target.read(five_runs(back)); }).bytes_moved() == failing * 100);
  CHECK(std::memcmp(back.data(), memory.data(), failing == 0 ? 0 : 50) == 0);
  REQUIRE(target.read(five_runs(back)) == 500);
  CHECK(std::memcmp(&back[540], &memory[540], 50) == 0);
}

TEST_CASE("an error after a short transfer counts the part that moved, and a read delivers that part") {
  const temporary_file disk;
  const std::vector<std::byte> contents = dice(2).bytes(4000);
  disk.fill(contents);
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    file_script script{.unreliable = true, .random = dice(seed), .fail_from = 3};
    file<scripted_backend> source(disk.path(), open_mode::read, {.bounce_bytes = 1000}, script);
    std::vector<std::byte> memory(8000);
    const file_error failure = failure_of([&] { source.read_at(strided(memory.data(), {4000, 1, 2}), 0); });
    REQUIRE(failure.bytes_moved() == script.moved);
    REQUIRE(failure.offset() == script.moved);
    for (std::size_t i = 0; i < 4000; ++i) EXPECT(memory[2 * i] == (i < script.moved ? contents[i] : std::byte{}));
  }
}

TEST_CASE("EAGAIN and EINTR at any batch are retried") {
  const temporary_file disk;
  std::vector<std::byte> memory = dice(1).bytes(600);
  file_script script{.fail_from = GENERATE(0U, 1U, 2U, 3U, 4U), .fail_count = 6, .number = GENERATE(EAGAIN, EINTR)};
  CHECK(file<scripted_backend>(disk.path(), open_mode::create, {}, script).write(five_runs(memory)) == 500);
  CHECK(script.moved == 500);
  CHECK(script.calls == 11);
}

TEST_CASE("a back end that stays busy or takes nothing is an error and not a hang") {
  const temporary_file disk;
  file_script script{.fail_from = 0, .fail_count = SIZE_MAX, .number = EAGAIN};
  file<scripted_backend> target(disk.path(), open_mode::create, {.busy_timeout = std::chrono::milliseconds(5)}, script);
  EXPECT_ERROR(errc::timed_out, "at offset 7", target.write_at(1, 7));
  script.number = 0;
  EXPECT_ERROR(errc::io_error, "took no bytes", target.write_at(1, 7));
}

TEST_CASE("a full device is reported with the kernel's reason") {
  if (::access("/dev/full", W_OK) != 0) SKIP("there is no /dev/full");
  file<> full("/dev/full", open_mode::update);
  EXPECT_ERROR(errc::io_error, "'/dev/full': No space left on device, at offset 64, after 0", full.write_at(1, 64));
  int number = 1;
  CHECK(full.read_at(number, 0) == sizeof number);
}

TEST_CASE("what cannot be opened is named with the reason") {
  const temporary_file disk;
  const std::string missing = disk.path() + ".missing";
  EXPECT_ERROR(errc::io_error, missing + "': No such file", file<>(missing, open_mode::read));
  EXPECT_ERROR(errc::io_error, missing + "': No such file", file<>(missing, open_mode::update));
  EXPECT_ERROR(errc::io_error, "cannot create", file<>(missing + "/below", open_mode::create));
  EXPECT_ERROR(errc::io_error, "Is a directory", file<>("/", open_mode::read));
  EXPECT_ERROR(errc::invalid_argument, "empty", file<>("", open_mode::create));
  EXPECT_ERROR(errc::invalid_argument, "null character", file<>(disk.path() + '\0' + "x", open_mode::create));
  EXPECT_ERROR(errc::invalid_argument, "bounce_bytes", file<>(missing, open_mode::create, {.bounce_bytes = SIZE_MAX}));
  REQUIRE(::mkfifo(missing.c_str(), 0600) == 0);
  CHECK(failure_of([&] { return file<>(missing, open_mode::read); }).number() == ESPIPE);
  ::unlink(missing.c_str());
}

TEST_CASE("a bad extent is refused before any of its list is written") {
  const temporary_file disk;
  file<> target(disk.path(), open_mode::create);
  EXPECT_ERROR(errc::invalid_argument, "extent 1, of 3 bytes at offset 9, has a null address",
               target.write({{"a", 1, 0}, {nullptr, 3, 9}}));
  EXPECT_ERROR(errc::invalid_argument, "past 2^63", target.write({{"a", 1, 0}, {"bc", 2, INT64_MAX - 1}}));
  EXPECT_ERROR(errc::invalid_argument, "past 2^63", target.write({{"a", 1, 0}, {"bc", 2, UINT64_MAX}}));
  CHECK(target.size() == 0);
}

TEST_CASE("create empties a file, update keeps it, and read cannot change it") {
  const temporary_file disk;
  disk.fill(dice(1).bytes(10));
  CHECK(file<>(std::string_view(disk.path()), open_mode::update).size() == 10);
  file<> source(disk.path().c_str(), open_mode::read);
  EXPECT_ERROR(errc::invalid_state, "open_mode::read", source.write_at(1, 0));
  EXPECT_ERROR(errc::invalid_state, "open_mode::read", source.resize(0));
  CHECK(source.size() == 10);
  file<> target(disk.path(), open_mode::create);
  CHECK(target.size() == 0);
  target.resize(5);
  target.sync();
  CHECK(same(disk.contents(), std::vector<std::byte>(5)));
  EXPECT_ERROR(errc::invalid_argument, "past 2^63", target.resize(UINT64_MAX));
}

TEST_CASE("a file moves with its handle, and a closed one says so") {
  const temporary_file first;
  const temporary_file second;
  file<> one(first.path(), open_mode::create);
  file<> other(second.path(), open_mode::create);
  other = std::move(one);
  other.write_at('x', 0);
  CHECK(first.contents().size() == 1);
  CHECK(other.path() == first.path());
  other.close();
  other.close();
  EXPECT_ERROR(errc::invalid_state, "it is closed", other.write_at('x', 0));
  EXPECT_ERROR(errc::invalid_state, "it is closed", other.size());
}

}  // namespace sennit::test
