#include <sennit/file/file.hpp>
#include <sennit/iov/pack.hpp>
#include <sennit/iov/vectored.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

#include <sys/mman.h>

#include <vector>

namespace sennit::test {
namespace {

// Runs, gaps, empty entries, and now and then a jump that may overlap what came before. Memory never overlaps.
std::vector<extent> random_extents(dice& random, std::vector<std::byte>& memory) {
  const bool jumps = random.one_in(2);
  std::vector<extent> list;
  std::uint64_t offset = 0;
  for (std::size_t used = 0, left = random.length(8); left != 0; --left) {
    const std::size_t bytes = std::min(random.length(random.one_in(10) ? 12 : 6), memory.size() - used);
    if (random.one_in(6)) offset = jumps ? random.upto(8000) : offset + random.length(8);
    list.push_back({.memory = bytes == 0 ? nullptr : &memory[used], .bytes = bytes, .offset = offset});
    offset += bytes;
    used = std::min(used + bytes + random.upto(1), memory.size());
  }
  if (random.one_in(3)) random.shuffle(list);
  return list;
}

file_options random_options(dice& random) {
  return {.bounce_bytes = random.one_in(8) ? 0 : 16 + random.length(14), .sort_entries = random.length(9)};
}

// `count` pieces, adjacent in the file and apart in memory.
std::vector<extent> one_run(std::vector<std::byte>& memory, std::size_t count, std::size_t bytes) {
  memory = dice(count).bytes(count * (bytes + 1));
  std::vector<extent> list(count);
  for (std::size_t i = 0; i < count; ++i) list[i] = {&memory[i * (bytes + 1)], bytes, i * bytes};
  return list;
}

}  // namespace

TEMPLATE_TEST_CASE("random lists match a byte-by-byte reference under short and interrupted transfers", "", pack,
                   vectored, coalesce<48>) {
  const temporary_file disk;
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    dice random(seed);
    std::vector<std::byte> model = random.bytes(random.length(13));
    disk.fill(model);
    file_script script{.max_entries = 1 + random.length(6), .unreliable = true, .random = dice(seed)};
    file<scripted_backend, TestType> target(disk.path(), open_mode::update, random_options(random), script);

    std::vector<std::byte> memory = random.bytes(16'000);
    std::vector<extent> list = random_extents(random, memory);
    std::size_t total = 0;
    for (const extent& entry : list) {
      if (entry.bytes != 0) model.resize(std::max(model.size(), entry.offset + entry.bytes));
      for (std::size_t i = 0; i < entry.bytes; ++i) model[entry.offset + i] = static_cast<std::byte*>(entry.memory)[i];
      total += entry.bytes;
    }
    REQUIRE(target.write(list) == total);
    REQUIRE(same(disk.contents(), model));

    list = random_extents(random, memory);
    std::vector<std::byte> expected = memory;
    total = 0;
    for (const extent& entry : list) {
      for (std::size_t i = 0; i < entry.bytes && entry.offset + i < model.size(); ++i, ++total) {
        expected.data()[static_cast<std::byte*>(entry.memory) + i - memory.data()] = model[entry.offset + i];
      }
    }
    REQUIRE(target.read(list) == total);
    REQUIRE(same(memory, expected));
  }
}

TEST_CASE("overlapping writes have the result of list order") {
  const temporary_file disk;
  file<> target(disk.path(), open_mode::create);
  CHECK(target.write({{"cccc", 4, 4}, {"aaaaaa", 6, 0}, {"b", 1, 2}, {"d", 1, 2}, {"ee", 2, 7}}) == 14);
  std::string text(9, '?');
  CHECK(target.read_at(text, 0) == 9);
  CHECK(text == "aadaaacee");
}

TEST_CASE("a read past the end gives the true count and leaves the rest of the memory alone") {
  const temporary_file disk;
  file<> target(disk.path(), open_mode::create);
  target.write_at(std::string_view("0123456789"), 0);
  std::string text(12, '-');
  CHECK(target.read({{text.data(), 4, 100}, {&text[4], 4, 8}, {&text[8], 4, 1}}) == 6);
  CHECK(text == "----89--1234");
}

TEST_CASE("a run takes as few calls as the limits allow, in whatever order it is listed") {
  const temporary_file disk;
  std::vector<std::byte> memory;
  std::vector<extent> list = one_run(memory, 5000, 16);
  if (GENERATE(false, true)) dice(1).shuffle(list);
  file_script script;
  file<scripted_backend, vectored>(disk.path(), open_mode::create, {}, script).write(list);
  CHECK(std::exchange(script.calls, 0) == 5);
  file<scripted_backend>(disk.path(), open_mode::read, {}, script).read(list);
  CHECK(std::exchange(script.calls, 0) == 1);
  file<scripted_backend, pack>(disk.path(), open_mode::update, {.bounce_bytes = 40'000}, script).write(list);
  CHECK(script.calls == 2);
}

TEST_CASE("a shuffled list ten times as long as the sort window still makes long runs") {
  const temporary_file disk;
  std::vector<std::byte> memory;
  std::vector<extent> list = one_run(memory, 10'000, 1);
  dice(1).shuffle(list);
  file_script script;
  file<scripted_backend>(disk.path(), open_mode::create, {.sort_entries = 1000}, script).write(list);
  CHECK(script.calls == 1);
  const std::vector<std::byte> contents = disk.contents();
  REQUIRE(contents.size() == list.size());
  for (std::size_t i = 0; i < contents.size(); ++i) EXPECT(contents[i] == memory[2 * i]);
}

TEST_CASE("large pieces are not copied") {
  const temporary_file disk;
  std::vector<std::byte> memory;
  const std::vector<extent> list = one_run(memory, 8, 4096);
  file_script script;
  file<scripted_backend> target(disk.path(), open_mode::create, {}, script);
  GENERATE(false, true) ? target.write(list) : target.read(list);
  REQUIRE(script.last_entries.size() == list.size());
  for (std::size_t i = 0; i < list.size(); ++i) CHECK(script.last_entries[i].iov_base == list[i].memory);
}

TEST_CASE("a run far longer than every internal list arrives whole") {
  const temporary_file disk;
  std::vector<std::byte> memory;
  const std::vector<extent> list = one_run(memory, 100'000, 1);
  std::vector<std::byte> expected(list.size());
  for (std::size_t i = 0; i < list.size(); ++i) expected[i] = memory[2 * i];
  CHECK(file<posix, vectored>(disk.path(), open_mode::create).write(list) == list.size());
  CHECK(same(disk.contents(), expected));
  CHECK(file<>(disk.path(), open_mode::create).write(list) == list.size());
  CHECK(same(disk.contents(), expected));
}

TEST_CASE("offsets past 4 GiB are exact") {
  const temporary_file disk;
  file<> target(disk.path(), open_mode::create);
  constexpr std::uint64_t far = (std::uint64_t{5} << 30) + 3;
  target.write({{"far", 3, far}, {"low", 3, 3}});
  CHECK(target.size() == far + 3);
  std::string text(6, '?');
  CHECK(target.read({{text.data(), 3, far}, {&text[3], 3, 3}}) == 6);
  CHECK(text == "farlow");
}

TEST_CASE("an extent longer than 4 GiB, and than the kernel moves in a call, is counted whole") {
  constexpr std::size_t bytes = (std::size_t{1} << 32) + 5;
  void* const memory = ::mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) SKIP("cannot reserve 4 GiB of addresses");
  file_script script;
  file<scripted_backend> sink("/dev/null", open_mode::update, {}, script);
  CHECK(sink.write({{memory, bytes, 0}}) == bytes);
  CHECK(script.moved == bytes);
  ::munmap(memory, bytes);
}

}  // namespace sennit::test
