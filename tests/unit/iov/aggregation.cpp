#include <sennit/iov/coalesce.hpp>
#include <sennit/iov/concept.hpp>
#include <sennit/iov/inbound.hpp>
#include <sennit/iov/pack.hpp>
#include <sennit/iov/vectored.hpp>

#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/scattered.hpp"

#include <vector>

namespace sennit::test {
namespace {

// A policy as a user would write it, with no thought for reads.
struct one_piece_at_a_time {
  static constexpr std::string_view name = "one piece at a time";
  static void plan(cursor& data, batch& out) {
    const std::size_t bytes = std::min(data.piece().size(), out.bounce_room());
    if (bytes != 0) data.read(out.bounce(bytes), bytes);
    if (bytes == 0) vectored::plan(data, out);
  }
};

static_assert(aggregation<pack> && aggregation<vectored> && aggregation<coalesce<64>> && !aggregation<int>);

bool even_addresses_only(void* /*owner*/, bytes_view piece) noexcept {
  return reinterpret_cast<std::uintptr_t>(piece.data()) % 2 == 0;
}

struct random_budget {
  explicit random_budget(dice& random)
      : entries(1 + random.length(4)),
        bounce(random.one_in(5) ? 0 : 1 + random.length(12)),
        max_bytes(1 + random.length(14)),
        choosy(!bounce.empty() && random.one_in(3)) {}

  batch make() { return {entries, bounce, max_bytes, choosy ? even_addresses_only : nullptr}; }

  [[nodiscard]] bool bounced(const iovec& entry) const {
    return !std::less<const void*>()(entry.iov_base, bounce.data()) &&
           std::less<const void*>()(entry.iov_base, bounce.data() + bounce.size());
  }

  std::vector<iovec> entries;
  std::vector<std::byte> bounce;
  std::size_t max_bytes;
  bool choosy;
};

template <class Policy>
std::vector<std::size_t> lengths_planned(const std::vector<std::size_t>& lengths, std::size_t entries,
                                         std::size_t bounce_bytes, std::size_t bounced) {
  std::vector<std::byte> memory(4096);
  std::vector<iovec> list(lengths.size());
  for (std::size_t i = 0; i < list.size(); ++i) list[i] = {memory.data(), lengths[i]};
  std::vector<iovec> space(entries);
  std::vector<std::byte> bounce(bounce_bytes);
  batch out(space, bounce, detail::unlimited);
  cursor data = pieces(list).start();
  Policy::plan(data, out);
  EXPECT_EQ(out.bounced_bytes(), bounced);
  std::vector<std::size_t> planned;
  for (const iovec& entry : out.entries()) planned.push_back(entry.iov_len);
  return planned;
}

}  // namespace

TEMPLATE_TEST_CASE("batches keep their budgets, make progress and add up to the data", "", pack, vectored, coalesce<32>,
                   one_piece_at_a_time) {
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    dice random(seed);
    const scattered layout(random);
    std::vector<std::byte> sent;
    for (cursor data = layout.start; data.remaining() != 0;) {
      random_budget budget(random);
      batch out = budget.make();
      const std::size_t header = out.bounce_room() > 4 && random.one_in(2) ? 4 : 0;
      if (header != 0) out.bounce(header);
      TestType::plan(data, out);
      EXPECT(out.bytes() > header && out.bytes() <= budget.max_bytes && out.bounced_bytes() <= budget.bounce.size());
      std::size_t skip = header;
      for (const iovec& entry : out.entries()) {
        const bytes_view bytes(static_cast<const std::byte*>(entry.iov_base), entry.iov_len);
        EXPECT(!bytes.empty() && (budget.bounced(entry) || out.may_pass(bytes)));
        sent.insert(sent.end(), bytes.data() + std::exchange(skip, 0), bytes.data() + bytes.size());
      }
      EXPECT_EQ(data.position(), sent.size());
    }
    REQUIRE(same(sent, layout.gathered()));
  }
}

TEMPLATE_TEST_CASE("a short read into a planned batch lands exactly the bytes that came", "", pack, vectored,
                   coalesce<32>, one_piece_at_a_time) {
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    dice random(seed);
    const scattered layout(random);
    const std::vector<std::byte> stream = random.bytes(random.upto(layout.places.size()));
    const std::vector<std::byte> expected = layout.arena_after(stream, stream.size());
    for (cursor data = layout.start; data.position() != stream.size();) {
      random_budget budget(random);
      batch in = budget.make();
      plan_inbound<TestType>(data, in);
      const std::size_t arrived = std::min(random.upto(in.bytes()), stream.size() - data.position());
      cursor(in.entries().data(), in.entries().size(), in.bytes()).write(&stream[data.position()], arrived);
      finish_inbound(data, in.entries(), arrived);
    }
    REQUIRE(same(layout.arena, expected));
  }
}

TEST_CASE("pack copies all, vectored none, and coalesce the pieces under its threshold") {
  using sizes = std::vector<std::size_t>;
  const sizes lengths{10, 63, 64, 1, 0, 2, 1000, 500};
  CHECK(lengths_planned<pack>(lengths, 8, 4096, 1640) == sizes{1640});
  CHECK(lengths_planned<vectored>(lengths, 8, 4096, 0) == sizes{10, 63, 64, 1, 2, 1000, 500});
  CHECK(lengths_planned<coalesce<64>>(lengths, 8, 4096, 76) == sizes{73, 64, 3, 1000, 500});
}

TEST_CASE("a batch ends when its entries or its bounce space run out") {
  using sizes = std::vector<std::size_t>;
  const sizes lengths{10, 63, 64, 1, 2, 1000};
  CHECK(lengths_planned<coalesce<64>>(lengths, 3, 4096, 76) == sizes{73, 64, 3});
  CHECK(lengths_planned<coalesce<64>>(lengths, 8, 50, 50) == sizes{50});
  CHECK(lengths_planned<vectored>(lengths, 2, 4096, 0) == sizes{10, 63});
}

}  // namespace sennit::test
