#include <sennit/iov/copy.hpp>
#include <sennit/iov/copy_blocks.hpp>

#include "support/catch.hpp"
#include "support/scattered.hpp"

#include <cstring>
#include <vector>

namespace sennit::test {
namespace {

// The buffers end with the last block, so that AddressSanitizer sees any access past it.
bool copies_blocks(void (*copy)(const detail::block_rows&, std::size_t), std::size_t block, dice& random) {
  const std::size_t count = 1 + random.upto(block < 40 ? 12 : 2);
  const std::size_t skew = random.upto(63);
  const std::size_t to_stride = block + random.upto(3);
  const std::size_t from_stride = block + random.upto(3);
  const std::vector<std::byte> from = random.bytes((count - 1) * from_stride + block);
  std::vector<std::byte> to = random.bytes(skew + (count - 1) * to_stride + block);
  std::vector<std::byte> expected = to;
  for (std::size_t i = 0; i < count; ++i) std::memcpy(&expected[skew + i * to_stride], &from[i * from_stride], block);
  copy({to.data() + skew, to_stride, from.data(), from_stride, count}, block);
  return same(to, expected);
}

}  // namespace

TEST_CASE("a copy of any length and alignment moves its bytes and no others") {
  dice random(1);
  std::vector<std::size_t> lengths(200);
  std::iota(lengths.begin(), lengths.end(), std::size_t{0});
  for (std::size_t length = 2040; length < 2180; ++length) lengths.push_back(length);
  lengths.insert(lengths.end(), {256 * detail::kib, 256 * detail::kib + 1});
  for (const std::size_t length : lengths) {
    const std::size_t skew = random.upto(63);
    const std::vector<std::byte> from = random.bytes(length);
    std::vector<std::byte> to = random.bytes(skew + length + 64);
    std::vector<std::byte> expected = to;
    std::copy(from.begin(), from.end(), expected.data() + skew);
    detail::copy_small(to.data() + skew, from.data(), length);
    CAPTURE(length);
    REQUIRE(same(to, expected));
  }
}

TEST_CASE("blocks of every length are copied and their gaps left alone, with or without wide vectors") {
  dice random(2);
  for (std::size_t block = 1; block < 2300; block += block < 300 ? 1 : 19) {
    CAPTURE(block);
    REQUIRE(copies_blocks(detail::copy_blocks, block, random));
    if (block > 32) REQUIRE(copies_blocks(detail::copy_narrow_blocks, block, random));
  }
}

#if defined(__x86_64__)
TEST_CASE("the copies that give hints are exact, also on processors that would not choose them") {
  if (!detail::has_wide_vectors()) SKIP("this processor lacks AVX2");
  dice random(3);
  for (std::size_t block = 17; block <= detail::cache_line; ++block) {
    CAPTURE(block);
    REQUIRE(copies_blocks(detail::pack_hinted_blocks, block, random));
  }
  const auto one_run = [](const detail::block_rows& rows, std::size_t block) {
    for (detail::block_rows each = rows; each.count != 0; --each.count, each.next())
      detail::copy_wide<detail::hint_distance>(each.to, each.from, block);
  };
  for (std::size_t block = 2048; block < 2180; ++block) {
    CAPTURE(block);
    REQUIRE(copies_blocks(one_run, block, random));
  }
}
#endif

}  // namespace sennit::test
