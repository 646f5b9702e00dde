#include <sennit/iov/cursor.hpp>

#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/scattered.hpp"

#include <sys/mman.h>

#include <type_traits>
#include <vector>

namespace sennit::test {
namespace {

static_assert(std::is_trivially_copyable_v<cursor> && sizeof(cursor) <= 160);

void expect_at(const cursor& data, const scattered& layout, std::size_t position) {
  EXPECT_EQ(data.position(), position);
  EXPECT_EQ(data.remaining(), layout.places.size() - position);
  const mutable_bytes piece = data.piece();
  EXPECT(piece.empty() == (data.remaining() == 0));
  if (piece.empty()) return;
  EXPECT(piece.size() <= data.remaining());
  EXPECT(&piece.front() == &layout.arena[layout.places[position]]);
  EXPECT(&piece.back() == &layout.arena[layout.places[position + piece.size() - 1]]);
}

}  // namespace

TEST_CASE("an empty cursor copies nothing, even through null") {
  cursor data;
  CHECK(data.contiguous());
  CHECK(data.piece().empty());
  CHECK(data.read(nullptr, 0) == 0);
  CHECK(data.write(nullptr, 10) == 0);
}

TEST_CASE("any sequence of reads, writes and seeks agrees with a byte-by-byte reference") {
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    CAPTURE(seed);
    dice random(seed);
    const scattered layout(random);
    const std::size_t size = layout.places.size();
    std::vector<std::byte> model = layout.arena;
    cursor data = layout.start;
    std::size_t position = 0;
    for (int step = 0; step < 40; ++step) {
      const std::size_t action = random.upto(4);
      std::vector<std::byte> flat = random.bytes(random.one_in(4) ? data.piece().size() : random.length(11));
      const std::size_t bytes = std::min(flat.size(), size - position);
      if (action == 0) {
        position = random.one_in(5) ? size : random.upto(size);
        data.seek(position);
      } else if (action == 1) {
        data.advance(bytes);
        position += bytes;
      } else if (action == 2) {
        EXPECT_EQ(data.write(flat.data(), flat.size()), bytes);
        for (std::size_t i = 0; i < bytes; ++i) model[layout.places[position++]] = flat[i];
      } else {
        std::vector<std::byte> expected = flat;
        for (std::size_t i = 0; i < bytes; ++i) expected[i] = model[layout.places[position++]];
        EXPECT_EQ(data.read(flat.data(), flat.size()), bytes);
        EXPECT(same(flat, expected));
      }
      expect_at(data, layout, position);
    }
    REQUIRE(same(layout.arena, model));
  }
}

TEST_CASE("walking piece by piece visits every byte once") {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    dice random(seed);
    const scattered layout(random);
    std::vector<std::byte> seen;
    for (cursor data = layout.start; !data.piece().empty(); data.advance(data.piece().size())) {
      seen.insert(seen.end(), data.piece().begin(), data.piece().end());
    }
    REQUIRE(same(seen, layout.gathered()));
  }
}

TEST_CASE("a copy between two layouts stops at the shorter and keeps the order") {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    dice random(seed);
    const scattered source(random);
    const scattered target(random);
    const std::size_t max = random.one_in(3) ? random.length(10) : detail::unlimited;
    const std::size_t bytes = std::min({max, source.places.size(), target.places.size()});
    const std::vector<std::byte> expected = target.arena_after(source.gathered(), bytes);
    cursor from = source.start;
    cursor to = target.start;
    REQUIRE(detail::copy(from, to, max) == bytes);
    REQUIRE(same(target.arena, expected));
    expect_at(from, source, bytes);
    expect_at(to, target, bytes);
  }
}

TEST_CASE("reset makes any cursor contiguous") {
  std::array<std::byte, 16> memory{};
  cursor data = strided(memory.data(), {.count = 4, .block = 1, .stride = 4}).start();
  data.advance(2);
  data.reset(&memory[3], 5);
  CHECK(data.contiguous());
  CHECK(data.base() == &memory[3]);
  CHECK(data.piece().data() == &memory[3]);
  CHECK(data.remaining() == 5);
}

TEST_CASE("positions past 4 GiB land on the right byte") {
  constexpr std::size_t count = 6 * detail::mib;
  void* const memory =
      ::mmap(nullptr, count * 1024, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) SKIP("cannot reserve 6 GiB of addresses");
  auto* const first = static_cast<std::byte*>(memory);
  cursor data = strided(first, {.count = count, .block = 1000, .stride = 1024}).start();
  data.seek(data.size() - 1001);
  const std::array<std::byte, 2> marks{std::byte{1}, std::byte{2}};
  data.write(marks.data(), 2);
  CHECK(first[(count - 2) * 1024 + 999] == marks[0]);
  CHECK(first[(count - 1) * 1024] == marks[1]);
  ::munmap(memory, count * 1024);
}

}  // namespace sennit::test
